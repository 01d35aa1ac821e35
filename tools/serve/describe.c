#include "tools/serve/describe.h"

#include <inttypes.h>
#include <string.h>

#include "tools/serve/json.h"

const char *const kserve_type_names[ROTA_DTYPE_END] = {
	[ROTA_BOOL] = "BOOL",	  [ROTA_INT8] = "INT8",	    [ROTA_INT16] = "INT16",
	[ROTA_INT32] = "INT32",	  [ROTA_INT64] = "INT64",   [ROTA_UINT8] = "UINT8",
	[ROTA_UINT16] = "UINT16", [ROTA_UINT32] = "UINT32", [ROTA_UINT64] = "UINT64",
	[ROTA_FLOAT16] = "FP16",  [ROTA_BFLOAT16] = "BF16", [ROTA_FLOAT32] = "FP32",
	[ROTA_FLOAT64] = "FP64",  [ROTA_BYTES] = "BYTES",
};

static void print_dims(FILE *stream, const struct rota_spec *spec, uint32_t first)
{
	putc('[', stream);
	for (uint32_t i = first; i < spec->rank; i++)
		fprintf(stream, "%s%" PRId64, i > first ? ", " : "", spec->dims[i]);
	putc(']', stream);
}

void print_tensor_metadata(FILE *stream, const char *name, const struct rota_spec *spec)
{
	json_print_text(stream, "\"name\": ", name);
	json_print_text(stream, ", \"datatype\": ", kserve_type_names[spec->dtype]);
	fputs(", \"shape\": ", stream);
	print_dims(stream, spec, 0);
}

static const char *last_part(const char *name)
{
	const char *dot = strrchr(name, '.');

	return dot ? dot + 1 : name;
}

const char *stream_name(const struct rota_signature *signature, unsigned index)
{
	const char *name = signature->streams[index].name;

	for (unsigned i = 0; i < signature->stream_count; i++)
		if (i != index &&
		    strcmp(last_part(signature->streams[i].name), last_part(name)) == 0)
			return name;
	return last_part(name);
}

void serve_metadata(const struct visit *visit)
{
	fprintf(http_text(visit->connection),
		"{\"name\": \"rota\", \"version\": \"%s\", \"extensions\": "
		"[\"binary_tensor_data\", \"generate\", \"model_configuration\", "
		"\"schedule_policy\", \"statistics\"%s]}",
		rota_version(),
		visit->server->options->allow_client_shm ? ", \"system_shared_memory\"" : "");
	http_respond(visit->connection, 200, HTTP_JSON);
}

/* Only a new server would bring back a graph that is down for good. */
void serve_liveness(const struct visit *visit)
{
	struct rota_error err;

	for (unsigned i = 0; i < visit->server->model_count; i++) {
		if (rota_model_wait_ready(visit->server->models[i].model, 1, &err) ==
		    ROTA_UNAVAILABLE) {
			http_refuse(visit->connection, 503, "%s", err.message);
			return;
		}
	}
	fputs("{\"live\": true}", http_text(visit->connection));
	http_respond(visit->connection, 200, HTTP_JSON);
}

void serve_readiness(const struct visit *visit)
{
	struct server *server = visit->server;
	struct rota_error err;
	int rc = server->http.draining ? rota_fail(&err, ROTA_UNAVAILABLE, "the server is stopping")
				       : ROTA_OK;

	for (unsigned i = 0; !rc && i < server->model_count; i++)
		if (!visit->model || visit->model == &server->models[i])
			rc = rota_model_check_ready(server->models[i].model, &err);

	FILE *stream = http_text(visit->connection);

	fprintf(stream, "{\"ready\": %s", rc ? "false" : "true");
	if (visit->model)
		json_print_text(stream, ", \"name\": ", visit->model->signature->name);
	if (rc)
		json_print_text(stream, ", \"error\": ", err.message);
	putc('}', stream);
	http_respond(visit->connection, rc ? 503 : 200, HTTP_JSON);
}

void serve_index(const struct visit *visit)
{
	FILE *stream = http_text(visit->connection);
	struct rota_error err;

	for (unsigned i = 0; i < visit->server->model_count; i++) {
		const struct served_model *model = &visit->server->models[i];
		const int rc = rota_model_check_ready(model->model, &err);

		json_print_text(stream,
				i ? ", {\"name\": " : "[{\"name\": ", model->signature->name);
		json_print_text(stream,
				", \"version\": \"1\", \"state\": ", rc ? "UNAVAILABLE" : "READY");
		if (rc)
			json_print_text(stream, ", \"reason\": ", err.message);
		putc('}', stream);
	}
	putc(']', stream);
	http_respond(visit->connection, 200, HTTP_JSON);
}

static void print_ports(FILE *stream, const char *key, const struct rota_signature *signature,
			const struct rota_port *ports, unsigned count)
{
	const bool are_streams = strcmp(key, "streams") == 0;

	fprintf(stream, ", \"%s\": [", key);
	for (unsigned i = 0; i < count; i++) {
		fputs(i ? ", {" : "{", stream);
		print_tensor_metadata(stream,
				      are_streams ? stream_name(signature, i) : ports[i].name,
				      &ports[i].spec);
		putc('}', stream);
	}
	putc(']', stream);
}

void serve_model_metadata(const struct visit *visit)
{
	const struct rota_signature *signature = visit->model->signature;
	FILE *stream = http_text(visit->connection);

	json_print_text(stream, "{\"name\": ", signature->name);
	fputs(", \"versions\": [\"1\"], \"platform\": \"rota\"", stream);
	print_ports(stream, "inputs", signature, signature->inputs, signature->input_count);
	print_ports(stream, "outputs", signature, signature->outputs, signature->output_count);
	if (signature->stream_count)
		print_ports(stream, "streams", signature, signature->streams,
			    signature->stream_count);
	putc('}', stream);
	http_respond(visit->connection, 200, HTTP_JSON);
}

static bool all_take_batches(const struct rota_port *ports, unsigned count)
{
	for (unsigned i = 0; i < count; i++)
		if (!ports[i].spec.rank || ports[i].spec.dims[0] != ROTA_ANY_SIZE)
			return false;
	return count;
}

static void print_port_configs(FILE *stream, const char *key, const struct rota_port *ports,
			       unsigned count, bool batched)
{
	fprintf(stream, ", \"%s\": [", key);
	for (unsigned i = 0; i < count; i++) {
		const enum rota_dtype dtype = ports[i].spec.dtype;

		json_print_text(stream, i ? ", {\"name\": " : "{\"name\": ", ports[i].name);
		fprintf(stream, ", \"data_type\": \"TYPE_%s\", \"dims\": ",
			dtype == ROTA_BYTES ? "STRING" : kserve_type_names[dtype]);
		print_dims(stream, &ports[i].spec, batched);
		putc('}', stream);
	}
	putc(']', stream);
}

/* Triton leaves a batch axis out of the dims. A graph sets no limit on its size. */
void serve_config(const struct visit *visit)
{
	const struct rota_signature *signature = visit->model->signature;
	const bool batched = all_take_batches(signature->inputs, signature->input_count) &&
			     all_take_batches(signature->outputs, signature->output_count);
	FILE *stream = http_text(visit->connection);

	json_print_text(stream, "{\"name\": ", signature->name);
	fprintf(stream, ", \"platform\": \"rota\", \"backend\": \"rota\", \"max_batch_size\": %d",
		batched ? INT32_MAX : 0);
	print_port_configs(stream, "input", signature->inputs, signature->input_count, batched);
	print_port_configs(stream, "output", signature->outputs, signature->output_count, batched);
	putc('}', stream);
	http_respond(visit->connection, 200, HTTP_JSON);
}
