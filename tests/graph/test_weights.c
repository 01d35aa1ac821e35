/* Constants that are slices of safetensors files. */
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "graph/safetensors.h"
#include "tests/graph/fixtures.h"

#define ONLY(dtype, shape, offsets) \
	"{\"w\":{\"dtype\":\"" dtype "\",\"shape\":" shape ",\"data_offsets\":" offsets "}}"

static const char header[] =
	"{\"__metadata__\":{\"format\":\"pt\"},"
	"\"cube\":{\"dtype\":\"U8\",\"shape\":[2,3,4],\"data_offsets\":[0,24]},"
	"\"h.0.weight\":{\"dtype\":\"BF16\",\"shape\":[2,2],\"data_offsets\":[24,32]},"
	"\"mask\":{\"dtype\":\"BOOL\",\"shape\":[],\"data_offsets\":[32,33]},"
	"\"scales\":{\"dtype\":\"F8_E4M3\",\"shape\":[1],\"data_offsets\":[33,34]}}   ";
static const char data[] = "abcdefghijklmnopqrstuvwxAABBCCDD!?";

static struct bytes model(void)
{
	return safetensors_bytes(header, data, strlen(data));
}

/* A graph whose one node, on line 2, is a Const from a file of @bytes. */
static const char *graph_reading(struct bytes bytes, const char *keys)
{
	static char text[256];

	snprintf(text, sizeof(text), "nodes:\n- {name: w, op: Const, file: %s, %s}",
		 scratch_file(bytes).path, keys);
	return text;
}

static void assert_weight_refused(struct bytes bytes, const char *keys, const char *message)
{
	const char *text = graph_reading(bytes, keys);
	struct rota_error err;

	assert_fails(compile_text(text, strlen(text), NULL, NULL, &err), ROTA_INVALID_ARGUMENT,
		     message);
	ck_assert_ptr_eq(strstr(err.message, "g.yaml:2: node 'w': "), err.message);
}

static const struct {
	const char *keys;
	const char *spec;
	const char *data;
} slices[] = {
	{ "tensor: cube", "uint8[2, 3, 4]", "abcdefghijklmnopqrstuvwx" },
	{ "tensor: cube, slice: '1:'", "uint8[1, 3, 4]", "mnopqrstuvwx" },
	{ "tensor: cube, slice: [':', 1:2]", "uint8[2, 1, 4]", "efghqrst" },
	{ "tensor: cube, slice: ':, :, -1:'", "uint8[2, 3, 1]", "dhlptx" },
	{ "tensor: cube, slice: ['1:2', ' : -1 ', '1:3']", "uint8[1, 2, 2]", "nors" },
	{ "tensor: cube, slice: ':, 3:3'", "uint8[2, 0, 4]", "" },
	{ "tensor: h.0.weight, slice: ':, 1:', dtype: bfloat16", "bfloat16[2, 1]", "BBDD" },
	{ "tensor: mask", "bool[]", "\1" },
};

START_TEST(a_slice_holds_what_numpy_would_give)
{
	const struct rota_plan *plan = plan_of(graph_reading(model(), slices[_i].keys));

	assert_tensor_is(find_constant(plan, "Const w"), slices[_i].spec, slices[_i].data,
			 strlen(slices[_i].data));
}
END_TEST

static const struct mistake bad_keys[] = {
	{ "tensor: h.0.wieght", "has no tensor 'h.0.wieght'; did you mean 'h.0.weight'?" },
	{ "tensor: __metadata__", "has no tensor '__metadata__'" },
	{ "tensor: scales", "tensor 'scales': its dtype, F8_E4M3, is not supported" },
	{ "tensor: cube, dtype: int8", "its dtype is int8, but the tensor is uint8[2, 3, 4]" },
	{ "tensor: cube, slice: ':, 0:4'", "0:4 does not fit dimension 1 of uint8[2, 3, 4]" },
	{ "tensor: cube, slice: '-3:'", "the slice -3:2 does not fit dimension 0" },
	{ "tensor: cube, slice: '2:1'", "the slice 2:1 does not fit dimension 0" },
	{ "tensor: cube, slice: '-9223372036854775808:'", "does not fit dimension 0" },
	{ "tensor: mask, slice: ':'", "the slice has 1 dimension, but the tensor is bool[]" },
	{ "tensor: cube, slice: 1", "slice: expected start:stop" },
	{ "tensor: cube, slice: '0:2:1'", "slice: expected start:stop" },
	{ "tensor: cube, slice: '0:2,'", "slice: expected start:stop" },
	{ "tensor: cube, slice: ':99999999999999999999'", "slice: expected start:stop" },
	{ "tensor: cube, slice: ':,:,:,:,:,:,:,:,:'", "more dimensions than the limit of 8" },
};

START_TEST(a_wrong_tensor_or_slice_is_explained)
{
	assert_weight_refused(model(), bad_keys[_i].text, bad_keys[_i].message);
}
END_TEST

static const struct mistake bad_headers[] = {
	{ "", "the header is not a JSON object" },
	{ "[]", "the header is not a JSON object" },
	{ "{\"w\":", "the header is not a JSON object: unexpected end of data" },
	{ "[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[", "nesting too deep" },
	{ "{\"w\":null}", "tensor 'w': it has no dtype" },
	{ "{\"w\":[]}", "tensor 'w': it has no dtype" },
	{ ONLY("U8", "4", "[0,4]"), "its shape is not a list of at most 8 sizes" },
	{ ONLY("U8", "[-4]", "[0,4]"), "its shape is not a list" },
	{ ONLY("U8", "[4.0]", "[0,4]"), "its shape is not a list" },
	{ ONLY("U8", "[1,1,1,1,1,1,1,1,4]", "[0,4]"), "its shape is not a list" },
	{ ONLY("U8", "[4294967296,4294967296]", "[0,0]"), "larger than the limit of 256 GiB" },
	{ ONLY("F32", "[4]", "[0,4]"), "data_offsets do not span the 16 bytes of float32[4]" },
	{ ONLY("U8", "[4]", "[4,0]"), "data_offsets do not span" },
	{ ONLY("U8", "[4]", "[-4,0]"), "data_offsets do not span" },
	{ ONLY("U8", "[4]", "[4]"), "data_offsets do not span" },
	{ ONLY("U8", "[4]", "[18446744073709551611,18446744073709551615]"),
	  "data_offsets do not span" },
	{ ONLY("U8", "[4]", "[1,5]"), "it has 4 bytes of data, and the tensor ends at 5" },
};

START_TEST(a_corrupt_header_is_explained)
{
	assert_weight_refused(safetensors_bytes(bad_headers[_i].text, "abcd", 4), "tensor: w",
			      bad_headers[_i].message);
}
END_TEST

START_TEST(other_files_are_explained)
{
	static const char missing[] = "nodes: [{name: w, op: Const, file: /none, tensor: t}]";
	struct bytes cut = model();
	struct rota_error err;

	cut.size = 100;
	assert_weight_refused(cut, "tensor: cube",
			      "not a whole safetensors file: it has 100 bytes");
	assert_weight_refused((struct bytes){ 0 }, "tensor: w", "the file is cut short");
	assert_weight_refused((struct bytes){ 8, "\xff\xff\xff\xff\xff\xff\xff\xff" }, "tensor: w",
			      "claims a header of 18446744073709551615");
	assert_weight_refused((struct bytes){ 100, "version https:" }, "tensor: w",
			      "a Git LFS pointer");
	assert_refused("nodes: [{name: w, op: Const, file: /, tensor: t}]",
		       "g.yaml:1: node 'w': /: not a regular file");
	assert_fails(compile_text(missing, strlen(missing), NULL, NULL, &err), ROTA_NOT_FOUND,
		     "g.yaml:1: node 'w': /none: cannot open: No such file");
}
END_TEST

START_TEST(a_file_that_shrinks_after_it_was_opened_is_an_error)
{
	struct scratch_file scratch = scratch_file(model());
	struct rota_safetensors_slice slice;
	struct rota_safetensors *file;
	struct rota_error err;
	char out[24];

	assert_ok(rota_safetensors_open(scratch.path, &file, &err));
	assert_ok(rota_safetensors_find(file, "cube", &(struct rota_slice){ 0 }, &slice, &err));
	ck_assert_int_eq(ftruncate(scratch.fd, (off_t)slice.offset + 1), 0);
	assert_fails(rota_safetensors_read(file, &slice, out, &err), ROTA_INVALID_ARGUMENT,
		     "the file is cut short");
	rota_safetensors_close(file);
}
END_TEST

START_TEST(e20_a_slice_is_stored_once_however_it_is_spelt)
{
	struct scratch_file file = scratch_file(model());
	const struct rota_plan *plan;
	struct rota_graph *graph;
	struct rota_error err;
	char text[512];
	int free_fd = dup(file.fd);

	close(free_fd);
	/* The first path is relative to the graph file's folder. */
	snprintf(text, sizeof(text),
		 "nodes:\n"
		 "- {name: a, op: Const, file: ./%d, tensor: cube, slice: '1:2', device: CPU:0}\n"
		 "- {name: b, op: Const, file: %s, tensor: cube, slice: '-1:, :', device: GPU:1}\n"
		 "- {name: c, op: Const, file: %s, tensor: cube, slice: ':1'}\n",
		 file.fd, file.path, file.path);
	assert_ok(rota_graph_parse("/proc/self/fd/g.yaml", text, strlen(text), 0, &graph, &err));
	plan = plan_of_graph(graph);
	rota_graph_free(graph);
	ck_assert_uint_eq(plan->constants.count, 2);
	ck_assert_ptr_eq(find_constant(plan, "Const a").data, find_constant(plan, "Const b").data);
	ck_assert_msg(fcntl(free_fd, F_GETFD) < 0, "the weights are still open");
}
END_TEST

START_TEST(an_outline_has_the_sizes_of_weights_but_not_their_data)
{
	static const struct rota_compile_options options = { .outline = true };
	struct bytes huge =
		safetensors_bytes(ONLY("U8", "[68719476736]", "[0,68719476736]"), "", 0);
	struct scratch_file file = scratch_file(huge);
	const struct rota_plan_constant *constants;
	const struct rota_plan *plan = NULL;
	struct rota_error err;
	char text[128];

	ck_assert_int_eq(ftruncate(file.fd, (off_t)huge.size + (INT64_C(64) << 30)), 0);
	snprintf(text, sizeof(text), "nodes: [{name: w, op: Const, file: %s, tensor: w}]",
		 file.path);
	assert_ok(compile_text(text, strlen(text), &options, &plan, &err));
	constants = rota_plan_items(plan, plan->constants);
	ck_assert_uint_eq(constants[0].size_bytes, UINT64_C(64) << 30);
	ck_assert_uint_lt(plan->header.size_bytes, 4096);
}
END_TEST

Suite *test_suite(void)
{
	Suite *suite = suite_create("weights");
	TCase *tests = tcase_create("all");

	tcase_add_loop_test(tests, a_slice_holds_what_numpy_would_give, 0, ROTA_COUNT(slices));
	tcase_add_loop_test(tests, a_wrong_tensor_or_slice_is_explained, 0, ROTA_COUNT(bad_keys));
	tcase_add_loop_test(tests, a_corrupt_header_is_explained, 0, ROTA_COUNT(bad_headers));
	tcase_add_test(tests, other_files_are_explained);
	tcase_add_test(tests, a_file_that_shrinks_after_it_was_opened_is_an_error);
	tcase_add_test(tests, e20_a_slice_is_stored_once_however_it_is_spelt);
	tcase_add_test(tests, an_outline_has_the_sizes_of_weights_but_not_their_data);
	suite_add_tcase(suite, tests);
	return suite;
}
