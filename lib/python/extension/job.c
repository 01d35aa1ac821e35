/* Graphs, and jobs. */
#include "python/extension/handle.h"

static void free_graph(void *raw)
{
	rota_graph_free(raw);
}

static PyMethodDef graph_methods[] = { { 0 } };

/* It has no close(), so a reference keeps what it owns. */
static struct handle_kind graph_kind = {
	.name = "rota._rota.Graph",
	.noun = "graph",
	.free = free_graph,
	.methods = graph_methods,
};

static PyObject *load_graph(PyObject *Py_UNUSED(module), PyObject *args)
{
	const char *path, *text;
	Py_ssize_t size_bytes;
	PyObject *count;
	struct handle *graph;
	struct rota_graph *raw = NULL;
	struct call call;
	unsigned workers;

	if (!PyArg_ParseTuple(args, "yz#O", &path, &text, &size_bytes, &count) ||
	    !read_unsigned(count, &workers) || !(graph = handle_new(&graph_kind, NULL)) ||
	    !call_begin(&call, graph, LONG))
		return NULL;

	int rc = text ? rota_graph_parse(path, text, (size_t)size_bytes, workers, &raw, &call.err)
		      : rota_graph_load_for_workers(path, workers, &raw, &call.err);

	graph->raw = raw;
	return call_end_new(&call, rc);
}

/* It waits for the job's processes. A job has no relatives that other threads could disturb. */
static void stop_job(void *raw)
{
	PyThreadState *thread = PyEval_SaveThread();

	rota_job_stop(raw);
	PyEval_RestoreThread(thread);
}

static PyObject *job_name(PyObject *self, PyObject *Py_UNUSED(unused))
{
	char name[ROTA_MAX_JOB_NAME + 1];
	struct call call;

	if (!call_begin(&call, self, BRIEF))
		return NULL;
	snprintf(name, sizeof(name), "%s", rota_job_name(raw_of(self)));
	return call_end(&call, ROTA_OK) ? PyUnicode_FromString(name) : NULL;
}

static PyObject *job_detach(PyObject *self, PyObject *Py_UNUSED(unused))
{
	struct handle *job = (struct handle *)self;
	struct call call;

	if (!call_begin(&call, job, BRIEF))
		return NULL;

	int rc = rota_job_detach(job->raw, &call.err);

	if (!rc) {
		job->raw = NULL;
		job->closed = true;
	}
	return none_if(call_end(&call, rc));
}

static PyObject *job_wait(PyObject *self, PyObject *Py_UNUSED(unused))
{
	struct call call;

	if (!call_begin(&call, self, LONG))
		return NULL;
	return none_if(call_end(&call, rota_job_wait(raw_of(self), &call.err)));
}

static PyMethodDef job_methods[] = {
	{ "close", PLAIN(handle_close) },
	{ "detach", PLAIN(job_detach) },
	{ "name", PLAIN(job_name) },
	{ "wait", PLAIN(job_wait) },
	{ 0 },
};

static struct handle_kind job_kind = {
	.name = "rota._rota.Job",
	.noun = "job",
	.free = stop_job,
	.methods = job_methods,
};

static bool read_graphs(PyObject *tuple, const struct rota_graph **graphs, unsigned *count)
{
	if (PyTuple_Size(tuple) > ROTA_MAX_GRAPHS) {
		PyErr_Format(PyExc_ValueError, "%zd graphs; the limit is %d", PyTuple_Size(tuple),
			     ROTA_MAX_GRAPHS);
		return false;
	}
	for (*count = 0; *count < PyTuple_Size(tuple); ++*count) {
		const struct handle *graph =
			handle_cast(PyTuple_GetItem(tuple, *count), &graph_kind);

		if (!graph)
			return false;
		graphs[*count] = graph->raw;
	}
	return true;
}

struct meeting {
	struct rota_hosts hosts;
	PyObject *gather; /* from this host's bytes to those of all, joined */
	struct call *call;
};

static bool call_gather(const struct meeting *meeting, const char *mine, void *all,
			size_t size_bytes)
{
	PyObject *result =
		PyObject_CallFunction(meeting->gather, "y#", mine, (Py_ssize_t)size_bytes);
	const size_t all_bytes = meeting->hosts.count * size_bytes;
	const bool fits = result && PyBytes_Size(result) == (Py_ssize_t)all_bytes;

	if (fits)
		memcpy(all, PyBytes_AsString(result), all_bytes);
	else if (!PyErr_Occurred())
		PyErr_Format(PyExc_ValueError,
			     "gather must return what each of the %u hosts gave it",
			     meeting->hosts.count);
	Py_XDECREF(result);
	return fits;
}

/* Its exception ends the call, as that of a signal's handler does. */
static int gather(void *context, const void *mine, void *all, size_t size_bytes,
		  struct rota_error *Py_UNUSED(err))
{
	const struct meeting *meeting = context;
	struct call *call = meeting->call;

	PyEval_RestoreThread(call->thread);
	call->interrupted = call->interrupted || !call_gather(meeting, mine, all, size_bytes);
	call->thread = PyEval_SaveThread();
	return call->interrupted ? ROTA_CANCELLED : ROTA_OK;
}

static bool read_hosts(PyObject *tuple, struct meeting *out)
{
	PyObject *count, *index;

	return PyArg_ParseTuple(tuple, "OOO", &count, &index, &out->gather) &&
	       read_unsigned(count, &out->hosts.count) && read_unsigned(index, &out->hosts.index);
}

static PyObject *start_job(PyObject *Py_UNUSED(module), PyObject *args)
{
	const struct rota_graph *graphs[ROTA_MAX_GRAPHS];
	struct rota_job_options options = { .size = sizeof(options), .graphs = graphs };
	PyObject *tuple, *ranks, *hosts;
	struct handle *job;
	struct rota_job *raw = NULL;
	struct call call;
	struct meeting meeting = { { .gather = gather, .context = &meeting }, .call = &call };
	int cpu;

	if (!PyArg_ParseTuple(args, "O!OzpillO", &PyTuple_Type, &tuple, &ranks, &options.name, &cpu,
			      &options.max_restarts, &options.restart_delay_ns,
			      &options.stuck_limit_ns, &hosts) ||
	    (hosts != Py_None && !read_hosts(hosts, &meeting)) ||
	    !read_graphs(tuple, graphs, &options.graph_count) ||
	    !read_unsigned(ranks, &options.rank_count) || !(job = handle_new(&job_kind, NULL)) ||
	    !call_begin(&call, job, LONG))
		return NULL;
	options.cpu = cpu;
	options.hosts = hosts == Py_None ? NULL : &meeting.hosts;

	int rc = rota_job_start(&options, &raw, &call.err);

	job->raw = raw;
	return call_end_new(&call, rc);
}

static PyObject *set_path(void (*set)(const char *path), PyObject *path)
{
	const char *text = PyBytes_AsString(path);

	if (text) {
		Py_INCREF(path); /* for good: a job may be starting with it */
		set(text);
	}
	return none_if(text);
}

static PyObject *set_program(PyObject *Py_UNUSED(module), PyObject *path)
{
	return set_path(rota_job_set_program, path);
}

static PyObject *set_python(PyObject *Py_UNUSED(module), PyObject *path)
{
	return set_path(rota_job_set_python, path);
}

bool add_jobs(PyObject *module)
{
	static PyMethodDef functions[] = {
		{ "load_graph", PARSED(load_graph) },
		{ "set_program", UNARY(set_program) },
		{ "set_python", UNARY(set_python) },
		{ "start_job", PARSED(start_job) },
		{ 0 },
	};

	return handle_add_type(module, &graph_kind) && handle_add_type(module, &job_kind) &&
	       PyModule_AddFunctions(module, functions) == 0;
}
