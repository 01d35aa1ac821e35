/* Ops with two inputs that broadcast: one loop for each innermost row of the output. */
#include <stdalign.h>
#include <string.h>

#include "base/error.h"
#include "device/cpu/cpu.h"
#include "ops/broadcast.h"

struct binary {
	rota_binary_loop *const *loops; /* by enum rota_repeat */
	struct rota_staging staging;	/* no narrowing where the result is bool */
	rota_binary_loop *equal;	/* for integer Mod, to look for zeros */
	size_t in_bytes;		/* of an element */
	size_t out_bytes;
};

static __attribute__((noinline)) void run_staged_row(const struct binary *op,
						     enum rota_repeat repeat, char *out,
						     const char *a, const char *b, size_t count)
{
	alignas(64) float wide_a[ROTA_CHUNK];
	alignas(64) float wide_b[ROTA_CHUNK];
	float *result = repeat == ROTA_REPEAT_A ? wide_b : wide_a;

	if (repeat == ROTA_REPEAT_A)
		op->staging.widen(wide_a, a, 1);
	if (repeat == ROTA_REPEAT_B)
		op->staging.widen(wide_b, b, 1);
	for (size_t done = 0; done < count; done += ROTA_CHUNK) {
		size_t length = ROTA_LESSER(count - done, ROTA_CHUNK);
		char *to = out + done * op->out_bytes;

		if (repeat != ROTA_REPEAT_A)
			op->staging.widen(wide_a, a + done * op->in_bytes, length);
		if (repeat != ROTA_REPEAT_B)
			op->staging.widen(wide_b, b + done * op->in_bytes, length);
		op->loops[repeat](op->staging.narrow ? (char *)result : to, wide_a, wide_b, length);
		if (op->staging.narrow)
			op->staging.narrow(to, result, length);
	}
}

static void run_row(const struct binary *op, enum rota_repeat repeat, char *out, const char *a,
		    const char *b, size_t count)
{
	if (op->staging.widen)
		run_staged_row(op, repeat, out, a, b, count);
	else
		op->loops[repeat](out, a, b, count);
}

static enum rota_repeat innermost_repeat(const struct rota_broadcast *walk)
{
	if (!walk->strides[0][0])
		return ROTA_REPEAT_A;
	return walk->strides[1][0] ? ROTA_REPEAT_NONE : ROTA_REPEAT_B;
}

/* Fills dimensions @depth and in, which is at least 1, and returns the end of what it wrote. */
static char *run_rows(const struct binary *op, const struct rota_broadcast *walk, uint32_t depth,
		      char *out, const char *a, const char *b)
{
	enum rota_repeat repeat = innermost_repeat(walk);
	size_t a_step = walk->strides[0][depth] * op->in_bytes;
	size_t b_step = walk->strides[1][depth] * op->in_bytes;
	size_t row_bytes = walk->dims[0] * op->out_bytes;

	for (size_t i = walk->dims[depth]; i > 0; i--, a += a_step, b += b_step) {
		if (depth > 1) {
			out = run_rows(op, walk, depth - 1, out, a, b);
		} else {
			run_row(op, repeat, out, a, b, walk->dims[0]);
			out += row_bytes;
		}
	}
	return out;
}

static int launch_binary(const struct rota_kernel *kernel, const struct rota_tensor *const *inputs,
			 struct rota_tensor *output, struct rota_error *err)
{
	const struct binary *op = kernel->state;
	const struct rota_tensor *a = inputs[0];
	const struct rota_tensor *b = inputs[1];
	struct rota_broadcast walk;

	(void)err;
	rota_broadcast_init(&walk, &a->spec, &b->spec);
	if (walk.rank == 1)
		run_row(op, innermost_repeat(&walk), output->data, a->data, b->data, walk.dims[0]);
	else
		run_rows(op, &walk, walk.rank - 1, output->data, a->data, b->data);
	return ROTA_OK;
}

static int launch_integer_mod(const struct rota_kernel *kernel,
			      const struct rota_tensor *const *inputs, struct rota_tensor *output,
			      struct rota_error *err)
{
	const struct binary *op = kernel->state;
	const char *divisors = inputs[1]->data;
	size_t count = rota_spec_count(&inputs[1]->spec);
	const uint64_t zero = 0;
	uint8_t is_zero[ROTA_CHUNK];

	for (size_t done = 0; done < count; done += ROTA_CHUNK) {
		size_t length = ROTA_LESSER(count - done, ROTA_CHUNK);

		op->equal(is_zero, divisors + done * op->in_bytes, &zero, length);
		if (memchr(is_zero, true, length))
			return rota_cpu_fail_mod_by_zero(err);
	}
	return launch_binary(kernel, inputs, output, err);
}

int rota_cpu_prepare_binary(struct rota_cpu *cpu, const struct rota_kernel_request *request,
			    struct rota_kernel *out, struct rota_error *err)
{
	enum rota_dtype dtype = request->inputs[0]->dtype;
	const struct rota_type_loops *type = rota_loops_computing(cpu->loops, dtype);
	bool integer_mod = request->op == ROTA_OP_MOD && !rota_dtype_is_float(dtype);
	struct binary op = {
		.loops = type->binary[ROTA_BINARY_INDEX(request->op)],
		.staging = rota_loops_staging(cpu->loops, dtype),
		.equal = type->binary[ROTA_BINARY_INDEX(ROTA_OP_EQUAL)][ROTA_REPEAT_B],
		.in_bytes = rota_dtype_sizes[dtype],
		.out_bytes = rota_dtype_sizes[request->output->dtype],
	};

	if (request->output->dtype == ROTA_BOOL)
		op.staging.narrow = NULL;
	out->launch = integer_mod ? launch_integer_mod : launch_binary;
	return rota_cpu_keep_state(cpu, out, &op, sizeof(op), err);
}
