/* Requests. */
#include "python/extension/dtype.h"
#include "python/extension/tensor.h"
#include "python/extension/view.h"

struct request {
	struct handle handle;
	PyObject *outputs; /* a tuple, once they have been taken from rota */
};

static PyObject *request_copy_input(PyObject *self, PyObject *const *args, Py_ssize_t count)
{
	struct view view;
	struct call call;
	unsigned index;
	bool succeeded = false;

	if (!expect_arguments(count, 2) || !read_unsigned(args[0], &index) ||
	    !view_open(&view, args[1], 0))
		return NULL;
	if (call_begin(&call, self, view_call_length(&view))) {
		view_load(&view);
		succeeded = call_end(&call, rota_request_copy_input(raw_of(self), index,
								    &view.tensor, &call.err));
	}
	view_close(&view);
	return none_if(succeeded);
}

static PyObject *request_input(PyObject *self, PyObject *args)
{
	struct handle *request = (struct handle *)self;
	struct rota_tensor room = { 0 };
	PyObject *dtype, *shape, *tensor = NULL;
	struct call call;
	unsigned index;

	if (!PyArg_ParseTuple(args, "IOO!", &index, &dtype, &PyTuple_Type, &shape) ||
	    !read_spec(dtype, shape, &room.spec) || !call_begin(&call, self, BRIEF))
		return NULL;
	handle_use(request);
	if (call_end(&call,
		     rota_request_input(request->raw, index, &room.spec, &room.data, &call.err))) {
		room.size_bytes = rota_dtype_bytes(room.spec.dtype);
		for (uint32_t i = 0; i < room.spec.rank; i++)
			room.size_bytes *= (size_t)room.spec.dims[i];
		tensor = tensor_inside(request, &room);
	}
	handle_unuse(request);
	return tensor;
}

static void forget_outputs(PyObject *self)
{
	Py_CLEAR(((struct request *)self)->outputs);
}

static PyObject *request_submit(PyObject *self, PyObject *Py_UNUSED(unused))
{
	struct call call;

	if (!call_begin(&call, self, BRIEF) ||
	    !call_end(&call, rota_request_submit(raw_of(self), &call.err)))
		return NULL;
	forget_outputs(self);
	return Py_NewRef(Py_None);
}

static PyObject *request_poll(PyObject *self, PyObject *Py_UNUSED(unused))
{
	struct call call;

	if (!call_begin(&call, self, BRIEF))
		return NULL;

	const bool finished = rota_request_poll(raw_of(self));

	return call_end(&call, ROTA_OK) ? PyBool_FromLong(finished) : NULL;
}

static PyObject *take_output(struct request *request, unsigned index)
{
	struct call call;

	if (!call_begin(&call, request, BRIEF))
		return NULL;

	const struct rota_tensor *output = rota_request_take_output(raw_of(request), index);

	call_end(&call, ROTA_OK);
	return output ? tensor_adopt(output) : Py_NewRef(Py_None);
}

/* Taken once and kept, so that every caller on any thread gets the same. */
static PyObject *take_outputs(struct request *request, unsigned count)
{
	const bool was_collecting = PyGC_Disable(); /* a finalizer would let other threads in */
	PyObject *outputs = PyTuple_New(count);

	for (unsigned i = 0; outputs && i < count; i++) {
		PyObject *output = take_output(request, i);

		if (!output || PyTuple_SetItem(outputs, i, output))
			Py_CLEAR(outputs);
	}
	if (was_collecting)
		PyGC_Enable();
	return request->outputs = outputs;
}

static PyObject *request_wait(PyObject *self, PyObject *seconds)
{
	struct request *request = (struct request *)self;
	struct call call;
	int64_t timeout_ns;

	if (!read_timeout(seconds, &timeout_ns) ||
	    !call_begin(&call, self, timeout_ns == 1 ? BRIEF : LONG))
		return NULL;

	const unsigned count = rota_model_signature(request->handle.parent->raw)->output_count;

	if (!call_end(&call, rota_request_wait(raw_of(self), timeout_ns, &call.err)))
		return NULL;
	return Py_XNewRef(request->outputs ?: take_outputs(request, count));
}

static PyObject *request_next(PyObject *self, PyObject *seconds)
{
	struct rota_emission emission;
	struct call call;
	int64_t timeout_ns;

	if (!read_timeout(seconds, &timeout_ns) ||
	    !call_begin(&call, self, timeout_ns == 1 ? BRIEF : LONG))
		return NULL;
	if (!call_end(&call, rota_request_next(raw_of(self), timeout_ns, &emission, &call.err))) {
		rota_tensor_release(emission.tensor);
		return NULL;
	}
	if (!emission.tensor)
		return Py_NewRef(Py_None);
	return Py_BuildValue("IN", emission.stream, tensor_adopt(emission.tensor));
}

static PyObject *request_watch(PyObject *self, PyObject *Py_UNUSED(unused))
{
	struct call call;

	if (!call_begin(&call, self, BRIEF))
		return NULL;
	rota_request_watch(raw_of(self), self); /* its id() */
	return none_if(call_end(&call, ROTA_OK));
}

static PyObject *request_cancel(PyObject *self, PyObject *Py_UNUSED(unused))
{
	if (!((struct handle *)self)->closed)
		rota_request_cancel(raw_of(self));
	return Py_NewRef(Py_None);
}

static void free_request(void *raw)
{
	rota_request_free(raw);
}

static void cancel_request(void *raw)
{
	rota_request_cancel(raw);
}

static PyMethodDef request_methods[] = {
	{ "cancel", PLAIN(request_cancel) },
	{ "close", PLAIN(handle_close) },
	{ "copy_input", FAST(request_copy_input) },
	{ "input", PARSED(request_input) },
	{ "next", UNARY(request_next) },
	{ "poll", PLAIN(request_poll) },
	{ "submit", PLAIN(request_submit) },
	{ "wait", UNARY(request_wait) },
	{ "watch", PLAIN(request_watch) },
	{ 0 },
};

static struct handle_kind request_kind = {
	.name = "rota._rota.Request",
	.noun = "request",
	.size_bytes = sizeof(struct request),
	.free = free_request,
	.stop = cancel_request,
	.clear = forget_outputs,
	.methods = request_methods,
};

PyObject *model_new_request(PyObject *parent, PyObject *const *args, Py_ssize_t count)
{
	struct handle *request;
	struct rota_request *raw = NULL;
	struct call call;
	int64_t limit_ns;
	int priority;

	if (!expect_arguments(count, 2) || !PyArg_Parse(args[0], "i", &priority) ||
	    !read_timeout(args[1], &limit_ns) || !(request = handle_new(&request_kind, parent)) ||
	    !call_begin(&call, request, BRIEF))
		return NULL;

	int rc = rota_request_new(raw_of(parent), &raw, &call.err);

	if (!rc) {
		rota_request_set_priority(raw, priority);
		rota_request_set_time_limit(raw, limit_ns);
	}
	request->raw = raw;
	return call_end_new(&call, rc);
}

bool add_requests(PyObject *module)
{
	return handle_add_type(module, &request_kind);
}
