#include "python/extension/tensor.h"

#include "python/extension/dtype.h"
#include "python/extension/view.h"

/* One of the last three keeps its memory. */
struct tensor {
	PyObject ob_base;
	struct rota_tensor contents;
	Py_ssize_t strides[ROTA_MAX_RANK];
	int gpu; /* or -1 */
	bool writable;
	void (*release)(const struct rota_tensor *handed_out);
	const struct rota_tensor *handed_out;
	struct handle *owner;
	PyObject *bytes;
};

static PyTypeObject *base_type;
static PyTypeObject *public_type; /* its subclass, which is written in Python */

static struct tensor *tensor_new(const struct rota_tensor *contents)
{
	static char nothing;
	struct tensor *tensor = (struct tensor *)PyType_GenericAlloc(public_type, 0);

	if (tensor) {
		tensor->contents = *contents;
		tensor->contents.data = contents->data ?: &nothing;
		tensor->gpu = -1;
	}
	return tensor;
}

PyObject *tensor_keep(const struct rota_tensor *kept, void (*release)(const struct rota_tensor *),
		      int gpu, bool writable)
{
	struct tensor *tensor = tensor_new(kept);

	if (!tensor) {
		release(kept);
		return NULL;
	}
	tensor->gpu = gpu;
	tensor->writable = writable;
	tensor->release = release;
	tensor->handed_out = kept;
	return (PyObject *)tensor;
}

PyObject *tensor_adopt(const struct rota_tensor *handed_out)
{
	return tensor_keep(handed_out, rota_tensor_release, -1, false);
}

PyObject *tensor_inside(struct handle *owner, const struct rota_tensor *contents)
{
	struct tensor *tensor = tensor_new(contents);

	if (tensor) {
		handle_use(owner);
		tensor->owner = owner;
		tensor->writable = true;
	}
	return (PyObject *)tensor;
}

void tensor_disown(PyObject *tensor)
{
	((struct tensor *)tensor)->handed_out = NULL;
}

bool tensor_check(PyObject *object)
{
	return Py_TYPE(object) == public_type;
}

const struct rota_tensor *tensor_contents(PyObject *tensor)
{
	return &((struct tensor *)tensor)->contents;
}

bool tensor_is_writable(PyObject *tensor)
{
	return ((struct tensor *)tensor)->writable;
}

int tensor_gpu(PyObject *tensor)
{
	return ((struct tensor *)tensor)->gpu;
}

static bool expect_on_host(PyObject *tensor)
{
	if (tensor_gpu(tensor) >= 0)
		PyErr_SetString(PyExc_BufferError, "the tensor is in a GPU's memory; use DLPack");
	return tensor_gpu(tensor) < 0;
}

static void tensor_dealloc(PyObject *self)
{
	struct tensor *tensor = (struct tensor *)self;
	PyTypeObject *type = Py_TYPE(self);

	if (tensor->handed_out)
		tensor->release(tensor->handed_out);
	if (tensor->owner)
		handle_unuse(tensor->owner);
	Py_XDECREF(tensor->bytes);
	((freefunc)PyType_GetSlot(type, Py_tp_free))(self);
	Py_DECREF((PyObject *)type);
}

static int tensor_get_buffer(PyObject *self, Py_buffer *buffer, int flags)
{
	struct tensor *tensor = (struct tensor *)self;
	struct rota_spec *spec = &tensor->contents.spec;
	const char *format = dtype_format(spec->dtype);
	Py_ssize_t stride = (Py_ssize_t)rota_dtype_bytes(spec->dtype);

	buffer->obj = NULL;
	if (!expect_on_host(self))
		return -1;
	if (!format && (flags & PyBUF_FORMAT)) {
		PyErr_Format(PyExc_BufferError, "the buffer protocol has no type %s",
			     rota_dtype_name(spec->dtype));
		return -1;
	}
	if (PyBuffer_FillInfo(buffer, self, tensor->contents.data,
			      (Py_ssize_t)tensor->contents.size_bytes, !tensor->writable, flags))
		return -1;
	if (!format || (flags & PyBUF_ND) != PyBUF_ND)
		return 0;
	buffer->format = flags & PyBUF_FORMAT ? (char *)format : NULL;
	buffer->itemsize = stride;
	buffer->ndim = (int)spec->rank;
	buffer->shape = spec->dims;
	buffer->strides = tensor->strides;
	for (uint32_t i = spec->rank; i--; stride *= spec->dims[i])
		tensor->strides[i] = stride;
	if ((flags & PyBUF_F_CONTIGUOUS) != PyBUF_F_CONTIGUOUS ||
	    PyBuffer_IsContiguous(buffer, 'F'))
		return 0;
	PyBuffer_Release(buffer);
	PyErr_SetString(PyExc_BufferError, "rota's tensors are row-major");
	return -1;
}

static PyObject *tensor_dtype(PyObject *self, void *Py_UNUSED(closure))
{
	return PyUnicode_FromString(rota_dtype_name(tensor_contents(self)->spec.dtype));
}

static PyObject *tensor_shape(PyObject *self, void *Py_UNUSED(closure))
{
	return shape_of(&tensor_contents(self)->spec);
}

static PyObject *tensor_tobytes(PyObject *self, PyObject *Py_UNUSED(unused))
{
	const struct rota_tensor *contents = tensor_contents(self);

	if (!expect_on_host(self))
		return NULL;
	return PyBytes_FromStringAndSize(contents->data, (Py_ssize_t)contents->size_bytes);
}

static PyObject *tensor_copy_to(PyObject *self, PyObject *array)
{
	const struct rota_tensor *contents = tensor_contents(self);
	struct view view;

	if (!expect_on_host(self) ||
	    !view_open(&view, array, VIEW_WRITABLE | VIEW_FLAT | VIEW_ANY_TYPE))
		return NULL;

	const struct rota_tensor *target = &view.tensor;
	const bool fits = target->size_bytes == contents->size_bytes &&
			  target->spec.dtype == contents->spec.dtype;

	if (!fits) {
		PyErr_Format(PyExc_ValueError,
			     "%zu bytes of %s do not fit an array of %zu bytes of %s",
			     contents->size_bytes, rota_dtype_name(contents->spec.dtype),
			     target->size_bytes, rota_dtype_name(target->spec.dtype));
	} else if (target->size_bytes) {
		PyThreadState *thread =
			view_call_length(&view) == LONG ? PyEval_SaveThread() : NULL;

		memmove(target->data, contents->data, contents->size_bytes);
		view_store(&view);
		if (thread)
			PyEval_RestoreThread(thread);
	}
	view_close(&view);
	return none_if(fits);
}

/* Takes over @bytes, which may be NULL after a failure. */
static PyObject *tensor_over(PyObject *bytes, const struct rota_spec *spec)
{
	if (!bytes)
		return NULL;

	struct tensor *tensor = tensor_new(&(struct rota_tensor){
		PyBytes_AsString(bytes), (size_t)PyBytes_Size(bytes), *spec });

	if (tensor)
		tensor->bytes = bytes;
	else
		Py_DECREF(bytes);
	return (PyObject *)tensor;
}

static PyObject *tensor_from_bytes(PyObject *Py_UNUSED(module), PyObject *args)
{
	PyObject *bytes, *dtype, *shape;
	struct rota_spec spec;

	if (!PyArg_ParseTuple(args, "SOO!", &bytes, &dtype, &PyTuple_Type, &shape) ||
	    !read_spec(dtype, shape, &spec))
		return NULL;

	size_t size_bytes = rota_dtype_bytes(spec.dtype);
	bool fits = true;

	for (uint32_t i = 0; i < spec.rank; i++)
		fits &= spec.dims[i] >= 0 &&
			!__builtin_mul_overflow(size_bytes, spec.dims[i], &size_bytes);
	if (!fits || (spec.dtype != ROTA_BYTES && size_bytes != (size_t)PyBytes_Size(bytes)))
		return PyErr_Format(PyExc_ValueError, "the bytes are not those of shape %R", shape);
	return tensor_over(Py_NewRef(bytes), &spec);
}

static PyObject *tensor_from_array(PyObject *Py_UNUSED(module), PyObject *array)
{
	struct view view;

	if (!view_open(&view, array, 0))
		return NULL;
	view_load(&view);

	PyObject *tensor = tensor_over(
		PyBytes_FromStringAndSize(view.tensor.data, (Py_ssize_t)view.tensor.size_bytes),
		&view.tensor.spec);

	view_close(&view);
	return tensor;
}

static PyObject *set_tensor_type(PyObject *Py_UNUSED(module), PyObject *type)
{
	if (!PyType_Check(type) || !PyType_IsSubtype((PyTypeObject *)type, base_type))
		return PyErr_Format(PyExc_TypeError, "%R is no kind of tensor", type);
	public_type = (PyTypeObject *)Py_NewRef(type);
	return Py_NewRef(Py_None);
}

bool add_tensors(PyObject *module)
{
	static PyMethodDef functions[] = {
		{ "set_tensor_type", UNARY(set_tensor_type) },
		{ "tensor_from_array", UNARY(tensor_from_array) },
		{ "tensor_from_bytes", PARSED(tensor_from_bytes) },
		{ 0 },
	};
	static PyMethodDef methods[] = {
		{ "__dlpack__", (PyCFunction)(void (*)(void))tensor_export,
		  METH_VARARGS | METH_KEYWORDS, NULL },
		{ "__dlpack_device__", PLAIN(tensor_device) },
		{ "copy_to", UNARY(tensor_copy_to) },
		{ "tobytes", PLAIN(tensor_tobytes) },
		{ 0 },
	};
	static PyGetSetDef properties[] = {
		{ .name = "dtype", .get = tensor_dtype },
		{ .name = "shape", .get = tensor_shape },
		{ 0 },
	};
	PyType_Slot slots[] = {
		{ Py_tp_dealloc, tensor_dealloc },
		{ Py_tp_methods, methods },
		{ Py_tp_getset, properties },
		{ Py_bf_getbuffer, tensor_get_buffer },
		{ 0, NULL },
	};
	PyType_Spec spec = {
		.name = "rota._rota.Tensor",
		.basicsize = sizeof(struct tensor),
		.flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE |
			 Py_TPFLAGS_DISALLOW_INSTANTIATION,
		.slots = slots,
	};

	public_type = base_type = (PyTypeObject *)PyType_FromSpec(&spec);
	return base_type && PyModule_AddType(module, base_type) == 0 &&
	       PyModule_AddFunctions(module, functions) == 0;
}
