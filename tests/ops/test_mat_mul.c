/* MatMul against the reference, and what loading BLAS may do to the process. */
#include <dlfcn.h>
#include <glob.h>
#include <limits.h>
#include <math.h>
#include <sched.h>
#include <stdlib.h>

#include "tests/ops/kernels.h"

struct sizes {
	int64_t rows;
	int64_t depth;
	int64_t columns;
};

static const enum rota_dtype dtypes[] = { ROTA_INT32,	 ROTA_INT64,   ROTA_FLOAT16,
					  ROTA_BFLOAT16, ROTA_FLOAT32, ROTA_FLOAT64 };

static struct rota_tensor *random_matrix(enum rota_dtype dtype, int64_t rows, int64_t columns,
					 bool transposed)
{
	struct rota_spec spec = { dtype,
				  2,
				  { transposed ? columns : rows, transposed ? rows : columns } };

	return rota_dtype_is_float(dtype) ? uniform_tensor(spec, -1, 1) : random_tensor(spec);
}

static void check_element(const struct call *call, struct sizes sizes, int64_t row, int64_t column)
{
	enum rota_dtype dtype = call->output->spec.dtype;
	long double step = epsilon_of(dtype == ROTA_FLOAT64 ? dtype : ROTA_FLOAT32);
	size_t index = row * sizes.columns + column;
	long double found = element_of(call->output, index);
	long double sum = 0;
	uint64_t wrapped = 0;

	for (int64_t k = 0; k < sizes.depth; k++) {
		long double a = element_of(call->inputs[0], call->attributes.transpose_a
								    ? k * sizes.rows + row
								    : row * sizes.depth + k);
		long double b = element_of(call->inputs[1], call->attributes.transpose_b
								    ? column * sizes.depth + k
								    : k * sizes.columns + column);

		if (rota_dtype_is_float(dtype))
			sum += a * b;
		else
			wrapped += bits_of_integer(a) * bits_of_integer(b);
	}
	if (rota_dtype_is_float(dtype))
		expect_value("MatMul", dtype, index, found, sum,
			     fabsl(sum) * epsilon_of(dtype) / 2 + step * sizes.depth);
	else
		expect_value("MatMul", dtype, index, found, wrap_to(dtype, wrapped), 0);
}

/* Checks all of a small product, and a sample of a large one. Returns whether it had threads. */
static bool check_product(struct call call, enum rota_dtype dtype, struct sizes sizes)
{
	int64_t count = sizes.rows * sizes.columns;
	int64_t stride = count * sizes.depth > 100000 ? count / 200 + 1 : 1;
	struct rota_error err;

	call.op = ROTA_OP_MAT_MUL;
	call.inputs[0] = random_matrix(dtype, sizes.rows, sizes.depth, call.attributes.transpose_a);
	call.inputs[1] =
		random_matrix(dtype, sizes.depth, sizes.columns, call.attributes.transpose_b);
	if (!call.attributes.transpose_a && sizes.rows % 2 == 0)
		call.inputs[0]->spec =
			(struct rota_spec){ dtype, 3, { 2, sizes.rows / 2, sizes.depth } };
	assert_ok(run_call(&call, &err));
	for (int64_t i = count - 1; i >= 0; i -= stride)
		check_element(&call, sizes, i / sizes.columns, i % sizes.columns);
	return call.kernel.multithreaded;
}

static void check_each_layout(enum rota_dtype dtype, struct sizes sizes)
{
	for (int layout = 0; layout < 4; layout++) {
		struct call call = { .any_size = random_below(2) };

		call.attributes.transpose_a = layout & 1;
		call.attributes.transpose_b = layout >> 1;
		check_product(call, dtype, sizes);
	}
}

START_TEST(products_match)
{
	/* Vectors, no depth, and each dimension across a panel's edge. */
	const struct sizes edges[] = { { 1, 1, 1 }, { 1, 37, 19 }, { 19, 37, 1 }, { 4, 1, 5 },
				       { 3, 0, 2 }, { 515, 3, 2 }, { 2, 3, 513 }, { 3, 515, 2 } };

	open_cpu(_i, 1);
	for (size_t i = 0; i < ROTA_COUNT(dtypes); i++) {
		struct sizes random = { 2, 2, 2 };

		random.rows += (int64_t)random_below(12);
		random.depth += (int64_t)random_below(40);
		random.columns += (int64_t)random_below(40);
		check_each_layout(dtypes[i], random);
		for (size_t j = 0; j < ROTA_COUNT(edges); j++)
			check_each_layout(dtypes[i], edges[j]);
	}
}
END_TEST

static size_t thread_count(void)
{
	glob_t tasks;
	size_t count;

	ck_assert_int_eq(glob("/proc/self/task/*", 0, NULL, &tasks), 0);
	count = tasks.gl_pathc;
	globfree(&tasks);
	return count;
}

START_TEST(only_large_products_start_threads)
{
	const struct call fixed = { .any_size = false };
	const struct call unknown = { .any_size = true };
	const struct sizes small = { 64, 100, 100 };
	const struct sizes large = { 200, 260, 200 };
	size_t before = thread_count();

	open_cpu(ROTA_VECTOR_BASELINE, 1);
	ck_assert(!check_product(unknown, ROTA_FLOAT32, large));
	open_cpu(ROTA_VECTOR_BASELINE, 3);
	ck_assert(!check_product(fixed, ROTA_FLOAT32, small));
	ck_assert(check_product(unknown, ROTA_FLOAT32, small));
	ck_assert(!check_product(fixed, ROTA_INT32, large));
	ck_assert_uint_eq(thread_count(), before);

	ck_assert(check_product(fixed, ROTA_FLOAT32, large));
	ck_assert(check_product(fixed, ROTA_BFLOAT16, large));
	ck_assert_uint_eq(thread_count(), before + 2);
}
END_TEST

START_TEST(blas_loads_late_and_leaves_the_process_alone)
{
	const struct call call = { .any_size = false };
	cpu_set_t before;
	cpu_set_t after;

	setenv("OPENBLAS_NUM_THREADS", "7", true);
	unsetenv("OPENBLAS_THREAD_TIMEOUT");
	ck_assert_int_eq(sched_getaffinity(0, sizeof(before), &before), 0);
	open_cpu(ROTA_VECTOR_BASELINE, 2);
	check_product(call, ROTA_INT32, (struct sizes){ 2, 2, 2 });
	ck_assert_ptr_null(dlopen("libopenblas.so.0", RTLD_NOW | RTLD_NOLOAD));

	check_product(call, ROTA_FLOAT32, (struct sizes){ 2, 2, 2 });
	ck_assert_ptr_nonnull(dlopen("libopenblas.so.0", RTLD_NOW | RTLD_NOLOAD));
	ck_assert_uint_eq(thread_count(), 1);
	ck_assert_int_eq(sched_getaffinity(0, sizeof(after), &after), 0);
	ck_assert(CPU_EQUAL(&before, &after));
	ck_assert_pstr_eq(getenv("OPENBLAS_NUM_THREADS"), "7");
	ck_assert_ptr_null(getenv("OPENBLAS_THREAD_TIMEOUT"));
}
END_TEST

START_TEST(sizes_past_blas_are_refused)
{
	struct call call = { .op = ROTA_OP_MAT_MUL, .any_size = true };
	struct rota_error err;

	open_cpu(ROTA_VECTOR_BASELINE, 1);
	call.inputs[0] = random_matrix(ROTA_FLOAT32, 1, 1, false);
	call.inputs[1] = random_matrix(ROTA_FLOAT32, 1, 1, false);
	call.inputs[0]->spec.dims[1] = call.inputs[1]->spec.dims[0] = (int64_t)INT_MAX + 1;
	assert_fails(run_call(&call, &err), ROTA_INVALID_ARGUMENT, "float32[1, 2147483648]");
}
END_TEST

Suite *test_suite(void)
{
	Suite *suite = suite_create("mat_mul");
	TCase *tcase = tcase_create("blas");

	add_level_test(suite, products_match);
	tcase_add_checked_fixture(tcase, NULL, close_cpu);
	tcase_add_test(tcase, only_large_products_start_threads);
	tcase_add_test(tcase, blas_loads_late_and_leaves_the_process_alone);
	tcase_add_test(tcase, sizes_past_blas_are_refused);
	suite_add_tcase(suite, tcase);
	return suite;
}
