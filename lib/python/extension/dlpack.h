/* The parts of DLPack's ABI, version 1, that the binding uses. */
#ifndef ROTA_PYTHON_DLPACK_H
#define ROTA_PYTHON_DLPACK_H

#include <stdint.h>

/* The names of capsules that no consumer has taken over. */
#define DLPACK_LEGACY "dltensor"
#define DLPACK_VERSIONED "dltensor_versioned"

enum {
	DLPACK_MAJOR = 1,
	DLPACK_CPU = 1,
	DLPACK_CUDA = 2,
	DLPACK_CUDA_HOST = 3,
	DLPACK_READ_ONLY = 1,
	DLPACK_COPIED = 2,
};

enum dlpack_code {
	DLPACK_INT = 0,
	DLPACK_UINT = 1,
	DLPACK_FLOAT = 2,
	DLPACK_BFLOAT = 4,
	DLPACK_BOOL = 6,
	DLPACK_OTHER = 255, /* not DLPack's */
};

struct dlpack_tensor {
	void *data;
	int32_t device_type;
	int32_t device_id;
	int32_t ndim;
	uint8_t code;
	uint8_t bits;
	uint16_t lanes;
	int64_t *shape;
	int64_t *strides; /* in elements; from older producers, NULL if it is dense */
	uint64_t byte_offset;
};

struct dlpack_legacy {
	struct dlpack_tensor tensor;
	void *context;
	void (*deleter)(struct dlpack_legacy *self);
};

struct dlpack_versioned {
	uint32_t major;
	uint32_t minor;
	void *context;
	void (*deleter)(struct dlpack_versioned *self);
	uint64_t flags;
	struct dlpack_tensor tensor;
};

#endif
