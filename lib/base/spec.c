#include "base/spec.h"

#include <endian.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/error.h"

const char *const rota_dtype_names[ROTA_DTYPE_END] = {
	[ROTA_BOOL] = "bool",	    [ROTA_INT8] = "int8",	  [ROTA_INT16] = "int16",
	[ROTA_INT32] = "int32",	    [ROTA_INT64] = "int64",	  [ROTA_UINT8] = "uint8",
	[ROTA_UINT16] = "uint16",   [ROTA_UINT32] = "uint32",	  [ROTA_UINT64] = "uint64",
	[ROTA_FLOAT16] = "float16", [ROTA_BFLOAT16] = "bfloat16", [ROTA_FLOAT32] = "float32",
	[ROTA_FLOAT64] = "float64", [ROTA_BYTES] = "bytes",
};

const uint8_t rota_dtype_sizes[ROTA_DTYPE_END] = {
	[ROTA_BOOL] = 1,    [ROTA_INT8] = 1,	[ROTA_INT16] = 2,    [ROTA_INT32] = 4,
	[ROTA_INT64] = 8,   [ROTA_UINT8] = 1,	[ROTA_UINT16] = 2,   [ROTA_UINT32] = 4,
	[ROTA_UINT64] = 8,  [ROTA_FLOAT16] = 2, [ROTA_BFLOAT16] = 2, [ROTA_FLOAT32] = 4,
	[ROTA_FLOAT64] = 8,
};

const char *rota_dtype_name(enum rota_dtype dtype)
{
	return rota_dtype_valid(dtype) ? rota_dtype_names[dtype] : NULL;
}

size_t rota_dtype_bytes(enum rota_dtype dtype)
{
	return rota_dtype_valid(dtype) ? rota_dtype_sizes[dtype] : 0;
}

bool rota_specs_may_agree(const struct rota_spec *a, const struct rota_spec *b)
{
	if (a->dtype != b->dtype || a->rank != b->rank)
		return false;
	for (uint32_t i = 0; i < a->rank; i++)
		if (a->dims[i] != b->dims[i] && a->dims[i] != ROTA_ANY_SIZE &&
		    b->dims[i] != ROTA_ANY_SIZE)
			return false;
	return true;
}

bool rota_spec_is_fixed(const struct rota_spec *spec)
{
	for (uint32_t i = 0; i < spec->rank; i++)
		if (spec->dims[i] == ROTA_ANY_SIZE)
			return false;
	return true;
}

int rota_spec_check(const struct rota_spec *spec, size_t *size_bytes, struct rota_error *err)
{
	if (rota_spec_measure(spec, size_bytes))
		return ROTA_OK;
	if (!rota_dtype_valid(spec->dtype))
		return rota_fail(err, ROTA_INVALID_ARGUMENT, "%d is no element type", spec->dtype);
	if (spec->rank > ROTA_MAX_RANK)
		return rota_fail(err, ROTA_INVALID_ARGUMENT, "%u dimensions; the limit is %d",
				 spec->rank, ROTA_MAX_RANK);
	for (uint32_t i = 0; i < spec->rank; i++)
		if (spec->dims[i] < 0)
			return rota_fail(err, ROTA_INVALID_ARGUMENT,
					 "%s does not give the size of dimension %u",
					 rota_spec_text(spec).text, i);
	return rota_fail(err, ROTA_INVALID_ARGUMENT,
			 "%s is larger than the limit of %" PRIu64 " GiB for one tensor",
			 rota_spec_text(spec).text, ROTA_MAX_TENSOR_BYTES >> 30);
}

static bool strings_fill(const struct rota_tensor *tensor)
{
	size_t at = 0;

	for (size_t left = rota_spec_count(&tensor->spec); left; left--) {
		uint32_t length;

		if (at + sizeof(length) > tensor->size_bytes)
			return false;
		memcpy(&length, (const char *)tensor->data + at, sizeof(length));
		at += sizeof(length) + le32toh(length);
	}
	return at == tensor->size_bytes;
}

int rota_tensor_check(const struct rota_tensor *tensor, struct rota_error *err)
{
	size_t size_bytes;
	int rc = rota_spec_check(&tensor->spec, &size_bytes, err);

	if (rc)
		return rc;
	if (tensor->size_bytes && !tensor->data)
		return rota_fail(err, ROTA_INVALID_ARGUMENT, "the tensor's data is NULL");
	if (tensor->spec.dtype == ROTA_BYTES) {
		if (tensor->size_bytes <= ROTA_MAX_TENSOR_BYTES && strings_fill(tensor))
			return ROTA_OK;
		return rota_fail(err, ROTA_INVALID_ARGUMENT,
				 "the strings of %s do not add up to the tensor's %zu bytes",
				 rota_spec_text(&tensor->spec).text, tensor->size_bytes);
	}
	if (tensor->size_bytes != size_bytes)
		return rota_fail(
			err, ROTA_INVALID_ARGUMENT, "%s takes %zu bytes, but the tensor has %zu",
			rota_spec_text(&tensor->spec).text, size_bytes, tensor->size_bytes);
	return ROTA_OK;
}

struct rota_spec_text rota_spec_text(const struct rota_spec *spec)
{
	const char *name = rota_dtype_name(spec->dtype);
	struct rota_spec_text out;
	char *end = out.text + sizeof(out.text);
	char *at = stpcpy(stpcpy(out.text, name ? name : "?"), "[");

	for (uint32_t i = 0; i < spec->rank && i < ROTA_MAX_RANK; i++)
		at += snprintf(at, (size_t)(end - at), "%s%" PRId64, i ? ", " : "", spec->dims[i]);
	memcpy(at, "]", 2);
	return out;
}
