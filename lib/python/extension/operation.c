#include "python/extension/operation.h"

static bool reduces(enum rota_collective_kind kind)
{
	return kind == ROTA_ALL_REDUCE || kind == ROTA_REDUCE || kind == ROTA_REDUCE_SCATTER;
}

void operation_close(struct operation *operation)
{
	view_close(&operation->in);
	view_close(&operation->out);
}

static bool open_arrays(struct operation *operation, PyObject *in, PyObject *out,
			enum view_flags memory)
{
	const enum view_flags flags =
		memory | VIEW_FLAT | (reduces(operation->collective.kind) ? 0 : VIEW_ANY_TYPE);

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

bool read_ranks(PyObject *sequence, unsigned *ranks, unsigned *count)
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

bool operation_read(struct operation *operation, PyObject *const *args, Py_ssize_t count,
		    unsigned group_size, enum view_flags memory, uint32_t *destinations)
{
	unsigned kind, reduction;

	view_init(&operation->in);
	view_init(&operation->out);
	if (!group_size)
		__builtin_unreachable();
	if (!expect_arguments(count, 5) || !read_unsigned(args[0], &kind) ||
	    !read_unsigned(args[3], &reduction))
		return false;
	operation->collective = (struct rota_collective){ .kind = kind, .reduction = reduction };
	return read_route(args[4], group_size, &operation->collective, destinations) &&
	       open_arrays(operation, args[1], args[2], memory) &&
	       describe_arrays(operation, group_size);
}

void operation_load(const struct operation *operation)
{
	view_load(operation->in_place ? &operation->out : &operation->in);
}
