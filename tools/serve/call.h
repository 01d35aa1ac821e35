/*
 * A call of a model, from its admission until both its client and the workers have done with it.
 * It holds its place all that time, so clients that come and go cannot pile work on the workers.
 */
#ifndef ROTA_TOOLS_SERVE_CALL_H
#define ROTA_TOOLS_SERVE_CALL_H

#include "tools/serve/body.h"
#include "tools/serve/json.h"
#include "tools/serve/regions.h"

enum {
	CALL_ALLOWANCE_BYTES = 64 << 10 /* that each may hold outside the server's budget */
};

struct call_input {
	bool given;
	struct rota_tensor tensor;
	http_bytes strings; /* a tensor of bytes is put together here, and checked */
};

struct call_output {
	unsigned index;
	enum output_form {
		OUTPUT_JSON,
		OUTPUT_BINARY,
		OUTPUT_SHARED
	} form;
	struct region_slice slice;
};

/* How a request and its answer are written in JSON. */
struct dialect {
	int (*read)(struct call *call, const struct json_value *root, struct rota_error *err);
	/* An answer is an object: its first members, then its tensors between these texts. */
	const char *before_tensors;
	const char *no_tensors; /* in place of the one before */
	const char *after_tensors;
	void (*print_tensor)(FILE *stream, const char *name, const struct rota_tensor *tensor,
			     const struct call_output *output);
};

struct call {
	struct http_exchange exchange;
	struct rota_list place;
	struct server *server;
	struct served_model *model;
	const struct dialect *dialect;
	struct rota_request *request;
	struct body body;
	char *id;
	uint64_t held_bytes;
	int64_t began_ns;
	int refusal;  /* the status for its failure, where the code does not imply it */
	bool streams; /* it is answered with events */
	bool has_events;
	bool running;
	bool paused; /* until its events have been sent */
	bool answered;
	unsigned output_count;
	struct call_output *outputs; /* those that were asked for */
	struct call_input inputs[];
};

/* call.c */

void call_begin(const struct visit *visit, const struct dialect *dialect, bool streams);

/* Its request has finished, or has emitted a value. This may free it. */
void call_take_result(struct call *call);

/* Answers with an error, unless it has been answered or its client has gone. */
void call_fail(struct call *call, const struct rota_error *cause);
void call_free(struct call *call);

/* Refuses what the server's budget of memory has no room for. */
int call_charge(struct call *call, uint64_t size_bytes, struct rota_error *err);
void call_refund(struct call *call, uint64_t size_bytes);

/* Refuses @what if it is larger than a body may be. */
int call_check_size(struct call *call, const char *what, uint64_t size_bytes,
		    struct rota_error *err);

/* inputs.c */

/* The id and the parameters that both dialects have. */
int call_read_settings(struct call *call, const struct json_value *root,
		       const struct json_value *parameters, struct rota_error *err);

/* @kind is "input" or "output". */
int find_port(const struct rota_port *ports, unsigned count, const char *kind, const char *name,
	      unsigned *index, struct rota_error *err);

/* Gives the input room for @size_bytes at its tensor's data, which are checked at the submit. */
int call_make_input(struct call *call, unsigned index, const struct rota_spec *spec,
		    uint64_t size_bytes, struct rota_error *err);

int call_read_input(struct call *call, unsigned index, const struct rota_spec *spec,
		    const char *list, struct rota_error *err);

/* Once the body has ended. */
int call_finish_inputs(struct call *call, struct rota_error *err);

/* answer.c */

void call_ask_for_all_outputs(struct call *call, enum output_form form);

/* Sends the outputs of a request that has succeeded. On failure it has sent nothing. */
int call_send_outputs(struct call *call, struct rota_error *err);

/* False if the stream should now pause. */
bool call_send_emission(struct call *call, const struct rota_emission *emission);

void call_send_error(struct call *call, int status, const char *message);

/* infer.c and generate.c */

route_handler serve_infer, serve_infer_stream, serve_generate, serve_generate_stream;

#endif
