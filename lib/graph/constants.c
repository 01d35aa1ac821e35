/* Where each Const's data comes from. Weights are not read until the plan has room for them. */
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/scalar.h"
#include "base/spec.h"
#include "graph/ir.h"

static int append_constant(struct rota_ir *ir, struct rota_ir_constant constant)
{
	rota_ir_node(ir, constant.node)->constant = (uint32_t)ir->constants.count;
	return rota_array_push(&ir->constants, constant) ? ROTA_OK : rota_fail_memory(ir->err);
}

static int find_slice(struct rota_ir *ir, const struct rota_graph_weight *weight,
		      struct rota_safetensors_slice *slice)
{
	const struct rota_intern *names = &ir->graph->weight_names;

	if (!ir->files)
		ir->files = calloc(names->keys.count, sizeof(struct rota_safetensors *));
	if (!ir->files)
		return rota_fail_memory(ir->err);
	if (!ir->files[weight->path]) {
		int rc = rota_safetensors_open(rota_intern_text(names, weight->path),
					       &ir->files[weight->path], ir->err);

		if (rc)
			return rc;
	}
	return rota_safetensors_find(ir->files[weight->path],
				     rota_intern_text(names, weight->tensor), &weight->slice, slice,
				     ir->err);
}

static int add_weight(struct rota_ir *ir, uint32_t index, struct rota_spec *spec)
{
	struct rota_ir_node *node = rota_ir_node(ir, index);
	struct rota_safetensors_slice slice;
	uint32_t number;
	int rc = find_slice(ir, &ir->graph->weights.items[node->def.operand], &slice);

	if (rc)
		return rc;
	*spec = slice.spec;
	number = rota_intern_add(&ir->slices, &slice, sizeof(slice));
	if (number < ir->slice_constants.count) {
		node->constant = ir->slice_constants.items[number];
		return ROTA_OK;
	}
	if (number == ROTA_INTERN_NONE ||
	    !rota_array_push(&ir->slice_constants, (uint32_t)ir->constants.count))
		return rota_fail_memory(ir->err);
	return append_constant(ir,
			       (struct rota_ir_constant){ index, number, slice.size_bytes, false });
}

static int add_literal(struct rota_ir *ir, uint32_t index, struct rota_spec *spec)
{
	const struct rota_graph_literal *literal =
		&ir->graph->literals.items[rota_ir_node(ir, index)->def.operand];

	*spec = literal->spec;
	return append_constant(
		ir, (struct rota_ir_constant){ .node = index, .size_bytes = literal->size_bytes });
}

int rota_ir_add_constant(struct rota_ir *ir, uint32_t index, struct rota_spec *spec)
{
	const struct rota_graph_node *def = &rota_ir_node(ir, index)->def;
	int rc = def->from_file ? add_weight(ir, index, spec) : add_literal(ir, index, spec);

	if (!rc && def->attributes.dtype && def->attributes.dtype != spec->dtype)
		return rota_fail(ir->err, ROTA_INVALID_ARGUMENT,
				 "its dtype is %s, but the tensor is %s; a Cast would convert it",
				 rota_dtype_name(def->attributes.dtype), rota_spec_text(spec).text);
	return rc;
}

/* In another variant, a weight may follow its consumer to another host. */
int rota_ir_find_own_weights(struct rota_ir *ir)
{
	if (ir->options.host_count == 1 || rota_graph_variant_count(ir->graph) > 1)
		return ROTA_OK;
	for (size_t i = 0; i < ir->slice_constants.count; i++)
		ir->constants.items[ir->slice_constants.items[i]].is_elsewhere = true;
	for (uint32_t i = 0; i < ir->nodes.count; i++) {
		const struct rota_ir_node *node = rota_ir_node(ir, i);

		if (node->def.op == ROTA_OP_CONST && node->partition < ir->partition_count &&
		    ir->devices[node->partition].host == ir->options.host)
			ir->constants.items[node->constant].is_elsewhere = false;
	}
	return ROTA_OK;
}

static int read_weight(const struct rota_ir *ir, const struct rota_ir_constant *constant, void *out)
{
	const struct rota_ir_node *node = rota_ir_node(ir, constant->node);
	const struct rota_safetensors *file =
		ir->files[ir->graph->weights.items[node->def.operand].path];
	struct rota_safetensors_slice slice;

	memcpy(&slice, rota_intern_text(&ir->slices, constant->slice), sizeof(slice));
	return rota_ir_blame(ir, node, rota_safetensors_read(file, &slice, out, ir->err));
}

int rota_ir_read_constant(const struct rota_ir *ir, const struct rota_ir_constant *constant,
			  void *out)
{
	const struct rota_graph *graph = ir->graph;
	const struct rota_ir_node *node = rota_ir_node(ir, constant->node);
	int rc = ROTA_OK;

	if (node->def.from_file)
		rc = read_weight(ir, constant, out);
	else if (constant->size_bytes)
		memcpy(out,
		       graph->literal_data.items + graph->literals.items[node->def.operand].offset,
		       constant->size_bytes);
	rota_tensor_tidy_bools(
		&(struct rota_tensor){ out, constant->size_bytes, ir->specs.items[node->spec] });
	return rc;
}
