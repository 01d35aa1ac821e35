/*
 * A Python object that owns one of rota's, and a call on it.
 *
 * Handles form trees, such as a client, its models and their requests. Closing one closes those
 * below it, and later calls raise. What it owns is freed only once it is closed and unused: by
 * calls on any thread, by children, and by tensors that look into it. So they may be closed and
 * collected in any order. The GIL guards every field.
 */
#ifndef ROTA_PYTHON_HANDLE_H
#define ROTA_PYTHON_HANDLE_H

#include "base/list.h"
#include "python/extension/binding.h"

struct handle_kind {
	const char *name; /* such as "rota._rota.Job" */
	const char *noun;
	size_t size_bytes;	       /* if it is more than a struct handle */
	void (*free)(void *raw);       /* NULL if the parent owns it */
	void (*stop)(void *raw);       /* if set, called when closing has to leave it for later */
	void (*clear)(PyObject *self); /* if set, called last; the only one that may run Python */
	PyMethodDef *methods;
	PyTypeObject *type;
};

struct handle {
	PyObject ob_base;
	const struct handle_kind *kind;
	void *raw;
	struct rota_client *client; /* whose lock its calls take, if any */
	struct handle *parent;	    /* a reference; and a use, until this one is retired */
	struct rota_list children;
	struct rota_list place;
	size_t uses;
	bool closed;
	bool retired;
};

/* Whether other threads run meanwhile, and signals are handled. Each hand-over costs a wake-up. */
enum call_length {
	BRIEF,
	LONG,
};

/* Between call_begin() and call_end(), use only rota and C. */
struct call {
	struct handle *handle;
	struct rota_client *client;
	PyThreadState *thread;
	bool interrupted;
	struct rota_error err;
};

/* Makes @kind's type, whose methods should include handle_close(). */
bool handle_add_type(PyObject *module, struct handle_kind *kind);

/* A handle that owns nothing yet: set `raw` in a call on it. @parent may be NULL. */
struct handle *handle_new(const struct handle_kind *kind, PyObject *parent);

/* NULL, with an exception, unless @object is an open handle of @kind. */
struct handle *handle_cast(PyObject *object, const struct handle_kind *kind);

PyObject *handle_close(PyObject *self, PyObject *unused);

/* Keeps it and what it owns, until handle_unuse(). */
void handle_use(struct handle *handle);
void handle_unuse(struct handle *handle);

/* False, with an exception, if the handle is closed. */
bool call_begin(struct call *call, void *handle, enum call_length length);

/* False, with an exception, unless @rc is ROTA_OK. */
bool call_end(struct call *call, int rc);

/* call_end() for a call that fills a new handle, which it returns or drops. */
PyObject *call_end_new(struct call *call, int rc);

static inline void *raw_of(const void *handle)
{
	return ((const struct handle *)handle)->raw;
}

static inline PyObject *none_if(bool succeeded)
{
	return succeeded ? Py_NewRef(Py_None) : NULL;
}

#endif
