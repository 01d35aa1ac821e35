/* The ops' shape rules. */
#include "base/compiler.h"
#include "ops/op.h"
#include "tests/ops/reference.h"
#include "tests/support/suite.h"

#define ANY ROTA_ANY_SIZE
#define SPEC(dtype, ...)                                                            \
	{                                                                           \
		ROTA_##dtype, sizeof((int64_t[]){ __VA_ARGS__ }) / sizeof(int64_t), \
		{                                                                   \
			__VA_ARGS__                                                 \
		}                                                                   \
	}
#define F32(...) SPEC(FLOAT32, __VA_ARGS__)
#define SCALAR(type)                 \
	{                            \
		.dtype = ROTA_##type \
	}

struct example {
	enum rota_op op;
	struct rota_spec inputs[ROTA_OP_MAX_INPUTS];
	const char *text; /* the output, or part of the error */
	struct rota_op_attributes attributes;
};

#define PLAIN                \
	{                    \
		.epsilon = 0 \
	}

static const struct example accepted[] = {
	{ ROTA_OP_IDENTITY, { SPEC(BYTES, ANY) }, "bytes[-1]", PLAIN },
	{ ROTA_OP_ALL_REDUCE, { SPEC(INT8, 3) }, "int8[3]", PLAIN },
	{ ROTA_OP_ADD, { F32(2, 1, 4), F32(3, 1) }, "float32[2, 3, 4]", PLAIN },
	{ ROTA_OP_ADD,
	  { F32(ANY, ANY, 1, 5), F32(1, 7, ANY, ANY) },
	  "float32[-1, 7, -1, 5]",
	  PLAIN },
	{ ROTA_OP_MUL, { F32(0, 1), F32(1, 0) }, "float32[0, 0]", PLAIN },
	{ ROTA_OP_LESS, { SCALAR(INT64), SPEC(INT64, 2) }, "bool[2]", PLAIN },
	{ ROTA_OP_EQUAL, { SPEC(BOOL, 2), SCALAR(BOOL) }, "bool[2]", PLAIN },
	{ ROTA_OP_CAST, { F32(ANY) }, "bool[-1]", { .dtype = ROTA_BOOL } },
	{ ROTA_OP_MAT_MUL, { F32(2, ANY, 4), F32(4, 5) }, "float32[2, -1, 5]", PLAIN },
	{ ROTA_OP_MAT_MUL, { F32(4, 2), F32(ANY, 5) }, "float32[2, 5]", { .transpose_a = 1 } },
	{ ROTA_OP_MAT_MUL, { F32(2, 4), F32(5, 4) }, "float32[2, 5]", { .transpose_b = 1 } },
	{ ROTA_OP_LAYER_NORM, { F32(2, ANY), F32(ANY), F32(3) }, "float32[2, 3]", PLAIN },
};

static const struct example refused[] = {
	{ ROTA_OP_ADD, { F32(2, 3), F32(ANY, 4) }, "float32[2, 3] and float32[-1, 4]", PLAIN },
	{ ROTA_OP_ADD, { F32(0), F32(2) }, "broadcast", PLAIN },
	{ ROTA_OP_SUB, { F32(2), SPEC(INT32, 2) }, "one type", PLAIN },
	{ ROTA_OP_MUL, { SCALAR(BOOL), SCALAR(BOOL) }, "number type", PLAIN },
	{ ROTA_OP_DIV, { SCALAR(INT32), SCALAR(INT32) }, "float type", PLAIN },
	{ ROTA_OP_LESS, { SCALAR(BOOL), SCALAR(BOOL) }, "number type", PLAIN },
	{ ROTA_OP_EQUAL, { SCALAR(BYTES), SCALAR(BYTES) }, "numbers or bool", PLAIN },
	{ ROTA_OP_NEG, { SPEC(BOOL, 2) }, "bool[2]", PLAIN },
	{ ROTA_OP_GELU, { SPEC(INT32, 2) }, "float type", PLAIN },
	{ ROTA_OP_ALL_REDUCE, { SPEC(BYTES, 2) }, "number type", PLAIN },
	{ ROTA_OP_CAST, { F32(2) }, "needs a dtype", PLAIN },
	{ ROTA_OP_CAST, { F32(2) }, "float32[2] to bytes", { .dtype = ROTA_BYTES } },
	{ ROTA_OP_MAT_MUL, { F32(2, 3), F32(4, 5) }, "float32[2, 3] and float32[4, 5]", PLAIN },
	{ ROTA_OP_MAT_MUL, { F32(2, 3), F32(3, 5) }, "[3, 5] transposed", { .transpose_b = 1 } },
	{ ROTA_OP_MAT_MUL, { F32(3), F32(3, 5) }, "ranks", PLAIN },
	{ ROTA_OP_MAT_MUL, { F32(2, 3), F32(1, 3, 5) }, "ranks", PLAIN },
	{ ROTA_OP_MAT_MUL, { F32(3, 3, 3), F32(3, 3) }, "rank 2", { .transpose_a = 1 } },
	{ ROTA_OP_MAT_MUL, { SPEC(INT8, 2, 2), SPEC(INT8, 2, 2) }, "int32 or int64", PLAIN },
	{ ROTA_OP_MAT_MUL, { F32(2, 2), SPEC(FLOAT16, 2, 2) }, "one type", PLAIN },
	{ ROTA_OP_RMS_NORM, { SCALAR(FLOAT32), F32(1) }, "have an axis", PLAIN },
	{ ROTA_OP_RMS_NORM, { F32(2, 3), F32(1) }, "the scale", PLAIN },
	{ ROTA_OP_RMS_NORM, { F32(2, 3), F32(3, 3) }, "the scale", PLAIN },
	{ ROTA_OP_LAYER_NORM, { F32(2, ANY), F32(3), F32(4) }, "the bias", PLAIN },
	{ ROTA_OP_LAYER_NORM, { F32(3), F32(3), SPEC(FLOAT64, 3) }, "the bias", PLAIN },
};

static int infer(const struct example *example, struct rota_spec *output, struct rota_error *err)
{
	const struct rota_spec *inputs[] = { &example->inputs[0], &example->inputs[1],
					     &example->inputs[2] };

	return rota_ops[example->op].infer(&example->attributes, inputs, output, err);
}

START_TEST(fitting_inputs_give_the_output)
{
	struct rota_spec output;
	struct rota_spec_text found;
	struct rota_error err;

	assert_ok(infer(&accepted[_i], &output, &err));
	found = rota_spec_text(&output);
	ck_assert_str_eq(found.text, accepted[_i].text);
}
END_TEST

START_TEST(unfitting_inputs_are_shown)
{
	struct rota_spec output;
	struct rota_error err;

	assert_fails(infer(&refused[_i], &output, &err), ROTA_INVALID_ARGUMENT, refused[_i].text);
}
END_TEST

/* Some random inputs, and the same with some of their sizes unknown. */
static void draw(enum rota_op op, struct example *real, struct example *hidden)
{
	*real = (struct example){ .op = op, .attributes.dtype = ROTA_INT8 };
	real->attributes.transpose_a = random_below(2);
	real->attributes.transpose_b = random_below(2);
	real->attributes.clique_size = 2;
	real->attributes.scatter_axis = (int8_t)(random_below(2) - 1);
	real->attributes.gather_axis = (int8_t)(random_below(2) - 1);
	*hidden = *real;
	for (int i = 0; i < ROTA_OP_MAX_INPUTS; i++) {
		real->inputs[i] =
			(struct rota_spec){ .dtype = ROTA_FLOAT32, .rank = random_below(4) };
		hidden->inputs[i] = real->inputs[i];
		for (uint32_t axis = 0; axis < real->inputs[i].rank; axis++) {
			int64_t size = (int64_t)random_below(3);

			real->inputs[i].dims[axis] = size;
			hidden->inputs[i].dims[axis] = random_below(2) ? size : ANY;
		}
	}
}

START_TEST(unknown_sizes_allow_for_every_real_one)
{
	unsigned fitting = 0;

	for (int round = 0; round < 5000; round++) {
		struct example real;
		struct example hidden;
		struct rota_spec output;
		struct rota_spec pattern;
		struct rota_error err;

		draw(_i, &real, &hidden);
		if (infer(&real, &output, NULL))
			continue;
		fitting++;
		assert_ok(infer(&hidden, &pattern, &err));
		if (!rota_spec_is_fixed(&output) || !rota_spec_matches(&pattern, &output))
			ck_abort_msg("%s is no %s", rota_spec_text(&output).text,
				     rota_spec_text(&pattern).text);
	}
	ck_assert_uint_gt(fitting, 10);
}
END_TEST

Suite *test_suite(void)
{
	Suite *suite = suite_create("shapes");
	TCase *tcase = tcase_create("shapes");

	tcase_add_loop_test(tcase, fitting_inputs_give_the_output, 0, ROTA_COUNT(accepted));
	tcase_add_loop_test(tcase, unfitting_inputs_are_shown, 0, ROTA_COUNT(refused));
	tcase_add_loop_test(tcase, unknown_sizes_allow_for_every_real_one, ROTA_OP_FIRST_KERNEL,
			    ROTA_OP_END);
	tcase_add_loop_test(tcase, unknown_sizes_allow_for_every_real_one, ROTA_OP_ALL_REDUCE,
			    ROTA_OP_BARRIER);
	suite_add_tcase(suite, tcase);
	return suite;
}
