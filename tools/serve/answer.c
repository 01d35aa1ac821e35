/* Sending a call's results: as one response, or as server-sent events. */
#include "tools/serve/call.h"
#include "tools/serve/describe.h"

/* nginx would otherwise hold events back. */
#define EVENTS \
	"Content-Type: text/event-stream\r\nCache-Control: no-cache\r\nX-Accel-Buffering: no\r\n"

enum {
	MOST_TEXT_PER_BYTE = 7 /* a bool's "false, " */
};

static FILE *begin_answer(const struct call *call)
{
	FILE *stream = http_text(call->exchange.connection);

	if (call->streams)
		fputs("data: ", stream);
	json_print_text(stream, "{\"model_name\": ", call->model->signature->name);
	fputs(", \"model_version\": \"1\"", stream);
	if (call->id)
		json_print_text(stream, ", \"id\": ", call->id);
	return stream;
}

static void end_answer(const struct call *call, FILE *stream)
{
	fputs(call->dialect->after_tensors, stream);
	fputs(call->streams ? "}\n\n" : "}", stream);
}

/* The head waits for the first event, so that an early failure gets its own status. */
static bool send_events(struct call *call)
{
	call->has_events = true;
	return http_stream(call->exchange.connection, EVENTS);
}

static void send_last_events(struct call *call)
{
	send_events(call);
	http_end_stream(call->exchange.connection);
}

bool call_send_emission(struct call *call, const struct rota_emission *emission)
{
	FILE *stream = begin_answer(call);

	fputs(call->dialect->before_tensors, stream);
	call->dialect->print_tensor(stream, stream_name(call->model->signature, emission->stream),
				    emission->tensor, &(struct call_output){ .form = OUTPUT_JSON });
	end_answer(call, stream);
	return send_events(call);
}

void call_send_error(struct call *call, int status, const char *message)
{
	if (!call->has_events) {
		http_refuse(call->exchange.connection, status, "%s", message);
		return;
	}

	FILE *stream = http_text(call->exchange.connection);

	fputs("data: ", stream);
	http_print_error(stream, message);
	fputs("\n\n", stream);
	send_last_events(call);
}

void call_ask_for_all_outputs(struct call *call, enum output_form form)
{
	call->output_count = call->model->signature->output_count;
	for (unsigned i = 0; i < call->output_count; i++)
		call->outputs[i] = (struct call_output){ i, .form = form };
}

/* All that can fail comes before anything is printed. */
static int prepare_output(struct call *call, const struct call_output *output,
			  struct rota_error *err)
{
	const struct rota_tensor *tensor = rota_request_output(call->request, output->index);
	int rc;

	if (!tensor)
		rc = rota_fail(err, ROTA_INTERNAL, "the graph gave it no value");
	else if (output->form == OUTPUT_SHARED)
		rc = region_write(&output->slice, tensor, err);
	else
		rc = call_charge(call,
				 tensor->size_bytes *
					 (output->form == OUTPUT_JSON ? 1 + MOST_TEXT_PER_BYTE : 1),
				 err);
	if (rc)
		rota_error_prefix(
			err, "output '%s': ", call->model->signature->outputs[output->index].name);
	return rc;
}

static void print_outputs(const struct call *call)
{
	FILE *stream = begin_answer(call);

	for (unsigned i = 0; i < call->output_count; i++) {
		const struct call_output *output = &call->outputs[i];

		fputs(i ? ", " : call->dialect->before_tensors, stream);
		call->dialect->print_tensor(
			stream, call->model->signature->outputs[output->index].name,
			rota_request_output(call->request, output->index), output);
	}
	if (!call->output_count)
		fputs(call->dialect->no_tensors, stream);
	end_answer(call, stream);
}

/* Binary tensors go to the socket from where the workers left them. */
static void respond(const struct call *call)
{
	struct http_connection *connection = call->exchange.connection;
	char headers[128] = HTTP_JSON;
	bool binary = false;

	for (unsigned i = 0; i < call->output_count; i++) {
		const struct rota_tensor *tensor =
			rota_request_output(call->request, call->outputs[i].index);

		if (call->outputs[i].form != OUTPUT_BINARY)
			continue;
		http_lend(connection, tensor->data, tensor->size_bytes);
		binary = true;
	}
	if (binary)
		snprintf(headers, sizeof(headers),
			 "Content-Type: application/octet-stream\r\n"
			 "Inference-Header-Content-Length: %zu\r\n",
			 http_text_bytes(connection));
	http_respond(connection, 200, headers);
}

int call_send_outputs(struct call *call, struct rota_error *err)
{
	int rc = ROTA_OK;

	for (unsigned i = 0; !rc && i < call->output_count; i++)
		rc = prepare_output(call, &call->outputs[i], err);
	if (rc)
		return rc;
	if (call->output_count || !call->streams)
		print_outputs(call);
	if (call->streams)
		send_last_events(call);
	else
		respond(call);
	return ROTA_OK;
}
