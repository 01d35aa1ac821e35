/*
 * A Triton backend that gives y = -x. PyPI's Triton has only its Python backend, which would be
 * the slowest way to run it, and no headers, so the little that this needs is declared here.
 */
#include <stddef.h>
#include <stdint.h>
#include <string.h>

enum {
	RESPONSE_IS_FINAL = 1,
	RELEASE_ALL = 1,
};

/* Each returns an error, or NULL. */
void *TRITONBACKEND_RequestInputByIndex(void *request, uint32_t index, void **input);
void *TRITONBACKEND_InputProperties(void *input, const char **name, int *type, const int64_t **dims,
				    uint32_t *rank, uint64_t *size_bytes, uint32_t *buffer_count);
void *TRITONBACKEND_InputBuffer(void *input, uint32_t index, const void **data,
				uint64_t *size_bytes, int *memory, int64_t *memory_id);
void *TRITONBACKEND_ResponseNew(void **response, void *request);
void *TRITONBACKEND_ResponseOutput(void *response, void **output, const char *name, int type,
				   const int64_t *dims, uint32_t rank);
void *TRITONBACKEND_OutputBuffer(void *output, void **data, uint64_t size_bytes, int *memory,
				 int64_t *memory_id);
void *TRITONBACKEND_ResponseSend(void *response, uint32_t flags, void *error);
void *TRITONBACKEND_RequestRelease(void *request, uint32_t flags);
void *TRITONBACKEND_ModelInstanceExecute(void *instance, void **requests, uint32_t count);

/* An input's buffers may end in the middle of an element. */
static void *gather(void *input, uint32_t buffer_count, char *out)
{
	for (uint32_t i = 0; i < buffer_count; i++) {
		const void *data;
		uint64_t size_bytes;
		int64_t memory_id = 0;
		int memory = 0;
		void *error = TRITONBACKEND_InputBuffer(input, i, &data, &size_bytes, &memory,
							&memory_id);

		if (error)
			return error;
		out = mempcpy(out, data, size_bytes);
	}
	return NULL;
}

static void *negate(void *request, void *response)
{
	void *input, *output, *data;
	const int64_t *dims;
	uint64_t size_bytes;
	uint32_t rank, buffer_count;
	int64_t memory_id = 0;
	int type, memory = 0;
	void *error = TRITONBACKEND_RequestInputByIndex(request, 0, &input);

	if (!error)
		error = TRITONBACKEND_InputProperties(input, NULL, &type, &dims, &rank, &size_bytes,
						      &buffer_count);
	if (!error)
		error = TRITONBACKEND_ResponseOutput(response, &output, "y", type, dims, rank);
	if (!error)
		error = TRITONBACKEND_OutputBuffer(output, &data, size_bytes, &memory, &memory_id);
	if (!error)
		error = gather(input, buffer_count, data);
	if (error)
		return error;
	for (float *y = data, *end = y + size_bytes / sizeof(*y); y < end; y++)
		*y = -*y;
	return NULL;
}

void *TRITONBACKEND_ModelInstanceExecute(void *instance, void **requests, uint32_t count)
{
	(void)instance;
	for (uint32_t i = 0; i < count; i++) {
		void *response;

		if (!TRITONBACKEND_ResponseNew(&response, requests[i]))
			TRITONBACKEND_ResponseSend(response, RESPONSE_IS_FINAL,
						   negate(requests[i], response));
		TRITONBACKEND_RequestRelease(requests[i], RELEASE_ALL);
	}
	return NULL;
}
