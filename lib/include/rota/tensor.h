/* Tensors: dense, row-major arrays in host memory. */
#ifndef ROTA_TENSOR_H
#define ROTA_TENSOR_H

#include <stddef.h>
#include <stdint.h>

#include <rota/status.h>

#ifdef __cplusplus
extern "C" {
#endif

enum rota_dtype {
	ROTA_BOOL = 1, /* one byte, 0 or 1 */
	ROTA_INT8,
	ROTA_INT16,
	ROTA_INT32,
	ROTA_INT64,
	ROTA_UINT8,
	ROTA_UINT16,
	ROTA_UINT32,
	ROTA_UINT64,
	ROTA_FLOAT16,
	ROTA_BFLOAT16,
	ROTA_FLOAT32,
	ROTA_FLOAT64,
	ROTA_BYTES, /* each element is a 4-byte little-endian length, then that many bytes */
};

enum {
	ROTA_MAX_RANK = 8
};

/* In the spec of a graph's input or output: this dimension has any size. */
#define ROTA_ANY_SIZE (-1)

/* A type and a shape: { ROTA_FLOAT32, 2, { 4, 768 } }. Dimensions past the rank mean nothing. */
struct rota_spec {
	enum rota_dtype dtype;
	uint32_t rank;
	int64_t dims[ROTA_MAX_RANK];
};

/* Describe your own memory with one of these, or get one from rota and release it. */
struct rota_tensor {
	void *data;
	size_t size_bytes;
	struct rota_spec spec;
};

/** NumPy's name for @dtype, such as "float32"; NULL if it is no type. */
ROTA_API const char *rota_dtype_name(enum rota_dtype dtype);

/** The size of one element; 0 for ROTA_BYTES, whose elements vary. */
ROTA_API size_t rota_dtype_bytes(enum rota_dtype dtype);

/**
 * Give back a tensor that rota handed out. Works from any thread, and after the client or rank
 * that it came from has closed. NULL is ignored.
 */
ROTA_API void rota_tensor_release(const struct rota_tensor *tensor);

#ifdef __cplusplus
}
#endif
#endif
