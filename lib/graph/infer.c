/*
 * Types and shapes. A loop is first given those of its first iteration; a size that a back edge
 * changes then becomes ROTA_ANY_SIZE. Sizes only widen, so a node changes at most once for each.
 */
#include "base/error.h"
#include "base/spec.h"
#include "graph/ir.h"
#include "graph/worklist.h"

static int number_spec(struct rota_ir *ir, const struct rota_spec *spec, uint32_t *out)
{
	struct rota_spec plain = { spec->dtype, spec->rank, { 0 } };
	int rc = rota_graph_check_spec(spec, ir->err);

	if (rc)
		return rc;
	for (uint32_t i = 0; i < spec->rank; i++)
		plain.dims[i] = spec->dims[i];
	*out = rota_intern_add(&ir->spec_numbers, &plain, sizeof(plain));
	if (*out == ROTA_INTERN_NONE ||
	    (*out == ir->specs.count && !rota_array_push(&ir->specs, plain)))
		return rota_fail_memory(ir->err);
	return ROTA_OK;
}

static int apply_rule(const struct rota_ir *ir, const struct rota_ir_node *node,
		      struct rota_spec *output)
{
	const struct rota_spec *inputs[ROTA_OP_MAX_INPUTS] = { 0 };

	for (uint32_t i = 0; i < node->def.data_count; i++)
		inputs[i] = rota_ir_input_spec(ir, node, i);
	return rota_ops[node->def.op].infer(&node->def.attributes, inputs, output, ir->err);
}

/* The user may never have written the Switches and Enters that a value passes through. */
static const char *value_name(const struct rota_ir *ir, const struct rota_ir_node *node)
{
	while (node->def.op == ROTA_OP_SWITCH || node->def.op == ROTA_OP_ENTER)
		node = rota_ir_source(ir, node, 0);
	return rota_ir_name(ir, node);
}

static struct rota_spec_text input_spec_text(const struct rota_ir *ir,
					     const struct rota_ir_node *node, uint32_t position)
{
	return rota_spec_text(rota_ir_input_spec(ir, node, position));
}

/* The inputs of the Merge @node at @a and @b disagree. */
static int fail_merge(const struct rota_ir *ir, const struct rota_ir_node *node, uint32_t a,
		      uint32_t b)
{
	bool a_is_next = rota_ir_is_back_edge(ir, node, a);

	if (a_is_next != rota_ir_is_back_edge(ir, node, b))
		return rota_fail(ir->err, ROTA_INVALID_ARGUMENT,
				 "a loop variable must keep its type and rank, but this starts as "
				 "%s and becomes %s",
				 input_spec_text(ir, node, a_is_next ? b : a).text,
				 input_spec_text(ir, node, a_is_next ? a : b).text);
	return rota_fail(
		ir->err, ROTA_INVALID_ARGUMENT,
		"its branches must have one type and rank, but '%s' is %s and '%s' is %s",
		value_name(ir, rota_ir_source(ir, node, a)), input_spec_text(ir, node, a).text,
		value_name(ir, rota_ir_source(ir, node, b)), input_spec_text(ir, node, b).text);
}

/* What all the inputs that have a spec yet have in common. */
static int infer_merge(struct rota_ir *ir, const struct rota_ir_node *node,
		       struct rota_spec *output)
{
	uint32_t first = ROTA_PLAN_NONE;

	for (uint32_t i = 0; i < node->def.data_count; i++) {
		uint32_t number = rota_ir_edge_spec(ir, rota_ir_input(ir, node, i));

		if (number == ROTA_PLAN_NONE)
			continue;

		const struct rota_spec *spec = &ir->specs.items[number];

		if (first == ROTA_PLAN_NONE) {
			first = i;
			*output = *spec;
		}
		if (spec->dtype != output->dtype || spec->rank != output->rank)
			return fail_merge(ir, node, first, i);
		for (uint32_t axis = 0; axis < spec->rank; axis++)
			if (spec->dims[axis] != output->dims[axis])
				output->dims[axis] = ROTA_ANY_SIZE;
	}
	return number_spec(ir, &(struct rota_spec){ .dtype = ROTA_INT32 }, &ir->index_spec);
}

int rota_ir_infer_node(struct rota_ir *ir, uint32_t index)
{
	struct rota_ir_node *node = rota_ir_node(ir, index);
	struct rota_spec spec = { 0 };
	int rc = ROTA_OK;

	switch (node->def.op) {
	case ROTA_OP_NO_OP:
	case ROTA_OP_CONTROL_TRIGGER:
	case ROTA_OP_BARRIER:
		return ROTA_OK;
	case ROTA_OP_SEND:
		node->spec = rota_ir_edge_spec(ir, rota_ir_input(ir, node, 0));
		return ROTA_OK;
	case ROTA_OP_STAGE:
		return rota_ir_blame(ir, node, rota_ir_check_stage(ir, node));
	case ROTA_OP_RESULT:
		spec = rota_graph_stage_output(ir->graph, rota_graph_stage(ir->graph, &node->def),
					       node->def.operand)
			       ->spec;
		break;
	case ROTA_OP_RECV:
		spec = ir->graph->inputs.items[node->def.operand].spec;
		break;
	case ROTA_OP_CONST:
		rc = rota_ir_add_constant(ir, index, &spec);
		break;
	case ROTA_OP_MERGE:
		rc = infer_merge(ir, node, &spec);
		break;
	default:
		rc = apply_rule(ir, node, &spec);
	}
	return rota_ir_blame(ir, node, rc ? rc : number_spec(ir, &spec, &node->spec));
}

static int infer_again(struct rota_ir *ir, uint32_t index, struct rota_worklist *stale)
{
	uint32_t before = rota_ir_node(ir, index)->spec;
	int rc = rota_ir_infer_node(ir, index);

	if (rc || rota_ir_node(ir, index)->spec == before)
		return rc;
	for (uint32_t use = ir->first_use[index]; use < ir->first_use[index + 1]; use++)
		if (rota_ir_is_data_use(ir, &ir->uses[use]))
			rota_worklist_add(stale, ir->uses[use].node);
	return ROTA_OK;
}

static int follow_back_edges(struct rota_ir *ir)
{
	struct rota_worklist stale;
	int rc = rota_worklist_init(&stale, ir->nodes.count) ? ROTA_OK : rota_fail_memory(ir->err);

	for (size_t i = ir->nodes.count; !rc && i--;)
		if (rota_ir_node(ir, ir->order[i])->def.op == ROTA_OP_MERGE)
			rota_worklist_add(&stale, ir->order[i]);
	while (!rc && stale.count)
		rc = infer_again(ir, rota_worklist_take(&stale), &stale);
	rota_worklist_free(&stale);
	return rc;
}

int rota_ir_infer(struct rota_ir *ir)
{
	int rc = ROTA_OK;

	for (size_t i = 0; !rc && i < ir->nodes.count; i++)
		rc = rota_ir_infer_node(ir, ir->order[i]);
	return rc || !rota_ir_has_loops(ir) ? rc : follow_back_edges(ir);
}
