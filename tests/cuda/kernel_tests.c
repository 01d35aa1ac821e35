/* Every op, for every type that its shape rule accepts, against the CPU device's answer. */
#include <math.h>
#include <stdlib.h>

#include "base/compiler.h"
#include "tests/cuda/rig.h"

enum {
	ROUNDS = 8
};

struct example {
	enum rota_op op;
	struct rota_op_attributes attributes;
	struct rota_spec inputs[ROTA_OP_MAX_INPUTS];
	bool in_place; /* over the first input, if that is allowed */
};

static struct rota_device *cpu;
static struct rota_device *gpu;
static struct rota_error err;
static unsigned seed;

static void open_devices(void)
{
	cpu = rig_open(&rota_cpu_ops, 0);
	gpu = rig_open(&rota_cuda_ops, 0);
}

static void close_devices(void)
{
	gpu->ops->close(gpu);
	cpu->ops->close(cpu);
}

static unsigned below(unsigned limit)
{
	return (unsigned)rand_r(&seed) % limit;
}

static bool is_norm(enum rota_op op)
{
	return op == ROTA_OP_LAYER_NORM || op == ROTA_OP_RMS_NORM;
}

static bool sums(enum rota_op op)
{
	return op == ROTA_OP_MAT_MUL || is_norm(op);
}

/* Small numbers, so that some are equal, among edge cases and bits of any kind. */
static void randomise_element(struct rota_tensor *tensor, size_t index, bool tame)
{
	static const double edges[] = { 0, -0.0, -1, INFINITY, -INFINITY, NAN, 1e-40, 65504 };
	size_t element_bytes = rota_dtype_sizes[tensor->spec.dtype];
	unsigned kind = tame || tensor->spec.dtype == ROTA_BOOL ? 0 : below(4);

	if (kind == 0)
		rig_set(tensor, index, ((int)below(33) - 16) / (below(2) ? 4.0 : 7.0));
	else if (kind == 1)
		rig_set(tensor, index, (int)below(5) - 2);
	else if (kind == 2)
		rig_set(tensor, index, edges[below(ROTA_COUNT(edges))]);
	for (size_t i = 0; kind == 3 && i < element_bytes; i++)
		((uint8_t *)tensor->data)[index * element_bytes + i] = (uint8_t)below(256);
}

static struct rota_tensor random_input(const struct example *example, unsigned input)
{
	struct rota_tensor tensor = rig_host_tensor(&example->inputs[input]);
	bool is_float = rota_dtype_is_float(tensor.spec.dtype);
	bool divides = example->op == ROTA_OP_MOD && input == 1 && !is_float;

	for (size_t i = 0; i < rota_spec_count(&tensor.spec); i++) {
		do
			randomise_element(&tensor, i, is_float && sums(example->op));
		while (divides && rig_get(&tensor, i) == 0);
	}
	return tensor;
}

static void launch(struct rota_device *device, const struct example *example,
		   const struct rota_tensor *inputs, struct rota_tensor *output)
{
	const struct rota_tensor *pointers[] = { &inputs[0], &inputs[1], &inputs[2] };
	struct rota_kernel_request request = {
		.op = example->op,
		.attributes = &example->attributes,
		.inputs = { &example->inputs[0], &example->inputs[1], &example->inputs[2] },
		.output = &output->spec,
	};
	struct rota_kernel kernel;

	assert_ok(device->ops->prepare(device, &request, &kernel, &err));
	assert_ok(kernel.launch(&kernel, pointers, output, &err));
}

static struct rota_tensor run_on_gpu(const struct example *example,
				     const struct rota_tensor *host_inputs,
				     const struct rota_spec *spec)
{
	const struct rota_op_def *def = &rota_ops[example->op];
	bool in_place =
		example->in_place && def->in_place && rota_spec_matches(spec, &example->inputs[0]);
	struct rota_tensor inputs[ROTA_OP_MAX_INPUTS] = { 0 };
	struct rota_tensor separate = rig_gpu_tensor(gpu, spec);
	struct rota_tensor *output = in_place ? &inputs[0] : &separate;
	struct rota_tensor result;

	for (unsigned i = 0; i < def->input_count; i++)
		inputs[i] = rig_upload(gpu, &host_inputs[i]);
	launch(gpu, example, inputs, output);
	result = rig_download(gpu, output);
	for (unsigned i = 0; i < def->input_count; i++)
		gpu->ops->free(gpu, inputs[i].data);
	gpu->ops->free(gpu, separate.data);
	return result;
}

/* Sums may be taken in any order, and a GPU fuses multiplies with adds. The rest is exact. */
static double tolerance(enum rota_op op, enum rota_dtype dtype)
{
	static const double tolerances[ROTA_DTYPE_END] = {
		[ROTA_FLOAT16] = 2e-3,
		[ROTA_BFLOAT16] = 2e-2,
		[ROTA_FLOAT32] = 1e-4,
		[ROTA_FLOAT64] = 1e-12,
	};

	return sums(op) || op == ROTA_OP_GELU || op == ROTA_OP_SILU ? tolerances[dtype] : 0;
}

static void compare(const struct example *example, const struct rota_tensor *found,
		    const struct rota_tensor *expected)
{
	size_t element_bytes = rota_dtype_sizes[found->spec.dtype];
	double allowed = tolerance(example->op, found->spec.dtype);

	for (size_t i = 0; i < rota_spec_count(&found->spec); i++) {
		double a = rig_get(found, i);
		double b = rig_get(expected, i);

		if (!memcmp((char *)found->data + i * element_bytes,
			    (char *)expected->data + i * element_bytes, element_bytes) ||
		    (isnan(a) && isnan(b)) || fabs(a - b) < allowed * (1 + fabs(b)))
			continue;
		ck_abort_msg("%s of %s to %s: element %zu is %.17g, but the CPU gives %.17g",
			     rota_ops[example->op].name, rota_spec_text(&example->inputs[0]).text,
			     rota_spec_text(&found->spec).text, i, a, b);
	}
}

/* False if the op does not take such inputs. */
static bool check(const struct example *example)
{
	const struct rota_spec *specs[] = { &example->inputs[0], &example->inputs[1],
					    &example->inputs[2] };
	const struct rota_op_def *def = &rota_ops[example->op];
	struct rota_tensor inputs[ROTA_OP_MAX_INPUTS] = { 0 };
	struct rota_tensor expected;
	struct rota_tensor found;
	struct rota_spec spec;

	if (def->infer(&example->attributes, specs, &spec, NULL))
		return false;
	for (unsigned i = 0; i < def->input_count; i++)
		inputs[i] = random_input(example, i);
	expected = rig_host_tensor(&spec);
	launch(cpu, example, inputs, &expected);
	found = run_on_gpu(example, inputs, &spec);
	compare(example, &found, &expected);
	for (unsigned i = 0; i < ROTA_OP_MAX_INPUTS; i++)
		free(inputs[i].data);
	free(expected.data);
	free(found.data);
	return true;
}

static void shape_to_broadcast(struct rota_spec *a, struct rota_spec *b)
{
	a->rank = below(5);
	b->rank = below(5);
	for (uint32_t depth = 0; depth < 4; depth++) {
		int64_t size = 1 + below(depth ? 4 : 70);

		if (depth < a->rank)
			a->dims[a->rank - 1 - depth] = below(3) ? size : 1;
		if (depth < b->rank)
			b->dims[b->rank - 1 - depth] = below(3) ? size : 1;
	}
}

static void shape_product(struct example *example, unsigned round)
{
	struct rota_spec *a = &example->inputs[0];
	struct rota_spec *b = &example->inputs[1];
	bool turn_a = round & 1;
	bool turn_b = round & 2;
	int64_t depth = round == ROUNDS - 1 ? 0 : 1 + below(20);

	example->attributes.transpose_a = turn_a;
	example->attributes.transpose_b = turn_b;
	a->rank = round & 4 && !turn_a ? 3 : 2;
	b->rank = 2;
	for (int i = 0; i < 3; i++) {
		a->dims[i] = 1 + below(17);
		b->dims[i] = 1 + below(17);
	}
	a->dims[turn_a ? 0 : a->rank - 1] = depth;
	b->dims[turn_b ? 1 : 0] = depth;
}

/* Rows both narrower and wider than a block. */
static void shape_norm(struct example *example, unsigned round)
{
	int64_t width = round & 2 ? 129 + below(300) : 1 + below(128);

	example->inputs[0].rank = 2;
	example->inputs[0].dims[0] = 1 + below(3);
	example->inputs[0].dims[1] = width;
	for (int i = 1; i < 3; i++) {
		example->inputs[i].rank = 1;
		example->inputs[i].dims[0] = width;
	}
}

static void shape_blocks(struct example *example, unsigned round)
{
	struct rota_op_attributes *attributes = &example->attributes;

	attributes->clique_size = (uint16_t)(2 + round % 3);
	*(example->op == ROTA_OP_TO_BLOCKS ? &attributes->scatter_axis : &attributes->gather_axis) =
		(int8_t)(1 + round % 2);
	example->inputs[0].rank = 3;
	for (int i = 0; i < 3; i++)
		example->inputs[0].dims[i] = (int64_t)attributes->clique_size * (1 + below(3));
}

static struct example random_example(enum rota_op op, enum rota_dtype dtype, unsigned round)
{
	struct example example = {
		.op = op,
		.attributes = { .epsilon = 0.01F, .approximate = round / 2 % 2 },
		.inputs = { { .dtype = dtype }, { .dtype = dtype }, { .dtype = dtype } },
		.in_place = round % 2,
	};

	if (op == ROTA_OP_MAT_MUL)
		shape_product(&example, round);
	else if (op == ROTA_OP_TO_BLOCKS || op == ROTA_OP_FROM_BLOCKS)
		shape_blocks(&example, round);
	else if (is_norm(op))
		shape_norm(&example, round);
	else
		shape_to_broadcast(&example.inputs[0], &example.inputs[1]);
	if (op == ROTA_OP_CAST) {
		example.attributes.dtype = ROTA_BOOL + round;
		example.inputs[0] = (struct rota_spec){ dtype, 1, { 200 } };
	}
	return example;
}

START_TEST(an_op_agrees_with_the_cpu)
{
	enum rota_op op = (enum rota_op)_i;
	unsigned rounds = op == ROTA_OP_CAST ? ROTA_BYTES - ROTA_BOOL : ROUNDS;
	unsigned checked = 0;

	seed = op;
	for (enum rota_dtype dtype = ROTA_BOOL; dtype < ROTA_BYTES; dtype++) {
		for (unsigned round = 0; round < rounds; round++) {
			struct example example = random_example(op, dtype, round);

			checked += check(&example);
		}
	}
	/* Every op takes the four float types at least. */
	ck_assert_uint_ge(checked, 4 * rounds);
}
END_TEST

START_TEST(a_tensor_may_be_larger_than_the_grid)
{
	struct example example = {
		.op = ROTA_OP_ADD,
		.inputs = { { ROTA_UINT8, 2, { 1500, 1 } }, { ROTA_UINT8, 1, { 1501 } } },
	};

	ck_assert(check(&example));
}
END_TEST

START_TEST(integer_mod_by_zero_gives_zero)
{
	struct rota_spec spec = { ROTA_INT32, 1, { 2 } };
	struct example example = { .op = ROTA_OP_MOD, .inputs = { spec, spec } };
	int32_t values[2][2] = { { 7, -7 }, { 0, 4 } };
	struct rota_tensor inputs[ROTA_OP_MAX_INPUTS] = { { values[0], sizeof(values[0]), spec },
							  { values[1], sizeof(values[1]), spec } };
	struct rota_tensor found = run_on_gpu(&example, inputs, &spec);

	ck_assert_double_eq(rig_get(&found, 0), 0);
	ck_assert_double_eq(rig_get(&found, 1), 1);
	free(found.data);
}
END_TEST

/* TF32 keeps 10 bits of each input, and sums of halves stop growing at 256 or 2,048. */
START_TEST(products_keep_their_precision)
{
	static const struct {
		enum rota_dtype dtype;
		double value;
	} cases[] = { { ROTA_FLOAT32, 1 + 0x1p-11 }, { ROTA_FLOAT16, 1 }, { ROTA_BFLOAT16, 1 } };
	struct rota_spec spec = { cases[_i].dtype, 2, { 16, 4096 } };
	struct example example = { .op = ROTA_OP_MAT_MUL,
				   .attributes.transpose_b = true,
				   .inputs = { spec, spec } };
	struct rota_tensor inputs[ROTA_OP_MAX_INPUTS] = { rig_host_tensor(&spec),
							  rig_host_tensor(&spec) };
	struct rota_tensor found;

	for (size_t i = 0; i < rota_spec_count(&spec); i++) {
		rig_set(&inputs[0], i, cases[_i].value);
		rig_set(&inputs[1], i, 1);
	}
	found = run_on_gpu(&example, inputs, &(struct rota_spec){ spec.dtype, 2, { 16, 16 } });
	ck_assert_double_eq(rig_get(&found, 0), 4096 * cases[_i].value);
	free(found.data);
	free(inputs[0].data);
	free(inputs[1].data);
}
END_TEST

TCase *kernel_tests(void)
{
	TCase *tests = tcase_create("kernels");

	tcase_add_checked_fixture(tests, open_devices, close_devices);
	tcase_add_loop_test(tests, an_op_agrees_with_the_cpu, ROTA_OP_FIRST_KERNEL, ROTA_OP_END);
	tcase_add_test(tests, a_tensor_may_be_larger_than_the_grid);
	tcase_add_test(tests, integer_mod_by_zero_gives_zero);
	tcase_add_loop_test(tests, products_keep_their_precision, 0, 3);
	return tests;
}
