/* Clients, and their models. */
#include "python/extension/dtype.h"
#include "python/extension/handle.h"

static PyObject *describe_ports(const struct rota_port *ports, unsigned count)
{
	PyObject *tuple = PyTuple_New(count);

	for (unsigned i = 0; tuple && i < count; i++) {
		PyObject *port =
			Py_BuildValue("ssN", ports[i].name, rota_dtype_name(ports[i].spec.dtype),
				      shape_of(&ports[i].spec));

		if (!port || PyTuple_SetItem(tuple, i, port))
			Py_CLEAR(tuple);
	}
	return tuple;
}

static PyObject *model_signature(PyObject *self, PyObject *Py_UNUSED(unused))
{
	struct handle *model = handle_cast(self, ((struct handle *)self)->kind);

	if (!model)
		return NULL;
	handle_use(model);

	const struct rota_signature *signature = rota_model_signature(model->raw);
	PyObject *description = Py_BuildValue(
		"sNNN", signature->name, describe_ports(signature->inputs, signature->input_count),
		describe_ports(signature->outputs, signature->output_count),
		describe_ports(signature->streams, signature->stream_count));

	handle_unuse(model);
	return description;
}

static PyObject *model_wait_ready(PyObject *self, PyObject *seconds)
{
	struct call call;
	int64_t timeout_ns;

	if (!read_timeout(seconds, &timeout_ns) || !call_begin(&call, self, LONG))
		return NULL;
	return none_if(call_end(&call, rota_model_wait_ready(raw_of(self), timeout_ns, &call.err)));
}

static PyMethodDef model_methods[] = {
	{ "request", FAST(model_new_request) },
	{ "signature", PLAIN(model_signature) },
	{ "wait_ready", UNARY(model_wait_ready) },
	{ 0 },
};

static struct handle_kind model_kind = {
	.name = "rota._rota.Model",
	.noun = "model",
	.methods = model_methods,
};

static PyObject *client_model(PyObject *self, PyObject *args)
{
	const char *name;
	struct handle *model;
	struct rota_model *raw = NULL;
	struct call call;

	if (!PyArg_ParseTuple(args, "z", &name) || !(model = handle_new(&model_kind, self)) ||
	    !call_begin(&call, model, BRIEF))
		return NULL;

	int rc = rota_client_model(model->client, name, &raw, &call.err);

	model->raw = raw;
	return call_end_new(&call, rc);
}

static PyObject *client_wait_any(PyObject *self, PyObject *Py_UNUSED(unused))
{
	struct call call;
	void *tag = NULL;

	if (!call_begin(&call, self, LONG) ||
	    !call_end(&call, rota_client_wait_any(raw_of(self), 0, &tag, &call.err)))
		return NULL;
	return PyLong_FromVoidPtr(tag);
}

static void close_client(void *raw)
{
	rota_client_close(raw);
}

static PyMethodDef client_methods[] = {
	{ "close", PLAIN(handle_close) },
	{ "model", PARSED(client_model) },
	{ "wait_any", PLAIN(client_wait_any) },
	{ 0 },
};

static struct handle_kind client_kind = {
	.name = "rota._rota.Client",
	.noun = "client",
	.free = close_client,
	.methods = client_methods,
};

static PyObject *open_client(PyObject *Py_UNUSED(module), PyObject *args)
{
	const char *job;
	struct handle *client;
	struct call call;

	if (!PyArg_ParseTuple(args, "s", &job) || !(client = handle_new(&client_kind, NULL)) ||
	    !call_begin(&call, client, LONG))
		return NULL;

	int rc = rota_client_open(job, &client->client, &call.err);

	client->raw = client->client;
	return call_end_new(&call, rc);
}

bool add_clients(PyObject *module)
{
	static PyMethodDef functions[] = { { "open_client", PARSED(open_client) }, { 0 } };

	return handle_add_type(module, &client_kind) && handle_add_type(module, &model_kind) &&
	       PyModule_AddFunctions(module, functions) == 0;
}
