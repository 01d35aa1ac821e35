/* NumPy's .npy files, versions 1 to 3. */
#ifndef ROTA_GRAPH_NPY_H
#define ROTA_GRAPH_NPY_H

#include <rota/tensor.h>

/*
 * Reads the array at @path, which may be a pipe, into row-major order and this machine's byte
 * order. Errors begin with @path. The caller frees @out->data.
 */
int rota_npy_read(const char *path, struct rota_tensor *out, struct rota_error *err);

#endif
