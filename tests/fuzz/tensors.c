/* Tensors from text and from files. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/scalar.h"
#include "base/spec.h"
#include "graph/literal.h"
#include "graph/npy.h"
#include "graph/safetensors.h"
#include "tests/fuzz/fuzz.h"
#include "tools/tensor_json.h"

static void check_and_free(const struct rota_tensor *tensor)
{
	struct rota_error err;

	fuzz_require_ok(rota_tensor_check(tensor, &err));
	free(tensor->data);
}

static char *json_of(const struct rota_tensor *tensor)
{
	char *text;
	size_t length;
	FILE *stream = open_memstream(&text, &length);

	fuzz_require(stream);
	rota_json_print_tensor(stream, tensor);
	fuzz_require(fclose(stream) == 0);
	return text;
}

/* What `rota run` prints can be given to it again. Text is compared, since NaNs have payloads. */
static void check_round_trip(const struct rota_tensor *tensor)
{
	char *printed = json_of(tensor), *printed_again;
	struct rota_tensor again;
	struct rota_error err;

	fuzz_require_ok(rota_literal_parse(printed, &tensor->spec, &again, &err));
	printed_again = json_of(&again);
	fuzz_require(strcmp(printed, printed_again) == 0);
	free(printed_again);
	free(printed);
	check_and_free(&again);
}

static bool parse_as(const char *text, enum rota_dtype dtype)
{
	struct rota_spec expected = { .dtype = dtype };
	struct rota_tensor tensor;
	struct rota_error err;

	for (const char *at = text; *at == '[' && expected.rank < ROTA_MAX_RANK; at++)
		expected.dims[expected.rank++] = ROTA_ANY_SIZE;
	if (!fuzz_accepted_printably(rota_literal_parse(text, &expected, &tensor, &err), &err))
		return false;
	fuzz_require(rota_spec_matches(&expected, &tensor.spec));
	if (dtype != ROTA_BYTES)
		check_round_trip(&tensor);
	check_and_free(&tensor);
	return true;
}

/* Any scalar makes a string, so only the other types count as accepting it. */
bool fuzz_literal(const char *data, size_t size_bytes)
{
	char *text = fuzz_text(data, size_bytes);
	const bool has_shape = parse_as(text, ROTA_BYTES);
	bool accepted = false;

	for (enum rota_dtype dtype = ROTA_BOOL; has_shape && dtype < ROTA_BYTES; dtype++)
		accepted |= parse_as(text, dtype);
	free(text);
	return accepted;
}

bool fuzz_npy(const char *data, size_t size_bytes)
{
	struct rota_tensor tensor;
	struct rota_error err;

	if (!fuzz_accepted_printably(rota_npy_read(fuzz_file(data, size_bytes), &tensor, &err),
				     &err))
		return false;
	fuzz_require(tensor.size_bytes < size_bytes);
	check_and_free(&tensor);
	return true;
}

static bool read_slice(const struct rota_safetensors *file, const char *name,
		       const struct rota_slice *bounds, size_t file_bytes)
{
	struct rota_safetensors_slice slice;
	struct rota_error err;

	if (!fuzz_accepted(rota_safetensors_find(file, name, bounds, &slice, &err), &err))
		return false;
	fuzz_require(slice.size_bytes < file_bytes);

	const struct rota_tensor tensor = { malloc(slice.size_bytes + 1), slice.size_bytes,
					    slice.spec };

	/* A slice that was found lies inside the file. */
	fuzz_require_ok(rota_safetensors_read(file, &slice, tensor.data, &err));
	rota_tensor_tidy_bools(&tensor);
	check_and_free(&tensor);
	return true;
}

/* Reads the tensor "w": whole, in part, and as a shard. */
bool fuzz_safetensors(const char *data, size_t size_bytes)
{
	static const struct rota_slice whole;
	static const struct rota_slice corner = { 2, { 1, -2 }, { ROTA_SLICE_END, -1 }, 0, 0, 0 };
	static const struct rota_slice shard = { .shard_axis = -1, .shard = 1, .shard_count = 3 };
	struct rota_safetensors *file;
	struct rota_error err;

	if (!fuzz_accepted(rota_safetensors_open(fuzz_file(data, size_bytes), &file, &err), &err))
		return false;

	const bool accepted = read_slice(file, "w", &whole, size_bytes);

	read_slice(file, "w", &corner, size_bytes);
	read_slice(file, "w", &shard, size_bytes);
	rota_safetensors_close(file);
	return accepted;
}
