/*
 * Graph files in both forms, loaded and compiled. An input reaches nothing outside this process:
 * whatever it names, its weights are those of one example, and its stages are a stand-in.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "graph/compile.h"
#include "graph/safetensors.h"
#include "plan/plan.h"
#include "stage/kinds.h"
#include "tests/fuzz/fuzz.h"

#define PATH "g.yaml"

static bool is_confined;

static int describe(const struct rota_stage_config *config, struct rota_stage_ports *ports,
		    struct rota_error *err)
{
	const struct rota_spec spec = { ROTA_INT32, 1, { ROTA_ANY_SIZE } };

	(void)config;
	return ports->add_input(ports, "x", &spec, err)
		       ?: ports->add_output(ports, "y", &spec, err);
}

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker's names */
__typeof__(rota_stage_find_ops) __real_rota_stage_find_ops, __wrap_rota_stage_find_ops;
__typeof__(rota_safetensors_open) __real_rota_safetensors_open, __wrap_rota_safetensors_open;

int __wrap_rota_stage_find_ops(enum rota_stage_kind kind, const struct rota_stage_config *config,
			       const struct rota_stage_ops **out, struct rota_error *err)
{
	static const struct rota_stage_ops stand_in = { ROTA_STAGE_ABI, .describe = describe };

	if (!is_confined)
		return __real_rota_stage_find_ops(kind, config, out, err);
	*out = &stand_in;
	return ROTA_OK;
}

int __wrap_rota_safetensors_open(const char *path, struct rota_safetensors **out,
				 struct rota_error *err)
{
	static char example[4096];

	snprintf(example, sizeof(example), "%s/docs/examples/sequence.safetensors",
		 getenv("ROTA_SOURCE"));
	return __real_rota_safetensors_open(is_confined ? example : path, out, err);
}
/* NOLINTEND(bugprone-reserved-identifier) */

/* Workers trust a plan, so each of its edges must lead to a place that is there. */
static void check_partition(const struct rota_plan *plan, const struct rota_plan_partition *part)
{
	const struct rota_plan_node *nodes = rota_plan_items(plan, part->nodes);
	const struct rota_plan_edge *edges = rota_plan_items(plan, part->edges);

	for (const struct rota_plan_node *node = nodes; node < nodes + part->nodes.count; node++) {
		fuzz_require(node->first_edge + node->edge_count <= part->edges.count);
		fuzz_require(node->spec == ROTA_PLAN_NONE || node->spec < plan->specs.count);
		for (uint32_t i = 0; i < node->edge_count; i++) {
			const struct rota_plan_edge edge = edges[node->first_edge + i];

			fuzz_require(edge.node < part->nodes.count);
			fuzz_require(edge.slot == ROTA_PLAN_NONE ||
				     edge.slot - nodes[edge.node].first_slot <
					     nodes[edge.node].input_count);
		}
		if (node->op != ROTA_OP_SEND || node->send.partition == ROTA_PLAN_CLIENT)
			continue;
		fuzz_require(node->send.partition < plan->partitions.count);

		const struct rota_plan_array theirs =
			rota_plan_partition(plan, node->send.partition)->nodes;
		const struct rota_plan_node *targets = rota_plan_items(plan, theirs);

		fuzz_require(node->send.target < theirs.count &&
			     targets[node->send.target].op == ROTA_OP_RECV);
	}
}

static int compile(const struct rota_graph *graph, struct rota_error *err)
{
	const struct rota_plan *plan;
	int fd;
	int rc = rota_plan_compile(graph, NULL, &fd, err);

	if (rc)
		return rc;
	fuzz_require(rota_plan_map(fd, &plan, err) == ROTA_OK);
	for (uint32_t i = 0; i < plan->partitions.count; i++)
		check_partition(plan, rota_plan_partition(plan, i));
	rota_segment_unmap_whole(plan);
	close(fd);
	return ROTA_OK;
}

bool fuzz_graph(const char *data, size_t size_bytes)
{
	struct rota_graph *graph;
	struct rota_error err;

	is_confined = true;

	int rc = rota_graph_parse(PATH, data, size_bytes, 0, &graph, &err);

	if (!rc) {
		rc = compile(graph, &err);
		rota_graph_free(graph);
	}
	is_confined = false;
	if (rc && strncmp(err.message, PATH ":", strlen(PATH ":")) != 0)
		fuzz_fail("a message that begins with a place", err.message, __FILE__, __LINE__);
	return fuzz_accepted_printably(rc, &err);
}
