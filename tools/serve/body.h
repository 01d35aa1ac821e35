/*
 * A call's body: JSON, and then any binary tensors, perhaps compressed. Each byte is put straight
 * where it belongs, which for a tensor is the shared memory that the workers will read.
 */
#ifndef ROTA_TOOLS_SERVE_BODY_H
#define ROTA_TOOLS_SERVE_BODY_H

#include "tools/serve/http/http.h"

struct call;

struct body {
	uint64_t size_bytes; /* once inflated; HTTP_UNKNOWN_SIZE until the end */
	uint64_t json_bytes; /* likewise */
	uint64_t taken_bytes;
	http_bytes json;
	bool json_read;
	ROTA_ARRAY(struct iovec) tensors; /* what is still to come of each binary one */
	size_t tensors_filled;
	uint64_t tensor_bytes;
	struct z_stream_s *inflater;
	bool inflated_all;
};

int body_begin(struct call *call, const struct http_head *head, struct rota_error *err);

/* While the JSON is read: the next binary tensor is to go to @data. */
int body_expect(struct body *body, void *data, size_t size_bytes, struct rota_error *err);

/* Where the next bytes from the socket belong. It may be empty. */
struct iovec body_room(const struct body *body);

/* These have the call's dialect read the JSON, once that is whole. */
int body_take(struct call *call, const char *data, size_t size_bytes, struct rota_error *err);
int body_end(struct call *call, struct rota_error *err);

void body_free(struct body *body);

#endif
