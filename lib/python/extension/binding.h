/* What the files of the extension rota._rota share. Only a worker needs more than the public API.
 */
#ifndef ROTA_PYTHON_BINDING_H
#define ROTA_PYTHON_BINDING_H

/* One build serves Python 3.11 and later. Newer headers make Py_RETURN_NONE wrong for 3.11. */
#define Py_LIMITED_API 0x030b0000
#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <rota/rota.h>

/* The last fields of a PyMethodDef. */
#define FAST(function) (PyCFunction)(void (*)(void))(function), METH_FASTCALL, NULL
#define PLAIN(function) function, METH_NOARGS, NULL
#define UNARY(function) function, METH_O, NULL
#define PARSED(function) function, METH_VARARGS, NULL

/* Raises the exception for @err's code. Returns NULL. */
PyObject *raise_error(const struct rota_error *err);

/* Each of these returns true, or false with an exception set. */
bool expect_arguments(Py_ssize_t found, Py_ssize_t expected);
bool read_unsigned(PyObject *number, unsigned *out);
bool read_error(PyObject *code_and_message, struct rota_error *out);
/* From seconds, or None for no limit, to what a call of rota's takes. */
bool read_timeout(PyObject *seconds, int64_t *out_ns);

/* Each adds its file's types and functions to @module. */
bool add_tensors(PyObject *module);
bool add_jobs(PyObject *module);
bool add_clients(PyObject *module);
bool add_requests(PyObject *module);
bool add_ranks(PyObject *module);
bool add_groups(PyObject *module);
bool add_batches(PyObject *module);
bool add_worker(PyObject *module);

/* Each returns a new child of @parent's handle. */
PyObject *model_new_request(PyObject *parent, PyObject *const *args, Py_ssize_t count);
PyObject *rank_new_group(PyObject *parent, PyObject *members);

#endif
