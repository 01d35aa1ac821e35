#include "graph/compile.h"

#include <stdlib.h>

#include "base/error.h"
#include "graph/configure.h"
#include "graph/ir.h"
#include "graph/spread.h"

static int (*const passes[])(struct rota_ir *ir) = {
	/* Check what the user wrote. */
	rota_ir_resolve,
	rota_ir_add_results,
	rota_ir_group_instances,
	rota_ir_sort,
	rota_ir_find_frames,
	rota_ir_place,
	rota_ir_check_instances,
	rota_ir_form_cliques,
	rota_ir_infer,
	rota_ir_check_members,
	/* Turn it into what workers run. */
	rota_ir_turn_axes,
	rota_ir_colocate,
	rota_ir_share_frames,
	rota_ir_add_shadows,
	rota_ir_find_steering,
	rota_ir_partition,
	rota_ir_sort,
	rota_ir_simplify,
	rota_ir_allocate,
	rota_ir_number,
	rota_ir_find_own_weights,
};

int rota_ir_blame(const struct rota_ir *ir, const struct rota_ir_node *node, int rc)
{
	rota_graph_blame(node->def.op, rota_ir_name(ir, node), rc, ir->err);
	return rota_graph_locate(ir->graph->path, node->def.line, rc, ir->err);
}

bool rota_ir_append(struct rota_ir *ir, struct rota_ir_node node,
		    const struct rota_graph_edge *inputs)
{
	enum {
		MAX_COUNT = 1 << 30 /* what an edge of the plan can name */
	};

	node.next_member = (uint32_t)ir->nodes.count;
	node.def.first_input = (uint32_t)ir->edges.count;
	if (ir->nodes.count + ir->edges.count + node.def.input_count >= MAX_COUNT ||
	    !rota_array_reserve(&ir->edges, node.def.input_count) ||
	    !rota_array_push(&ir->nodes, node))
		return false;
	for (uint32_t i = 0; i < node.def.input_count; i++)
		ir->edges.items[ir->edges.count++] = inputs[i];
	return true;
}

static void free_ir(struct rota_ir *ir)
{
	for (size_t i = 0; ir->files && i < ir->graph->weight_names.keys.count; i++)
		rota_safetensors_close(ir->files[i]);
	free(ir->files);
	free(ir->nodes.items);
	free(ir->edges.items);
	free(ir->order);
	free(ir->first_use);
	free(ir->uses);
	rota_intern_free(&ir->spec_numbers);
	free(ir->specs.items);
	free(ir->instances.items);
	free(ir->stages.items);
	free(ir->frames.items);
	free(ir->shares.items);
	rota_intern_free(&ir->cliques);
	free(ir->constants.items);
	rota_intern_free(&ir->slices);
	free(ir->slice_constants.items);
}

int rota_plan_compile(const struct rota_graph *graph, const struct rota_compile_options *options,
		      int *plan_fd, struct rota_error *err)
{
	struct rota_ir ir = { .graph = graph, .err = err };
	struct rota_graph *configured;
	int rc;

	if (options)
		ir.options = *options;
	ir.options.host_count = rota_graph_host_count(graph, &ir.options);
	rc = rota_graph_configure(graph, &ir.options, &configured, err);
	if (configured)
		ir.graph = configured;
	for (size_t i = 0; !rc && i < ROTA_COUNT(passes); i++)
		rc = passes[i](&ir);
	if (!rc)
		rc = rota_ir_lay_out(&ir, plan_fd);
	free_ir(&ir);
	rota_graph_free(configured);
	return rc;
}
