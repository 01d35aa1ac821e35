/*
 * The table of ops, and their shape rules.
 *
 * A rule refuses only what no real size could put right, and gives a fixed size only where every
 * run that it will accept has that size.
 */
#include "ops/op.h"

#include "base/error.h"
#include "base/spec.h"
#include "ops/broadcast.h"
#include "ops/collectives.h"

static ROTA_COLD int refuse_one(struct rota_error *err, const char *rule, const struct rota_spec *x)
{
	return rota_fail(err, ROTA_INVALID_ARGUMENT, "%s, but got %s", rule,
			 rota_spec_text(x).text);
}

static ROTA_COLD int refuse_two(struct rota_error *err, const char *rule, const struct rota_spec *a,
				const struct rota_spec *b)
{
	return rota_fail(err, ROTA_INVALID_ARGUMENT, "%s, but got %s and %s", rule,
			 rota_spec_text(a).text, rota_spec_text(b).text);
}

static bool sizes_may_agree(int64_t a, int64_t b)
{
	return a == b || a == ROTA_ANY_SIZE || b == ROTA_ANY_SIZE;
}

static int infer_same(const struct rota_op_attributes *attributes,
		      const struct rota_spec *const *inputs, struct rota_spec *output,
		      struct rota_error *err)
{
	(void)attributes;
	(void)err;
	*output = *inputs[0];
	return ROTA_OK;
}

static int infer_same_number(const struct rota_op_attributes *attributes,
			     const struct rota_spec *const *inputs, struct rota_spec *output,
			     struct rota_error *err)
{
	if (!rota_dtype_is_number(inputs[0]->dtype))
		return refuse_one(err, "the input must be of a number type", inputs[0]);
	return infer_same(attributes, inputs, output, err);
}

static int infer_same_float(const struct rota_op_attributes *attributes,
			    const struct rota_spec *const *inputs, struct rota_spec *output,
			    struct rota_error *err)
{
	if (!rota_dtype_is_float(inputs[0]->dtype))
		return refuse_one(err, "the input must be of a float type", inputs[0]);
	return infer_same(attributes, inputs, output, err);
}

static int infer_cast(const struct rota_op_attributes *attributes,
		      const struct rota_spec *const *inputs, struct rota_spec *output,
		      struct rota_error *err)
{
	if (!rota_dtype_valid(attributes->dtype))
		return refuse_one(err, "a cast needs a dtype as well as an input", inputs[0]);
	if (inputs[0]->dtype == ROTA_BYTES || attributes->dtype == ROTA_BYTES)
		return rota_fail(err, ROTA_INVALID_ARGUMENT,
				 "cannot cast %s to %s: only numbers and bool can be cast",
				 rota_spec_text(inputs[0]).text,
				 rota_dtype_names[attributes->dtype]);
	*output = *inputs[0];
	output->dtype = attributes->dtype;
	return ROTA_OK;
}

static int broadcast(const struct rota_spec *a, const struct rota_spec *b, enum rota_dtype dtype,
		     struct rota_spec *output, struct rota_error *err)
{
	uint32_t rank = ROTA_GREATER(a->rank, b->rank);

	if (a->dtype != b->dtype)
		return refuse_two(err, "the inputs must have one type (Cast converts)", a, b);
	for (uint32_t depth = 0; depth < rank; depth++) {
		int64_t a_size = rota_inner_dim(a, depth);
		int64_t b_size = rota_inner_dim(b, depth);
		bool b_decides = a_size == 1 || (a_size == ROTA_ANY_SIZE && b_size != 1);

		if (a_size != 1 && b_size != 1 && !sizes_may_agree(a_size, b_size))
			return refuse_two(err, "the shapes must broadcast together", a, b);
		output->dims[rank - 1 - depth] = b_decides ? b_size : a_size;
	}
	output->dtype = dtype;
	output->rank = rank;
	return ROTA_OK;
}

static int broadcast_numbers(const struct rota_spec *const *inputs, enum rota_dtype dtype,
			     struct rota_spec *output, struct rota_error *err)
{
	if (!rota_dtype_is_number(inputs[0]->dtype))
		return refuse_two(err, "the inputs must be of a number type", inputs[0], inputs[1]);
	return broadcast(inputs[0], inputs[1], dtype, output, err);
}

static int infer_arithmetic(const struct rota_op_attributes *attributes,
			    const struct rota_spec *const *inputs, struct rota_spec *output,
			    struct rota_error *err)
{
	(void)attributes;
	return broadcast_numbers(inputs, inputs[0]->dtype, output, err);
}

static int infer_div(const struct rota_op_attributes *attributes,
		     const struct rota_spec *const *inputs, struct rota_spec *output,
		     struct rota_error *err)
{
	if (!rota_dtype_is_float(inputs[0]->dtype))
		return refuse_two(err, "the inputs must be of a float type", inputs[0], inputs[1]);
	return infer_arithmetic(attributes, inputs, output, err);
}

static int infer_less(const struct rota_op_attributes *attributes,
		      const struct rota_spec *const *inputs, struct rota_spec *output,
		      struct rota_error *err)
{
	(void)attributes;
	return broadcast_numbers(inputs, ROTA_BOOL, output, err);
}

static int infer_equal(const struct rota_op_attributes *attributes,
		       const struct rota_spec *const *inputs, struct rota_spec *output,
		       struct rota_error *err)
{
	(void)attributes;
	if (inputs[0]->dtype == ROTA_BYTES)
		return refuse_two(err, "the inputs must be numbers or bool", inputs[0], inputs[1]);
	return broadcast(inputs[0], inputs[1], ROTA_BOOL, output, err);
}

static int infer_mat_mul(const struct rota_op_attributes *attributes,
			 const struct rota_spec *const *inputs, struct rota_spec *output,
			 struct rota_error *err)
{
	const struct rota_spec *a = inputs[0];
	const struct rota_spec *b = inputs[1];
	int64_t a_inner;
	int64_t b_inner;

	if (a->dtype != b->dtype)
		return refuse_two(err, "the inputs must have one type (Cast converts)", a, b);
	if (!rota_dtype_is_float(a->dtype) && a->dtype != ROTA_INT32 && a->dtype != ROTA_INT64)
		return refuse_two(err, "the inputs must be floats, int32 or int64", a, b);
	if (a->rank < 2 || b->rank != 2)
		return refuse_two(err, "the ranks must be at least 2 and exactly 2", a, b);
	if (attributes->transpose_a && a->rank != 2)
		return refuse_two(err, "transpose_a needs a first input of rank 2", a, b);

	a_inner = rota_inner_dim(a, attributes->transpose_a ? 1 : 0);
	b_inner = rota_inner_dim(b, attributes->transpose_b ? 0 : 1);
	if (!sizes_may_agree(a_inner, b_inner))
		return rota_fail(
			err, ROTA_INVALID_ARGUMENT,
			"the inner sizes must be equal, but got %s%s and %s%s",
			rota_spec_text(a).text, attributes->transpose_a ? " transposed" : "",
			rota_spec_text(b).text, attributes->transpose_b ? " transposed" : "");
	*output = *a;
	if (attributes->transpose_a)
		output->dims[0] = a->dims[1];
	output->dims[a->rank - 1] = b->dims[attributes->transpose_b ? 0 : 1];
	return ROTA_OK;
}

/* Checks a scale or bias against @x, and fixes @x's last size if only the vector knows it. */
static int fit_last_axis(struct rota_spec *x, const struct rota_spec *vector, const char *rule,
			 struct rota_error *err)
{
	int64_t *size = &x->dims[x->rank - 1];

	if (vector->dtype != x->dtype || vector->rank != 1 ||
	    !sizes_may_agree(*size, vector->dims[0]))
		return refuse_two(err, rule, x, vector);
	if (*size == ROTA_ANY_SIZE)
		*size = vector->dims[0];
	return ROTA_OK;
}

static int infer_rms_norm(const struct rota_op_attributes *attributes,
			  const struct rota_spec *const *inputs, struct rota_spec *output,
			  struct rota_error *err)
{
	(void)attributes;
	if (!rota_dtype_is_float(inputs[0]->dtype) || inputs[0]->rank == 0)
		return refuse_one(err, "x must be of a float type and have an axis", inputs[0]);
	*output = *inputs[0];
	return fit_last_axis(output, inputs[1],
			     "the scale must be a vector like x's last axis, in type and size",
			     err);
}

static int infer_layer_norm(const struct rota_op_attributes *attributes,
			    const struct rota_spec *const *inputs, struct rota_spec *output,
			    struct rota_error *err)
{
	int rc = infer_rms_norm(attributes, inputs, output, err);

	if (rc)
		return rc;
	return fit_last_axis(output, inputs[2],
			     "the bias must be a vector like x's last axis, in type and size", err);
}

static int check_predicate(const struct rota_spec *predicate, struct rota_error *err)
{
	if (predicate->dtype != ROTA_BOOL || predicate->rank)
		return refuse_one(err, "the predicate must be a scalar bool", predicate);
	return ROTA_OK;
}

static int infer_switch(const struct rota_op_attributes *attributes,
			const struct rota_spec *const *inputs, struct rota_spec *output,
			struct rota_error *err)
{
	int rc = check_predicate(inputs[1], err);

	return rc ? rc : infer_same(attributes, inputs, output, err);
}

static int infer_loop_cond(const struct rota_op_attributes *attributes,
			   const struct rota_spec *const *inputs, struct rota_spec *output,
			   struct rota_error *err)
{
	int rc = check_predicate(inputs[0], err);

	return rc ? rc : infer_same(attributes, inputs, output, err);
}

/* An op with one output, each element of which may replace the same element of an input. */
#define IN_PLACE(op_name, inputs, rule)                                                  \
	.name = (op_name), .input_count = (inputs), .output_count = 1, .in_place = true, \
	.infer = (rule)
#define UNARY(op_name, rule) .name = (op_name), .input_count = 1, .output_count = 1, .infer = (rule)
#define COLLECTIVE(more) .attributes = (ROTA_ATTRIBUTE_COLLECTIVE | (more))

const struct rota_op_def rota_ops[ROTA_OP_END] = {
	[ROTA_OP_CONST] = { .name = "Const",
			    .output_count = 1,
			    .attributes = ROTA_ATTRIBUTE_DTYPE | ROTA_ATTRIBUTE_VALUE },
	[ROTA_OP_IDENTITY] = { IN_PLACE("Identity", 1, infer_same) },
	[ROTA_OP_NO_OP] = { .name = "NoOp" },
	[ROTA_OP_SWITCH] = { .name = "Switch",
			     .input_count = 2,
			     .output_count = 2,
			     .infer = infer_switch },
	[ROTA_OP_MERGE] = { .name = "Merge", .input_count = 1, .output_count = 2 },
	[ROTA_OP_ENTER] = { UNARY("Enter", infer_same), .attributes = ROTA_ATTRIBUTE_FRAME },
	[ROTA_OP_EXIT] = { UNARY("Exit", infer_same) },
	[ROTA_OP_NEXT_ITERATION] = { UNARY("NextIteration", infer_same) },
	[ROTA_OP_LOOP_COND] = { UNARY("LoopCond", infer_loop_cond) },
	[ROTA_OP_CONTROL_TRIGGER] = { .name = "ControlTrigger" },
	[ROTA_OP_EMIT] = { UNARY("Emit", infer_same) },
	[ROTA_OP_CONFIGURE] = { .name = "Configure", .output_count = 1 },
	[ROTA_OP_ALL_REDUCE] = { IN_PLACE("AllReduce", 1, infer_same_number),
				 COLLECTIVE(ROTA_ATTRIBUTE_REDUCTION) },
	[ROTA_OP_REDUCE] = { IN_PLACE("Reduce", 1, infer_same_number),
			     COLLECTIVE(ROTA_ATTRIBUTE_REDUCTION | ROTA_ATTRIBUTE_ROOT) },
	[ROTA_OP_REDUCE_SCATTER] = { UNARY("ReduceScatter", rota_infer_reduce_scatter),
				     COLLECTIVE(ROTA_ATTRIBUTE_REDUCTION | ROTA_ATTRIBUTE_AXIS) },
	[ROTA_OP_BROADCAST] = { IN_PLACE("Broadcast", 1, rota_infer_moved),
				COLLECTIVE(ROTA_ATTRIBUTE_ROOT) },
	[ROTA_OP_ALL_GATHER] = { UNARY("AllGather", rota_infer_all_gather),
				 COLLECTIVE(ROTA_ATTRIBUTE_AXIS) },
	[ROTA_OP_ALL_TO_ALL] = { UNARY("AllToAll", rota_infer_all_to_all),
				 COLLECTIVE(ROTA_ATTRIBUTE_AXIS | ROTA_ATTRIBUTE_GATHER_AXIS) },
	[ROTA_OP_PERMUTE] = { UNARY("Permute", rota_infer_moved),
			      COLLECTIVE(ROTA_ATTRIBUTE_DESTINATIONS) },
	[ROTA_OP_BARRIER] = { .name = "Barrier", COLLECTIVE(0) },
	[ROTA_OP_STAGE] = { .name = "Stage",
			    COLLECTIVE(ROTA_ATTRIBUTE_STAGE | ROTA_ATTRIBUTE_DTYPE) },
	[ROTA_OP_RESULT] = { .name = "Result", .output_count = 1, .internal = true },
	[ROTA_OP_SEND] = { .name = "Send", .input_count = 1, .internal = true },
	[ROTA_OP_RECV] = { .name = "Recv", .output_count = 1, .internal = true },
	[ROTA_OP_TO_DEVICE] = { UNARY("ToDevice", infer_same), .internal = true },
	[ROTA_OP_TO_HOST] = { UNARY("ToHost", infer_same), .internal = true },
	[ROTA_OP_TO_PEER] = { UNARY("ToPeer", infer_same), .internal = true },
	[ROTA_OP_ADD] = { IN_PLACE("Add", 2, infer_arithmetic) },
	[ROTA_OP_SUB] = { IN_PLACE("Sub", 2, infer_arithmetic) },
	[ROTA_OP_MUL] = { IN_PLACE("Mul", 2, infer_arithmetic) },
	[ROTA_OP_DIV] = { IN_PLACE("Div", 2, infer_div) },
	[ROTA_OP_MOD] = { IN_PLACE("Mod", 2, infer_arithmetic) },
	[ROTA_OP_LESS] = { IN_PLACE("Less", 2, infer_less) },
	[ROTA_OP_EQUAL] = { IN_PLACE("Equal", 2, infer_equal) },
	[ROTA_OP_NEG] = { IN_PLACE("Neg", 1, infer_same_number) },
	[ROTA_OP_CAST] = { IN_PLACE("Cast", 1, infer_cast), .attributes = ROTA_ATTRIBUTE_DTYPE },
	[ROTA_OP_RELU] = { IN_PLACE("Relu", 1, infer_same_number) },
	[ROTA_OP_GELU] = { IN_PLACE("Gelu", 1, infer_same_float),
			   .attributes = ROTA_ATTRIBUTE_APPROXIMATE },
	[ROTA_OP_SILU] = { IN_PLACE("Silu", 1, infer_same_float) },
	[ROTA_OP_MAT_MUL] = { .name = "MatMul",
			      .input_count = 2,
			      .output_count = 1,
			      .attributes = ROTA_ATTRIBUTE_TRANSPOSE,
			      .infer = infer_mat_mul },
	[ROTA_OP_LAYER_NORM] = { IN_PLACE("LayerNorm", 3, infer_layer_norm),
				 .attributes = ROTA_ATTRIBUTE_EPSILON },
	[ROTA_OP_RMS_NORM] = { IN_PLACE("RMSNorm", 2, infer_rms_norm),
			       .attributes = ROTA_ATTRIBUTE_EPSILON },
	[ROTA_OP_TO_BLOCKS] = { UNARY("ToBlocks", rota_infer_all_to_all), .internal = true },
	[ROTA_OP_FROM_BLOCKS] = { UNARY("FromBlocks", rota_infer_all_to_all), .internal = true },
};
