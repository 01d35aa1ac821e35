/* NumPy's .npy files. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "graph/npy.h"
#include "tests/graph/fixtures.h"

#define HEADER(descr, order, shape) \
	"{'descr': '" descr "', 'fortran_order': " order ", 'shape': " shape ", }    \n"
#define BYTES(text) text, sizeof(text) - 1

static const struct {
	unsigned version;
	const char *header;
	const char *stored;
	size_t size_bytes;
	const char *spec;
	const char *expected;
} accepted[] = {
	{ 1, HEADER("<i2", "False", "(2,)"), BYTES("abcd"), "int16[2]", "abcd" },
	{ 2, HEADER("<f4", "False", "()"), BYTES("abcd"), "float32[]", "abcd" },
	{ 3, HEADER("<f2", "False", "(1, 2)"), BYTES("abcd"), "float16[1, 2]", "abcd" },
	{ 1, HEADER(">u4", "False", "(2,)"), BYTES("abcdefgh"), "uint32[2]", "dcbahgfe" },
	{ 1, HEADER(">f8", "False", "(1,)"), BYTES("abcdefgh"), "float64[1]", "hgfedcba" },
	{ 1, HEADER("|b1", "False", "(3,)"), BYTES("\0\1\2"), "bool[3]", "\0\1\1" },
	{ 1, HEADER("|u1", "True", "(2, 3)"), BYTES("adbecf"), "uint8[2, 3]", "abcdef" },
	{ 1, HEADER("|i1", "True", "(2, 3, 2)"), BYTES("agciekbhdjfl"), "int8[2, 3, 2]",
	  "abcdefghijkl" },
	{ 1, HEADER(">i2", "True", "(2, 2)"), BYTES("bafedchg"), "int16[2, 2]", "abcdefgh" },
	{ 1, HEADER("<i8", "True", "(3, 0)"), BYTES(""), "int64[3, 0]", "" },
	/* As Python 2 and other libraries write them. */
	{ 1, HEADER("|u1", "False", "(1L, 2L)"), BYTES("ab"), "uint8[1, 2]", "ab" },
	{ 1, "{\"shape\":(2),\"fortran_order\":False,\"descr\":\"<u1\"}", BYTES("ab"), "uint8[2]",
	  "ab" },
};

static struct bytes accepted_bytes(int index)
{
	return npy_bytes(accepted[index].version, accepted[index].header, accepted[index].stored,
			 accepted[index].size_bytes);
}

START_TEST(arrays_come_out_row_major_and_little_endian)
{
	struct rota_tensor tensor;
	struct rota_error err;

	assert_ok(rota_npy_read(scratch_file(accepted_bytes(_i)).path, &tensor, &err));
	assert_tensor_is(tensor, accepted[_i].spec, accepted[_i].expected, accepted[_i].size_bytes);
	free(tensor.data);
}
END_TEST

static void assert_npy_refused(struct bytes bytes, const char *message)
{
	struct scratch_file file = scratch_file(bytes);
	struct rota_tensor tensor;
	struct rota_error err;

	assert_fails(rota_npy_read(file.path, &tensor, &err), ROTA_INVALID_ARGUMENT, message);
	ck_assert_ptr_eq(strstr(err.message, file.path), err.message);
	close(file.fd);
}

START_TEST(a_file_cut_anywhere_is_refused)
{
	for (struct bytes bytes = accepted_bytes(_i); bytes.size--;)
		assert_npy_refused(bytes, "the file is cut short");
}
END_TEST

static const struct mistake bad_headers[] = {
	{ HEADER("|O", "False", "(1,)"), "pickled Python objects" },
	{ HEADER("<U3", "False", "(1,)"), "the type '<U3' is not supported" },
	{ HEADER("<c8", "False", "(1,)"), "the type '<c8' is not supported" },
	{ "{'descr': [('a', '<i4')], 'fortran_order': False, 'shape': (1,)}",
	  "records are not supported" },
	{ HEADER("|u1", "0", "(1,)"), "no fortran_order" },
	{ HEADER("|u1", "False", "(-1,)"), "not a tuple of at most 8 sizes" },
	{ HEADER("|u1", "False", "(1, 1, 1, 1, 1, 1, 1, 1, 1)"), "not a tuple of at most 8 sizes" },
	{ HEADER("|u1", "False", "(99999999999999999999,)"), "not a tuple of at most 8 sizes" },
	{ HEADER("|u1", "False", "(4294967296, 4294967296)"), "larger than the limit of 256 GiB" },
	{ HEADER("|u1", "False", "(100000000000,)"), "cut short: uint8[100000000000] takes" },
};

START_TEST(a_bad_header_is_explained)
{
	assert_npy_refused(npy_bytes(1, bad_headers[_i].text, BYTES("abcdefgh")),
			   bad_headers[_i].message);
}
END_TEST

START_TEST(other_files_are_explained)
{
	struct rota_tensor tensor;
	struct rota_error err;

	assert_npy_refused((struct bytes){ 9, "1, 2, 3\r\n" }, "not a .npy file");
	assert_npy_refused((struct bytes){ 30, "PK\3\4" }, "a zip archive, such as .npz");
	assert_npy_refused(npy_bytes(4, "", BYTES("")), "version 4 is not supported");
	assert_npy_refused((struct bytes){ 12, "\x93NUMPY\2\0\xff\xff\xff\xff" },
			   "the header has 4294967295 bytes; the limit is 10000");
	assert_fails(rota_npy_read("/nonexistent.npy", &tensor, &err), ROTA_NOT_FOUND,
		     "/nonexistent.npy: No such file");
}
END_TEST

START_TEST(a_pipe_will_do)
{
	struct bytes bytes = accepted_bytes(0);
	struct rota_tensor tensor;
	struct rota_error err;
	char path[32];
	int ends[2];

	ck_assert_int_eq(pipe(ends), 0);
	ck_assert_int_eq(write(ends[1], bytes.data, bytes.size), bytes.size);
	snprintf(path, sizeof(path), "/proc/self/fd/%d", ends[0]);
	assert_ok(rota_npy_read(path, &tensor, &err));
	assert_tensor_is(tensor, "int16[2]", BYTES("abcd"));
	free(tensor.data);
}
END_TEST

Suite *test_suite(void)
{
	Suite *suite = suite_create("npy");
	TCase *tests = tcase_create("all");

	tcase_add_loop_test(tests, arrays_come_out_row_major_and_little_endian, 0,
			    ROTA_COUNT(accepted));
	tcase_add_loop_test(tests, a_file_cut_anywhere_is_refused, 0, 3);
	tcase_add_loop_test(tests, a_bad_header_is_explained, 0, ROTA_COUNT(bad_headers));
	tcase_add_test(tests, other_files_are_explained);
	tcase_add_test(tests, a_pipe_will_do);
	suite_add_tcase(suite, tests);
	return suite;
}
