#include "device/cpu/blas.h"

#include <cblas.h>
#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "ops/loops.h"

#define LIBRARY "libopenblas.so.0"

#define SYMBOLS(X)                  \
	X(cblas_sgemm)              \
	X(cblas_dgemm)              \
	X(cblas_sgemv)              \
	X(cblas_dgemv)              \
	X(openblas_get_num_threads) \
	X(openblas_set_num_threads)

/* The library is the process's, and stays until it exits. */
static struct {
#define DECLARE(name) __typeof__(name) *(name);
	SYMBOLS(DECLARE)
	struct rota_error failure;
} blas;

/*
 * OpenBLAS picks its kernels by the CPU's model number, and takes its SSE3 ones, several times
 * slower, for any model newer than itself. So name them by what the CPU can do.
 */
static const char *const core_types[ROTA_VECTOR_LEVEL_END] = {
	[ROTA_VECTOR_AVX2] = "Haswell",
	[ROTA_VECTOR_AVX512] = "SkylakeX",
};

/* OpenBLAS reads these as it loads, and has no calls for most of them. */
struct setting {
	const char *name;
	const char *value; /* or NULL */
	bool forced;	   /* even over the user's own */
	const char *before;
};

/* Opens the library under our settings, which other libraries and children must not inherit. */
static void *open_library(void)
{
	struct setting settings[] = {
		/* Otherwise it starts a thread for each core. */
		{ .name = "OPENBLAS_NUM_THREADS", .value = "1", .forced = true },
		/* Some builds pin threads, the caller's too. */
		{ .name = "OPENBLAS_MAIN_FREE", .value = "1", .forced = true },
		/* Idle threads spin for 2^20 cycles, enough to span a layer; the default is 2^28.
		 */
		{ .name = "OPENBLAS_THREAD_TIMEOUT", .value = "20" },
		{ .name = "OPENBLAS_CORETYPE", .value = core_types[rota_loops_best()->level] },
	};
	void *library;

	for (struct setting *s = settings; s < settings + ROTA_COUNT(settings); s++) {
		/* glibc never frees a value that it replaces. */
		s->before = getenv(s->name);
		if (s->value)
			setenv(s->name, s->value, s->forced);
	}
	library = dlopen(LIBRARY, RTLD_NOW | RTLD_LOCAL);
	for (struct setting *s = settings; s < settings + ROTA_COUNT(settings); s++) {
		if (s->before)
			setenv(s->name, s->before, true);
		else
			unsetenv(s->name);
	}
	return library;
}

static void load(void)
{
	void *library = open_library();
	bool found = library != NULL;

#define RESOLVE(name) found = found && (blas.name = dlsym(library, #name));
	SYMBOLS(RESOLVE)
	if (!found)
		rota_error_set(&blas.failure, ROTA_FAILED_PRECONDITION,
			       "MatMul needs OpenBLAS (on Debian and Ubuntu, the package "
			       "libopenblas0-pthread): %s",
			       dlerror());
}

int rota_blas_load(struct rota_error *err)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, load);
	return blas.failure.code ? rota_fail_as(err, &blas.failure) : ROTA_OK;
}

bool rota_blas_wants_threads(size_t rows, size_t columns, size_t depth)
{
	/* Reading b costs about as much as eight rows' arithmetic. */
	double multiplications = ((double)rows + 8) * (double)columns * (double)depth;

	/* Some 100 us of work. OpenBLAS's own limit would wake a thread to share 1 us. */
	return multiplications >= 4e6;
}

static enum CBLAS_TRANSPOSE transpose_if(bool transposed)
{
	return transposed ? CblasTrans : CblasNoTrans;
}

/* out[count] = matrix[count, depth] vector[depth]. Unlike gemm, this does not copy the matrix. */
static void multiply_vector(const struct rota_product *product, enum rota_dtype dtype,
			    bool accumulate, struct rota_matrix matrix, const void *vector)
{
	int count = (int)(product->rows * product->columns);
	int height = matrix.transposed ? (int)product->depth : count;
	int width = matrix.transposed ? count : (int)product->depth;
	enum CBLAS_TRANSPOSE transpose = transpose_if(matrix.transposed);

	/* With a factor of 0, some releases multiply the old output by it and so keep NaNs. */
	if (!accumulate)
		memset(product->out, 0, (size_t)count * rota_dtype_sizes[dtype]);
	if (dtype == ROTA_FLOAT32)
		blas.cblas_sgemv(CblasRowMajor, transpose, height, width, 1, matrix.data, width,
				 vector, 1, 1, product->out, 1);
	else
		blas.cblas_dgemv(CblasRowMajor, transpose, height, width, 1, matrix.data, width,
				 vector, 1, 1, product->out, 1);
}

static void multiply_matrices(const struct rota_product *product, enum rota_dtype dtype,
			      bool accumulate)
{
	struct rota_matrix a = product->a;
	struct rota_matrix b = product->b;
	int rows = (int)product->rows;
	int columns = (int)product->columns;
	int depth = (int)product->depth;
	int a_width = a.transposed ? rows : depth;
	int b_width = b.transposed ? depth : columns;

	if (dtype == ROTA_FLOAT32)
		blas.cblas_sgemm(CblasRowMajor, transpose_if(a.transposed),
				 transpose_if(b.transposed), rows, columns, depth, 1, a.data,
				 a_width, b.data, b_width, accumulate, product->out, columns);
	else
		blas.cblas_dgemm(CblasRowMajor, transpose_if(a.transposed),
				 transpose_if(b.transposed), rows, columns, depth, 1, a.data,
				 a_width, b.data, b_width, accumulate, product->out, columns);
}

void rota_blas_multiply(const struct rota_product *product, enum rota_dtype dtype, bool accumulate,
			unsigned core_count)
{
	struct rota_matrix b_transposed = { product->b.data, !product->b.transposed };
	bool shared = rota_blas_wants_threads(product->rows, product->columns, product->depth);
	int thread_count = shared ? (int)core_count : 1;

	if (blas.openblas_get_num_threads() != thread_count)
		blas.openblas_set_num_threads(thread_count);
	if (product->rows == 1)
		multiply_vector(product, dtype, accumulate, b_transposed, product->a.data);
	else if (product->columns == 1)
		multiply_vector(product, dtype, accumulate, product->a, product->b.data);
	else
		multiply_matrices(product, dtype, accumulate);
}
