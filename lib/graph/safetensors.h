/* safetensors files: an 8-byte length, a JSON header of that length, then the tensors' data. */
#ifndef ROTA_GRAPH_SAFETENSORS_H
#define ROTA_GRAPH_SAFETENSORS_H

#include <rota/tensor.h>

#include "graph/slice.h"

enum {
	ROTA_SAFETENSORS_MAX_HEADER_BYTES = 100 * 1000 * 1000 /* the format's own limit */
};

struct rota_safetensors;

/* A slice of a tensor, known to lie inside its file. Equal slices compare equal byte for byte. */
struct rota_safetensors_slice {
	uint64_t file_device;
	uint64_t file_inode;
	uint64_t offset; /* of its first element */
	uint64_t strides_bytes[ROTA_MAX_RANK];
	uint64_t size_bytes;
	struct rota_spec spec;
};

/* Reads the header. Borrows @path, with which all errors begin. */
int rota_safetensors_open(const char *path, struct rota_safetensors **out, struct rota_error *err);
void rota_safetensors_close(struct rota_safetensors *file);

int rota_safetensors_find(const struct rota_safetensors *file, const char *tensor,
			  const struct rota_slice *bounds, struct rota_safetensors_slice *out,
			  struct rota_error *err);

/* Reads @slice straight into the @slice->size_bytes at @out. */
int rota_safetensors_read(const struct rota_safetensors *file,
			  const struct rota_safetensors_slice *slice, void *out,
			  struct rota_error *err);

#endif
