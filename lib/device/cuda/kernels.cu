/*
 * The built-in ops' kernels: loops around the formulas that the CPU uses too. This keeps to what
 * C and CUDA C++ share, so that the tests can also compile it for the host.
 */
#include "device/cuda/kernels.h"

#ifdef __CUDACC__
#define KERNEL(name) extern "C" __global__ void name(const struct rota_cuda_arguments args)
#endif

#define FOR_EACH_OUTPUT(i)                                                             \
	for (size_t i = (size_t)blockIdx.x * blockDim.x + threadIdx.x; i < args.count; \
	     i += (size_t)gridDim.x * blockDim.x)
#define LOAD(T, input, i) rota_load_##T(((const rota_##T##_element *)args.inputs[input])[i])
#define OUTPUT(T, i) ((rota_##T##_element *)args.output)[i]

/* Ops with one input. */

#define INTEGER_UNARY(T) (args.op == ROTA_OP_NEG ? rota_neg_##T(x) : rota_relu_##T(x))
#define GELU(T) (args.attributes.approximate ? rota_gelu_tanh_##T(x) : rota_gelu_##T(x))
#define FLOAT_UNARY(T)                                \
	(args.op == ROTA_OP_GELU   ? GELU(T)          \
	 : args.op == ROTA_OP_SILU ? rota_silu_##T(x) \
				   : INTEGER_UNARY(T))

#define UNARY_KERNEL(T, formula)                                   \
	KERNEL(rota_unary_##T)                                     \
	{                                                          \
		FOR_EACH_OUTPUT(i)                                 \
		{                                                  \
			rota_##T##_value x = LOAD(T, 0, i);        \
                                                                   \
			OUTPUT(T, i) = rota_store_##T(formula(T)); \
		}                                                  \
	}
#define INTEGER_UNARY_KERNEL(T, ...) UNARY_KERNEL(T, INTEGER_UNARY)
#define FLOAT_UNARY_KERNEL(T, ...) UNARY_KERNEL(T, FLOAT_UNARY)
ROTA_INTEGER_TYPES(INTEGER_UNARY_KERNEL)
ROTA_FLOAT_TYPES(FLOAT_UNARY_KERNEL)

/* Ops with two inputs. */

/* Where element @index of the output finds each of its inputs. */
static inline __device__ void locate(const struct rota_broadcast *walk, size_t index, size_t at[2])
{
	uint32_t outermost = walk->rank - 1;

	at[0] = at[1] = 0;
	for (uint32_t axis = 0; axis < outermost; axis++) {
		size_t position = index % walk->dims[axis];

		at[0] += position * walk->strides[0][axis];
		at[1] += position * walk->strides[1][axis];
		index /= walk->dims[axis];
	}
	at[0] += index * walk->strides[0][outermost];
	at[1] += index * walk->strides[1][outermost];
}

#define CASE(op, R, formula)                                  \
	case op:                                              \
		OUTPUT(R, i) = rota_store_##R(formula(a, b)); \
		break;
#define BOOL_CASES(T) CASE(ROTA_OP_EQUAL, boolean, rota_equal_##T)
#define INTEGER_CASES(T)                           \
	BOOL_CASES(T)                              \
	CASE(ROTA_OP_LESS, boolean, rota_less_##T) \
	CASE(ROTA_OP_ADD, T, rota_add_##T)         \
	CASE(ROTA_OP_SUB, T, rota_sub_##T)         \
	CASE(ROTA_OP_MUL, T, rota_mul_##T)         \
	CASE(ROTA_OP_MOD, T, rota_mod_##T)
#define FLOAT_CASES(T) INTEGER_CASES(T) CASE(ROTA_OP_DIV, T, rota_div_##T)

#define BINARY_KERNEL(T, cases)                    \
	KERNEL(rota_binary_##T)                    \
	{                                          \
		FOR_EACH_OUTPUT(i)                 \
		{                                  \
			rota_##T##_value a;        \
			rota_##T##_value b;        \
			size_t at[2];              \
                                                   \
			locate(&args.walk, i, at); \
			a = LOAD(T, 0, at[0]);     \
			b = LOAD(T, 1, at[1]);     \
			switch (args.op) {         \
			default:                   \
				break;             \
				cases(T)           \
			}                          \
		}                                  \
	}
#define INTEGER_BINARY_KERNEL(T, ...) BINARY_KERNEL(T, INTEGER_CASES)
#define FLOAT_BINARY_KERNEL(T, ...) BINARY_KERNEL(T, FLOAT_CASES)
BINARY_KERNEL(boolean, BOOL_CASES)
ROTA_INTEGER_TYPES(INTEGER_BINARY_KERNEL)
ROTA_FLOAT_TYPES(FLOAT_BINARY_KERNEL)

/* Cast goes by way of a wide type that holds the input exactly. */

enum wide_type {
	WIDE_int32,
	WIDE_int64,
	WIDE_uint64,
	WIDE_float32,
	WIDE_float64,
};

/* Only the member that the type names is set. */
struct wide {
	enum wide_type type;
	int32_t int32;
	int64_t int64;
	uint64_t uint64;
	float float32;
	double float64;
};

#define WIDEN(T, dtype, element, value, W)                                             \
	case dtype:                                                                    \
		x.type = WIDE_##W;                                                     \
		x.W = (rota_##W##_value)rota_load_##T(((const element *)elements)[i]); \
		break;

static inline __device__ struct wide widen(const void *elements, enum rota_dtype dtype, size_t i)
{
	struct wide x = { WIDE_int32, 0, 0, 0, 0, 0 };

	switch (dtype) {
		ROTA_ELEMENT_TYPES(WIDEN)
	default:
		break;
	}
	return x;
}

#define NARROW(W, T)                                        \
	case WIDE_##W:                                      \
		OUTPUT(T, i) = rota_cast_##W##_to_##T(x.W); \
		break;

#define CAST_KERNEL(T, ...)                                                         \
	KERNEL(rota_cast_to_##T)                                                    \
	{                                                                           \
		FOR_EACH_OUTPUT(i)                                                  \
		{                                                                   \
			struct wide x = widen(args.inputs[0], args.input_dtype, i); \
                                                                                    \
			switch (x.type) {                                           \
				NARROW(int32, T)                                    \
				NARROW(int64, T)                                    \
				NARROW(uint64, T)                                   \
				NARROW(float32, T)                                  \
				NARROW(float64, T)                                  \
			}                                                           \
		}                                                                   \
	}
ROTA_ELEMENT_TYPES(CAST_KERNEL)

/* Norms: a block takes a row at a time. */

/* The sum of every thread's @part, in one order. All of a block's threads call it together. */
#define BLOCK_SUM(real)                                                \
	static inline __device__ real block_sum_##real(real part)      \
	{                                                              \
		__shared__ real parts[ROTA_CUDA_BLOCK_THREADS];        \
		real sum = 0;                                          \
                                                                       \
		parts[threadIdx.x] = part;                             \
		__syncthreads();                                       \
		for (unsigned i = 0; i < ROTA_CUDA_BLOCK_THREADS; i++) \
			sum += parts[i];                               \
		__syncthreads();                                       \
		return sum;                                            \
	}
BLOCK_SUM(float)
BLOCK_SUM(double)

#define FOR_EACH_COLUMN(i) for (size_t i = threadIdx.x; i < args.width; i += blockDim.x)

#define NORM_KERNEL(T, dtype, element, real, W)                                                 \
	KERNEL(rota_norm_##T)                                                                   \
	{                                                                                       \
		bool centred = args.op == ROTA_OP_LAYER_NORM;                                   \
                                                                                                \
		for (size_t row = blockIdx.x * args.width; row < args.count;                    \
		     row += gridDim.x * args.width) {                                           \
			real mean = 0;                                                          \
			real squares = 0;                                                       \
			real factor;                                                            \
                                                                                                \
			if (centred) {                                                          \
				FOR_EACH_COLUMN(i)                                              \
				{                                                               \
					mean += LOAD(T, 0, row + i);                            \
				}                                                               \
				mean = block_sum_##real(mean) / (real)args.width;               \
			}                                                                       \
			FOR_EACH_COLUMN(i)                                                      \
			{                                                                       \
				real x = LOAD(T, 0, row + i) - mean;                            \
                                                                                                \
				squares += x * x;                                               \
			}                                                                       \
			factor = rota_inverse_deviation_##T(block_sum_##real(squares) /         \
								    (real)args.width,           \
							    args.attributes.epsilon);           \
			FOR_EACH_COLUMN(i)                                                      \
			{                                                                       \
				real y = (LOAD(T, 0, row + i) - mean) * factor * LOAD(T, 1, i); \
                                                                                                \
				OUTPUT(T, row + i) =                                            \
					rota_store_##T(centred ? y + LOAD(T, 2, i) : y);        \
			}                                                                       \
		}                                                                               \
	}
ROTA_FLOAT_TYPES(NORM_KERNEL)

/* MatMul for the integers, which cuBLAS does not have: a thread for each element. */

#define MAT_MUL_KERNEL(T)                                                                       \
	KERNEL(rota_mat_mul_##T)                                                                \
	{                                                                                       \
		bool turn_a = args.attributes.transpose_a;                                      \
		bool turn_b = args.attributes.transpose_b;                                      \
		size_t a_step = turn_a ? args.count / args.width : 1;                           \
		size_t b_step = turn_b ? 1 : args.width;                                        \
                                                                                                \
		FOR_EACH_OUTPUT(i)                                                              \
		{                                                                               \
			size_t a = i / args.width * (turn_a ? 1 : args.depth);                  \
			size_t b = i % args.width * (turn_b ? args.depth : 1);                  \
			rota_##T##_value sum = 0;                                               \
                                                                                                \
			for (size_t k = 0; k < args.depth; k++, a += a_step, b += b_step)       \
				sum = rota_add_##T(sum,                                         \
						   rota_mul_##T(LOAD(T, 0, a), LOAD(T, 1, b))); \
			OUTPUT(T, i) = sum;                                                     \
		}                                                                               \
	}
MAT_MUL_KERNEL(int32)
MAT_MUL_KERNEL(int64)

/* ToBlocks and FromBlocks. */

#define BLOCKS_KERNEL(T, ...)                                                                 \
	KERNEL(rota_blocks_##T)                                                               \
	{                                                                                     \
		const rota_##T##_element *input = (const rota_##T##_element *)args.inputs[0]; \
		size_t columns = args.count / args.width / args.depth;                        \
                                                                                              \
		FOR_EACH_OUTPUT(i)                                                            \
		{                                                                             \
			size_t run = i / args.width;                                          \
			size_t from = run % args.depth * columns + run / args.depth;          \
                                                                                              \
			OUTPUT(T, i) = input[from * args.width + i % args.width];             \
		}                                                                             \
	}
ROTA_ELEMENT_TYPES(BLOCKS_KERNEL)
