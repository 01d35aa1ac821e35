/* rota's types as DLPack and the buffer protocol spell them. */
#ifndef ROTA_PYTHON_DTYPE_H
#define ROTA_PYTHON_DTYPE_H

#include "python/extension/binding.h"
#include "python/extension/dlpack.h"

enum dlpack_code dtype_code(enum rota_dtype dtype);

/* NULL if the buffer protocol has no such type. */
const char *dtype_format(enum rota_dtype dtype);

/* Each returns 0 if rota has no such type. */
enum rota_dtype dtype_of_code(unsigned code, size_t item_bytes);
enum rota_dtype dtype_of_format(const char *format, size_t item_bytes);

/* From a type's name and a tuple of sizes, of which @out->dims may then hold negative ones. */
bool read_spec(PyObject *dtype, PyObject *shape, struct rota_spec *out);

PyObject *shape_of(const struct rota_spec *spec);

#endif
