#include "base/error.h"
#include "base/nearest.h"
#include "graph/ir.h"

/* Two spellings of an accent look the same, which would make the nearest match a riddle. */
static const char *accent_advice(const char *name)
{
	for (; *name; name++)
		if (*name & 0x80)
			return " (names compare byte for byte, so encode accents alike)";
	return "";
}

static int fail_unknown(const struct rota_ir *ir, const struct rota_ir_node *user, uint32_t name)
{
	const struct rota_graph *graph = ir->graph;
	struct rota_nearest search = { .word = rota_graph_text(graph, name) };

	for (size_t i = 0; i < ir->nodes.count; i++) {
		const struct rota_ir_node *node = &ir->nodes.items[i];

		if (node != user && node->def.op != ROTA_OP_SEND)
			rota_nearest_consider(&search, rota_ir_name(ir, node));
	}
	return rota_fail(ir->err, ROTA_INVALID_ARGUMENT, "unknown node or input '%s'%s%s",
			 search.word, accent_advice(search.word), rota_nearest_hint(&search).text);
}

static int resolve_edge(const struct rota_ir *ir, const struct rota_ir_node *user,
			struct rota_graph_edge *edge)
{
	uint32_t index = ir->graph->meanings.items[edge->source].node;
	const struct rota_ir_node *source;
	const struct rota_op_def *op;

	if (index == ROTA_GRAPH_NONE)
		return fail_unknown(ir, user, edge->source);
	edge->source = index;
	source = rota_ir_node(ir, index);
	op = &rota_ops[source->def.op];

	const uint32_t count = source->def.op == ROTA_OP_STAGE
				       ? rota_graph_stage(ir->graph, &source->def)->outputs.count
				       : op->output_count;

	if (edge->output == ROTA_GRAPH_CONTROL || edge->output < count)
		return ROTA_OK;
	if (!count)
		return rota_fail(ir->err, ROTA_INVALID_ARGUMENT,
				 "'%s' is a %s, which has no output; '^%s' would wait for it",
				 rota_ir_name(ir, source), op->name, rota_ir_name(ir, source));
	return rota_fail(ir->err, ROTA_INVALID_ARGUMENT, "'%s' has no output %u; its last is %u",
			 rota_ir_name(ir, source), edge->output, count - 1);
}

static int resolve_inputs(const struct rota_ir *ir, struct rota_ir_node *node)
{
	if (node->def.input_count >> ROTA_PENDING_BITS)
		return rota_ir_blame(ir, node,
				     rota_fail(ir->err, ROTA_INVALID_ARGUMENT,
					       "it has %u inputs; the limit is %u",
					       node->def.input_count,
					       (1U << ROTA_PENDING_BITS) - 1));
	for (uint32_t i = 0; i < node->def.input_count; i++) {
		struct rota_graph_edge *edge = rota_ir_input(ir, node, i);
		int rc = resolve_edge(ir, node, edge);

		if (rc) {
			node->def.line = edge->line;
			return rota_ir_blame(ir, node, rc);
		}
	}
	return ROTA_OK;
}

int rota_ir_resolve(struct rota_ir *ir)
{
	const struct rota_graph *graph = ir->graph;
	int rc = ROTA_OK;

	if (!rota_array_reserve(&ir->nodes, graph->nodes.count) ||
	    !rota_array_reserve(&ir->edges, graph->edges.count))
		return rota_fail_memory(ir->err);
	for (size_t i = 0; i < graph->edges.count; i++)
		ir->edges.items[ir->edges.count++] = graph->edges.items[i];
	for (uint32_t i = 0; i < graph->nodes.count; i++)
		ir->nodes.items[ir->nodes.count++] = (struct rota_ir_node){
			.def = graph->nodes.items[i],
			.partition = ROTA_PLAN_NONE,
			.spec = ROTA_PLAN_NONE,
			.next_member = i,
			.recv = ROTA_PLAN_NONE,
		};
	for (uint32_t i = 0; !rc && i < ir->nodes.count; i++)
		rc = resolve_inputs(ir, rota_ir_node(ir, i));
	return rc;
}
