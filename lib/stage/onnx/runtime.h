/* ONNX Runtime in this process: finding it, its functions, and its errors and types as rota's. */
#ifndef ROTA_STAGE_ONNX_RUNTIME_H
#define ROTA_STAGE_ONNX_RUNTIME_H

#include <rota/tensor.h>

#include "base/error.h"
#include "stage/onnx/abi.h"

struct rota_ort {
#define ROTA_ORT_POINTER(place, result, name, ...) result (*name)(__VA_ARGS__);
	ROTA_ORT_FUNCTIONS(ROTA_ORT_POINTER)
	ort_env *env;
	ort_allocator *allocator; /* of host memory */
};

extern struct rota_ort rota_ort;

/* Fills in rota_ort, unless that has been done. Thread-safe. */
int rota_ort_load(struct rota_error *err);

/* Takes over @status. */
ROTA_COLD int rota_ort_fail(struct rota_error *err, ort_status *status);

static inline int rota_ort_check(struct rota_error *err, ort_status *status)
{
	return rota_likely(!status) ? ROTA_OK : rota_never_ok(rota_ort_fail(err, status));
}

/* Calls ONNX Runtime, and gives a rota code. */
#define rota_ort_call(err, function, ...) rota_ort_check(err, rota_ort.function(__VA_ARGS__))

/* Frees what came from the allocator. NULL is ignored. */
void rota_ort_free(void *memory);

unsigned rota_ort_type(enum rota_dtype dtype);

int rota_ort_read_spec(const ort_shape *shape, struct rota_spec *out, struct rota_error *err);

#endif
