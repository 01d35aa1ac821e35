#include "tools/serve/body.h"

#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#define ZLIB_CONST
#include <zlib.h>

#include "base/library.h"
#include "base/scalar.h"
#include "tools/serve/call.h"

#define ZLIB_FUNCTIONS(X) X(inflateInit2_) X(inflate) X(inflateEnd)

enum {
	ZLIB_OR_GZIP = MAX_WBITS + 32,
	INFLATED_PIECE_BYTES = 16 << 10,
};

/* Loaded when it is first needed, so that no other command pays for it at start-up. */
static struct {
	ZLIB_FUNCTIONS(ROTA_LIBRARY_POINTER)
} zlib;

static struct rota_library zlib_library = {
	.title = "zlib",
	.file = "libz.so.1",
	.symbols = (const char *const[]){ ZLIB_FUNCTIONS(ROTA_LIBRARY_SYMBOL) NULL },
	.pointers = &zlib,
};

static int begin_inflating(struct call *call, const char *encoding, struct rota_error *err)
{
	struct body *body = &call->body;

	if (strcasecmp(encoding, "gzip") != 0 && strcasecmp(encoding, "deflate") != 0) {
		call->refusal = 415;
		return rota_fail(err, ROTA_INVALID_ARGUMENT,
				 "Content-Encoding is '%.40s'; expected gzip, deflate or none",
				 encoding);
	}

	int rc = rota_library_load(&zlib_library, err);

	if (rc)
		return rc;
	body->size_bytes = HTTP_UNKNOWN_SIZE;
	body->inflater = calloc(1, sizeof(z_stream));
	if (!body->inflater || zlib.inflateInit2_(body->inflater, ZLIB_OR_GZIP, ZLIB_VERSION,
						  sizeof(z_stream)) != Z_OK)
		return rota_fail_memory(err);
	return ROTA_OK;
}

static int measure_json(struct call *call, const char *length, struct rota_error *err)
{
	struct body *body = &call->body;
	const uint64_t most_bytes =
		ROTA_LESSER(body->size_bytes, call->server->options->http.body_bytes);

	body->json_bytes = body->size_bytes;
	if (length && (rota_scalar_parse(length, ROTA_UINT64, &body->json_bytes, NULL) ||
		       body->json_bytes > most_bytes))
		return rota_fail(err, ROTA_INVALID_ARGUMENT,
				 "Inference-Header-Content-Length is '%.40s'; expected a number of "
				 "bytes within the body",
				 length);
	return ROTA_OK;
}

/* With room for a terminator. */
static int make_room_for_json(struct call *call, size_t extra_bytes, struct rota_error *err)
{
	int rc = call_charge(call, extra_bytes, err);

	if (!rc && !rota_array_reserve(&call->body.json, extra_bytes + 1))
		return rota_fail_memory(err);
	return rc;
}

int body_begin(struct call *call, const struct http_head *head, struct rota_error *err)
{
	struct body *body = &call->body;
	int rc = ROTA_OK;

	body->size_bytes = head->body_bytes;
	if (head->content_encoding && strcasecmp(head->content_encoding, "identity") != 0)
		rc = begin_inflating(call, head->content_encoding, err);
	if (!rc)
		rc = measure_json(call, head->inference_header_length, err);
	if (rc)
		return rc;
	return make_room_for_json(
		call, body->json_bytes == HTTP_UNKNOWN_SIZE ? 0 : body->json_bytes, err);
}

int body_expect(struct body *body, void *data, size_t size_bytes, struct rota_error *err)
{
	body->tensor_bytes += size_bytes;
	if (size_bytes && !rota_array_push(&body->tensors, ((struct iovec){ data, size_bytes })))
		return rota_fail_memory(err);
	return ROTA_OK;
}

static struct iovec next_place(const struct body *body)
{
	if (!body->json_read)
		return (struct iovec){ body->json.items + body->json.count,
				       body->json_bytes - body->json.count };
	if (body->tensors_filled < body->tensors.count)
		return body->tensors.items[body->tensors_filled];
	return (struct iovec){ 0 };
}

struct iovec body_room(const struct body *body)
{
	return body->inflater || body->json_bytes == HTTP_UNKNOWN_SIZE ? (struct iovec){ 0 }
								       : next_place(body);
}

static int fail_size(const struct body *body, const char *how, uint64_t size_bytes,
		     struct rota_error *err)
{
	return rota_fail(err, ROTA_INVALID_ARGUMENT,
			 "the body has %s%" PRIu64 " bytes, but its JSON takes %" PRIu64
			 " and its binary tensors %" PRIu64,
			 how, size_bytes, body->json_bytes, body->tensor_bytes);
}

static int read_json(struct call *call, struct rota_error *err)
{
	struct body *body = &call->body;
	struct json_value *root;

	body->json.items[body->json.count] = '\0';
	body->json_bytes = body->json.count;
	body->json_read = true;

	int rc = json_read(body->json.items, body->json.count, &root, err);

	if (!rc)
		rc = call->dialect->read(call, root, err);
	free(root);
	free(body->json.items);
	body->json = (http_bytes){ 0 };
	call_refund(call, body->json_bytes);
	if (!rc && body->size_bytes != HTTP_UNKNOWN_SIZE &&
	    body->size_bytes != body->json_bytes + body->tensor_bytes)
		return fail_size(body, "", body->size_bytes, err);
	return rc;
}

static int note_placed(struct call *call, size_t size_bytes, struct rota_error *err)
{
	struct body *body = &call->body;

	body->taken_bytes += size_bytes;
	if (!body->json_read) {
		body->json.count += size_bytes;
		return body->json.count == body->json_bytes ? read_json(call, err) : ROTA_OK;
	}

	struct iovec *rest = &body->tensors.items[body->tensors_filled];

	*rest = (struct iovec){ (char *)rest->iov_base + size_bytes, rest->iov_len - size_bytes };
	body->tensors_filled += !rest->iov_len;
	return ROTA_OK;
}

static int take_plain(struct call *call, const char *data, size_t size_bytes,
		      struct rota_error *err)
{
	struct body *body = &call->body;
	int rc = ROTA_OK;

	if (body->json_bytes == HTTP_UNKNOWN_SIZE)
		rc = make_room_for_json(call, size_bytes, err);
	while (!rc && size_bytes) {
		const struct iovec place = next_place(body);
		const size_t used_bytes = ROTA_LESSER(place.iov_len, size_bytes);

		if (!place.iov_base)
			return fail_size(body, "over ", body->taken_bytes, err);
		if (place.iov_base != data)
			memcpy(place.iov_base, data, used_bytes);
		data += used_bytes;
		size_bytes -= used_bytes;
		rc = note_placed(call, used_bytes, err);
	}
	return rc;
}

static int inflate_piece(struct call *call, struct rota_error *err)
{
	struct body *body = &call->body;
	z_stream *stream = body->inflater;
	char piece[INFLATED_PIECE_BYTES];

	stream->next_out = (Bytef *)piece;
	stream->avail_out = sizeof(piece);

	const int result = zlib.inflate(stream, Z_NO_FLUSH);
	const size_t size_bytes = sizeof(piece) - stream->avail_out;

	stream->next_out = NULL;
	body->inflated_all = result == Z_STREAM_END;
	if (body->inflated_all ? stream->avail_in : result != Z_OK && result != Z_BUF_ERROR)
		return rota_fail(err, ROTA_INVALID_ARGUMENT, "cannot decompress the body: %s",
				 stream->msg ? stream->msg : "it has stray bytes");

	int rc = call_check_size(call, "the body, decompressed,", body->taken_bytes + size_bytes,
				 err);

	return rc ? rc : take_plain(call, piece, size_bytes, err);
}

int body_take(struct call *call, const char *data, size_t size_bytes, struct rota_error *err)
{
	z_stream *stream = call->body.inflater;
	int rc;

	if (!stream)
		return take_plain(call, data, size_bytes, err);
	stream->next_in = (const Bytef *)data;
	stream->avail_in = (uInt)size_bytes;
	do
		rc = inflate_piece(call, err);
	while (!rc && !call->body.inflated_all && (stream->avail_in || !stream->avail_out));
	return rc;
}

int body_end(struct call *call, struct rota_error *err)
{
	struct body *body = &call->body;

	if (body->inflater && !body->inflated_all)
		return rota_fail(err, ROTA_INVALID_ARGUMENT,
				 "cannot decompress the body: it is cut short");
	body->size_bytes = body->taken_bytes;
	if (!body->json_read && (body->json_bytes == HTTP_UNKNOWN_SIZE || !body->json_bytes))
		return read_json(call, err);
	if (body->size_bytes != body->json_bytes + body->tensor_bytes)
		return fail_size(body, "", body->size_bytes, err);
	return ROTA_OK;
}

void body_free(struct body *body)
{
	if (body->inflater)
		zlib.inflateEnd(body->inflater);
	free(body->inflater);
	free(body->json.items);
	free(body->tensors.items);
}
