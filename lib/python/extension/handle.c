#include "python/extension/handle.h"

#include "base/compiler.h"

static void raise_closed(const struct handle *handle)
{
	struct rota_error err = { .code = ROTA_FAILED_PRECONDITION };

	while (handle->parent && handle->parent->closed)
		handle = handle->parent;
	snprintf(err.message, sizeof(err.message), "the %s has been closed", handle->kind->noun);
	raise_error(&err);
}

static void free_raw(struct handle *handle)
{
	struct rota_client *client = handle->parent ? handle->client : NULL;

	if (client)
		rota_client_lock(client);
	handle->kind->free(handle->raw);
	if (client)
		rota_client_unlock(client);
}

static void retire_if_due(struct handle *handle)
{
	while (handle && handle->closed && !handle->uses && !handle->retired) {
		handle->retired = true;
		rota_list_remove(&handle->place);
		if (handle->raw && handle->kind->free)
			free_raw(handle);
		if ((handle = handle->parent))
			handle->uses--;
	}
}

static void close_tree(struct handle *handle)
{
	if (handle->closed)
		return;
	rota_list_for_each(place, &handle->children)
		close_tree(rota_container_of(place, struct handle, place));
	handle->closed = true;
	if (handle->uses && handle->raw && handle->kind->stop)
		handle->kind->stop(handle->raw);
	retire_if_due(handle);
}

PyObject *handle_close(PyObject *self, PyObject *Py_UNUSED(unused))
{
	close_tree((struct handle *)self);
	return Py_NewRef(Py_None);
}

static void handle_dealloc(PyObject *self)
{
	struct handle *handle = (struct handle *)self;
	PyObject *parent = (PyObject *)handle->parent;
	PyTypeObject *type = Py_TYPE(self);

	close_tree(handle);
	if (handle->kind->clear)
		handle->kind->clear(self);
	PyObject_Free(self);
	Py_XDECREF(parent);
	Py_DECREF((PyObject *)type);
}

bool handle_add_type(PyObject *module, struct handle_kind *kind)
{
	PyType_Slot slots[] = {
		{ Py_tp_dealloc, handle_dealloc },
		{ Py_tp_methods, kind->methods },
		{ 0, NULL },
	};
	PyType_Spec spec = {
		.name = kind->name,
		.basicsize = (int)(kind->size_bytes ?: sizeof(struct handle)),
		.flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION,
		.slots = slots,
	};

	kind->type = (PyTypeObject *)PyType_FromSpec(&spec);
	return kind->type && PyModule_AddType(module, kind->type) == 0;
}

struct handle *handle_new(const struct handle_kind *kind, PyObject *parent)
{
	struct handle *above = (struct handle *)parent;

	if (above && above->closed) {
		raise_closed(above);
		return NULL;
	}

	/* No collection can start here, and so close the parent: handles take no part in cycles. */
	struct handle *handle = (struct handle *)PyType_GenericAlloc(kind->type, 0);

	if (!handle)
		return NULL;
	handle->kind = kind;
	rota_list_init(&handle->children);
	rota_list_init(&handle->place);
	if (above) {
		handle_use(above);
		handle->parent = above;
		handle->client = above->client;
		rota_list_append(&above->children, &handle->place);
	}
	return handle;
}

struct handle *handle_cast(PyObject *object, const struct handle_kind *kind)
{
	struct handle *handle = (struct handle *)object;

	if (Py_TYPE(object) != kind->type)
		PyErr_Format(PyExc_TypeError, "expected a %s, got %R", kind->noun, Py_TYPE(object));
	else if (handle->closed)
		raise_closed(handle);
	else
		return handle;
	return NULL;
}

void handle_use(struct handle *handle)
{
	Py_INCREF((PyObject *)handle);
	handle->uses++;
}

void handle_unuse(struct handle *handle)
{
	handle->uses--;
	retire_if_due(handle);
	Py_DECREF((PyObject *)handle);
}

/* A signal's handler may make calls of its own, or close the handle. */
static bool should_stop(void *context)
{
	struct call *call = context;

	PyEval_RestoreThread(call->thread);
	if (!call->interrupted && PyErr_CheckSignals() == 0 && call->handle->closed)
		raise_closed(call->handle);
	call->interrupted = PyErr_Occurred();
	call->thread = PyEval_SaveThread();
	rota_interrupt_set(should_stop, call);
	return call->interrupted;
}

bool call_begin(struct call *call, void *handle, enum call_length length)
{
	call->handle = handle;
	if (call->handle->closed) {
		raise_closed(handle);
		return false;
	}
	handle_use(handle);
	call->client = call->handle->client;
	call->interrupted = false;
	call->thread = length == LONG ? PyEval_SaveThread() : NULL;
	/* Even if brief: a signal's handler makes its calls inside another, with the GIL. */
	rota_interrupt_set(call->thread ? should_stop : NULL, call);
	if (call->client)
		rota_client_lock(call->client);
	return true;
}

bool call_end(struct call *call, int rc)
{
	if (call->client)
		rota_client_unlock(call->client);
	if (call->thread) {
		rota_interrupt_set(NULL, NULL);
		PyEval_RestoreThread(call->thread);
	}
	if (rc && !call->interrupted && call->handle->closed)
		raise_closed(call->handle);
	else if (rc && !call->interrupted)
		raise_error(&call->err);
	handle_unuse(call->handle);
	return !rc && !call->interrupted;
}

PyObject *call_end_new(struct call *call, int rc)
{
	if (call_end(call, rc))
		return (PyObject *)call->handle;
	Py_DECREF((PyObject *)call->handle);
	return NULL;
}
