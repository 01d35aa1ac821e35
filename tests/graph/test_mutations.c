/* Each parser gets damaged copies of a good input, and must give a sound result or a message. */
#include <stdlib.h>
#include <unistd.h>

#include "graph/literal.h"
#include "graph/npy.h"
#include "graph/printable.h"
#include "graph/safetensors.h"
#include "tests/graph/fixtures.h"

enum {
	ROUNDS = 3000
};

typedef int parse_fn(const struct bytes *bytes, struct rota_error *err);

/* Replaces a few bytes with a token or with another part of the input. Leaves a NUL at the end. */
static void damage(struct bytes *bytes, uint64_t *random)
{
	static const char *const tokens[] = {
		"",  "0", "1",	"-1", "[",  "]",  "{",	  "}",	  ",",	 ":",
		"^", "'", "\"", "\n", "&a", "*a", "null", "\xff", "1e9", "9223372036854775807",
	};
	struct bytes old = *bytes;
	size_t at = random_below(random, old.size + 1);
	size_t removed = random_below(random, ROTA_LESSER(old.size - at, 3) + 1);
	const char *added = tokens[random_below(random, ROTA_COUNT(tokens))];
	size_t length = strlen(added);

	if (!random_below(random, 3)) {
		added = old.data + random_below(random, old.size + 1);
		length = strnlen(added, random_below(random, 16));
	}
	/* Half of the time nothing moves, so that a header's stated length stays right. */
	if (random_below(random, 2))
		removed = length = ROTA_LESSER(length, old.size - at);
	memcpy(mempcpy(bytes->data + at, added, length), old.data + at + removed,
	       old.size - at - removed + 1);
	bytes->size += length - removed;
}

static void survive(struct bytes good, parse_fn *parse)
{
	struct rota_error err;
	uint64_t random = 1;
	unsigned accepted = 0;

	assert_ok(parse(&good, &err));
	for (unsigned round = 0; round < ROUNDS; round++) {
		struct bytes bytes = good;
		int rc;

		for (unsigned left = 1 + round % 3; left; left--)
			damage(&bytes, &random);
		err = (struct rota_error){ 0 };
		rc = parse(&bytes, &err);
		accepted += !rc;
		if (rc && (rc != ROTA_INVALID_ARGUMENT || !err.message[0]))
			ck_abort_msg("round %u: %s: %s", round, rota_code_name(rc), err.message);
	}
	ck_assert_uint_gt(accepted, ROUNDS / 100);
	ck_assert_uint_lt(accepted, ROUNDS / 2);
}

static struct bytes text_bytes(const char *text)
{
	struct bytes bytes = { .size = strlen(text) };

	memcpy(bytes.data, text, bytes.size);
	return bytes;
}

static int check_and_free(int rc, const struct rota_tensor *tensor)
{
	struct rota_error err;

	if (rc)
		return rc;
	assert_ok(rota_tensor_check(tensor, &err));
	free(tensor->data);
	return ROTA_OK;
}

static int parse_graph(const struct bytes *bytes, struct rota_error *err)
{
	int rc = compile_text(bytes->data, bytes->size, NULL, NULL, err);

	if (rc && (strncmp(err->message, "g.yaml:", 7) != 0 || err->message[7] == '0'))
		ck_abort_msg("no place in: %s", err->message);
	for (const char *at = err->message; rc && *at; at++)
		if (rota_char_is_control(*at))
			ck_abort_msg("a control character in: %s", err->message);
	return rc;
}

START_TEST(short_form_files)
{
	survive(text_bytes("workers: 2\n"
			   "inputs: [{name: n, dtype: int32, shape: []}]\n"
			   "nodes:\n"
			   " t: {Configure: ^n}\n"
			   " w:\n"
			   "  devices: CPU\n"
			   "  init: {i: 0, v: [1, 2]}\n"
			   "  while: {Less: [i, n]}\n"
			   "  nodes:\n"
			   "   c: {if: &a {Equal: [i, 1]}, then: {nodes: {r: {AllReduce: v}}},\n"
			   "       else: {nodes: {r: v@1, e: {Emit: [*a, ^t], device: CPU:0}}}}\n"
			   "  next: {i: {Add: [i, 1]}, v: c.r}\n"
			   "outputs: {y: w.v}\n"),
		parse_graph);
}
END_TEST

START_TEST(collectives_and_their_groups)
{
	survive(text_bytes("workers: 4\n"
			   "devices: GPU\n"
			   "assignment: [[0, 1], [3, 2]]\n"
			   "inputs: [{name: x, dtype: int8, shape: [-1, 8]}]\n"
			   "nodes:\n"
			   " a: {AllToAll: x, axis: 1, gather_axis: 0, over: ids, groups: [[0, 3], "
			   "[2, 1]]}\n"
			   " p: {Permute: a, destinations: [1, 0, null, 2], ring_order: [1, 0, 2, "
			   "3]}\n"
			   " c: {if: true, then: {Barrier: ^p, over: both, groups: [[1], [0]]}}\n"
			   " s: {Permute: {ReduceScatter: p, axis: -1}, shift: 1, over: replicas}\n"
			   "outputs: {y: {AllGather: {Reduce: s, root: 1}, axis: 1}}\n"),
		parse_graph);
}
END_TEST

START_TEST(graph_files)
{
	survive(text_bytes(
			"inputs: [{name: x, dtype: float32, shape: [-1, 2]}]\n"
			"nodes:\n"
			"- {name: w, op: Const, dtype: float32, value: [&a [1, 0], *a]}\n"
			"- {name: p, op: MatMul, inputs: [x, w:0], device: /gpu:1}\n"
			"- name: s0\n  op: AllReduce\n  inputs:\n  - p\n  instance: i\n"
			"- {name: s1, op: AllReduce, inputs: [x, ^p], instance: i, device: GPU:0}\n"
			"outputs: {y: s0}\n"),
		parse_graph);
}
END_TEST

static int parse_literal(const struct bytes *bytes, struct rota_error *err)
{
	struct rota_spec expected = { 0, 2, { ROTA_ANY_SIZE, ROTA_ANY_SIZE } };
	static const enum rota_dtype dtypes[] = { ROTA_INT64, ROTA_FLOAT16, ROTA_BYTES };
	struct rota_tensor tensor;

	expected.dtype = dtypes[bytes->size % ROTA_COUNT(dtypes)];
	return check_and_free(rota_literal_parse(bytes->data, &expected, &tensor, err), &tensor);
}

START_TEST(literals)
{
	survive(text_bytes("[[1, -2.0, 3e2], [40, 5, \"6\"]]"), parse_literal);
}
END_TEST

static int parse_npy(const struct bytes *bytes, struct rota_error *err)
{
	struct scratch_file file = scratch_file(*bytes);
	struct rota_tensor tensor;
	int rc = rota_npy_read(file.path, &tensor, err);

	close(file.fd);
	return check_and_free(rc, &tensor);
}

START_TEST(npy_files)
{
	survive(npy_bytes(1, "{'descr': '>i2', 'fortran_order': True, 'shape': (2, 3), }\n",
			  "aabbccddeeff", 12),
		parse_npy);
}
END_TEST

static struct bytes weights(void)
{
	return safetensors_bytes(
		"{\"w\":{\"dtype\":\"I16\",\"shape\":[2,3],\"data_offsets\":[10,22]}}",
		"0123456789aabbccddeeff", 22);
}

static int read_slice(struct bytes bytes, const char *text, struct rota_error *err)
{
	struct scratch_file scratch = scratch_file(bytes);
	struct rota_safetensors_slice slice = { 0 };
	struct rota_safetensors *file = NULL;
	struct rota_slice bounds = { 0 };
	int rc = rota_slice_extend(&bounds, text, err);

	if (!rc)
		rc = rota_safetensors_open(scratch.path, &file, err);
	if (!rc)
		rc = rota_safetensors_find(file, "w", &bounds, &slice, err);
	if (!rc) {
		struct rota_tensor tensor = { malloc(slice.size_bytes + 1), slice.size_bytes,
					      slice.spec };

		/* A slice that was found lies inside the file. */
		ck_assert_int_eq(rota_safetensors_read(file, &slice, tensor.data, err), ROTA_OK);
		check_and_free(ROTA_OK, &tensor);
	}
	rota_safetensors_close(file);
	close(scratch.fd);
	return rc;
}

static int parse_safetensors(const struct bytes *bytes, struct rota_error *err)
{
	return read_slice(*bytes, ":, 1:", err);
}

START_TEST(safetensors_files)
{
	survive(weights(), parse_safetensors);
}
END_TEST

static int parse_slice(const struct bytes *bytes, struct rota_error *err)
{
	return read_slice(weights(), bytes->data, err);
}

START_TEST(slices)
{
	survive(text_bytes("0:2, -2:3"), parse_slice);
}
END_TEST

Suite *test_suite(void)
{
	Suite *suite = suite_create("mutations");
	TCase *tests = tcase_create("all");

	tcase_add_test(tests, graph_files);
	tcase_add_test(tests, short_form_files);
	tcase_add_test(tests, collectives_and_their_groups);
	tcase_add_test(tests, literals);
	tcase_add_test(tests, npy_files);
	tcase_add_test(tests, safetensors_files);
	tcase_add_test(tests, slices);
	suite_add_tcase(suite, tests);
	return suite;
}
