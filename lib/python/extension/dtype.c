#include "python/extension/dtype.h"

static const struct {
	enum dlpack_code code;
	const char *format;
} spellings[] = {
	[ROTA_BOOL] = { DLPACK_BOOL, "?" },	[ROTA_INT8] = { DLPACK_INT, "b" },
	[ROTA_INT16] = { DLPACK_INT, "h" },	[ROTA_INT32] = { DLPACK_INT, "i" },
	[ROTA_INT64] = { DLPACK_INT, "l" },	[ROTA_UINT8] = { DLPACK_UINT, "B" },
	[ROTA_UINT16] = { DLPACK_UINT, "H" },	[ROTA_UINT32] = { DLPACK_UINT, "I" },
	[ROTA_UINT64] = { DLPACK_UINT, "L" },	[ROTA_FLOAT16] = { DLPACK_FLOAT, "e" },
	[ROTA_BFLOAT16] = { DLPACK_BFLOAT },	[ROTA_FLOAT32] = { DLPACK_FLOAT, "f" },
	[ROTA_FLOAT64] = { DLPACK_FLOAT, "d" }, [ROTA_BYTES] = { DLPACK_OTHER },
};

_Static_assert(sizeof(long) == sizeof(int64_t), "the formats l and L have 64 bits");

enum dlpack_code dtype_code(enum rota_dtype dtype)
{
	return spellings[dtype].code;
}

const char *dtype_format(enum rota_dtype dtype)
{
	return spellings[dtype].format;
}

enum rota_dtype dtype_of_code(unsigned code, size_t item_bytes)
{
	for (enum rota_dtype dtype = ROTA_BOOL; dtype < ROTA_BYTES; dtype++)
		if (spellings[dtype].code == code && rota_dtype_bytes(dtype) == item_bytes)
			return dtype;
	return 0;
}

enum rota_dtype dtype_of_format(const char *format, size_t item_bytes)
{
	if (!format)
		return ROTA_UINT8;
	if (*format == '@' || *format == '=' || *format == '<')
		format++;
	if (!format[0] || format[1])
		return 0;
	if (strchr("efd", *format))
		return dtype_of_code(DLPACK_FLOAT, item_bytes);
	if (strchr("bhilqn", *format))
		return dtype_of_code(DLPACK_INT, item_bytes);
	if (strchr("BHILQN", *format))
		return dtype_of_code(DLPACK_UINT, item_bytes);
	return *format == '?' ? dtype_of_code(DLPACK_BOOL, item_bytes) : 0;
}

static bool read_dtype(PyObject *name, enum rota_dtype *out)
{
	for (*out = ROTA_BOOL; PyUnicode_Check(name) && *out <= ROTA_BYTES; ++*out)
		if (PyUnicode_CompareWithASCIIString(name, rota_dtype_name(*out)) == 0)
			return true;
	PyErr_Format(PyExc_ValueError, "rota has no type %R", name);
	return false;
}

bool read_spec(PyObject *dtype, PyObject *shape, struct rota_spec *out)
{
	const Py_ssize_t rank = PyTuple_Size(shape);

	if (rank > ROTA_MAX_RANK)
		PyErr_Format(PyExc_ValueError, "%zd dimensions; the limit is %d", rank,
			     ROTA_MAX_RANK);
	for (Py_ssize_t i = 0; i < rank && !PyErr_Occurred(); i++)
		out->dims[i] = PyLong_AsLongLong(PyTuple_GetItem(shape, i));
	out->rank = (uint32_t)rank;
	return !PyErr_Occurred() && read_dtype(dtype, &out->dtype);
}

PyObject *shape_of(const struct rota_spec *spec)
{
	PyObject *shape = PyTuple_New(spec->rank);

	for (uint32_t i = 0; shape && i < spec->rank; i++) {
		PyObject *size = PyLong_FromLongLong(spec->dims[i]);

		if (!size || PyTuple_SetItem(shape, i, size))
			Py_CLEAR(shape);
	}
	return shape;
}
