/* Groups, their collectives, and works, which are collectives that have been started. */
#include "python/extension/operation.h"

struct work {
	struct handle handle;
	struct operation operation;
	bool settled; /* its output is where the user expects it, and its arrays are theirs again */
};

/* Close @operation in any case. */
static bool read_operation(PyObject *group, PyObject *const *args, Py_ssize_t count,
			   struct operation *operation, uint32_t *destinations)
{
	view_init(&operation->in);
	view_init(&operation->out);
	return handle_cast(group, ((struct handle *)group)->kind) &&
	       operation_read(operation, args, count, rota_group_size(raw_of(group)), 0,
			      destinations);
}

static PyObject *group_run(PyObject *self, PyObject *const *args, Py_ssize_t count)
{
	uint32_t destinations[ROTA_MAX_DEVICES];
	struct operation operation;
	struct call call;
	bool succeeded = false;

	if (read_operation(self, args, count, &operation, destinations) &&
	    call_begin(&call, self, LONG)) {
		operation_load(&operation);

		int rc = rota_collective_run(raw_of(self), &operation.collective, &call.err);

		if (!rc)
			view_store(&operation.out);
		succeeded = call_end(&call, rc);
	}
	operation_close(&operation);
	return none_if(succeeded);
}

static void clear_work(PyObject *self)
{
	operation_close(&((struct work *)self)->operation);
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
	operation_load(&work->operation);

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
