/* Groups, their collectives, and works, which are collectives that have been started. */
#include "python/extension/view.h"

/* A collective with the arrays that it works on. */
struct operation {
	struct rota_collective collective;
	struct view in; /* of nothing, if the two are one array */
	struct view out;
	bool in_place;
};

struct work {
	struct handle handle;
	struct operation operation;
	bool settled; /* its output is where the user expects it, and its arrays are theirs again */
};

static bool reduces(enum rota_collective_kind kind)
{
	return kind == ROTA_ALL_REDUCE || kind == ROTA_REDUCE || kind == ROTA_REDUCE_SCATTER;
}

static void close_arrays(struct operation *operation)
{
	view_close(&operation->in);
	view_close(&operation->out);
}

static bool open_arrays(struct operation *operation, PyObject *in, PyObject *out)
{
	const enum view_flags flags =
		VIEW_FLAT | (reduces(operation->collective.kind) ? 0 : VIEW_ANY_TYPE);

	operation->in_place = in == out;
	return (out == Py_None || view_open(&operation->out, out, flags | VIEW_WRITABLE)) &&
	       (in == Py_None || in == out || view_open(&operation->in, in, flags));
}

/* rota sees only pointers, so the arrays are checked against each other here. */
static bool describe_arrays(struct operation *operation, size_t group_size)
{
	struct rota_collective *collective = &operation->collective;
	const enum rota_collective_kind kind = collective->kind;
	const struct rota_tensor *out = &operation->out.tensor;
	const struct rota_tensor *in = operation->in_place ? out : &operation->in.tensor;
	const size_t in_blocks =
		kind == ROTA_REDUCE_SCATTER || kind == ROTA_ALL_TO_ALL ? group_size : 1;
	const size_t out_blocks =
		kind == ROTA_ALL_GATHER || kind == ROTA_ALL_TO_ALL ? group_size : 1;
	const size_t in_count = (size_t)in->spec.dims[0], out_count = (size_t)out->spec.dims[0];

	collective->in = in->data;
	collective->out = out->data;
	collective->dtype = in->spec.dtype ?: out->spec.dtype;
	collective->count = in->spec.dtype ? in_count / in_blocks : out_count / out_blocks;
	if (in->spec.dtype && in_count % in_blocks)
		PyErr_Format(PyExc_ValueError, "%zu elements cannot be shared equally by %zu ranks",
			     in_count, group_size);
	else if (out->spec.dtype && (out->spec.dtype != collective->dtype ||
				     out_count != collective->count * out_blocks))
		PyErr_Format(PyExc_ValueError,
			     "the output should have %zu of %s, but has %zu of %s",
			     collective->count * out_blocks, rota_dtype_name(collective->dtype),
			     out_count, rota_dtype_name(out->spec.dtype));
	else
		return true;
	return false;
}

/* From a sequence of at most ROTA_MAX_DEVICES numbers, in which None is ROTA_NO_RANK. */
static bool read_ranks(PyObject *sequence, unsigned *ranks, unsigned *count)
{
	const Py_ssize_t size = PySequence_Size(sequence);

	if (size > ROTA_MAX_DEVICES)
		PyErr_Format(PyExc_ValueError, "%zd ranks; the limit is %d", size,
			     ROTA_MAX_DEVICES);
	for (*count = 0; *count < size && !PyErr_Occurred(); ++*count) {
		PyObject *item = PySequence_GetItem(sequence, *count);

		ranks[*count] = ROTA_NO_RANK;
		if (item && item != Py_None)
			read_unsigned(item, &ranks[*count]);
		Py_XDECREF(item);
	}
	return !PyErr_Occurred();
}

static bool read_route(PyObject *route, unsigned group_size, struct rota_collective *collective,
		       uint32_t *destinations)
{
	unsigned count;

	if (collective->kind != ROTA_PERMUTE)
		return read_unsigned(route, &collective->root);
	collective->destinations = destinations;
	if (read_ranks(route, destinations, &count) && count != group_size)
		PyErr_Format(PyExc_ValueError, "%u destinations for %u ranks", count, group_size);
	return !PyErr_Occurred();
}

/* From (kind, input, output, reduction, root or destinations). Close its arrays in any case. */
static bool read_operation(PyObject *group, PyObject *const *args, Py_ssize_t count,
			   struct operation *operation, uint32_t *destinations)
{
	unsigned kind, reduction;

	view_init(&operation->in);
	view_init(&operation->out);
	if (!expect_arguments(count, 5) || !read_unsigned(args[0], &kind) ||
	    !read_unsigned(args[3], &reduction) ||
	    !handle_cast(group, ((struct handle *)group)->kind))
		return false;

	const unsigned size = rota_group_size(raw_of(group));

	operation->collective = (struct rota_collective){ .kind = kind, .reduction = reduction };
	return read_route(args[4], size, &operation->collective, destinations) &&
	       open_arrays(operation, args[1], args[2]) && describe_arrays(operation, size);
}

static void load_input(const struct operation *operation)
{
	view_load(operation->in_place ? &operation->out : &operation->in);
}

static PyObject *group_run(PyObject *self, PyObject *const *args, Py_ssize_t count)
{
	uint32_t destinations[ROTA_MAX_DEVICES];
	struct operation operation;
	struct call call;
	bool succeeded = false;

	if (read_operation(self, args, count, &operation, destinations) &&
	    call_begin(&call, self, LONG)) {
		load_input(&operation);

		int rc = rota_collective_run(raw_of(self), &operation.collective, &call.err);

		if (!rc)
			view_store(&operation.out);
		succeeded = call_end(&call, rc);
	}
	close_arrays(&operation);
	return none_if(succeeded);
}

static void clear_work(PyObject *self)
{
	close_arrays(&((struct work *)self)->operation);
}

static PyObject *work_wait(PyObject *self, PyObject *seconds)
{
	struct work *work = (struct work *)self;
	struct call call;
	int64_t timeout_ns;

	if (work->settled)
		return Py_NewRef(Py_None);
	if (!read_timeout(seconds, &timeout_ns) ||
	    !call_begin(&call, self, timeout_ns == 1 ? BRIEF : LONG) ||
	    !call_end(&call, rota_work_wait(raw_of(self), timeout_ns, &call.err)))
		return NULL;
	if (!work->settled) { /* by another thread, meanwhile */
		view_store(&work->operation.out);
		work->settled = true;
		Py_DECREF(handle_close(self, NULL));
		clear_work(self);
	}
	return Py_NewRef(Py_None);
}

static PyObject *work_done(PyObject *self, PyObject *Py_UNUSED(unused))
{
	struct call call;

	if (((struct handle *)self)->closed)
		return Py_NewRef(Py_True);
	if (!call_begin(&call, self, BRIEF))
		return NULL;

	const bool finished = rota_work_poll(raw_of(self));

	return call_end(&call, ROTA_OK) ? PyBool_FromLong(finished) : NULL;
}

static void free_work(void *raw)
{
	rota_work_free(raw);
}

static PyMethodDef work_methods[] = {
	{ "done", PLAIN(work_done) },
	{ "wait", UNARY(work_wait) },
	{ 0 },
};

static struct handle_kind work_kind = {
	.name = "rota._rota.Work",
	.noun = "work",
	.size_bytes = sizeof(struct work),
	.free = free_work,
	.clear = clear_work,
	.methods = work_methods,
};

static PyObject *group_start(PyObject *self, PyObject *const *args, Py_ssize_t count)
{
	uint32_t destinations[ROTA_MAX_DEVICES];
	struct work *work = (struct work *)handle_new(&work_kind, self);
	struct rota_work *raw = NULL;
	struct call call;

	if (!work)
		return NULL;
	if (!read_operation(self, args, count, &work->operation, destinations) ||
	    !call_begin(&call, work, view_call_length(&work->operation.out))) {
		Py_DECREF((PyObject *)work);
		return NULL;
	}
	load_input(&work->operation);

	int rc = rota_collective_start(raw_of(self), &work->operation.collective, &raw, &call.err);

	work->handle.raw = raw;
	return call_end_new(&call, rc);
}

static PyObject *group_set_timeout(PyObject *self, PyObject *seconds)
{
	struct call call;
	int64_t timeout_ns;

	if (!read_timeout(seconds, &timeout_ns) || !call_begin(&call, self, BRIEF))
		return NULL;
	rota_group_set_timeout(raw_of(self), timeout_ns);
	return none_if(call_end(&call, ROTA_OK));
}

static void free_group(void *raw)
{
	rota_group_free(raw);
}

static PyMethodDef group_methods[] = {
	{ "close", PLAIN(handle_close) },
	{ "run", FAST(group_run) },
	{ "set_timeout", UNARY(group_set_timeout) },
	{ "start", FAST(group_start) },
	{ 0 },
};

static struct handle_kind group_kind = {
	.name = "rota._rota.Group",
	.noun = "group",
	.free = free_group,
	.methods = group_methods,
};

/* With no @members, the group of all. */
PyObject *rank_new_group(PyObject *parent, PyObject *members)
{
	unsigned ranks[ROTA_MAX_DEVICES], count = 0;
	struct handle *group;
	struct rota_group *raw = NULL;
	struct call call;
	int rc = ROTA_OK;

	if ((members != Py_None && !read_ranks(members, ranks, &count)) ||
	    !(group = handle_new(&group_kind, parent)) || !call_begin(&call, group, BRIEF))
		return NULL;
	if (members == Py_None)
		raw = rota_rank_group(raw_of(parent));
	else
		rc = rota_group_new(raw_of(parent), ranks, count, &raw, &call.err);
	group->raw = raw;
	return call_end_new(&call, rc);
}

static bool add_constants(PyObject *module)
{
	return !(PyModule_AddIntMacro(module, ROTA_ALL_REDUCE) ||
		 PyModule_AddIntMacro(module, ROTA_REDUCE) ||
		 PyModule_AddIntMacro(module, ROTA_REDUCE_SCATTER) ||
		 PyModule_AddIntMacro(module, ROTA_BROADCAST) ||
		 PyModule_AddIntMacro(module, ROTA_ALL_GATHER) ||
		 PyModule_AddIntMacro(module, ROTA_ALL_TO_ALL) ||
		 PyModule_AddIntMacro(module, ROTA_PERMUTE) ||
		 PyModule_AddIntMacro(module, ROTA_BARRIER) ||
		 PyModule_AddIntMacro(module, ROTA_SUM) ||
		 PyModule_AddIntMacro(module, ROTA_PRODUCT) ||
		 PyModule_AddIntMacro(module, ROTA_MIN) || PyModule_AddIntMacro(module, ROTA_MAX) ||
		 PyModule_AddIntMacro(module, ROTA_MEAN));
}

bool add_groups(PyObject *module)
{
	return handle_add_type(module, &group_kind) && handle_add_type(module, &work_kind) &&
	       add_constants(module);
}
