/* MatMul: float32 and float64 straight on BLAS, 16-bit floats in float32 panels, and integers. */
#include <limits.h>
#include <string.h>

#include "base/error.h"
#include "device/cpu/blas.h"
#include "device/cpu/cpu.h"
#include "ops/broadcast.h"

enum {
	PANEL_ROWS = 512,
	PANEL_COLUMNS = 512,
	PANEL_DEPTH = 256,
};

/* One set serves all of a device's kernels, and only the pages that they touch are resident. */
struct rota_cpu_panels {
	float a[PANEL_ROWS * PANEL_DEPTH];
	float b[PANEL_DEPTH * PANEL_COLUMNS];
	float out[PANEL_ROWS * PANEL_COLUMNS];
};

struct mat_mul {
	const struct rota_cpu *cpu;
	const struct rota_op_attributes *attributes;
	enum rota_dtype dtype;
};

/* Some consecutive indices of a dimension of size @whole. */
struct span {
	size_t first;
	size_t count;
	size_t whole;
};

static struct span span_at(size_t first, size_t most, size_t whole)
{
	return (struct span){ first, ROTA_LESSER(whole - first, most), whole };
}

/* Widens a block of @matrix into @panel, which is then transposed if @matrix is. */
static struct rota_matrix widen_block(rota_unary_loop *widen, float *panel,
				      struct rota_matrix matrix, struct span rows,
				      struct span columns)
{
	struct span outer = matrix.transposed ? columns : rows;
	struct span inner = matrix.transposed ? rows : columns;
	const uint16_t *corner =
		(const uint16_t *)matrix.data + outer.first * inner.whole + inner.first;

	for (size_t i = 0; i < outer.count; i++)
		widen(panel + i * inner.count, corner + i * inner.whole, inner.count);
	return (struct rota_matrix){ panel, matrix.transposed };
}

/* One block of the output, summed over the whole depth in float32 and then rounded once. */
static void multiply_half_block(const struct mat_mul *op, const struct rota_product *product,
				struct span rows, struct span columns)
{
	struct rota_staging staging = rota_loops_staging(op->cpu->loops, op->dtype);
	struct rota_cpu_panels *panels = op->cpu->panels;
	uint16_t *corner = (uint16_t *)product->out + rows.first * columns.whole + columns.first;

	for (size_t done = 0; done < product->depth; done += PANEL_DEPTH) {
		struct span depth = span_at(done, PANEL_DEPTH, product->depth);
		struct rota_product part = {
			.rows = rows.count,
			.columns = columns.count,
			.depth = depth.count,
			.a = widen_block(staging.widen, panels->a, product->a, rows, depth),
			.b = widen_block(staging.widen, panels->b, product->b, depth, columns),
			.out = panels->out,
		};

		rota_blas_multiply(&part, ROTA_FLOAT32, done > 0, op->cpu->core_count);
	}
	for (size_t i = 0; i < rows.count; i++)
		staging.narrow(corner + i * columns.whole, panels->out + i * columns.count,
			       columns.count);
}

static void multiply_halves(const struct mat_mul *op, const struct rota_product *product)
{
	for (size_t row = 0; row < product->rows; row += PANEL_ROWS)
		for (size_t column = 0; column < product->columns; column += PANEL_COLUMNS)
			multiply_half_block(op, product, span_at(row, PANEL_ROWS, product->rows),
					    span_at(column, PANEL_COLUMNS, product->columns));
}

/* Adds to one row of the output what the @depth part of a's row and of b contribute. */
static void add_integer_row(const struct mat_mul *op, const struct rota_product *product,
			    size_t row, struct span depth)
{
	const struct rota_type_loops *loops = &op->cpu->loops->types[op->dtype];
	size_t bytes = rota_dtype_sizes[op->dtype];
	char *out = (char *)product->out + row * product->columns * bytes;
	const char *a = product->a.data;
	const char *b = product->b.data;
	char gathered[PANEL_DEPTH * sizeof(int64_t)];

	if (product->a.transposed) {
		for (size_t k = 0; k < depth.count; k++)
			memcpy(gathered + k * bytes,
			       a + ((depth.first + k) * product->rows + row) * bytes, bytes);
		a = gathered;
	} else {
		a += (row * depth.whole + depth.first) * bytes;
	}

	if (product->b.transposed || product->columns == 1)
		for (size_t j = 0; j < product->columns; j++)
			loops->add_dot(out + j * bytes, a,
				       b + (j * depth.whole + depth.first) * bytes, depth.count);
	else
		for (size_t k = 0; k < depth.count; k++)
			loops->add_scaled(out, a + k * bytes,
					  b + (depth.first + k) * product->columns * bytes,
					  product->columns);
}

/* Depth is outermost, so that each part of b stays in cache for all of the rows. */
static void add_integer_product(const struct mat_mul *op, const struct rota_product *product)
{
	for (size_t done = 0; done < product->depth; done += PANEL_DEPTH)
		for (size_t row = 0; row < product->rows; row++)
			add_integer_row(op, product, row,
					span_at(done, PANEL_DEPTH, product->depth));
}

/* The sizes and layout, without the data, of a product of fixed specs. */
static struct rota_product product_of(const struct rota_op_attributes *attributes,
				      const struct rota_spec *b, const struct rota_spec *output)
{
	struct rota_product product = {
		.rows = 1,
		.columns = (size_t)rota_inner_dim(output, 0),
		.depth = (size_t)b->dims[attributes->transpose_b ? 1 : 0],
		.a.transposed = attributes->transpose_a,
		.b.transposed = attributes->transpose_b,
	};

	for (uint32_t depth = 1; depth < output->rank; depth++)
		product.rows *= (size_t)rota_inner_dim(output, depth);
	return product;
}

static int launch_mat_mul(const struct rota_kernel *kernel, const struct rota_tensor *const *inputs,
			  struct rota_tensor *output, struct rota_error *err)
{
	const struct mat_mul *op = kernel->state;
	struct rota_product product = product_of(op->attributes, &inputs[1]->spec, &output->spec);

	product.a.data = inputs[0]->data;
	product.b.data = inputs[1]->data;
	product.out = output->data;
	if (product.depth == 0) {
		memset(output->data, 0, output->size_bytes);
	} else if (!rota_dtype_is_float(op->dtype)) {
		memset(output->data, 0, output->size_bytes);
		add_integer_product(op, &product);
	} else if (rota_dtype_is_half(op->dtype)) {
		multiply_halves(op, &product);
	} else if (product.rows <= INT_MAX && product.columns <= INT_MAX &&
		   product.depth <= INT_MAX) {
		rota_blas_multiply(&product, op->dtype, false, op->cpu->core_count);
	} else {
		return rota_fail(err, ROTA_INVALID_ARGUMENT,
				 "BLAS takes up to %d rows and columns, but got %s and %s", INT_MAX,
				 rota_spec_text(&inputs[0]->spec).text,
				 rota_spec_text(&inputs[1]->spec).text);
	}
	return ROTA_OK;
}

static bool may_want_threads(const struct rota_kernel_request *request)
{
	struct rota_product product;

	if (!rota_spec_is_fixed(request->inputs[1]) || !rota_spec_is_fixed(request->output))
		return true;
	product = product_of(request->attributes, request->inputs[1], request->output);
	if (rota_dtype_is_half(request->output->dtype))
		return rota_blas_wants_threads(ROTA_LESSER(product.rows, PANEL_ROWS),
					       ROTA_LESSER(product.columns, PANEL_COLUMNS),
					       ROTA_LESSER(product.depth, PANEL_DEPTH));
	return rota_blas_wants_threads(product.rows, product.columns, product.depth);
}

int rota_cpu_prepare_mat_mul(struct rota_cpu *cpu, const struct rota_kernel_request *request,
			     struct rota_kernel *out, struct rota_error *err)
{
	struct mat_mul op = {
		.cpu = cpu,
		.attributes = request->attributes,
		.dtype = request->output->dtype,
	};

	if (rota_dtype_is_float(op.dtype)) {
		int rc = rota_blas_load(err);

		if (rc)
			return rc;
		out->multithreaded = cpu->core_count > 1 && may_want_threads(request);
	}
	if (rota_dtype_is_half(op.dtype) && !cpu->panels) {
		cpu->panels = rota_cpu_keep(cpu, sizeof(*cpu->panels));
		if (!cpu->panels)
			return rota_fail_memory(err);
	}
	out->launch = launch_mat_mul;
	return rota_cpu_keep_state(cpu, out, &op, sizeof(op), err);
}
