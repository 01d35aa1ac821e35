#include "base/error.h"
#include "base/spec.h"
#include "graph/ir.h"

static int set_spec(struct rota_ir *ir, struct rota_ir_node *node, const struct rota_spec *spec)
{
	struct rota_spec plain = { spec->dtype, spec->rank, { 0 } };
	int rc = rota_graph_check_spec(spec, ir->err);

	if (rc)
		return rc;
	for (uint32_t i = 0; i < spec->rank; i++)
		plain.dims[i] = spec->dims[i];
	node->spec = rota_intern_add(&ir->spec_numbers, &plain, sizeof(plain));
	if (node->spec == ROTA_INTERN_NONE ||
	    (node->spec == ir->specs.count && !rota_array_push(&ir->specs, plain)))
		return rota_fail_memory(ir->err);
	return ROTA_OK;
}

static int apply_rule(const struct rota_ir *ir, const struct rota_ir_node *node,
		      struct rota_spec *output)
{
	const struct rota_spec *inputs[ROTA_OP_MAX_INPUTS] = { 0 };

	for (uint32_t i = 0; i < node->def.data_count; i++)
		inputs[i] = &ir->specs.items[rota_ir_edge_spec(ir, rota_ir_input(ir, node, i))];
	return rota_ops[node->def.op].infer(&node->def.attributes, inputs, output, ir->err);
}

static int infer_node(struct rota_ir *ir, uint32_t index)
{
	struct rota_ir_node *node = rota_ir_node(ir, index);
	struct rota_spec spec = { 0 };
	int rc;

	switch (node->def.op) {
	case ROTA_OP_NO_OP:
		return ROTA_OK;
	case ROTA_OP_SWITCH:
	case ROTA_OP_MERGE:
	case ROTA_OP_ENTER:
	case ROTA_OP_EXIT:
	case ROTA_OP_NEXT_ITERATION:
	case ROTA_OP_LOOP_COND:
	case ROTA_OP_CONTROL_TRIGGER:
	case ROTA_OP_EMIT:
		return rota_fail(ir->err, ROTA_INVALID_ARGUMENT,
				 "loops and branches are not implemented");
	case ROTA_OP_SEND:
		node->spec = rota_ir_edge_spec(ir, rota_ir_input(ir, node, 0));
		return ROTA_OK;
	case ROTA_OP_RECV:
		return set_spec(ir, node, &ir->graph->inputs.items[node->def.operand].spec);
	case ROTA_OP_CONST:
		rc = rota_ir_add_constant(ir, index, &spec);
		break;
	default:
		rc = apply_rule(ir, node, &spec);
	}
	return rc ? rc : set_spec(ir, node, &spec);
}

int rota_ir_infer(struct rota_ir *ir)
{
	for (size_t i = 0; i < ir->nodes.count; i++) {
		int rc = infer_node(ir, ir->order[i]);

		if (rc)
			return rota_ir_blame(ir, rota_ir_node(ir, ir->order[i]), rc);
	}
	return ROTA_OK;
}
