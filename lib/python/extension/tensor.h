/* rota.Tensor: memory of rota's, lent to Python by DLPack and the buffer protocol. */
#ifndef ROTA_PYTHON_TENSOR_H
#define ROTA_PYTHON_TENSOR_H

#include "python/extension/handle.h"

/* Takes over what rota handed out, even if it fails. The result is read-only. */
PyObject *tensor_adopt(const struct rota_tensor *handed_out);

/* A writable tensor in memory that @owner keeps. */
PyObject *tensor_inside(struct handle *owner, const struct rota_tensor *contents);

bool tensor_check(PyObject *object);
const struct rota_tensor *tensor_contents(PyObject *tensor);

/* __dlpack__(), in export.c. A consumer that cannot be told that it is read-only gets a copy. */
PyObject *tensor_export(PyObject *self, PyObject *args, PyObject *keywords);
bool tensor_is_writable(PyObject *tensor);

#endif
