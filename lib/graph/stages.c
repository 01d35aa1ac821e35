/*
 * Stages in the compiler. Each output of one gets a node of its own, a Result, which waits for the
 * stage by a control edge and finds the value in its slot. To every other pass it is then a node
 * with one output, like any other.
 */
#include "base/error.h"
#include "base/spec.h"
#include "graph/ir.h"

static bool add_results(struct rota_ir *ir, uint32_t index)
{
	const struct rota_graph_node def = rota_ir_node(ir, index)->def;
	const struct rota_graph_edge edge = { index, ROTA_GRAPH_CONTROL, def.line };
	struct rota_ir_node result = {
		.def = { def.name, def.line, .input_count = 1, .op = ROTA_OP_RESULT,
			 .stage = def.stage },
		.partition = ROTA_PLAN_NONE,
		.spec = ROTA_PLAN_NONE,
	};

	if (!rota_array_push(&ir->stages,
			     ((struct rota_ir_stage){ index, (uint32_t)ir->nodes.count })))
		return false;
	for (; result.def.operand < rota_graph_stage(ir->graph, &def)->outputs.count;
	     result.def.operand++)
		if (!rota_ir_append(ir, result, &edge))
			return false;
	return true;
}

static void choose_replica(const struct rota_ir *ir, struct rota_graph_node *def)
{
	const struct rota_graph_span replicas = rota_graph_stage(ir->graph, def)->replicas;

	if (!replicas.count)
		return;
	def->has_device = true;
	def->device =
		ir->graph->replicas.items[replicas.first + ir->options.variant % replicas.count];
}

int rota_ir_add_results(struct rota_ir *ir)
{
	for (uint32_t i = 0; i < ir->graph->nodes.count; i++) {
		struct rota_ir_node *node = rota_ir_node(ir, i);

		if (node->def.op != ROTA_OP_STAGE)
			continue;
		choose_replica(ir, &node->def);
		node->stage = (uint32_t)ir->stages.count;
		if (!add_results(ir, i))
			return rota_fail_memory(ir->err);
	}
	for (size_t i = 0; ir->stages.count && i < ir->graph->edges.count; i++) {
		struct rota_graph_edge *edge = &ir->edges.items[i];
		const struct rota_ir_node *source = rota_ir_node(ir, edge->source);

		if (source->def.op != ROTA_OP_STAGE || edge->output == ROTA_GRAPH_CONTROL)
			continue;
		edge->source = ir->stages.items[source->stage].first_result + edge->output;
		edge->output = 0;
	}
	return ROTA_OK;
}

struct rota_spec rota_ir_stage_input(const struct rota_ir *ir, const struct rota_ir_node *node,
				     uint32_t position)
{
	const struct rota_graph_stage *stage = rota_graph_stage(ir->graph, &node->def);
	struct rota_spec spec = *rota_ir_input_spec(ir, node, position);

	for (uint32_t i = 0; stage->inputs.count && i < spec.rank; i++)
		if (spec.dims[i] == ROTA_ANY_SIZE)
			spec.dims[i] =
				rota_graph_stage_input(ir->graph, stage, position)->spec.dims[i];
	if (stage->terms.stacks)
		spec.dims[0] = ROTA_ANY_SIZE;
	return spec;
}

static int check_input(const struct rota_ir *ir, const struct rota_graph_stage *stage,
		       uint32_t position, const struct rota_spec *given)
{
	const struct rota_graph_port *port =
		stage->inputs.count ? rota_graph_stage_input(ir->graph, stage, position) : NULL;

	if (port && !rota_specs_may_agree(&port->spec, given))
		return rota_fail(ir->err, ROTA_INVALID_ARGUMENT,
				 "its input %u, '%s', is %s, not %s", position,
				 rota_graph_stage_text(ir->graph, port->name),
				 rota_spec_text(&port->spec).text, rota_spec_text(given).text);
	if (stage->terms.stacks && (!given->rank || (port && port->spec.dims[0] != ROTA_ANY_SIZE)))
		return rota_fail(ir->err, ROTA_INVALID_ARGUMENT,
				 "its input %u is %s, so a batch cannot be stacked along its first "
				 "axis; 'stack: false' gives the stage a list of rows",
				 position, rota_spec_text(port ? &port->spec : given).text);
	return ROTA_OK;
}

int rota_ir_check_stage(const struct rota_ir *ir, const struct rota_ir_node *node)
{
	const struct rota_graph_stage *stage = rota_graph_stage(ir->graph, &node->def);
	int rc = ROTA_OK;

	if (stage->terms.stacks && !node->def.data_count)
		return rota_fail(
			ir->err, ROTA_INVALID_ARGUMENT,
			"it has no input to stack; 'stack: false' gives it a list of rows");
	for (uint32_t i = 0; !rc && i < node->def.data_count; i++)
		rc = check_input(ir, stage, i, rota_ir_input_spec(ir, node, i));
	for (uint32_t i = 0; !rc && stage->terms.stacks && i < stage->outputs.count; i++) {
		const struct rota_graph_port *port = rota_graph_stage_output(ir->graph, stage, i);

		if (!port->spec.rank)
			rc = rota_fail(
				ir->err, ROTA_INVALID_ARGUMENT,
				"its output '%s' is a scalar, so a stacked batch cannot be cut "
				"up again; 'stack: false' gives the stage a list of rows",
				rota_graph_stage_text(ir->graph, port->name));
	}
	return rc;
}

unsigned rota_graph_variant_count(const struct rota_graph *graph)
{
	unsigned count = 1;

	for (size_t i = 0; i < graph->stages.count && count <= ROTA_MAX_GRAPHS; i++) {
		const unsigned replicas = graph->stages.items[i].replicas.count, step = count;

		while (replicas && count % replicas)
			count += step;
	}
	return count;
}
