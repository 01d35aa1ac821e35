/* Kernels for one element: a load, a formula and a store. Counters and conditions are these. */
#include "base/error.h"
#include "device/cpu/cpu.h"
#include "ops/formulas.h"

typedef int launch_fn(const struct rota_kernel *kernel, const struct rota_tensor *const *inputs,
		      struct rota_tensor *output, struct rota_error *err);

#define ACCESSORS(T, dtype, element, value, W)                                       \
	static ROTA_ALWAYS_INLINE value get_##T(const struct rota_tensor *tensor)    \
	{                                                                            \
		element x;                                                           \
                                                                                     \
		memcpy(&x, tensor->data, sizeof(x));                                 \
		return rota_load_##T(x);                                             \
	}                                                                            \
	static ROTA_ALWAYS_INLINE int put_##T(struct rota_tensor *tensor, element x) \
	{                                                                            \
		memcpy(tensor->data, &x, sizeof(x));                                 \
		return ROTA_OK;                                                      \
	}
ROTA_ELEMENT_TYPES(ACCESSORS)

/* Defines a kernel that returns @status. */
#define KERNEL(name, status)                                                                       \
	static int name(const struct rota_kernel *kernel, const struct rota_tensor *const *inputs, \
			struct rota_tensor *output, struct rota_error *err)                        \
	{                                                                                          \
		(void)kernel;                                                                      \
		(void)err;                                                                         \
		return status;                                                                     \
	}
#define UNARY(op, T) put_##T(output, rota_store_##T(rota_##op##_##T(get_##T(inputs[0]))))
#define BINARY(op, T, R) \
	put_##R(output, rota_store_##R(rota_##op##_##T(get_##T(inputs[0]), get_##T(inputs[1]))))

#define NUMBER_KERNELS(T, dtype, element, value, W)                           \
	KERNEL(neg_##T, UNARY(neg, T))                                        \
	KERNEL(relu_##T, UNARY(relu, T))                                      \
	KERNEL(add_##T, BINARY(add, T, T))                                    \
	KERNEL(sub_##T, BINARY(sub, T, T))                                    \
	KERNEL(mul_##T, BINARY(mul, T, T))                                    \
	KERNEL(less_##T, BINARY(less, T, boolean))                            \
	KERNEL(mod_##T, rota_dtype_is_float(dtype) || get_##T(inputs[1]) != 0 \
				? BINARY(mod, T, T)                           \
				: rota_cpu_fail_mod_by_zero(err))
ROTA_NUMBER_TYPES(NUMBER_KERNELS)

#define FLOAT_KERNELS(T, dtype, element, value, W) KERNEL(div_##T, BINARY(div, T, T))
ROTA_FLOAT_TYPES(FLOAT_KERNELS)

#define EQUAL_KERNEL(T, dtype, element, value, W) KERNEL(equal_##T, BINARY(equal, T, boolean))
ROTA_ELEMENT_TYPES(EQUAL_KERNEL)

/* A cast's kernel is picked by its input's type, and then switches on its output's. */
#define CAST_CASE(T, dtype, element, value, W)                                     \
	case dtype:                                                                \
		return put_##T(output, _Generic(x, int32_t                         \
						: rota_cast_int32_to_##T, int64_t  \
						: rota_cast_int64_to_##T, uint64_t \
						: rota_cast_uint64_to_##T, float   \
						: rota_cast_float32_to_##T, double \
						: rota_cast_float64_to_##T)(x));
#define PUT_CAST(W)                                                             \
	static int put_cast_##W(struct rota_tensor *output, rota_##W##_value x) \
	{                                                                       \
		switch (output->spec.dtype) {                                   \
			ROTA_ELEMENT_TYPES(CAST_CASE)                           \
		default:                                                        \
			__builtin_unreachable();                                \
		}                                                               \
	}
PUT_CAST(int32)
PUT_CAST(int64)
PUT_CAST(uint64)
PUT_CAST(float32)
PUT_CAST(float64)

#define CAST_KERNEL(T, dtype, element, value, W) \
	KERNEL(cast_##T, put_cast_##W(output, get_##T(inputs[0])))
ROTA_ELEMENT_TYPES(CAST_KERNEL)

#define ELEMENT_ENTRIES(T, dtype, element, value, W) \
	[dtype][ROTA_OP_EQUAL] = equal_##T, [dtype][ROTA_OP_CAST] = cast_##T,
#define NUMBER_ENTRIES(T, dtype, element, value, W)                       \
	[dtype][ROTA_OP_NEG] = neg_##T, [dtype][ROTA_OP_RELU] = relu_##T, \
	[dtype][ROTA_OP_ADD] = add_##T, [dtype][ROTA_OP_SUB] = sub_##T,   \
	[dtype][ROTA_OP_MUL] = mul_##T, [dtype][ROTA_OP_MOD] = mod_##T,   \
	[dtype][ROTA_OP_LESS] = less_##T,
#define FLOAT_ENTRIES(T, dtype, element, value, W) [dtype][ROTA_OP_DIV] = div_##T,

/* clang-format off */
static launch_fn *const kernels[ROTA_DTYPE_END][ROTA_OP_END] = {
	ROTA_ELEMENT_TYPES(ELEMENT_ENTRIES)
	ROTA_NUMBER_TYPES(NUMBER_ENTRIES)
	ROTA_FLOAT_TYPES(FLOAT_ENTRIES)
};
/* clang-format on */

bool rota_cpu_prepare_scalar(const struct rota_kernel_request *request, struct rota_kernel *out)
{
	/* Only inputs of one element broadcast to an output of one. */
	for (uint32_t i = 0; i < request->output->rank; i++)
		if (request->output->dims[i] != 1)
			return false;
	out->launch = kernels[request->inputs[0]->dtype][request->op];
	return out->launch != NULL;
}
