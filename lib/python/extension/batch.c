#include "python/extension/batch.h"

#include "base/spec.h"
#include "python/extension/operation.h"
#include "python/extension/tensor.h"
#include "stage/kinds.h"

static PyTypeObject *batch_type;

struct batch *batch_new(struct rota_batch *raw, const struct rota_stage_config *config)
{
	struct batch *batch = (struct batch *)PyType_GenericAlloc(batch_type, 0);

	if (batch) {
		batch->raw = raw;
		batch->config = config;
		rota_list_init(&batch->place);
	}
	return batch;
}

/* NULL, with an exception, unless the worker is running it on this thread. */
static struct batch *running(PyObject *self)
{
	struct batch *batch = (struct batch *)self;

	if (batch->runner == PyThreadState_Get())
		return batch;
	raise_error(&(struct rota_error){ ROTA_FAILED_PRECONDITION,
					  "this works only during the stage's call, and on its "
					  "thread: not in a coroutine" });
	return NULL;
}

static bool read_index(PyObject *number, unsigned count, unsigned *out)
{
	if (read_unsigned(number, out) && *out >= count)
		PyErr_Format(PyExc_IndexError, "%u is not below %u", *out, count);
	return !PyErr_Occurred();
}

static struct rota_row *row_at(PyObject *self, PyObject *number)
{
	const struct batch *batch = running(self);
	unsigned index;

	return batch && read_index(number, batch->raw->row_count, &index) ? batch->raw->rows[index]
									  : NULL;
}

static const struct rota_stage_config *config_of(PyObject *self)
{
	return ((struct batch *)self)->config;
}

static bool is_on_device(const struct rota_stage_config *config, const struct rota_spec *spec)
{
	return config->on_device && spec->dtype != ROTA_BYTES;
}

/* It stays valid for as long as Python holds it, or a view of it. */
static PyObject *lend(const struct rota_stage_config *config, struct rota_row *row, unsigned index)
{
	const struct rota_tensor *kept = rota_row_keep(row, row->inputs[index]);

	if (!kept)
		return PyErr_NoMemory();
	return tensor_keep(kept, row->calls->release,
			   is_on_device(config, &kept->spec) ? config->gpu : -1, false);
}

static Py_ssize_t batch_length(PyObject *self)
{
	const struct batch *batch = running(self);

	return batch ? (Py_ssize_t)batch->raw->row_count : -1;
}

static PyObject *batch_inputs(PyObject *self, PyObject *number)
{
	struct rota_row *row = row_at(self, number);
	PyObject *inputs = row ? PyTuple_New(config_of(self)->input_count) : NULL;

	for (unsigned i = 0; inputs && i < config_of(self)->input_count; i++) {
		PyObject *tensor = lend(config_of(self), row, i);

		if (!tensor || PyTuple_SetItem(inputs, i, tensor))
			Py_CLEAR(inputs);
	}
	return inputs;
}

static PyObject *batch_state(PyObject *self, PyObject *number)
{
	const struct rota_row *row = row_at(self, number);

	if (row && !row->state)
		return PyErr_Format(PyExc_ValueError, "stacked rows have no state");
	if (row && !*row->state)
		*row->state = PyDict_New();
	return row ? Py_XNewRef(*row->state) : NULL;
}

static int put(const struct rota_stage_config *config, struct rota_row *row, unsigned index,
	       const struct view *view, struct rota_error *err)
{
	const struct rota_tensor *there = row->outputs[index], *given = &view->tensor;
	int rc = ROTA_OK;

	if (!there || given->spec.dtype == ROTA_BYTES ||
	    !rota_spec_matches(&there->spec, &given->spec))
		rc = rota_row_output(row, index, &given->spec, given->size_bytes, err);
	if (rc || !view->staged)
		return rc ?: rota_stage_fill(config, row->outputs[index], given->data, err);
	view_gather(view, row->outputs[index]->data);
	return ROTA_OK;
}

/* put(row, index, array), from the kind of memory that the output is in. */
static PyObject *batch_put(PyObject *self, PyObject *const *args, Py_ssize_t count)
{
	const struct rota_stage_config *config = config_of(self);
	struct rota_row *row = expect_arguments(count, 3) ? row_at(self, args[0]) : NULL;
	struct rota_error err;
	struct view view;
	unsigned index;

	if (!row || !read_index(args[1], config->output_count, &index) ||
	    !view_open(&view, args[2],
		       is_on_device(config, &config->outputs[index].spec) ? VIEW_DEVICE : 0))
		return NULL;

	const int rc = put(config, row, index, &view, &err);

	view_close(&view);
	return rc ? raise_error(&err) : Py_NewRef(Py_None);
}

static PyObject *batch_fail(PyObject *self, PyObject *const *args, Py_ssize_t count)
{
	struct rota_row *row = expect_arguments(count, 2) ? row_at(self, args[0]) : NULL;
	struct rota_error cause;

	if (!row || !read_error(args[1], &cause))
		return NULL;
	rota_row_fail(row, &cause);
	return Py_NewRef(Py_None);
}

static PyObject *batch_is_abandoned(PyObject *self, PyObject *Py_UNUSED(unused))
{
	const struct rota_batch *raw = ((struct batch *)self)->raw;

	for (unsigned i = 0; raw && i < raw->row_count; i++)
		if (!rota_row_is_abandoned(raw->rows[i]))
			return Py_NewRef(Py_False);
	return Py_NewRef(Py_True);
}

static PyObject *batch_wake(PyObject *self, PyObject *Py_UNUSED(unused))
{
	struct rota_batch *raw = ((struct batch *)self)->raw;

	if (raw)
		rota_batch_wake(raw);
	return Py_NewRef(Py_None);
}

static int run_operation(struct rota_batch *raw, const struct operation *operation,
			 struct rota_error *err)
{
	PyThreadState *thread = PyEval_SaveThread();

	operation_load(operation);

	int rc = rota_batch_collective(raw, &operation->collective, err);

	if (!rc)
		view_store(&operation->out);
	PyEval_RestoreThread(thread);
	return rc;
}

static PyObject *batch_collective(PyObject *self, PyObject *const *args, Py_ssize_t count)
{
	const struct batch *batch = running(self);
	uint32_t destinations[ROTA_MAX_DEVICES];
	struct operation operation;
	struct rota_error err;

	if (!batch)
		return NULL;
	if (operation_read(&operation, args, count, batch->config->size,
			   batch->config->on_device ? VIEW_DEVICE : 0, destinations) &&
	    run_operation(batch->raw, &operation, &err))
		raise_error(&err);
	operation_close(&operation);
	return none_if(!PyErr_Occurred());
}

bool add_batches(PyObject *module)
{
	static PyMethodDef methods[] = {
		{ "collective", FAST(batch_collective) },
		{ "fail", FAST(batch_fail) },
		{ "inputs", UNARY(batch_inputs) },
		{ "is_abandoned", PLAIN(batch_is_abandoned) },
		{ "put", FAST(batch_put) },
		{ "state", UNARY(batch_state) },
		{ "wake", PLAIN(batch_wake) },
		{ 0 },
	};
	PyType_Slot slots[] = {
		{ Py_sq_length, batch_length },
		{ Py_tp_methods, methods },
		{ 0, NULL },
	};
	PyType_Spec spec = {
		.name = "rota._rota.Batch",
		.basicsize = sizeof(struct batch),
		.flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION,
		.slots = slots,
	};

	batch_type = (PyTypeObject *)PyType_FromSpec(&spec);
	return batch_type && PyModule_AddType(module, batch_type) == 0;
}
