/* Element types and shapes: sizes, comparisons and text. */
#ifndef ROTA_BASE_SPEC_H
#define ROTA_BASE_SPEC_H

#include <stdbool.h>

#include <rota/tensor.h>

#define ROTA_MAX_TENSOR_BYTES (UINT64_C(1) << 38)

enum {
	ROTA_DTYPE_END = ROTA_BYTES + 1
};

/* Indexed by dtype; the entry at 0 is empty. */
extern const char *const rota_dtype_names[ROTA_DTYPE_END];
extern const uint8_t rota_dtype_sizes[ROTA_DTYPE_END];

/* Returned by value, so that a call fits in an argument list: rota_spec_text(spec).text. */
struct rota_spec_text {
	char text[16 + ROTA_MAX_RANK * 22];
};

static inline bool rota_dtype_valid(unsigned dtype)
{
	return dtype >= ROTA_BOOL && dtype < ROTA_DTYPE_END;
}

static inline bool rota_dtype_is_float(enum rota_dtype dtype)
{
	return dtype >= ROTA_FLOAT16 && dtype <= ROTA_FLOAT64;
}

static inline bool rota_dtype_is_number(enum rota_dtype dtype)
{
	return dtype >= ROTA_INT8 && dtype <= ROTA_FLOAT64;
}

/* The number of elements of a spec that rota_spec_measure() accepts. */
static inline size_t rota_spec_count(const struct rota_spec *spec)
{
	size_t count = 1;

	for (uint32_t i = 0; i < spec->rank; i++)
		count *= (size_t)spec->dims[i];
	return count;
}

/* Whether @spec is a well-formed spec of a real tensor; if so, its size (0 for bytes). */
static inline bool rota_spec_measure(const struct rota_spec *spec, size_t *size_bytes)
{
	uint64_t count = 1;

	if (!rota_dtype_valid(spec->dtype) || spec->rank > ROTA_MAX_RANK)
		return false;
	for (uint32_t i = 0; i < spec->rank; i++)
		if (spec->dims[i] < 0 || __builtin_mul_overflow(count, spec->dims[i], &count))
			return false;
	*size_bytes = count * rota_dtype_sizes[spec->dtype];
	return count <= ROTA_MAX_TENSOR_BYTES && *size_bytes <= ROTA_MAX_TENSOR_BYTES;
}

/* Whether @spec has @pattern's type and shape, where ROTA_ANY_SIZE in @pattern matches all. */
static inline bool rota_spec_matches(const struct rota_spec *pattern, const struct rota_spec *spec)
{
	if (pattern->dtype != spec->dtype || pattern->rank != spec->rank)
		return false;
	for (uint32_t i = 0; i < spec->rank; i++)
		if (pattern->dims[i] != spec->dims[i] && pattern->dims[i] != ROTA_ANY_SIZE)
			return false;
	return true;
}

/* Whether one tensor could have both specs, in either of which a size may be ROTA_ANY_SIZE. */
bool rota_specs_may_agree(const struct rota_spec *a, const struct rota_spec *b);

/* Whether @tensor's spec is well-formed, and gives its size. Strings are not read. */
static inline bool rota_tensor_is_whole(const struct rota_tensor *tensor)
{
	size_t size_bytes;

	return rota_spec_measure(&tensor->spec, &size_bytes) &&
	       (size_bytes == tensor->size_bytes || tensor->spec.dtype == ROTA_BYTES);
}

static inline bool rota_tensor_fits(const struct rota_spec *pattern,
				    const struct rota_tensor *tensor)
{
	return rota_spec_matches(pattern, &tensor->spec) && rota_tensor_is_whole(tensor);
}

/* Whether no dimension is ROTA_ANY_SIZE. */
bool rota_spec_is_fixed(const struct rota_spec *spec);

/* rota_spec_measure(), with the reason for a refusal. */
int rota_spec_check(const struct rota_spec *spec, size_t *size_bytes, struct rota_error *err);

/* Checks a user's tensor: its spec, and that its size and any string lengths agree with it. */
int rota_tensor_check(const struct rota_tensor *tensor, struct rota_error *err);

/* Such as "float32[-1, 768]". */
struct rota_spec_text rota_spec_text(const struct rota_spec *spec);

#endif
