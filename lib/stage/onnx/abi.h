/*
 * The part of ONNX Runtime's C API that rota calls. Its wheels have the library but no headers,
 * and every build of rota should work with them.
 *
 * The API is one table of functions, to which releases only append. So a function is known by its
 * place. Where configure finds the real header, tests/adapters/test_onnx_abi.c checks all of this.
 */
#ifndef ROTA_STAGE_ONNX_ABI_H
#define ROTA_STAGE_ONNX_ABI_H

#include <stddef.h>
#include <stdint.h>

enum {
	ROTA_ORT_VERSION = 16, /* that of release 1.16 */
	ROTA_ORT_LOG_ERRORS = 3,
	ROTA_ORT_LOG_FATAL = 4,
	ROTA_ORT_NO_OPTIMIZATION = 0,
	ROTA_ORT_DEVICE_ALLOCATOR = 0,
	ROTA_ORT_DEFAULT_MEMORY = 0,
};

/* X(rota's type, ONNX's name, ONNX's number) */
#define ROTA_ORT_TYPES(X)            \
	X(ROTA_FLOAT32, FLOAT, 1)    \
	X(ROTA_UINT8, UINT8, 2)      \
	X(ROTA_INT8, INT8, 3)        \
	X(ROTA_UINT16, UINT16, 4)    \
	X(ROTA_INT16, INT16, 5)      \
	X(ROTA_INT32, INT32, 6)      \
	X(ROTA_INT64, INT64, 7)      \
	X(ROTA_BYTES, STRING, 8)     \
	X(ROTA_BOOL, BOOL, 9)        \
	X(ROTA_FLOAT16, FLOAT16, 10) \
	X(ROTA_FLOAT64, DOUBLE, 11)  \
	X(ROTA_UINT32, UINT32, 12)   \
	X(ROTA_UINT64, UINT64, 13)   \
	X(ROTA_BFLOAT16, BFLOAT16, 16)

typedef struct OrtAllocator ort_allocator;
typedef struct OrtCUDAProviderOptionsV2 ort_cuda;
typedef struct OrtEnv ort_env;
typedef struct OrtIoBinding ort_binding;
typedef struct OrtMemoryInfo ort_memory;
typedef struct OrtRunOptions ort_run;
typedef struct OrtSession ort_session;
typedef struct OrtSessionOptions ort_options;
typedef struct OrtStatus ort_status;
typedef struct OrtTensorTypeAndShapeInfo ort_shape;
typedef struct OrtTypeInfo ort_type;
typedef struct OrtValue ort_value;

/* What OrtGetApiBase() returns. */
struct rota_ort_entry {
	void *const *(*table)(uint32_t version);
	const char *(*release)(void);
};

/* clang-format off */
/* X(place, result, name, parameters...) */
#define ROTA_ORT_FUNCTIONS(X) \
	X(2, const char *, GetErrorMessage, const ort_status *) \
	X(3, ort_status *, CreateEnv, unsigned, const char *, ort_env **) \
	X(7, ort_status *, CreateSession, const ort_env *, const char *, const ort_options *, \
	  ort_session **) \
	X(10, ort_status *, CreateSessionOptions, ort_options **) \
	X(22, ort_status *, SetSessionLogSeverityLevel, ort_options *, int) \
	X(23, ort_status *, SetSessionGraphOptimizationLevel, ort_options *, unsigned) \
	X(24, ort_status *, SetIntraOpNumThreads, ort_options *, int) \
	X(30, ort_status *, SessionGetInputCount, const ort_session *, size_t *) \
	X(31, ort_status *, SessionGetOutputCount, const ort_session *, size_t *) \
	X(33, ort_status *, SessionGetInputTypeInfo, const ort_session *, size_t, ort_type **) \
	X(34, ort_status *, SessionGetOutputTypeInfo, const ort_session *, size_t, ort_type **) \
	X(36, ort_status *, SessionGetInputName, const ort_session *, size_t, ort_allocator *, \
	  char **) \
	X(37, ort_status *, SessionGetOutputName, const ort_session *, size_t, ort_allocator *, \
	  char **) \
	X(39, ort_status *, CreateRunOptions, ort_run **) \
	X(48, ort_status *, CreateTensorAsOrtValue, ort_allocator *, const int64_t *, size_t, \
	  unsigned, ort_value **) \
	X(49, ort_status *, CreateTensorWithDataAsOrtValue, const ort_memory *, void *, size_t, \
	  const int64_t *, size_t, unsigned, ort_value **) \
	X(51, ort_status *, GetTensorMutableData, ort_value *, void **) \
	X(53, ort_status *, GetStringTensorDataLength, const ort_value *, size_t *) \
	X(55, ort_status *, CastTypeInfoToTensorInfo, const ort_type *, const ort_shape **) \
	X(60, ort_status *, GetTensorElementType, const ort_shape *, unsigned *) \
	X(61, ort_status *, GetDimensionsCount, const ort_shape *, size_t *) \
	X(62, ort_status *, GetDimensions, const ort_shape *, int64_t *, size_t) \
	X(63, ort_status *, GetSymbolicDimensions, const ort_shape *, const char **, size_t) \
	X(65, ort_status *, GetTensorTypeAndShape, const ort_value *, ort_shape **) \
	X(68, ort_status *, CreateMemoryInfo, const char *, int, int, int, ort_memory **) \
	X(76, ort_status *, AllocatorFree, ort_allocator *, void *) \
	X(78, ort_status *, GetAllocatorWithDefaultOptions, ort_allocator **) \
	X(93, void, ReleaseStatus, ort_status *) \
	X(94, void, ReleaseMemoryInfo, ort_memory *) \
	X(95, void, ReleaseSession, ort_session *) \
	X(96, void, ReleaseValue, ort_value *) \
	X(97, void, ReleaseRunOptions, ort_run *) \
	X(98, void, ReleaseTypeInfo, ort_type *) \
	X(99, void, ReleaseTensorTypeAndShapeInfo, ort_shape *) \
	X(100, void, ReleaseSessionOptions, ort_options *) \
	X(127, ort_status *, GetStringTensorElementLength, const ort_value *, size_t, size_t *) \
	X(128, ort_status *, GetStringTensorElement, const ort_value *, size_t, size_t, void *) \
	X(130, ort_status *, AddSessionConfigEntry, ort_options *, const char *, const char *) \
	X(133, ort_status *, RunWithBinding, ort_session *, const ort_run *, const ort_binding *) \
	X(134, ort_status *, CreateIoBinding, ort_session *, ort_binding **) \
	X(135, void, ReleaseIoBinding, ort_binding *) \
	X(136, ort_status *, BindInput, ort_binding *, const char *, const ort_value *) \
	X(137, ort_status *, BindOutput, ort_binding *, const char *, const ort_value *) \
	X(138, ort_status *, BindOutputToDevice, ort_binding *, const char *, const ort_memory *) \
	X(140, ort_status *, GetBoundOutputValues, const ort_binding *, ort_allocator *, \
	  ort_value ***, size_t *) \
	X(141, void, ClearBoundInputs, ort_binding *) \
	X(142, void, ClearBoundOutputs, ort_binding *) \
	X(204, ort_status *, SessionOptionsAppendExecutionProvider_CUDA_V2, ort_options *, \
	  const ort_cuda *) \
	X(205, ort_status *, CreateCUDAProviderOptions, ort_cuda **) \
	X(206, ort_status *, UpdateCUDAProviderOptions, ort_cuda *, const char *const *, \
	  const char *const *, size_t) \
	X(208, void, ReleaseCUDAProviderOptions, ort_cuda *) \
	X(252, ort_status *, GetResizedStringTensorElementBuffer, ort_value *, size_t, size_t, \
	  char **) \
	X(263, ort_status *, UpdateCUDAProviderOptionsWithValue, ort_cuda *, const char *, void *)
/* clang-format on */

#endif
