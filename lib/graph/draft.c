#include "graph/draft.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/nearest.h"
#include "base/scalar.h"
#include "base/spec.h"
#include "ops/reduce.h"
#include "topology/device_name.h"

#define DEFAULT_EPSILON 1e-5F

const char *const rota_key_names[ROTA_KEY_END] = {
	[ROTA_KEY_NAME] = "name",
	[ROTA_KEY_OP] = "op",
	[ROTA_KEY_INPUTS] = "inputs",
	[ROTA_KEY_DEVICE] = "device",
	[ROTA_KEY_VALUE] = "value",
	[ROTA_KEY_DTYPE] = "dtype",
	[ROTA_KEY_FILE] = "file",
	[ROTA_KEY_TENSOR] = "tensor",
	[ROTA_KEY_SLICE] = "slice",
	[ROTA_KEY_TRANSPOSE_A] = "transpose_a",
	[ROTA_KEY_TRANSPOSE_B] = "transpose_b",
	[ROTA_KEY_APPROXIMATE] = "approximate",
	[ROTA_KEY_EPSILON] = "epsilon",
	[ROTA_KEY_INSTANCE] = "instance",
	[ROTA_KEY_REDUCTION] = "reduction",
	[ROTA_KEY_FRAME] = "frame",
	[ROTA_KEY_CONSTANT] = "constant",
	[ROTA_KEY_PARALLEL_ITERATIONS] = "parallel_iterations",
	[ROTA_KEY_PLUGIN] = "plugin",
	[ROTA_KEY_ONNX] = "onnx",
	[ROTA_KEY_PYTHON] = "python",
	[ROTA_KEY_BATCH] = "batch",
	[ROTA_KEY_DELAY] = "delay_us",
	[ROTA_KEY_STACK] = "stack",
	[ROTA_KEY_MEMORY] = "memory",
	[ROTA_KEY_SHAPE] = "shape",
	[ROTA_KEY_OUTPUTS] = "outputs",
	[ROTA_KEY_OPTIONS] = "options",
	[ROTA_KEY_REPLICAS] = "replicas",
	[ROTA_KEY_RANK] = "rank",
	[ROTA_KEY_ROOT] = "root",
	[ROTA_KEY_AXIS] = "axis",
	[ROTA_KEY_GATHER_AXIS] = "gather_axis",
	[ROTA_KEY_SHIFT] = "shift",
	[ROTA_KEY_OVER] = "over",
	[ROTA_KEY_GROUPS] = "groups",
	[ROTA_KEY_RING_ORDER] = "ring_order",
	[ROTA_KEY_DESTINATIONS] = "destinations",
};

/* The attribute that an op needs in order to take each key. All ops take the others. */
static const uint16_t key_attributes[ROTA_KEY_END] = {
	[ROTA_KEY_VALUE] = ROTA_ATTRIBUTE_VALUE,
	[ROTA_KEY_DTYPE] = ROTA_ATTRIBUTE_DTYPE,
	[ROTA_KEY_FILE] = ROTA_ATTRIBUTE_VALUE,
	[ROTA_KEY_TENSOR] = ROTA_ATTRIBUTE_VALUE,
	[ROTA_KEY_SLICE] = ROTA_ATTRIBUTE_VALUE,
	[ROTA_KEY_TRANSPOSE_A] = ROTA_ATTRIBUTE_TRANSPOSE,
	[ROTA_KEY_TRANSPOSE_B] = ROTA_ATTRIBUTE_TRANSPOSE,
	[ROTA_KEY_APPROXIMATE] = ROTA_ATTRIBUTE_APPROXIMATE,
	[ROTA_KEY_EPSILON] = ROTA_ATTRIBUTE_EPSILON,
	[ROTA_KEY_INSTANCE] = ROTA_ATTRIBUTE_COLLECTIVE,
	[ROTA_KEY_REDUCTION] = ROTA_ATTRIBUTE_REDUCTION,
	[ROTA_KEY_FRAME] = ROTA_ATTRIBUTE_FRAME,
	[ROTA_KEY_CONSTANT] = ROTA_ATTRIBUTE_FRAME,
	[ROTA_KEY_PARALLEL_ITERATIONS] = ROTA_ATTRIBUTE_FRAME,
	[ROTA_KEY_PLUGIN... ROTA_KEY_REPLICAS] = ROTA_ATTRIBUTE_STAGE,
	[ROTA_KEY_RANK] = ROTA_ATTRIBUTE_COLLECTIVE,
	[ROTA_KEY_ROOT] = ROTA_ATTRIBUTE_ROOT,
	[ROTA_KEY_AXIS] = ROTA_ATTRIBUTE_AXIS,
	[ROTA_KEY_GATHER_AXIS] = ROTA_ATTRIBUTE_GATHER_AXIS,
	[ROTA_KEY_SHIFT] = ROTA_ATTRIBUTE_DESTINATIONS,
	[ROTA_KEY_OVER] = ROTA_ATTRIBUTE_COLLECTIVE,
	[ROTA_KEY_GROUPS] = ROTA_ATTRIBUTE_COLLECTIVE,
	[ROTA_KEY_RING_ORDER] = ROTA_ATTRIBUTE_COLLECTIVE,
	[ROTA_KEY_DESTINATIONS] = ROTA_ATTRIBUTE_DESTINATIONS,
};

int rota_draft_begin(struct rota_draft *draft, const char *name, uint32_t line,
		     struct rota_error *err)
{
	*draft = (struct rota_draft){
		.graph = draft->graph,
		.inputs = draft->inputs,
		.node = { .line = line, .operand = ROTA_GRAPH_NONE },
	};
	if (!name)
		return rota_fail(err, ROTA_INVALID_ARGUMENT, "a node needs a 'name'");
	return rota_graph_name(draft->graph, name, strlen(name), &draft->node.name, err);
}

static int fail_unknown_op(const char *op, struct rota_error *err)
{
	struct rota_nearest search = { .word = op };

	for (size_t i = 0; i < ROTA_OP_END; i++)
		if (!rota_ops[i].internal)
			rota_nearest_consider(&search, rota_ops[i].name);
	return rota_fail(err, ROTA_INVALID_ARGUMENT, "unknown op '%.100s'%s", op,
			 rota_nearest_hint(&search).text);
}

uint8_t rota_draft_find_op(const char *name)
{
	uint8_t found = 0;

	while (found < ROTA_OP_END &&
	       (rota_ops[found].internal || strcmp(name, rota_ops[found].name) != 0))
		found++;
	return found;
}

int rota_draft_set_op(struct rota_draft *draft, const char *op, struct rota_error *err)
{
	if (!op)
		return rota_fail(err, ROTA_INVALID_ARGUMENT, "a node needs an 'op'");

	uint8_t found = rota_draft_find_op(op);

	if (found == ROTA_OP_END)
		return fail_unknown_op(op, err);
	draft->node.op = found;
	draft->node.data_count = rota_ops[found].input_count;
	if (rota_ops[found].attributes & ROTA_ATTRIBUTE_EPSILON)
		draft->node.attributes.epsilon = DEFAULT_EPSILON;
	if (rota_ops[found].attributes & ROTA_ATTRIBUTE_FRAME)
		draft->node.attributes.parallel_iterations = ROTA_DEFAULT_PARALLEL_ITERATIONS;
	draft->inputs.count = 0;
	if (!rota_array_reserve(&draft->inputs, draft->node.data_count))
		return rota_fail_memory(err);
	draft->inputs.count = draft->node.data_count;
	return ROTA_OK;
}

static bool takes_key(const struct rota_op_def *op, size_t key)
{
	return (op->attributes & key_attributes[key]) == key_attributes[key];
}

void rota_draft_suggest_keys(const struct rota_draft *draft, enum rota_key first,
			     struct rota_nearest *search)
{
	for (size_t key = first; key < ROTA_KEY_END; key++)
		if (takes_key(&rota_ops[draft->node.op], key))
			rota_nearest_consider(search, rota_key_names[key]);
}

int rota_draft_claim(struct rota_draft *draft, const char *text, enum rota_key *out,
		     struct rota_error *err)
{
	const struct rota_op_def *op = &rota_ops[draft->node.op];
	size_t key = rota_name_index(text, rota_key_names, ROTA_KEY_END);

	if (key == ROTA_KEY_END) {
		struct rota_nearest search = { .word = text };

		rota_draft_suggest_keys(draft, ROTA_KEY_NAME, &search);
		return rota_fail(err, ROTA_INVALID_ARGUMENT, "unknown key '%.100s'%s", text,
				 rota_nearest_hint(&search).text);
	}
	if (!takes_key(op, key))
		return rota_fail(err, ROTA_INVALID_ARGUMENT, "%s takes no '%s'", op->name, text);
	if (draft->claimed & rota_key_bit(key))
		return rota_fail(err, ROTA_INVALID_ARGUMENT, "duplicate key '%s'", text);
	draft->claimed |= rota_key_bit(key);
	*out = (enum rota_key)key;
	return ROTA_OK;
}

/* Makes room for one more data input, before the control inputs. */
static int widen(struct rota_draft *draft, struct rota_error *err)
{
	struct rota_graph_edge displaced = { 0 };

	if (draft->node.data_count == ROTA_MERGE_MAX_INPUTS)
		return rota_fail(err, ROTA_INVALID_ARGUMENT, "%s takes at most %d inputs",
				 rota_ops[draft->node.op].name, ROTA_MERGE_MAX_INPUTS);
	if (draft->inputs.count > draft->node.data_count)
		displaced = draft->inputs.items[draft->node.data_count];
	draft->node.data_count++;
	return rota_array_push(&draft->inputs, displaced) ? ROTA_OK : rota_fail_memory(err);
}

static int add_input(struct rota_draft *draft, const char *text, uint32_t line,
		     struct rota_error *err)
{
	struct rota_graph_edge edge;
	int rc = rota_graph_parse_edge(draft->graph, text, line, &edge, err);

	if (rc)
		return rc;
	if (edge.output == ROTA_GRAPH_CONTROL)
		return rota_array_push(&draft->inputs, edge) ? ROTA_OK : rota_fail_memory(err);
	if ((draft->node.op == ROTA_OP_MERGE || draft->node.op == ROTA_OP_STAGE) &&
	    draft->data_count == draft->node.data_count)
		rc = widen(draft, err);
	if (draft->data_count < draft->node.data_count)
		draft->inputs.items[draft->data_count] = edge;
	draft->data_count++;
	return rc;
}

int rota_draft_set_device(struct rota_graph_node *node, const char *text, struct rota_error *err)
{
	struct rota_device_name name;
	bool is_local = *text && *text != '/';
	bool is_host;
	int rc = is_local ? rota_device_name_parse_local(text, strlen(text), &name, err)
			  : rota_device_name_parse(text, strlen(text), &name, err);

	if (rc && is_local && !strchr(text, ':'))
		return rota_fail(
			err, ROTA_INVALID_ARGUMENT,
			"device: expected a type and a number, such as GPU:0; found '%.100s'",
			text);
	if (rc)
		return rc;
	/* A name such as "/task:0" leaves the device open. One on another host needs its type. */
	node->has_device = name.type[0] || name.id.set || name.task.value;
	is_host = !strcmp(name.type, ROTA_SYSTEM_TYPE);
	if (is_host && name.id.value)
		return rota_fail(err, ROTA_INVALID_ARGUMENT,
				 "device '%s': a host has only SYSTEM:0",
				 rota_device_name_text(&name).text);
	if (is_host || !node->has_device)
		memcpy(name.type, "CPU", sizeof("CPU"));
	rc = rota_device_name_resolve(&name, &node->device, err);
	if (is_host)
		node->device.type = ROTA_DEVICE_SYSTEM;
	return rc;
}

static int set_dtype(struct rota_op_attributes *attributes, const char *text,
		     struct rota_error *err)
{
	enum rota_dtype dtype;
	int rc = rota_dtype_parse(text, &dtype, err);

	if (!rc)
		attributes->dtype = (uint8_t)dtype;
	return rc;
}

static int set_epsilon(struct rota_op_attributes *attributes, const char *text,
		       struct rota_error *err)
{
	int rc = rota_scalar_parse(text, ROTA_FLOAT32, &attributes->epsilon, err);

	if (!rc && (!isfinite(attributes->epsilon) || attributes->epsilon < 0))
		return rota_fail(err, ROTA_INVALID_ARGUMENT, "%.100s is negative or not finite",
				 text);
	return rc;
}

static int set_reduction(struct rota_op_attributes *attributes, const char *text,
			 struct rota_error *err)
{
	attributes->reduction =
		(uint8_t)rota_name_index(text, rota_reduction_names, ROTA_REDUCTION_END);
	if (attributes->reduction < ROTA_REDUCTION_END)
		return ROTA_OK;
	return rota_fail(err, ROTA_INVALID_ARGUMENT, "unknown reduction '%.100s'%s", text,
			 rota_nearest_among(text, rota_reduction_names, ROTA_REDUCTION_END).text);
}

static int set_parallel_iterations(struct rota_op_attributes *attributes, const char *text,
				   struct rota_error *err)
{
	if (rota_scalar_parse(text, ROTA_UINT16, &attributes->parallel_iterations, NULL) ||
	    !attributes->parallel_iterations ||
	    attributes->parallel_iterations > ROTA_MAX_PARALLEL_ITERATIONS)
		return rota_fail(err, ROTA_INVALID_ARGUMENT,
				 "expected a whole number from 1 to %d, found '%.100s'",
				 ROTA_MAX_PARALLEL_ITERATIONS, text);
	return ROTA_OK;
}

int rota_draft_blame(enum rota_key key, int rc, struct rota_error *err)
{
	if (rc)
		rota_error_prefix(err, "%s: ", rota_key_names[key]);
	return rc;
}

int rota_draft_set(struct rota_draft *draft, enum rota_key key, const char *text, uint32_t line,
		   struct rota_error *err)
{
	struct rota_op_attributes *attributes = &draft->node.attributes;
	int rc;

	switch (key) {
	case ROTA_KEY_INPUTS:
		return rota_draft_blame(key, add_input(draft, text, line, err), err);
	case ROTA_KEY_DEVICE:
		return rota_draft_set_device(&draft->node, text, err);
	case ROTA_KEY_DTYPE:
		return set_dtype(attributes, text, err);
	case ROTA_KEY_REDUCTION:
		return set_reduction(attributes, text, err);
	case ROTA_KEY_FILE:
		draft->file = text;
		return ROTA_OK;
	case ROTA_KEY_TENSOR:
		draft->tensor = text;
		return ROTA_OK;
	case ROTA_KEY_SLICE:
		rc = rota_slice_extend(&draft->slice, text, err);
		break;
	case ROTA_KEY_TRANSPOSE_A:
		rc = rota_scalar_parse(text, ROTA_BOOL, &attributes->transpose_a, err);
		break;
	case ROTA_KEY_TRANSPOSE_B:
		rc = rota_scalar_parse(text, ROTA_BOOL, &attributes->transpose_b, err);
		break;
	case ROTA_KEY_APPROXIMATE:
		rc = rota_scalar_parse(text, ROTA_BOOL, &attributes->approximate, err);
		break;
	case ROTA_KEY_EPSILON:
		rc = set_epsilon(attributes, text, err);
		break;
	case ROTA_KEY_CONSTANT:
		rc = rota_scalar_parse(text, ROTA_BOOL, &attributes->constant, err);
		break;
	case ROTA_KEY_PARALLEL_ITERATIONS:
		rc = set_parallel_iterations(attributes, text, err);
		break;
	case ROTA_KEY_INSTANCE:
	case ROTA_KEY_FRAME:
		rc = rota_graph_name(draft->graph, text, strlen(text), &draft->node.operand, err);
		break;
	case ROTA_KEY_PLUGIN ... ROTA_KEY_REPLICAS:
		return rota_draft_set_stage(draft, key, text, err);
	default:
		return rota_draft_set_collective(draft, key, text, err);
	}
	return rota_draft_blame(key, rc, err);
}

/* A relative @file is in the graph file's folder. */
static uint32_t intern_path(struct rota_graph *graph, const char *file)
{
	const char *slash = graph->path && *file != '/' ? strrchr(graph->path, '/') : NULL;
	int folder_length = slash ? (int)(slash + 1 - graph->path) : 0;
	uint32_t number;
	char *path;

	if (asprintf(&path, "%.*s%s", folder_length, slash ? graph->path : "", file) < 0)
		return ROTA_INTERN_NONE;
	number = rota_intern_add(&graph->weight_names, path, strlen(path));
	free(path);
	return number;
}

static int store_weight(struct rota_draft *draft, struct rota_error *err)
{
	struct rota_graph *graph = draft->graph;
	struct rota_graph_weight weight = { .slice = draft->slice };

	weight.path = intern_path(graph, draft->file);
	weight.tensor = rota_intern_add(&graph->weight_names, draft->tensor, strlen(draft->tensor));
	if (weight.path == ROTA_INTERN_NONE || weight.tensor == ROTA_INTERN_NONE ||
	    !rota_array_reserve(&graph->weights, 1))
		return rota_fail_memory(err);
	draft->node.from_file = true;
	draft->node.operand = (uint32_t)graph->weights.count;
	graph->weights.items[graph->weights.count++] = weight;
	return ROTA_OK;
}

int rota_draft_settle(struct rota_draft *draft, const struct rota_tensor *value,
		      struct rota_error *err)
{
	const struct rota_graph_node *node = &draft->node;
	const struct rota_op_def *op = &rota_ops[node->op];

	if (node->op == ROTA_OP_STAGE)
		return rota_draft_settle_stage(draft, err);
	if (draft->data_count != node->data_count)
		return rota_fail(err, ROTA_INVALID_ARGUMENT, "%s takes %s%u input%s, but has %u",
				 op->name, node->op == ROTA_OP_MERGE ? "at least " : "",
				 op->input_count, op->input_count == 1 ? "" : "s",
				 draft->data_count);
	if (node->op == ROTA_OP_CONST) {
		if (value && !draft->file && !draft->tensor && !draft->slice.rank)
			return rota_graph_add_literal(draft->graph, value, &draft->node.operand,
						      err);
		if (!value && draft->file && draft->tensor)
			return store_weight(draft, err);
		return rota_fail(err, ROTA_INVALID_ARGUMENT,
				 "Const needs either a 'value', or a 'file' and a 'tensor' with an "
				 "optional 'slice'");
	}
	if (op->attributes & ROTA_ATTRIBUTE_DTYPE && !node->attributes.dtype)
		return rota_fail(err, ROTA_INVALID_ARGUMENT, "%s needs a 'dtype'", op->name);
	if (rota_op_is_collective(node->op))
		return rota_draft_settle_collective(draft, err);
	if (op->attributes & ROTA_ATTRIBUTE_FRAME && node->operand == ROTA_GRAPH_NONE)
		return rota_fail(err, ROTA_INVALID_ARGUMENT, "%s needs a 'frame'", op->name);
	return ROTA_OK;
}

int rota_draft_finish(struct rota_draft *draft, const struct rota_tensor *value,
		      struct rota_error *err)
{
	struct rota_graph *graph = draft->graph;
	size_t literal_count = graph->literals.count;
	size_t literal_bytes = graph->literal_data.count;
	size_t weight_count = graph->weights.count;
	size_t stage_count = graph->stages.count;
	int rc = rota_draft_settle(draft, value, err);

	draft->node.input_count = (uint32_t)draft->inputs.count;
	if (!rc)
		rc = rota_graph_append(graph, draft->node, draft->inputs.items, err);
	if (rc) {
		graph->literals.count = literal_count;
		graph->literal_data.count = literal_bytes;
		graph->weights.count = weight_count;
		graph->stages.count = stage_count;
	}
	return rc;
}

void rota_draft_free(struct rota_draft *draft)
{
	free(draft->inputs.items);
}
