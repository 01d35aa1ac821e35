/* Rows end to end along their first axis, for a stage that knows only of one larger tensor. */
#include "base/spec.h"
#include "executor/stage/stages.h"

int64_t rota_row_measure(const struct rota_stage_row *row)
{
	const int64_t size = row->inputs[0]->spec.dims[0];

	for (unsigned i = 1; i < row->stage->config.input_count; i++)
		if (row->inputs[i]->spec.dims[0] != size)
			return -1;
	return size;
}

bool rota_rows_stack(const struct rota_stage_row *a, const struct rota_stage_row *b)
{
	if (a->size < 0 || b->size < 0)
		return false;
	for (unsigned i = 0; i < a->stage->config.input_count; i++) {
		const struct rota_spec *spec = &a->inputs[i]->spec;

		if (memcmp(&spec->dims[1], &b->inputs[i]->spec.dims[1],
			   (spec->rank - 1) * sizeof(spec->dims[0])) != 0)
			return false;
	}
	return true;
}

static bool is_on_device(const struct rota_stage *stage, const struct rota_tensor *tensor)
{
	return stage->config.on_device && tensor->spec.dtype != ROTA_BYTES;
}

/* Copies as many bytes as @part has. */
static int copy(const struct rota_stage *stage, void *to, const void *from,
		const struct rota_tensor *part, struct rota_error *err)
{
	struct rota_device *device = stage->all->executor->device;

	if (!part->size_bytes)
		return ROTA_OK;
	if (is_on_device(stage, part))
		return device->ops->copy(device, ROTA_COPY_ON_DEVICE, to, from, part->size_bytes,
					 err);
	memcpy(to, from, part->size_bytes);
	return ROTA_OK;
}

static int stack_input(struct rota_stage_batch *batch, unsigned index, struct rota_error *err)
{
	const struct rota_stage *stage = batch->stage;
	struct rota_stage_row *stack = rota_row_of(batch->stack);
	const struct rota_tensor *first = batch->rows[0]->inputs[index];
	struct rota_spec spec = first->spec;
	size_t size_bytes = 0;
	int rc = ROTA_OK;

	spec.dims[0] = stack->size;
	for (unsigned i = 0; i < batch->count; i++)
		size_bytes += batch->rows[i]->inputs[index]->size_bytes;

	struct rota_value *value = rota_executor_make(
		stage->all->executor, is_on_device(stage, first) ? 0 : ROTA_ALLOCATION_ON_HOST,
		&spec, size_bytes, err);

	if (!value)
		return rota_never_ok(err->code);
	stack->inputs[index] = &value->tensor;
	for (size_t i = 0, at = 0; !rc && i < batch->count; i++) {
		const struct rota_tensor *part = batch->rows[i]->inputs[index];

		rc = copy(stage, (char *)value->tensor.data + at, part->data, part, err);
		at += part->size_bytes;
	}
	return rc;
}

int rota_batch_stack(struct rota_stage_batch *batch, struct rota_error *err)
{
	const struct rota_stage_row *first = rota_row_of(batch->rows[0]);
	struct rota_stage_row *stack = rota_row_of(batch->stack);
	int rc = ROTA_OK;

	stack->program = first->program;
	stack->firing = first->firing;
	stack->size = 0;
	for (unsigned i = 0; i < batch->count; i++) {
		/* The first copy of a sharded stage chose them by its own inputs. */
		if (!rota_rows_stack(first, rota_row_of(batch->rows[i])))
			return rota_fail(err, ROTA_INVALID_ARGUMENT,
					 "rows that its first copy can stack differ in shape here");
		stack->size += rota_row_of(batch->rows[i])->size;
	}
	for (unsigned i = 0; !rc && i < batch->stage->config.input_count; i++)
		rc = stack_input(batch, i, err);
	return rc;
}

/* The size of the tensor of @spec that begins at @data. Strings have been checked. */
static size_t measure_part(const struct rota_spec *spec, const char *data)
{
	const size_t count = rota_spec_count(spec);
	size_t size_bytes = 0;
	uint32_t length;

	if (spec->dtype != ROTA_BYTES)
		return count * rota_dtype_sizes[spec->dtype];
	for (size_t i = 0; i < count; i++) {
		memcpy(&length, data + size_bytes, sizeof(length));
		size_bytes += sizeof(length) + le32toh(length);
	}
	return size_bytes;
}

static int unstack_output(struct rota_stage_batch *batch, unsigned index, struct rota_error *err)
{
	const struct rota_tensor *whole = batch->stack->outputs[index];
	struct rota_spec spec = whole->spec;
	const char *from = whole->data;
	int rc = ROTA_OK;

	for (unsigned i = 0; !rc && i < batch->count; i++) {
		struct rota_stage_row *row = rota_row_of(batch->rows[i]);

		spec.dims[0] = row->size;

		const size_t size_bytes = measure_part(&spec, from);

		rc = rota_row_make_output(row, index, &spec, size_bytes, err);
		if (!rc)
			rc = copy(batch->stage, row->outputs[index]->data, from,
				  row->outputs[index], err);
		from += size_bytes;
	}
	return rc;
}

int rota_batch_unstack(struct rota_stage_batch *batch, struct rota_error *err)
{
	int rc = ROTA_OK;

	for (unsigned i = 0; !rc && i < batch->stage->config.output_count; i++)
		rc = unstack_output(batch, i, err);
	return rc;
}
