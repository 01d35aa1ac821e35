#include "tools/bench/rows/session.h"

#include <stdio.h>

#include "tools/bench/touch.h"

static int add_node(struct rota_graph *graph, const struct bench_graph *shape, unsigned index,
		    struct rota_error *err)
{
	char name[16], input[16] = "x", device[32];
	const struct rota_node_def node = {
		.name = name,
		.op = shape->op,
		.inputs = ROTA_LIST(input),
		.device = device,
	};
	int rc;

	snprintf(name, sizeof(name), "n%u", index);
	if (index > 0)
		snprintf(input, sizeof(input), "n%u", shape->fan ? 0 : index - 1);
	snprintf(device, sizeof(device), "/device:CPU:%u", index % shape->workers);
	rc = rota_graph_add_node(graph, &node, err);
	if (!rc && index == shape->nodes - 1)
		rc = rota_graph_add_output(graph, "y", name, err);
	return rc;
}

static int start_job(const struct bench_graph *shape, struct rota_job **out, struct rota_error *err)
{
	const struct rota_spec spec = { ROTA_FLOAT32, shape->floats > 1, { shape->floats } };
	struct rota_graph *graph;
	int rc = rota_graph_new("bench", &graph, err);

	if (rc)
		return rc;
	rc = rota_graph_add_input(graph, "x", &spec, err);
	for (unsigned i = 0; i < shape->nodes && !rc; i++)
		rc = add_node(graph, shape, i, err);
	if (!rc) {
		const struct rota_job_options options = {
			.size = sizeof(options),
			.graphs = (const struct rota_graph *const[]){ graph },
			.graph_count = 1,
		};

		rc = rota_job_start(&options, out, err);
	}
	rota_graph_free(graph);
	return rc;
}

static int make_request(struct bench_session *session, struct rota_client *client)
{
	struct rota_model *model;
	void *input = NULL;
	int rc = rota_client_model(client, NULL, &model, &session->err);

	if (!rc)
		rc = rota_request_new(model, &session->request, &session->err);
	if (!rc)
		rc = rota_request_input(session->request, 0, NULL, &input, &session->err);
	session->input = input;
	return rc;
}

int bench_with_session(const struct bench_graph *graph, int (*serve)(struct bench_session *))
{
	struct bench_session session = { .floats = graph->floats };
	struct rota_client *client;
	struct rota_job *job;
	int status;

	if (start_job(graph, &job, &session.err))
		return bench_give_up(session.err.message);
	if (rota_client_open(rota_job_name(job), &client, &session.err)) {
		rota_job_stop(job);
		return bench_give_up(session.err.message);
	}
	status = make_request(&session, client) ? bench_give_up(session.err.message)
						: serve(&session);
	rota_client_close(client);
	rota_job_stop(job);
	return status;
}

const char *bench_session_submit(const struct bench_call *call)
{
	struct bench_session *session = call->context;

	for (unsigned i = 0; i < session->floats; i++)
		session->input[i] = bench_stamp(call, i);
	return rota_request_submit(session->request, &session->err) ? session->err.message : NULL;
}

const char *bench_session_collect(const struct bench_call *call)
{
	struct bench_session *session = call->context;
	const struct rota_tensor *output;

	if (rota_request_wait(session->request, 0, &session->err))
		return session->err.message;
	output = rota_request_output(session->request, 0);
	if (output->size_bytes != session->floats * sizeof(float))
		return BENCH_WRONG_ANSWER;
	for (unsigned i = 0; i < session->floats; i++)
		if (((const float *)output->data)[i] != bench_stamp(call, i))
			return BENCH_WRONG_ANSWER;
	return NULL;
}
