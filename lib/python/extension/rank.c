/* Ranks, and the keys of the rendezvous. */
#include "python/extension/dtype.h"
#include "python/extension/tensor.h"
#include "python/extension/view.h"

static PyObject *key_send(PyObject *self, PyObject *const *args, Py_ssize_t count)
{
	struct view view;
	struct call call;
	bool succeeded = false;

	if (!expect_arguments(count, 2) ||
	    !view_open(&view, args[0], args[1] == Py_True ? VIEW_FLAT | VIEW_ANY_TYPE : 0))
		return NULL;
	if (call_begin(&call, self, view_call_length(&view))) {
		view_load(&view);
		succeeded = call_end(&call, rota_send(raw_of(self), &view.tensor, NULL, &call.err));
	}
	view_close(&view);
	return none_if(succeeded);
}

/* Every view holds a reference. If one is left, it must not come to show the receiver's memory. */
static bool send_filled(PyObject *key, PyObject *tensor, const struct rota_tensor *room)
{
	const bool is_viewed = Py_REFCNT(tensor) > 1;
	struct call call;

	if (!call_begin(&call, key, is_viewed ? LONG : BRIEF) ||
	    !call_end(&call,
		      (is_viewed ? rota_send : rota_hand_over)(raw_of(key), room, NULL, &call.err)))
		return false;
	if (!is_viewed)
		tensor_disown(tensor);
	return true;
}

static PyObject *key_send_in_place(PyObject *self, PyObject *const *args, Py_ssize_t count)
{
	struct rota_tensor *room;
	struct rota_spec spec;
	struct call call;

	if (!expect_arguments(count, 3) || !read_spec(args[0], args[1], &spec) ||
	    !call_begin(&call, self, BRIEF) ||
	    !call_end(&call, rota_tensor_for(raw_of(self), &spec, &room, &call.err)))
		return NULL;

	PyObject *tensor = tensor_keep(room, rota_tensor_release, -1, true);
	PyObject *result = tensor ? PyObject_CallFunctionObjArgs(args[2], tensor, NULL) : NULL;
	const bool is_filled = result != NULL;

	Py_XDECREF(result); /* which may be a view */

	const bool succeeded = is_filled && send_filled(self, tensor, room);

	Py_XDECREF(tensor);
	return none_if(succeeded);
}

static void close_key(void *raw)
{
	rota_key_close(raw);
}

static PyMethodDef key_methods[] = {
	{ "send", FAST(key_send) },
	{ "send_in_place", FAST(key_send_in_place) },
	{ 0 },
};

static struct handle_kind key_kind = {
	.name = "rota._rota.Key",
	.noun = "key",
	.free = close_key,
	.methods = key_methods,
};

static PyObject *rank_key(PyObject *self, PyObject *args)
{
	const char *text;
	struct handle *key;
	struct rota_key *raw = NULL;
	struct call call;

	if (!PyArg_ParseTuple(args, "s", &text) || !(key = handle_new(&key_kind, self)) ||
	    !call_begin(&call, key, BRIEF))
		return NULL;

	int rc = rota_key_open(raw_of(self), text, &raw, &call.err);

	key->raw = raw;
	return call_end_new(&call, rc);
}

static bool read_keys(PyObject *rank, PyObject *tuple, struct handle **keys, unsigned *count)
{
	const Py_ssize_t size = PyTuple_Size(tuple);

	if (size > ROTA_MAX_DEVICES) {
		PyErr_Format(PyExc_ValueError, "%zd keys; the limit is %d", size, ROTA_MAX_DEVICES);
		return false;
	}
	for (*count = 0; *count < size; ++*count) {
		if (!(keys[*count] = handle_cast(PyTuple_GetItem(tuple, *count), &key_kind)))
			return false;
		if ((PyObject *)keys[*count]->parent != rank) {
			PyErr_SetString(PyExc_ValueError, "the key is another rank's");
			return false;
		}
	}
	return size >= 0;
}

/* Returns the index of the key, and the tensor. */
static PyObject *rank_receive(PyObject *self, PyObject *const *args, Py_ssize_t arg_count)
{
	struct handle *keys[ROTA_MAX_DEVICES];
	struct rota_key *raws[ROTA_MAX_DEVICES];
	struct rota_receive_options options = { 0 };
	struct rota_delivery delivery = { 0 };
	struct call call;
	unsigned count, index = 0;

	if (!expect_arguments(arg_count, 2) || !read_timeout(args[1], &options.timeout_ns) ||
	    !read_keys(self, args[0], keys, &count))
		return NULL;
	for (unsigned i = 0; i < count; i++) {
		handle_use(keys[i]);
		raws[i] = keys[i]->raw;
	}

	const bool succeeded = call_begin(&call, self, LONG) &&
			       call_end(&call, rota_receive_any(raws, count, &options, &index,
								&delivery, &call.err));

	for (unsigned i = 0; i < count; i++)
		handle_unuse(keys[i]);
	if (succeeded)
		return Py_BuildValue("IN", index,
				     delivery.tensor ? tensor_adopt(delivery.tensor)
						     : Py_NewRef(Py_None));
	rota_tensor_release(delivery.tensor);
	return NULL;
}

static PyObject *rank_place(PyObject *self, PyObject *Py_UNUSED(unused))
{
	if (!handle_cast(self, ((struct handle *)self)->kind))
		return NULL;
	return Py_BuildValue("II", rota_rank_index(raw_of(self)), rota_rank_count(raw_of(self)));
}

static PyObject *rank_abort(PyObject *self, PyObject *args)
{
	const char *message;
	struct call call;

	if (!PyArg_ParseTuple(args, "s", &message) || !call_begin(&call, self, BRIEF))
		return NULL;
	return none_if(
		call_end(&call, rota_rank_abort(raw_of(self), ROTA_ABORTED, message, &call.err)));
}

static void leave(void *raw)
{
	rota_rank_leave(raw);
}

static PyMethodDef rank_methods[] = {
	{ "abort", PARSED(rank_abort) },
	{ "close", PLAIN(handle_close) },
	{ "group", UNARY(rank_new_group) },
	{ "key", PARSED(rank_key) },
	{ "place", PLAIN(rank_place) },
	{ "receive", FAST(rank_receive) },
	{ 0 },
};

static struct handle_kind rank_kind = {
	.name = "rota._rota.Rank",
	.noun = "rank",
	.free = leave,
	.methods = rank_methods,
};

static PyObject *join(PyObject *Py_UNUSED(module), PyObject *args)
{
	const char *job;
	PyObject *number, *seconds;
	struct handle *rank;
	struct rota_rank *raw = NULL;
	struct call call;
	int64_t timeout_ns;
	unsigned index;
	int binds;

	if (!PyArg_ParseTuple(args, "sOOp", &job, &number, &seconds, &binds) ||
	    !read_unsigned(number, &index) || !read_timeout(seconds, &timeout_ns) ||
	    !(rank = handle_new(&rank_kind, NULL)) || !call_begin(&call, rank, LONG))
		return NULL;

	int rc = (binds ? rota_rank_join : rota_rank_join_unbound)(job, index, timeout_ns, &raw,
								   &call.err);

	rank->raw = raw;
	return call_end_new(&call, rc ?: rota_rank_share(raw, &call.err));
}

static PyObject *join_launched(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(unused))
{
	struct handle *rank = handle_new(&rank_kind, NULL);
	struct rota_rank *raw = NULL;
	struct call call;

	if (!rank || !call_begin(&call, rank, LONG))
		return NULL;

	int rc = rota_rank_join_launched(&raw, &call.err);

	rank->raw = raw;
	return call_end_new(&call, rc ?: rota_rank_share(raw, &call.err));
}

bool add_ranks(PyObject *module)
{
	static PyMethodDef functions[] = {
		{ "join", PARSED(join) },
		{ "join_launched", PLAIN(join_launched) },
		{ 0 },
	};

	return handle_add_type(module, &rank_kind) && handle_add_type(module, &key_kind) &&
	       PyModule_AddFunctions(module, functions) == 0;
}
