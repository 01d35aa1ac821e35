/* The two forms in which rota plan shows a plan. */
#ifndef ROTA_TOOLS_PLAN_H
#define ROTA_TOOLS_PLAN_H

#include "base/spec.h"
#include "plan/plan.h"
#include "topology/device_id.h"

/* Such as "reduce (max) to rank 1". */
void rota_print_operation(const struct rota_plan *plan, const struct rota_plan_instance *instance);

void rota_plan_print_text(const struct rota_plan *plan);
void rota_plan_print_dot(const struct rota_plan *plan);

/* A partition, with its arrays found. */
struct rota_partition_view {
	uint32_t index;
	uint32_t node_count;
	uint32_t frame_count;
	const struct rota_plan_frame *frames;
	const struct rota_plan_node *nodes;
	const struct rota_plan_detail *details;
	const struct rota_plan_edge *edges;
};

struct rota_partition_view rota_partition_view(const struct rota_plan *plan, uint32_t index);

/* The loop that the node @number runs in, or NULL. */
const struct rota_plan_frame *rota_view_frame_of(const struct rota_partition_view *view,
						 uint32_t number);

/* The loop around @frame, or NULL. */
const struct rota_plan_frame *rota_view_parent(const struct rota_partition_view *view,
					       const struct rota_plan_frame *frame);

/* Which output of @node @edge leaves from, such as "true"; NULL if that goes without saying. */
const char *rota_output_text(const struct rota_plan_node *node, const struct rota_plan_edge *edge);

/* Such as "GPU:1", or "client". */
struct rota_device_text rota_partition_text(const struct rota_plan *plan, uint32_t index);

/* The spec of what @node yields or sends; "control" if that is no value. */
struct rota_spec_text rota_node_spec_text(const struct rota_plan *plan,
					  const struct rota_plan_node *node);

#endif
