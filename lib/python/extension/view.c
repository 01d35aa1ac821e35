#include "python/extension/view.h"

#include "python/extension/dtype.h"
#include "python/extension/tensor.h"

static bool refuse(PyObject *type, const char *problem)
{
	PyErr_SetString(type, problem);
	return false;
}

static bool set_rank(struct view *view, int rank)
{
	view->rank = rank;
	return (rank >= 0 && rank <= VIEW_MAX_RANK) ||
	       refuse(PyExc_ValueError, "the array has more than 64 dimensions");
}

static void make_strides_dense(struct view *view)
{
	int64_t stride = (int64_t)view->item_bytes;

	for (int i = view->rank; i--; stride *= view->dims[i])
		view->strides[i] = stride;
}

static bool borrow_buffer(struct view *view, PyObject *array, enum view_flags flags)
{
	const int request = flags & VIEW_WRITABLE ? PyBUF_RECORDS : PyBUF_RECORDS_RO;
	const Py_buffer *buffer = &view->buffer;

	if (PyObject_GetBuffer(array, &view->buffer, request) || !set_rank(view, buffer->ndim))
		return false;
	if (buffer->format && strchr(buffer->format, 'O'))
		return refuse(PyExc_TypeError, "rota cannot take an array of Python objects");
	view->origin = buffer->buf;
	view->item_bytes = (size_t)buffer->itemsize;
	view->tensor.spec.dtype = dtype_of_format(buffer->format, view->item_bytes);
	for (int i = 0; i < view->rank; i++) {
		view->dims[i] = buffer->shape[i];
		view->strides[i] = buffer->strides ? buffer->strides[i] : 0;
	}
	if (!buffer->strides)
		make_strides_dense(view);
	return true;
}

static bool describe(struct view *view, const struct dlpack_tensor *tensor, enum view_flags flags)
{
	if (flags & VIEW_DEVICE && tensor->device_type != DLPACK_CUDA)
		return refuse(PyExc_ValueError, "expected a tensor in the GPU's memory");
	if (!(flags & VIEW_DEVICE) && tensor->device_type != DLPACK_CPU &&
	    tensor->device_type != DLPACK_CUDA_HOST)
		return refuse(PyExc_ValueError, "rota takes only tensors in the CPU's memory");
	if (tensor->bits * tensor->lanes % 8)
		return refuse(PyExc_TypeError, "the tensor's elements are not whole bytes");
	if (!set_rank(view, tensor->ndim))
		return false;
	view->origin = tensor->data ? (char *)tensor->data + tensor->byte_offset : NULL;
	view->item_bytes = (size_t)tensor->bits * tensor->lanes / 8;
	view->tensor.spec.dtype =
		tensor->lanes == 1 ? dtype_of_code(tensor->code, view->item_bytes) : 0;
	for (int i = 0; i < view->rank; i++) {
		view->dims[i] = tensor->shape[i];
		view->strides[i] =
			tensor->strides ? tensor->strides[i] * (int64_t)view->item_bytes : 0;
	}
	if (!tensor->strides)
		make_strides_dense(view);
	return true;
}

static PyObject *export_capsule(PyObject *array)
{
	PyObject *method = PyObject_GetAttrString(array, "__dlpack__");

	if (!method)
		return PyErr_Format(PyExc_TypeError,
				    "expected an array with DLPack or the buffer protocol, got %R",
				    Py_TYPE(array));

	PyObject *call = Py_BuildValue("(){s(ii)}", "max_version", DLPACK_MAJOR, 0);
	PyObject *capsule =
		call ? PyObject_Call(method, PyTuple_GetItem(call, 0), PyTuple_GetItem(call, 1))
		     : NULL;

	if (!capsule && PyErr_ExceptionMatches(PyExc_TypeError)) { /* it is older than versions */
		PyErr_Clear();
		capsule = PyObject_CallNoArgs(method);
	}
	Py_XDECREF(call);
	Py_DECREF(method);
	return capsule;
}

/* The capsule is kept, not taken over, so its own destructor ends the loan. */
static bool borrow_dlpack(struct view *view, PyObject *array, enum view_flags flags)
{
	view->owner = PyCapsule_CheckExact(array) ? Py_NewRef(array) : export_capsule(array);
	if (!view->owner)
		return false;
	if (PyCapsule_IsValid(view->owner, DLPACK_LEGACY))
		return describe(view, PyCapsule_GetPointer(view->owner, DLPACK_LEGACY), flags);

	const struct dlpack_versioned *loan = PyCapsule_GetPointer(view->owner, DLPACK_VERSIONED);

	if (!loan || loan->major != DLPACK_MAJOR)
		return refuse(PyExc_BufferError, "expected an unused capsule of DLPack 0 or 1");
	if (flags & VIEW_WRITABLE && (loan->flags & (DLPACK_READ_ONLY | DLPACK_COPIED)))
		return refuse(PyExc_ValueError, "the tensor is read-only");
	return describe(view, &loan->tensor, flags);
}

static bool is_dense(const struct view *view)
{
	int64_t stride = (int64_t)view->item_bytes;

	for (int i = view->rank; i--; stride *= view->dims[i])
		if (view->dims[i] != 1 && view->strides[i] != stride)
			return false;
	return true;
}

static bool measure(struct view *view)
{
	size_t *size_bytes = &view->tensor.size_bytes;

	*size_bytes = view->item_bytes;
	for (int i = 0; i < view->rank; i++)
		if (__builtin_mul_overflow(*size_bytes, view->dims[i], size_bytes))
			return refuse(PyExc_ValueError, "the array is too large");
	return view->origin || !*size_bytes || refuse(PyExc_ValueError, "the tensor has no data");
}

static bool choose_spec(struct view *view, enum view_flags flags)
{
	struct rota_spec *spec = &view->tensor.spec;

	if (!spec->dtype && !(flags & VIEW_ANY_TYPE))
		return refuse(PyExc_TypeError,
			      "rota has no type for the array's elements; it takes "
			      "bool, and little-endian integers and real floats");
	if (flags & VIEW_FLAT) {
		spec->dtype = spec->dtype ?: ROTA_UINT8;
		spec->rank = 1;
		spec->dims[0] = (int64_t)(view->tensor.size_bytes / rota_dtype_bytes(spec->dtype));
		return true;
	}
	if (view->rank > ROTA_MAX_RANK)
		return refuse(PyExc_ValueError, "the array has more than 8 dimensions");
	spec->rank = (uint32_t)view->rank;
	memcpy(spec->dims, view->dims, spec->rank * sizeof(*spec->dims));
	return true;
}

static bool stage_unless_dense(struct view *view, enum view_flags flags)
{
	view->tensor.data = view->origin;
	if (!view->tensor.size_bytes || is_dense(view))
		return true;
	if (flags & VIEW_DEVICE)
		return refuse(PyExc_ValueError, "a tensor in a GPU's memory must be contiguous");
	view->tensor.data = malloc(view->tensor.size_bytes);
	view->staged = view->tensor.data;
	return view->staged || PyErr_NoMemory();
}

/* Neither protocol has a type for bytes, and only DLPack for bfloat16. */
static bool is_own_tensor(PyObject *array, enum view_flags flags)
{
	return tensor_check(array) && !dtype_format(tensor_contents(array)->spec.dtype) && !flags &&
	       tensor_gpu(array) < 0;
}

void view_init(struct view *view)
{
	view->tensor = (struct rota_tensor){ 0 };
	view->staged = false;
	view->owner = NULL;
	view->buffer.obj = NULL;
}

bool view_open(struct view *view, PyObject *array, enum view_flags flags)
{
	const bool has_buffer = tensor_check(array)
					? dtype_format(tensor_contents(array)->spec.dtype) != NULL
					: PyObject_CheckBuffer(array);

	view_init(view);
	if (is_own_tensor(array, flags)) {
		view->owner = Py_NewRef(array);
		view->tensor = *tensor_contents(array);
		return true;
	}
	if ((has_buffer && !(flags & VIEW_DEVICE) ? borrow_buffer : borrow_dlpack)(view, array,
										   flags) &&
	    measure(view) && choose_spec(view, flags) && stage_unless_dense(view, flags))
		return true;
	view_close(view);
	return false;
}

void view_close(struct view *view)
{
	PyObject *type, *value, *traceback;

	if (view->staged)
		free(view->tensor.data);
	view->staged = false;
	/* A producer's deleter may not expect an exception to be on its way. */
	PyErr_Fetch(&type, &value, &traceback);
	Py_CLEAR(view->owner);
	if (view->buffer.obj)
		PyBuffer_Release(&view->buffer);
	PyErr_Restore(type, value, traceback);
}

/* A constant size makes each memcpy() a move. */
static inline __attribute__((always_inline)) void copy_items(char *to, int64_t to_stride,
							     const char *from, int64_t from_stride,
							     int64_t count, size_t item_bytes)
{
	for (int64_t i = 0; i < count; i++)
		memcpy(to + i * to_stride, from + i * from_stride, item_bytes);
}

static void copy_row(char *to, int64_t to_stride, const char *from, int64_t from_stride,
		     int64_t count, size_t item_bytes)
{
	if (to_stride == from_stride)
		memcpy(to, from, (size_t)count * item_bytes);
	else if (item_bytes == 2)
		copy_items(to, to_stride, from, from_stride, count, 2);
	else if (item_bytes == 4)
		copy_items(to, to_stride, from, from_stride, count, 4);
	else if (item_bytes == 8)
		copy_items(to, to_stride, from, from_stride, count, 8);
	else
		copy_items(to, to_stride, from, from_stride, count, item_bytes);
}

/* Copies the part of the array at @strided, from @axis inwards. Returns the end of it in @dense. */
static char *copy_axis(const struct view *view, int axis, char *strided, char *dense, bool loading)
{
	const int64_t count = view->dims[axis], stride = view->strides[axis];
	const int64_t item_stride = (int64_t)view->item_bytes;

	if (axis + 1 < view->rank) {
		for (int64_t i = 0; i < count; i++)
			dense = copy_axis(view, axis + 1, strided + i * stride, dense, loading);
		return dense;
	}
	if (loading)
		copy_row(dense, item_stride, strided, stride, count, view->item_bytes);
	else
		copy_row(strided, stride, dense, item_stride, count, view->item_bytes);
	return dense + count * item_stride;
}

void view_gather(const struct view *view, void *dense)
{
	copy_axis(view, 0, view->origin, dense, true);
}

void view_load(const struct view *view)
{
	if (view->staged)
		view_gather(view, view->tensor.data);
}

void view_store(const struct view *view)
{
	if (view->staged)
		copy_axis(view, 0, view->origin, view->tensor.data, false);
}
