/* Element-wise kernels against the reference, for each type and vector level. */
#include <math.h>

#include "tests/ops/kernels.h"

/* Round 0 is a scalar, round 1 crosses chunks, and the rest are small. */
static struct rota_spec random_spec(enum rota_dtype dtype, int round)
{
	struct rota_spec spec = { .dtype = dtype, .rank = round ? 1 + random_below(5) : 0 };

	if (round == 1)
		return (struct rota_spec){ dtype, 1, { ROTA_CHUNK + 1 + random_below(100) } };
	for (uint32_t i = 0; i < spec.rank; i++)
		spec.dims[i] = 1 + (int64_t)random_below(i + 1 < spec.rank ? 3 : 40);
	return spec;
}

/* A spec that broadcasts to @full. */
static struct rota_spec shrunk(struct rota_spec full)
{
	uint32_t dropped = random_below(3) ? 0 : random_below(full.rank + 1);
	struct rota_spec spec = { .dtype = full.dtype, .rank = full.rank - dropped };

	for (uint32_t i = 0; i < spec.rank; i++)
		spec.dims[i] = random_below(4) ? full.dims[dropped + i] : 1;
	return spec;
}

static struct call random_call(enum rota_op op)
{
	return (struct call){ .op = op, .any_size = random_below(2), .in_place = random_below(2) };
}

/* The element of @input that element @index of @output comes from. */
static long double source_of(const struct rota_tensor *input, const struct rota_spec *output,
			     size_t index)
{
	size_t source = 0;
	size_t stride = 1;

	for (uint32_t back = 1; back <= input->spec.rank; back++) {
		size_t size = input->spec.dims[input->spec.rank - back];
		size_t full = output->dims[output->rank - back];

		source += index % full % size * stride;
		index /= full;
		stride *= size;
	}
	return element_of(input, source);
}

static long double floor_mod(long double a, long double b)
{
	long double rest = fmodl(a, b);

	if (rest == 0)
		return copysignl(0, b);
	return (rest < 0) == (b < 0) ? rest : rest + b;
}

static long double integer_result(enum rota_op op, enum rota_dtype dtype, long double a,
				  long double b)
{
	switch (op) {
	case ROTA_OP_ADD:
		return wrap_to(dtype, bits_of_integer(a) + bits_of_integer(b));
	case ROTA_OP_SUB:
		return wrap_to(dtype, bits_of_integer(a) - bits_of_integer(b));
	case ROTA_OP_MUL:
		return wrap_to(dtype, bits_of_integer(a) * bits_of_integer(b));
	default:
		return round_to(dtype, floor_mod(a, b));
	}
}

/* A double is wide enough that rounding its result again gives the narrower types' own. */
static double float_result(enum rota_op op, double a, double b)
{
	switch (op) {
	case ROTA_OP_ADD:
		return a + b;
	case ROTA_OP_SUB:
		return a - b;
	case ROTA_OP_MUL:
		return a * b;
	case ROTA_OP_DIV:
		return a / b;
	default:
		return (double)floor_mod(a, b);
	}
}

static long double binary_result(enum rota_op op, enum rota_dtype dtype, long double a,
				 long double b)
{
	if (op == ROTA_OP_LESS)
		return a < b;
	if (op == ROTA_OP_EQUAL)
		return a == b;
	if (rota_dtype_is_float(dtype))
		return round_to(dtype, float_result(op, (double)a, (double)b));
	return integer_result(op, dtype, a, b);
}

static void check_binary(enum rota_op op, struct rota_spec a, struct rota_spec b)
{
	struct call call = random_call(op);
	struct rota_error err;

	call.inputs[0] = random_tensor(a);
	call.inputs[1] = random_tensor(b);
	if (op == ROTA_OP_MOD && !rota_dtype_is_float(b.dtype))
		for (size_t i = 0; i < rota_spec_count(&b); i++)
			if (element_of(call.inputs[1], i) == 0)
				set_element(b.dtype, call.inputs[1]->data, i, 5);
	assert_ok(run_call(&call, &err));
	for (size_t i = 0; i < rota_spec_count(&call.output->spec); i++) {
		long double x = source_of(call.inputs[0], &call.output->spec, i);
		long double y = source_of(call.inputs[1], &call.output->spec, i);

		expect_value(rota_ops[op].name, a.dtype, i, element_of(call.output, i),
			     binary_result(op, a.dtype, x, y), 0);
	}
}

static void check_binary_shapes(enum rota_op op, enum rota_dtype dtype)
{
	struct rota_spec scalar = random_spec(dtype, 0);
	struct rota_spec row = random_spec(dtype, 1);

	check_binary(op, row, row);
	check_binary(op, scalar, row);
	check_binary(op, row, scalar);
	for (int round = 2; round < 12; round++) {
		struct rota_spec full = random_spec(dtype, round);
		struct rota_spec a = shrunk(full);

		check_binary(op, a, shrunk(full));
		check_binary(op, scalar, scalar);
	}
}

START_TEST(binary_ops_match)
{
	open_cpu(_i, 1);
	check_binary_shapes(ROTA_OP_EQUAL, ROTA_BOOL);
	for (enum rota_op op = ROTA_OP_ADD; op <= ROTA_OP_EQUAL; op++)
		for (enum rota_dtype dtype = ROTA_INT8; dtype <= ROTA_FLOAT64; dtype++)
			if (op != ROTA_OP_DIV || rota_dtype_is_float(dtype))
				check_binary_shapes(op, dtype);
	check_binary(ROTA_OP_SUB, (struct rota_spec){ ROTA_INT32, 8, { 2, 1, 2, 1, 2, 1, 2, 1 } },
		     (struct rota_spec){ ROTA_INT32, 8, { 1, 2, 1, 2, 1, 2, 1, 2 } });
}
END_TEST

START_TEST(integer_mod_refuses_zero_and_survives_minus_one)
{
	struct rota_error err;

	open_cpu(_i, 1);
	for (enum rota_dtype dtype = ROTA_INT8; dtype <= ROTA_UINT64; dtype++) {
		for (int round = 0; round < 2; round++) {
			struct rota_spec spec = random_spec(dtype, round);
			size_t last = rota_spec_count(&spec) - 1;
			struct call call = { .op = ROTA_OP_MOD };

			call.inputs[0] = uniform_tensor(spec, -0x1p63L, -0x1p63L);
			call.inputs[1] = new_tensor(spec);
			assert_ok(run_call(&call, &err));
			expect_value("Mod", dtype, last, element_of(call.output, last), 0, 0);
			set_element(dtype, call.inputs[1]->data, last, 0);
			assert_fails(run_call(&call, &err), ROTA_INVALID_ARGUMENT, "Mod by zero");
		}
	}
}
END_TEST

static long double unary_result(enum rota_op op, enum rota_dtype from, enum rota_dtype to,
				long double x)
{
	bool is_float = rota_dtype_is_float(from);

	if (op == ROTA_OP_RELU)
		return x < 0 ? 0 : x;
	if (op == ROTA_OP_NEG)
		return is_float ? -x : integer_result(ROTA_OP_SUB, from, 0, x);
	if (is_float || to == ROTA_BOOL || rota_dtype_is_float(to))
		return round_to(to, x);
	return wrap_to(to, bits_of_integer(x));
}

static void check_unary(enum rota_op op, enum rota_dtype from, enum rota_dtype to)
{
	for (int round = 0; round < 30; round++) {
		struct rota_spec spec = random_spec(from, round < 3 ? round : 0);
		struct call call = random_call(op);
		struct rota_error err;

		call.attributes.dtype = to;
		call.inputs[0] = random_tensor(spec);
		assert_ok(run_call(&call, &err));
		for (size_t i = 0; i < rota_spec_count(&spec); i++)
			expect_value(rota_ops[op].name, from, i, element_of(call.output, i),
				     unary_result(op, from, to, element_of(call.inputs[0], i)), 0);
	}
}

START_TEST(neg_and_relu_match)
{
	open_cpu(_i, 1);
	for (enum rota_dtype dtype = ROTA_INT8; dtype <= ROTA_FLOAT64; dtype++) {
		check_unary(ROTA_OP_NEG, dtype, dtype);
		check_unary(ROTA_OP_RELU, dtype, dtype);
	}
}
END_TEST

START_TEST(every_cast_matches)
{
	open_cpu(_i, 1);
	for (enum rota_dtype from = ROTA_BOOL; from <= ROTA_FLOAT64; from++)
		for (enum rota_dtype to = ROTA_BOOL; to <= ROTA_FLOAT64; to++)
			check_unary(ROTA_OP_CAST, from, to);
}
END_TEST

/* What the activation multiplies @x by. */
static long double gate_of(const struct call *call, long double x)
{
	if (call->op == ROTA_OP_SILU)
		return 1 / (1 + expl(-x));
	if (!call->attributes.approximate)
		return erfcl(-x / sqrtl(2)) / 2;
	return 1 / (1 + expl(-2 * sqrtl(2 / M_PIl) * (x + 0.044715L * x * x * x)));
}

static void check_activation(struct call call, struct rota_tensor *input)
{
	enum rota_dtype dtype = input->spec.dtype;
	long double step = epsilon_of(dtype == ROTA_FLOAT64 ? dtype : ROTA_FLOAT32);
	long double least = dtype == ROTA_FLOAT16 ? 0x1p-24L : 1e-35L;
	struct rota_error err;

	call.inputs[0] = input;
	call.in_place = random_below(2);
	assert_ok(run_call(&call, &err));
	for (size_t i = 0; i < rota_spec_count(&input->spec); i++) {
		long double x = element_of(input, i);
		long double gate = gate_of(&call, x);
		long double exact = gate == 0 ? -0.0L : x * gate;
		/* Far down the tail, rounding the exponent alone costs a step for each unit of it.
		 */
		long double steps = 4 - (gate > 0 ? 2 * logl(gate) : 0);
		long double relative = steps * step + epsilon_of(dtype) / 2;

		expect_value(rota_ops[call.op].name, dtype, i, element_of(call.output, i), exact,
			     isfinite(exact) ? fabsl(exact) * relative + least : 0);
	}
}

START_TEST(activations_are_accurate)
{
	const struct call calls[] = { { .op = ROTA_OP_SILU },
				      { .op = ROTA_OP_GELU },
				      { .op = ROTA_OP_GELU, .attributes.approximate = true } };

	open_cpu(_i, 1);
	for (size_t i = 0; i < ROTA_COUNT(calls); i++) {
		for (enum rota_dtype dtype = ROTA_FLOAT16; dtype <= ROTA_FLOAT64; dtype++) {
			struct rota_spec spec = { dtype, 1, { 5003 } };

			check_activation(calls[i], random_tensor(spec));
			check_activation(calls[i], uniform_tensor(spec, -4, 4));
			check_activation(calls[i], uniform_tensor(spec, -15, 15));
			check_activation(calls[i], uniform_tensor(random_spec(dtype, 0), -1, 1));
		}
	}
}
END_TEST

Suite *test_suite(void)
{
	Suite *suite = suite_create("elementwise");

	add_level_test(suite, binary_ops_match);
	add_level_test(suite, integer_mod_refuses_zero_and_survives_minus_one);
	add_level_test(suite, neg_and_relu_match);
	add_level_test(suite, every_cast_matches);
	add_level_test(suite, activations_are_accurate);
	return suite;
}
