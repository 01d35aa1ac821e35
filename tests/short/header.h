/* How the tests' short-form graphs begin. */
#ifndef ROTA_TESTS_SHORT_HEADER_H
#define ROTA_TESTS_SHORT_HEADER_H

#include <stdio.h>

#include "tests/graph/fixtures.h"

/* Lines 1 and 2: nodes follow, indented. */
#define INPUT_N "inputs: [{name: n, dtype: int32, shape: []}]\nnodes:\n"

/* @text, then a line that names a file whose tensor w is int32 [[1, ..., 5], [6, ..., 10]]. */
static inline const char *with_weights(const char *text)
{
	static const int32_t data[] = { 1, 2, 3, 4, 5, 6, 7, 8, 9, 10 };
	static char whole[2048];
	struct scratch_file file = scratch_file(safetensors_bytes(
		"{\"w\":{\"dtype\":\"I32\",\"shape\":[2,5],\"data_offsets\":[0,40]}}", data,
		sizeof(data)));

	snprintf(whole, sizeof(whole), "%s\nweights: %s\n", text, file.path);
	return whole;
}

#endif
