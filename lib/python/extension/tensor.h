/* rota.Tensor: memory of rota's, lent to Python by DLPack and the buffer protocol. */
#ifndef ROTA_PYTHON_TENSOR_H
#define ROTA_PYTHON_TENSOR_H

#include "python/extension/handle.h"

/* Takes over what rota handed out, even if it fails. The result is read-only. */
PyObject *tensor_adopt(const struct rota_tensor *handed_out);

/* Likewise for what a stage has kept, in the memory of @gpu unless that is -1. */
PyObject *tensor_keep(const struct rota_tensor *kept, void (*release)(const struct rota_tensor *),
		      int gpu, bool writable);

/* A writable tensor in memory that @owner keeps. */
PyObject *tensor_inside(struct handle *owner, const struct rota_tensor *contents);

/* What it had kept has been given away. Nothing else refers to it, and it is dropped next. */
void tensor_disown(PyObject *tensor);

bool tensor_check(PyObject *object);
const struct rota_tensor *tensor_contents(PyObject *tensor);

/* __dlpack__(), in export.c. A consumer that cannot be told that it is read-only gets a copy. */
PyObject *tensor_export(PyObject *self, PyObject *args, PyObject *keywords);
PyObject *tensor_device(PyObject *self, PyObject *unused);
bool tensor_is_writable(PyObject *tensor);
int tensor_gpu(PyObject *tensor);

#endif
