/* The memory of a user's array, borrowed by DLPack or the buffer protocol. */
#ifndef ROTA_PYTHON_VIEW_H
#define ROTA_PYTHON_VIEW_H

#include "python/extension/handle.h"

enum {
	VIEW_MAX_RANK = 64, /* NumPy's */
	VIEW_BRIEF_BYTES = 64 << 10,
};

enum view_flags {
	VIEW_WRITABLE = 1,
	VIEW_FLAT = 2,	   /* its spec has one dimension, however many the array has */
	VIEW_ANY_TYPE = 4, /* with VIEW_FLAT: a type that rota lacks counts as so many uint8 */
	VIEW_DEVICE = 8,   /* it must be dense, and in a GPU's memory instead of the CPU's */
};

struct view {
	struct rota_tensor tensor; /* dense; its data is a copy if the array is not */
	bool staged;
	char *origin;
	size_t item_bytes;
	int rank;
	PyObject *owner; /* a capsule or a rota.Tensor, unless there is a buffer */
	Py_buffer buffer;
	int64_t dims[VIEW_MAX_RANK];
	int64_t strides[VIEW_MAX_RANK]; /* in bytes */
};

/* A view of nothing, which can be closed. */
void view_init(struct view *view);

/* False, with an exception and nothing to close, if @array is not one that rota can take. */
bool view_open(struct view *view, PyObject *array, enum view_flags flags);

/* Closing twice is harmless. */
void view_close(struct view *view);

/* These bring a staged view's copy up to date, or its array. They need no GIL. */
void view_load(const struct view *view);
void view_store(const struct view *view);

/* Like view_load() of a staged view, but to @dense. */
void view_gather(const struct view *view, void *dense);

/* Of a call that copies the view. */
static inline enum call_length view_call_length(const struct view *view)
{
	return view->tensor.size_bytes > VIEW_BRIEF_BYTES ? LONG : BRIEF;
}

#endif
