/* The module rota._rota: its exceptions, and the arguments that many of its calls take. */
#include "python/extension/binding.h"

static PyObject *error_for_code;

PyObject *raise_error(const struct rota_error *err)
{
	/* A message that was cut short may end inside a character. */
	PyObject *message =
		PyUnicode_DecodeUTF8(err->message, (Py_ssize_t)strlen(err->message), "replace");
	PyObject *type = message ? PyObject_CallFunction(error_for_code, "i", err->code) : NULL;

	if (type)
		PyErr_SetObject(type, message);
	Py_XDECREF(type);
	Py_XDECREF(message);
	return NULL;
}

bool expect_arguments(Py_ssize_t found, Py_ssize_t expected)
{
	if (found != expected)
		PyErr_Format(PyExc_TypeError, "expected %zd arguments, got %zd", expected, found);
	return found == expected;
}

bool read_unsigned(PyObject *number, unsigned *out)
{
	const long long value = PyLong_AsLongLong(number);

	if (value >= 0 && value <= UINT_MAX) {
		*out = (unsigned)value;
		return true;
	}
	if (!PyErr_Occurred())
		PyErr_Format(PyExc_ValueError, "expected a number from 0 to %u, got %lld", UINT_MAX,
			     value);
	return false;
}

bool read_error(PyObject *code_and_message, struct rota_error *out)
{
	const char *message;
	int code;

	if (!PyArg_Parse(code_and_message, "(is)", &code, &message))
		return false;
	out->code = code;
	snprintf(out->message, sizeof(out->message), "%s", message);
	return true;
}

bool read_timeout(PyObject *seconds, int64_t *out_ns)
{
	*out_ns = 0;
	if (seconds == Py_None)
		return true;

	const double value_ns = PyFloat_AsDouble(seconds) * 1e9;

	if (!(value_ns >= 0)) {
		if (!PyErr_Occurred())
			PyErr_Format(PyExc_ValueError, "expected seconds or None, got %R", seconds);
		return false;
	}
	if (value_ns < (double)INT64_MAX)
		*out_ns = value_ns < 1 ? 1 : (int64_t)value_ns;
	return true;
}

static bool import_errors(void)
{
	PyObject *errors = PyImport_ImportModule("rota._errors");

	error_for_code = errors ? PyObject_GetAttrString(errors, "for_code") : NULL;
	Py_XDECREF(errors);
	return error_for_code;
}

PyMODINIT_FUNC PyInit__rota(void);

PyMODINIT_FUNC PyInit__rota(void)
{
	static struct PyModuleDef definition = { PyModuleDef_HEAD_INIT, .m_name = "rota._rota",
						 .m_size = -1 };
	PyObject *module = PyModule_Create(&definition);

	if (module && import_errors() &&
	    PyModule_AddStringConstant(module, "version", rota_version()) == 0 &&
	    add_tensors(module) && add_jobs(module) && add_clients(module) &&
	    add_requests(module) && add_ranks(module) && add_groups(module) &&
	    add_batches(module) && add_worker(module))
		return module;
	Py_XDECREF(module);
	return NULL;
}
