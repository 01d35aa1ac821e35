/* rota's declarations of ONNX Runtime's API agree with its own header, or this does not compile. */
#include <onnxruntime_c_api.h>

#include "stage/onnx/abi.h"

#define CHECK_FUNCTION(place, result, name, ...)                                     \
	_Static_assert(offsetof(OrtApi, name) == (place) * sizeof(void *), #name);   \
	_Static_assert(__builtin_types_compatible_p(__typeof__(((OrtApi *)0)->name), \
						    result(*)(__VA_ARGS__)),         \
		       #name);
#define CHECK_EQUAL(ours, theirs) _Static_assert((int)(ours) == (int)(theirs), #theirs);
#define CHECK_TYPE(dtype, name, number) CHECK_EQUAL(number, ONNX_TENSOR_ELEMENT_DATA_TYPE_##name)

ROTA_ORT_FUNCTIONS(CHECK_FUNCTION)
ROTA_ORT_TYPES(CHECK_TYPE)
CHECK_EQUAL(ROTA_ORT_LOG_ERRORS, ORT_LOGGING_LEVEL_ERROR)
CHECK_EQUAL(ROTA_ORT_LOG_FATAL, ORT_LOGGING_LEVEL_FATAL)
CHECK_EQUAL(ROTA_ORT_NO_OPTIMIZATION, ORT_DISABLE_ALL)
CHECK_EQUAL(ROTA_ORT_DEVICE_ALLOCATOR, OrtDeviceAllocator)
CHECK_EQUAL(ROTA_ORT_DEFAULT_MEMORY, OrtMemTypeDefault)
CHECK_EQUAL(offsetof(struct rota_ort_entry, table), offsetof(OrtApiBase, GetApi))
CHECK_EQUAL(offsetof(struct rota_ort_entry, release), offsetof(OrtApiBase, GetVersionString))

int main(void)
{
	return ORT_API_VERSION < ROTA_ORT_VERSION;
}
