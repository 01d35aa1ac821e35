/* HTTP itself: framing, compression, and requests that arrive in any pieces. */
#include <stdlib.h>
#include <zlib.h>

#include "tests/serve/client.h"
#include "tests/support/random.h"

#define GENERATE "POST " NEGATE "/generate HTTP/1.1\r\n"
#define THREE "Content-Length: 8\r\n\r\n{'x': 3}"

enum {
	MOST_NUMBERS = 40000,
	BUFFER_BYTES = 1 << 20,
};

static const struct {
	const char *text;
	int status;
	const char *phrase;
	bool closes;
} requests[] = {
	{ GENERATE "Connection: Upgrade\r\nUpgrade: h2c\r\nEmpty:\r\n" THREE, 200, "-3", false },
	{ GENERATE "content-encoding: Identity \r\n" THREE, 200, "-3", false },
	{ GENERATE "Transfer-Encoding: chunked\r\n\r\n3;a=b\r\n{'x\r\n5\r\n': 3}\r\n0\r\n"
		   "Content-Encoding: gzip\r\n\r\n",
	  200, "-3", false },
	{ GENERATE "Content-Encoding: br\r\n" THREE, 415, "expected gzip, deflate or none", false },
	{ GENERATE "Content-Encoding: gzip\r\n" THREE, 400, "cannot decompress", false },
	{ GENERATE "Inference-Header-Content-Length: 9\r\n" THREE, 400, "within the body", false },
	{ GENERATE "Connection: close\r\n" THREE, 200, "-3", true },
	{ "GET /v2 HTTP/1.0\r\n\r\n", 200, "rota", true },
	{ "GET /v2 HTTP/1.0\r\nConnection: keep-alive\r\n\r\n", 200, "rota", false },
	{ "GET http://localhost/v2?a=http://b/c HTTP/1.1\r\n\r\n", 200, "rota", false },
	{ "DELETE /v2 HTTP/1.1\r\n\r\n", 405, "GET", false },
	{ "POST /absent HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: 9\r\n\r\n", 404, "",
	  true },
	{ GENERATE "Content-Length: 1048577\r\n\r\n", 413, "--max-body", true },
	{ GENERATE "Content-Length: 8\r\nTransfer-Encoding: chunked\r\n\r\n", 400, "not HTTP",
	  true },
	{ GENERATE "Content-Length: 7\r\n" THREE, 400, "Content-Length", true },
	{ GENERATE "Transfer-Encoding: gzip\r\n\r\n{}", 400, "Transfer-Encoding", true },
	{ GENERATE "Transfer-Encoding: chunked\r\n\r\nxyz\r\n", 400, "chunk size", true },
	{ "GET /v2 HTTP/1.1\r\nA: b\rContent-Length: 1\r\n\r\n", 400, "not HTTP", true },
	{ "GET /v2 HTTP/2.0\r\n\r\n", 505, "HTTP/1.1", true },
	{ "\x16\x03\x01", 400, "not HTTP", true },
};

START_TEST(a_connection_lasts_unless_its_framing_is_in_doubt)
{
	const struct test_server server = start_server("--max-body 1");

	for (size_t i = 0; i < ROTA_COUNT(requests); i++) {
		FILE *connection = connect_to(&server);

		send_text(connection, "%s", requests[i].text);
		expect_response(read_response(connection), requests[i].status, requests[i].phrase);
		send_request(connection, "/v2", NULL);
		expect_response(read_response(connection), requests[i].closes ? 0 : 200, "");
		fclose(connection);
	}
	stop_server(&server);
}
END_TEST

START_TEST(pipelining_head_continue_and_old_streams)
{
	const struct test_server server = start_server("");
	FILE *connection = connect_to(&server);
	char rest[512] = "";

	send_text(connection, GENERATE THREE "HEAD /v2 HTTP/1.1\r\n\r\n" GENERATE
					     "Expect: 100-continue\r\nContent-Length: 8\r\n\r\n");
	expect_response(read_response(connection), 200, "-3");
	expect_response(read_head(connection), 200, "");
	expect_response(read_head(connection), 100, "");
	send_text(connection, "{'x': 5}");
	expect_response(read_response(connection), 200, "-5");
	send_text(connection,
		  "POST " COUNT "/generate_stream HTTP/1.0\r\nContent-Length: 22\r\n\r\n"
		  "{'n': 1, 'divisor': 1}");
	require(strstr(read_head(connection).head, "text/event-stream"));
	require(fread(rest, 1, sizeof(rest) - 1, connection) && feof(connection));
	require(strncmp(rest, "data: ", strlen("data: ")) == 0 && strstr(rest, "\"rest\": 0}\n\n"));
	fclose(connection);
	stop_server(&server);
}
END_TEST

START_TEST(a_blank_line_after_a_body_is_no_request_to_wait_for)
{
	const struct test_server server = start_server("--drain-limit 3600 --client-timeout 3600");
	FILE *connection = connect_to(&server);

	send_text(connection, GENERATE THREE "\r\n");
	expect_response(read_response(connection), 200, "-3");
	stop_server(&server);
	fclose(connection);
}
END_TEST

/* In place. zlib writes a gzip header for windows past 15. */
static size_t compress_body(char *body, size_t size_bytes, bool gzip)
{
	static Bytef packed[BUFFER_BYTES];
	z_stream stream = { (Bytef *)body, (uInt)size_bytes, .next_out = packed,
			    .avail_out = sizeof(packed) };

	require(deflateInit2(&stream, 1, Z_DEFLATED, gzip ? 31 : 15, 8, 0) == Z_OK);
	require(deflate(&stream, Z_FINISH) == Z_STREAM_END && deflateEnd(&stream) == Z_OK);
	memcpy(body, packed, stream.total_out);
	return stream.total_out;
}

static size_t piece_of(uint64_t *seed, size_t left_bytes)
{
	return 1 +
	       random_below(seed, random_below(seed, 2) ? ROTA_LESSER(left_bytes, 9) : left_bytes);
}

static size_t write_body(char *body, const int32_t *numbers, size_t count, bool binary, FILE *head)
{
	char *end = body + sprintf(body,
				   "{\"parameters\": {\"binary_data_output\": true}, \"inputs\": "
				   "[{\"name\": \"x\", \"datatype\": \"INT32\", \"shape\": [%zu], ",
				   count);

	if (binary) {
		end += sprintf(end, "\"parameters\": {\"binary_data_size\": %zu}}]}", 4 * count);
		fprintf(head, "Inference-Header-Content-Length: %td\r\n", end - body);
		return (size_t)((char *)mempcpy(end, numbers, 4 * count) - body);
	}
	end = stpcpy(end, "\"data\": [");
	for (size_t i = 0; i < count; i++)
		end += sprintf(end, "%s%d", i ? "," : "", numbers[i]);
	return (size_t)(stpcpy(end, "]}]}") - body);
}

static void write_request(FILE *wire, uint64_t *seed, const int32_t *numbers, size_t count)
{
	static char body[BUFFER_BYTES];
	const uint32_t compression = random_below(seed, 4);

	fputs("POST " NEGATE "/infer HTTP/1.1\r\n", wire);

	size_t size_bytes = write_body(body, numbers, count, random_below(seed, 2), wire);

	if (compression < 2) {
		size_bytes = compress_body(body, size_bytes, compression);
		fprintf(wire, "Content-Encoding: %s\r\n", compression ? "gzip" : "deflate");
	}
	if (random_below(seed, 2)) {
		fprintf(wire, "Content-Length: %zu\r\n\r\n", size_bytes);
		fwrite(body, 1, size_bytes, wire);
		return;
	}
	fputs("Transfer-Encoding: chunked\r\n", wire);
	for (size_t at = 0, piece; at < size_bytes; at += piece) {
		piece = piece_of(seed, size_bytes - at);
		fprintf(wire, "\r\n%zx\r\n", piece);
		fwrite(body + at, 1, piece, wire);
	}
	fputs("\r\n0\r\n\r\n", wire);
}

START_TEST(any_encoding_in_any_pieces_gives_the_same_answer)
{
	const struct test_server server = start_server("");
	FILE *connection = connect_to(&server);
	static int32_t numbers[MOST_NUMBERS];

	for (uint64_t trial = 0, seed = 1; trial < 200; trial++) {
		const size_t count = random_below(&seed, trial % 8 ? 20 : MOST_NUMBERS);
		size_t size_bytes;
		char *text;
		FILE *wire = open_memstream(&text, &size_bytes);

		for (size_t i = 0; i < count; i++)
			numbers[i] = trial % 3 ? (int32_t)random_below(&seed, INT32_MAX) : -1;
		write_request(wire, &seed, numbers, count);
		fclose(wire);
		for (size_t at = 0, piece; at < size_bytes; at += piece) {
			piece = piece_of(&seed, size_bytes - at);
			send_bytes(connection, text + at, piece);
		}
		free(text);
		expect_negated(read_response(connection), numbers, count);
	}
	fclose(connection);
	stop_server(&server);
}
END_TEST

START_TEST(heads_chunks_and_inflated_bodies_have_limits)
{
	const struct test_server server = start_server("--max-body 1");
	static char spaces[2 << 20];
	FILE *connection = connect_to(&server);

	send_text(connection, "GET /v2 HTTP/1.1\r\nA: b%16000s\r\n\r\n", "");
	expect_response(read_response(connection), 200, "");
	send_text(connection, "GET /v2 HTTP/1.1\r\nA: b%17000s\r\n\r\n", "");
	expect_response(read_response(connection), 431, "over 16384 bytes");
	fclose(connection);

	connection = connect_to(&server);
	memset(spaces, ' ', sizeof(spaces));
	send_text(connection, GENERATE "Transfer-Encoding: chunked\r\n\r\n200000\r\n");
	send_bytes(connection, spaces, sizeof(spaces));
	expect_response(read_response(connection), 413, "over 1048576 bytes");
	fclose(connection);

	const size_t size_bytes = compress_body(spaces, sizeof(spaces), true);

	connection = connect_to(&server);
	send_text(connection, GENERATE "Content-Encoding: gzip\r\nContent-Length: %zu\r\n\r\n",
		  size_bytes);
	send_bytes(connection, spaces, size_bytes);
	expect_response(read_response(connection), 413, "decompressed");
	send_text(connection, GENERATE "Content-Encoding: gzip\r\nContent-Length: 20\r\n\r\n");
	send_bytes(connection, spaces, 20);
	expect_response(read_response(connection), 400, "cut short");
	fclose(connection);
	stop_server(&server);
}
END_TEST

Suite *test_suite(void)
{
	TCase *tests;
	Suite *suite = suite_with_case("HTTP", &tests);

	tcase_add_test(tests, a_connection_lasts_unless_its_framing_is_in_doubt);
	tcase_add_test(tests, pipelining_head_continue_and_old_streams);
	tcase_add_test(tests, a_blank_line_after_a_body_is_no_request_to_wait_for);
	tcase_add_test(tests, any_encoding_in_any_pieces_gives_the_same_answer);
	tcase_add_test(tests, heads_chunks_and_inflated_bodies_have_limits);
	return suite;
}
