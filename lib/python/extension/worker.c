/*
 * Python as a worker. Its main thread runs rota's loop without the GIL, and takes that only to call
 * a stage. What a stage is, and how it is called, is left to rota._worker.
 */
#include "worker/worker.h"

#include "base/error.h"
#include "python/extension/batch.h"
#include "stage/python.h"
#include "transport/control.h"

struct stage {
	const struct rota_stage_config *config;
	PyObject *run; /* given a batch, it returns None, or what to call once that is woken */
	struct rota_list unfinished;
};

static struct {
	PyThreadState *thread;
	PyObject *create;  /* given a tuple of a stage's settings, it returns its `run` */
	PyObject *explain; /* given an exception, it returns a code and a message */
} host;

static int fail_with_exception(struct rota_error *err)
{
	PyObject *type, *exception, *traceback;

	PyErr_Fetch(&type, &exception, &traceback);
	PyErr_NormalizeException(&type, &exception, &traceback);
	if (traceback)
		PyException_SetTraceback(exception, traceback);

	PyObject *explanation = PyObject_CallFunctionObjArgs(host.explain, exception, NULL);

	if (!explanation || !read_error(explanation, err)) {
		PyErr_WriteUnraisable(host.explain);
		rota_error_set(err, ROTA_INTERNAL, "it raised an exception that cannot be shown");
	}
	Py_XDECREF(explanation);
	Py_XDECREF(type);
	Py_XDECREF(exception);
	Py_XDECREF(traceback);
	return rota_never_ok(err->code);
}

static PyObject *option_at(const struct rota_stage_config *config, unsigned index)
{
	return Py_BuildValue("ss", config->options[index].key, config->options[index].value);
}

static PyObject *input_at(const struct rota_stage_config *config, unsigned index)
{
	return PyUnicode_FromString(rota_dtype_name(config->inputs[index].dtype));
}

static PyObject *output_at(const struct rota_stage_config *config, unsigned index)
{
	const struct rota_port *port = &config->outputs[index];

	return Py_BuildValue("ss", port->name, rota_dtype_name(port->spec.dtype));
}

static PyObject *tuple_of(const struct rota_stage_config *config, unsigned count,
			  __typeof__(option_at) *item_at)
{
	PyObject *tuple = PyTuple_New(count);

	for (unsigned i = 0; tuple && i < count; i++) {
		PyObject *item = item_at(config, i);

		if (!item || PyTuple_SetItem(tuple, i, item))
			Py_CLEAR(tuple);
	}
	return tuple;
}

/* In the order of the fields of rota._stage.Settings. */
static PyObject *call_create(const struct rota_stage_config *config)
{
	return PyObject_CallFunction(host.create, "((sNNNNNIiiIIIiiN))", config->name,
				     PyUnicode_DecodeFSDefault(config->source),
				     PyUnicode_DecodeFSDefault(config->folder),
				     tuple_of(config, config->option_count, option_at),
				     tuple_of(config, config->input_count, input_at),
				     tuple_of(config, config->output_count, output_at),
				     config->max_batch, config->stacks, config->takes_lists,
				     config->core_count, config->rank, config->size, config->gpu,
				     config->on_device, PyLong_FromVoidPtr(config->stream));
}

static int create(const struct rota_stage_config *config, void **out, struct rota_error *err)
{
	struct stage *stage = calloc(1, sizeof(*stage));

	if (!stage)
		return rota_fail_memory(err);
	stage->config = config;
	rota_list_init(&stage->unfinished);
	PyEval_RestoreThread(host.thread);
	stage->run = call_create(config);

	int rc = stage->run ? ROTA_OK : fail_with_exception(err);

	PyEval_SaveThread();
	if (rc)
		free(stage);
	else
		*out = stage;
	return rc;
}

static void finish(struct batch *batch)
{
	batch->raw = NULL;
	rota_list_remove(&batch->place);
	Py_CLEAR(batch->rest);
	Py_DECREF((PyObject *)batch);
}

static int advance(struct stage *stage, struct batch *batch, PyObject *function,
		   struct rota_error *err)
{
	batch->runner = host.thread;

	PyObject *rest = PyObject_CallFunctionObjArgs(function, batch, NULL);
	const int rc = rest ? ROTA_OK : fail_with_exception(err);

	batch->runner = NULL;
	if (rc || rest == Py_None) {
		Py_XDECREF(rest);
		finish(batch);
		return rc;
	}
	Py_XDECREF(batch->rest);
	batch->rest = rest;
	batch->raw->context = batch;
	rota_list_remove(&batch->place);
	rota_list_append(&stage->unfinished, &batch->place);
	return ROTA_STAGE_LATER;
}

static int run(void *item, struct rota_batch *raw, struct rota_error *err)
{
	struct stage *stage = item;

	PyEval_RestoreThread(host.thread);

	struct batch *batch = batch_new(raw, stage->config);
	const int rc = batch ? advance(stage, batch, stage->run, err) : fail_with_exception(err);

	PyEval_SaveThread();
	return rc;
}

static int resume(void *stage, struct rota_batch *raw, struct rota_error *err)
{
	struct batch *batch = raw->context;

	PyEval_RestoreThread(host.thread);

	const int rc = advance(stage, batch, batch->rest, err);

	PyEval_SaveThread();
	return rc;
}

/* Emptied, so that what it holds goes now even if a cycle or a traceback refers to it. */
static void forget(void *Py_UNUSED(stage), void *state)
{
	PyEval_RestoreThread(host.thread);
	PyDict_Clear(state);
	Py_DECREF((PyObject *)state);
	PyEval_SaveThread();
}

static void destroy(void *item)
{
	struct stage *stage = item;

	PyEval_RestoreThread(host.thread);
	rota_list_for_each(place, &stage->unfinished)
		finish(rota_container_of(place, struct batch, place));
	Py_DECREF(stage->run);
	PyEval_SaveThread();
	free(stage);
}

static int work(const char *release, struct rota_error *err)
{
	static const struct rota_stage_ops ops = {
		.abi = ROTA_STAGE_ABI,
		.create = create,
		.run = run,
		.resume = resume,
		.forget = forget,
		.destroy = destroy,
	};

	if (strcmp(release, rota_version()) != 0) {
		rota_error_set(err, ROTA_FAILED_PRECONDITION,
			       "its Python has the rota package %s, but the job's release is %s",
			       rota_version(), release);
		rota_control_send_error(ROTA_CONTROL_FD, ROTA_ANY_SEAT, 0, err);
		return ROTA_FAILED_PRECONDITION;
	}
	rota_python_stage_host(&ops);
	return rota_worker_serve(ROTA_CONTROL_FD, err);
}

/* Says whether all went well. If not, the job's owner has been told why. */
static PyObject *serve(PyObject *Py_UNUSED(module), PyObject *args)
{
	struct rota_error err;
	const char *release;

	if (!PyArg_ParseTuple(args, "sOO", &release, &host.create, &host.explain))
		return NULL;
	if (!rota_control_take_inherited())
		return PyErr_Format(PyExc_RuntimeError, "only rota itself starts a worker");
	host.thread = PyEval_SaveThread();

	const int rc = work(release, &err);

	PyEval_RestoreThread(host.thread);
	return PyBool_FromLong(rc == ROTA_OK);
}

bool add_worker(PyObject *module)
{
	static PyMethodDef functions[] = { { "serve", PARSED(serve) }, { 0 } };

	return PyModule_AddFunctions(module, functions) == 0;
}
