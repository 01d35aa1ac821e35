#include "stage/onnx/runtime.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/spec.h"
#include "stage/interpreter.h"

#define LIBRARY "libonnxruntime.so.1"

/* Importing the package would load NumPy, and a second copy of the runtime. */
#define FIND_IN_WHEEL                                                                  \
	"import glob, importlib.util\n"                                                \
	"spec = importlib.util.find_spec('onnxruntime')\n"                             \
	"for folder in spec and spec.submodule_search_locations or ():\n"              \
	"    print(*glob.glob(glob.escape(folder) + '/capi/libonnxruntime.so*')[:1], " \
	"end='')"

struct rota_ort rota_ort;

static const uint8_t types[ROTA_DTYPE_END] = {
#define NUMBER(dtype, name, number) [dtype] = (number),
	ROTA_ORT_TYPES(NUMBER)
};

static void *open_file(const char *path)
{
	return dlopen(path, RTLD_NOW | RTLD_LOCAL);
}

static void *open_in_conda(void)
{
	const char *prefix = secure_getenv("CONDA_PREFIX");
	char path[PATH_MAX];

	if (!prefix || !*prefix)
		return NULL;
	snprintf(path, sizeof(path), "%s/lib/" LIBRARY, prefix);
	return open_file(path);
}

/* What is named must load. Otherwise the first that does is taken. */
static int open_library(void **out, struct rota_error *err)
{
	const char *path = secure_getenv("ROTA_ONNXRUNTIME");
	char *in_wheel = NULL;
	int rc = ROTA_OK;

	if (!path || !*path) {
		if ((*out = open_file(LIBRARY) ?: open_in_conda()))
			return ROTA_OK;
		rota_python_ask((const char *[]){ "-c", FIND_IN_WHEEL, NULL }, &in_wheel, NULL);
		path = in_wheel;
	}
	if (!path || !*path)
		rc = rota_fail(err, ROTA_FAILED_PRECONDITION,
			       "ONNX Runtime is not installed: `pip install onnxruntime`, or "
			       "conda's onnxruntime-cpp, or name " LIBRARY
			       " with ROTA_ONNXRUNTIME");
	else if (!(*out = open_file(path)))
		rc = rota_fail(err, ROTA_FAILED_PRECONDITION, "cannot load ONNX Runtime: %s",
			       dlerror());
	free(in_wheel);
	return rc;
}

static int read_table(void *library, struct rota_error *err)
{
	const struct rota_ort_entry *(*get_entry)(void) = dlsym(library, "OrtGetApiBase");

	if (!get_entry)
		return rota_fail(err, ROTA_FAILED_PRECONDITION, "that is not ONNX Runtime: %s",
				 dlerror());

	void *const *table = get_entry()->table(ROTA_ORT_VERSION);

	if (!table)
		return rota_fail(err, ROTA_FAILED_PRECONDITION,
				 "ONNX Runtime %s is too old; rota needs 1.%d or later",
				 get_entry()->release(), ROTA_ORT_VERSION);
#define TAKE(place, result, name, ...) rota_ort.name = table[place];
	ROTA_ORT_FUNCTIONS(TAKE)
	return ROTA_OK;
}

static int load(struct rota_error *err)
{
	void *library;

	/* Some builds report their use to Microsoft, and rota's users have not asked for that. */
	setenv("ORT_DISABLE_TELEMETRY", "1", false);

	int rc = open_library(&library, err);

	if (!rc)
		rc = read_table(library, err);
	if (!rc)
		rc = rota_ort_call(err, GetAllocatorWithDefaultOptions, &rota_ort.allocator);
	return rc ?: rota_ort_call(err, CreateEnv, ROTA_ORT_LOG_ERRORS, "rota", &rota_ort.env);
}

int rota_ort_load(struct rota_error *err)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

	pthread_mutex_lock(&lock);

	const int rc = rota_ort.env ? ROTA_OK : load(err);

	pthread_mutex_unlock(&lock);
	return rc;
}

/* Its own codes tell little: most faults of a model or an input are its plain "fail". */
int rota_ort_fail(struct rota_error *err, ort_status *status)
{
	const char *message = rota_ort.GetErrorMessage(status);
	const int code =
		strstr(message, "Failed to allocate memory") || strstr(message, "bad_alloc")
			? ROTA_RESOURCE_EXHAUSTED
			: ROTA_INVALID_ARGUMENT;
	int length = (int)strlen(message);

	while (length && message[length - 1] == '\n')
		length--;
	rota_error_set(err, code, "ONNX Runtime: %.*s", length, message);
	rota_ort.ReleaseStatus(status);
	return code;
}

void rota_ort_free(void *memory)
{
	if (memory)
		rota_ort_call(NULL, AllocatorFree, rota_ort.allocator, memory);
}

unsigned rota_ort_type(enum rota_dtype dtype)
{
	return types[dtype];
}

int rota_ort_read_spec(const ort_shape *shape, struct rota_spec *out, struct rota_error *err)
{
	unsigned type;
	size_t rank;
	int rc = rota_ort_call(err, GetTensorElementType, shape, &type);

	if (rc || (rc = rota_ort_call(err, GetDimensionsCount, shape, &rank)))
		return rc;
	*out = (struct rota_spec){ .dtype = ROTA_BOOL, .rank = (uint32_t)rank };
	while (rota_dtype_valid(out->dtype) && types[out->dtype] != type)
		out->dtype++;
	if (!rota_dtype_valid(out->dtype))
		return rota_fail(err, ROTA_INVALID_ARGUMENT,
				 "rota has no type for ONNX's element type %u", type);
	if (rank > ROTA_MAX_RANK)
		return rota_fail(err, ROTA_INVALID_ARGUMENT, "%zu dimensions; the limit is %d",
				 rank, ROTA_MAX_RANK);
	return rota_ort_call(err, GetDimensions, shape, out->dims, rank);
}
