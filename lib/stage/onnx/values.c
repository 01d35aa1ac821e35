#include "stage/onnx/values.h"

#include <string.h>

#include "base/spec.h"
#include "stage/kinds.h"

/* The lengths are a peer's, so each is read once and checked. */
static int fill_strings(ort_value *value, const struct rota_tensor *tensor, struct rota_error *err)
{
	const char *next = tensor->data, *end = next + tensor->size_bytes;
	int rc = ROTA_OK;

	for (size_t i = 0; !rc && i < rota_spec_count(&tensor->spec); i++) {
		uint32_t length = UINT32_MAX;
		char *room;

		if ((size_t)(end - next) >= sizeof(length))
			memcpy(&length, next, sizeof(length));
		if ((size_t)(end - next) < sizeof(length) + length)
			return rota_fail(err, ROTA_INVALID_ARGUMENT, "string %zu is cut short", i);
		rc = rota_ort_call(err, GetResizedStringTensorElementBuffer, value, i, length,
				   &room);
		if (!rc)
			memcpy(room, next + sizeof(length), length);
		next += sizeof(length) + length;
	}
	return rc;
}

int rota_onnx_wrap(const struct rota_tensor *tensor, const ort_memory *memory, ort_value **out,
		   struct rota_error *err)
{
	const struct rota_spec *spec = &tensor->spec;
	const unsigned type = rota_ort_type(spec->dtype);

	*out = NULL;
	if (spec->dtype != ROTA_BYTES)
		return rota_ort_call(err, CreateTensorWithDataAsOrtValue, memory, tensor->data,
				     tensor->size_bytes, spec->dims, spec->rank, type, out);
	return rota_ort_call(err, CreateTensorAsOrtValue, rota_ort.allocator, spec->dims,
			     spec->rank, type, out)
		       ?: fill_strings(*out, tensor, err);
}

static int deliver_strings(const ort_value *value, const struct rota_spec *spec,
			   struct rota_row *row, unsigned index, struct rota_error *err)
{
	const size_t count = rota_spec_count(spec);
	size_t length;
	int rc = rota_ort_call(err, GetStringTensorDataLength, value, &length);

	if (rc || (rc = rota_row_output(row, index, spec, count * sizeof(uint32_t) + length, err)))
		return rc;

	char *next = row->outputs[index]->data;

	for (size_t i = 0; !rc && i < count; i++, next += sizeof(uint32_t) + length) {
		rc = rota_ort_call(err, GetStringTensorElementLength, value, i, &length);
		if (!rc)
			rc = rota_ort_call(err, GetStringTensorElement, value, length, i,
					   next + sizeof(uint32_t));
		memcpy(next, &(uint32_t){ (uint32_t)length }, sizeof(uint32_t));
	}
	return rc;
}

static int read_spec(const ort_value *value, struct rota_spec *out, struct rota_error *err)
{
	ort_shape *shape;
	int rc = rota_ort_call(err, GetTensorTypeAndShape, value, &shape);

	if (rc)
		return rc;
	rc = rota_ort_read_spec(shape, out, err);
	rota_ort.ReleaseTensorTypeAndShapeInfo(shape);
	return rc;
}

int rota_onnx_deliver(ort_value *value, const struct rota_stage_config *config,
		      struct rota_row *row, unsigned index, struct rota_error *err)
{
	struct rota_tensor *const *output = &row->outputs[index];
	struct rota_spec spec;
	void *data;
	int rc = read_spec(value, &spec, err);

	if (rc)
		return rc;
	if (spec.dtype == ROTA_BYTES)
		return deliver_strings(value, &spec, row, index, err);
	rc = rota_ort_call(err, GetTensorMutableData, value, &data);
	if (!rc && !(*output && rota_spec_matches(&(*output)->spec, &spec)))
		rc = rota_row_output(row, index, &spec, 0, err);
	if (rc || (*output)->data == data)
		return rc;
	/* ONNX Runtime reuses device memory in the order of the same stream, so nothing waits. */
	return rota_stage_fill(config, *output, data, err);
}
