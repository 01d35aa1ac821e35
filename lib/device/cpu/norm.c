/*
 * LayerNorm and RMSNorm. The variance is taken around the mean in a second pass, as one pass loses
 * it when the mean is large. Chunks' sums add up in double, so that long rows lose nothing either.
 */
#include <stdalign.h>

#include "base/compiler.h"
#include "device/cpu/cpu.h"

struct norm {
	const struct rota_norm_loops *loops;
	struct rota_staging staging;
	size_t element_bytes;
	float epsilon;
	bool centred; /* LayerNorm: it subtracts the mean and adds a bias */
};

struct row {
	char *out;
	const char *x;
	const char *scale;
	const char *bias; /* or NULL */
	size_t width;
};

/* The @length elements of @array from @first on, as the loops take them: maybe in @spare. */
static const void *view(const struct norm *norm, const char *array, size_t first, size_t length,
			float *spare)
{
	array += first * norm->element_bytes;
	if (!norm->staging.widen)
		return array;
	norm->staging.widen(spare, array, length);
	return spare;
}

/* The mean of the row, or else the mean of its squared distances from *@centre. */
static double average(const struct norm *norm, const struct row *row, const double *centre)
{
	alignas(64) float spare[ROTA_CHUNK];
	double total = 0;

	for (size_t done = 0; done < row->width; done += ROTA_CHUNK) {
		size_t length = ROTA_LESSER(row->width - done, ROTA_CHUNK);
		const void *x = view(norm, row->x, done, length, spare);

		total += centre ? norm->loops->sum_squares(x, *centre, length)
				: norm->loops->sum(x, length);
	}
	return total / (double)row->width;
}

static void normalize_row(const struct norm *norm, const struct row *row)
{
	double mean = norm->centred ? average(norm, row, NULL) : 0;
	double variance = average(norm, row, &mean);
	alignas(64) float spare[3][ROTA_CHUNK];

	for (size_t done = 0; done < row->width; done += ROTA_CHUNK) {
		size_t length = ROTA_LESSER(row->width - done, ROTA_CHUNK);
		const void *x = view(norm, row->x, done, length, spare[0]);
		const void *scale = view(norm, row->scale, done, length, spare[1]);
		const void *bias = row->bias ? view(norm, row->bias, done, length, spare[2]) : NULL;
		void *out = row->out + done * norm->element_bytes;

		norm->loops->normalize(norm->staging.narrow ? spare[0] : out, x, scale, bias, mean,
				       variance, norm->epsilon, length);
		if (norm->staging.narrow)
			norm->staging.narrow(out, spare[0], length);
	}
}

static int launch_norm(const struct rota_kernel *kernel, const struct rota_tensor *const *inputs,
		       struct rota_tensor *output, struct rota_error *err)
{
	const struct norm *norm = kernel->state;
	size_t count = rota_spec_count(&output->spec);
	struct row row = {
		.out = output->data,
		.x = inputs[0]->data,
		.scale = inputs[1]->data,
		.bias = norm->centred ? inputs[2]->data : NULL,
		.width = (size_t)inputs[1]->spec.dims[0],
	};

	(void)err;
	for (size_t done = 0; done < count; done += row.width) {
		normalize_row(norm, &row);
		row.out += row.width * norm->element_bytes;
		row.x += row.width * norm->element_bytes;
	}
	return ROTA_OK;
}

int rota_cpu_prepare_norm(struct rota_cpu *cpu, const struct rota_kernel_request *request,
			  struct rota_kernel *out, struct rota_error *err)
{
	enum rota_dtype dtype = request->output->dtype;
	struct norm norm = {
		.loops = &rota_loops_computing(cpu->loops, dtype)->norm,
		.staging = rota_loops_staging(cpu->loops, dtype),
		.element_bytes = rota_dtype_sizes[dtype],
		.epsilon = request->attributes->epsilon,
		.centred = request->op == ROTA_OP_LAYER_NORM,
	};

	out->launch = launch_norm;
	return rota_cpu_keep_state(cpu, out, &norm, sizeof(norm), err);
}
