/* Lending a rota.Tensor by DLPack. */
#include <stdalign.h>

#include "python/extension/dtype.h"
#include "python/extension/tensor.h"

struct loan {
	union {
		struct dlpack_legacy legacy;
		struct dlpack_versioned versioned;
	};
	PyObject *lender; /* NULL for a copy */
	int64_t shape[ROTA_MAX_RANK];
	int64_t strides[ROTA_MAX_RANK];
	alignas(max_align_t) char copy[];
};

/* A consumer may call this from any thread, and after Python has ended. */
static void end_loan(struct loan *loan)
{
	if (loan->lender && Py_IsInitialized()) {
		const PyGILState_STATE state = PyGILState_Ensure();

		Py_DECREF(loan->lender);
		PyGILState_Release(state);
	}
	free(loan);
}

static void end_legacy_loan(struct dlpack_legacy *legacy)
{
	end_loan(legacy->context);
}

static void end_versioned_loan(struct dlpack_versioned *versioned)
{
	end_loan(versioned->context);
}

/* A consumer that takes a capsule over renames it. */
static void end_loan_if_unused(PyObject *capsule)
{
	if (PyCapsule_IsValid(capsule, DLPACK_LEGACY) ||
	    PyCapsule_IsValid(capsule, DLPACK_VERSIONED))
		end_loan(PyCapsule_GetPointer(capsule, PyCapsule_GetName(capsule)));
}

static int device_type_of(PyObject *tensor)
{
	return tensor_gpu(tensor) < 0 ? DLPACK_CPU : DLPACK_CUDA;
}

static int device_id_of(PyObject *tensor)
{
	return tensor_gpu(tensor) < 0 ? 0 : tensor_gpu(tensor);
}

PyObject *tensor_device(PyObject *self, PyObject *Py_UNUSED(unused))
{
	return Py_BuildValue("ii", device_type_of(self), device_id_of(self));
}

static struct dlpack_tensor describe(struct loan *loan, PyObject *self)
{
	const struct rota_tensor *contents = tensor_contents(self);
	const struct rota_spec *spec = &contents->spec;
	int64_t stride = 1;

	for (uint32_t i = spec->rank; i--; stride *= spec->dims[i]) {
		loan->shape[i] = spec->dims[i];
		loan->strides[i] = stride;
	}
	return (struct dlpack_tensor){
		.data = loan->lender ? contents->data
				     : memcpy(loan->copy, contents->data, contents->size_bytes),
		.device_type = device_type_of(self),
		.device_id = device_id_of(self),
		.ndim = (int32_t)spec->rank,
		.code = dtype_code(spec->dtype),
		.bits = (uint8_t)(8 * rota_dtype_bytes(spec->dtype)),
		.lanes = 1,
		.shape = loan->shape,
		.strides = loan->strides,
	};
}

static PyObject *lend(PyObject *self, bool versioned, bool copies)
{
	const struct rota_tensor *contents = tensor_contents(self);
	const uint64_t read_only = tensor_is_writable(self) ? 0 : DLPACK_READ_ONLY;
	struct loan *loan = malloc(sizeof(*loan) + (copies ? contents->size_bytes : 0));

	if (!loan)
		return PyErr_NoMemory();
	loan->lender = copies ? NULL : Py_NewRef(self);
	if (versioned)
		loan->versioned = (struct dlpack_versioned){
			.major = DLPACK_MAJOR,
			.context = loan,
			.deleter = end_versioned_loan,
			.flags = copies ? DLPACK_COPIED : read_only,
			.tensor = describe(loan, self),
		};
	else
		loan->legacy =
			(struct dlpack_legacy){ describe(loan, self), loan, end_legacy_loan };

	PyObject *capsule = PyCapsule_New(loan, versioned ? DLPACK_VERSIONED : DLPACK_LEGACY,
					  end_loan_if_unused);

	if (!capsule)
		end_loan(loan);
	return capsule;
}

PyObject *tensor_export(PyObject *self, PyObject *args, PyObject *keywords)
{
	static char *names[] = { "stream", "max_version", "dl_device", "copy", NULL };
	PyObject *stream, *version = Py_None, *device = Py_None, *copy = Py_None;
	int major = 0, device_type = device_type_of(self), ignored;

	if (!PyArg_ParseTupleAndKeywords(args, keywords, "|$OOOO", names, &stream, &version,
					 &device, &copy) ||
	    (version != Py_None && !PyArg_Parse(version, "(ii)", &major, &ignored)) ||
	    (device != Py_None && !PyArg_Parse(device, "(ii)", &device_type, &ignored)))
		return NULL;

	const bool versioned = major >= DLPACK_MAJOR;
	const bool copies = copy == Py_True || (!versioned && !tensor_is_writable(self));

	if (tensor_contents(self)->spec.dtype == ROTA_BYTES)
		return PyErr_Format(PyExc_BufferError, "DLPack has no type for bytes");
	if (device_type != device_type_of(self))
		return PyErr_Format(PyExc_BufferError, "the tensor is in %s memory",
				    tensor_gpu(self) < 0 ? "the CPU's" : "a GPU's");
	if (copies && tensor_gpu(self) >= 0)
		return PyErr_Format(PyExc_BufferError,
				    "a GPU's memory is lent only by DLPack 1, and never copied");
	if (copies && copy == Py_False)
		return PyErr_Format(PyExc_BufferError, "only DLPack 1 can lend a read-only tensor");
	return lend(self, versioned, copies);
}
