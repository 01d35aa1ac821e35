#include "tools/bench/rows/session.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/error.h"
#include "tools/bench/process.h"
#include "tools/bench/touch.h"
#include "tools/bench/two_hosts.h"

/* Host 1's owner is a child, which follows this one. */
static int start_on_both_hosts(const struct rota_job_options *options, struct rota_job **out,
			       struct rota_error *err)
{
	const pid_t follower = bench_fork(SIGKILL);

	if (follower < 0)
		return rota_fail_errno(err, errno, "start a process");
	if (follower)
		return bench_start_on_host(0, *options, out, err);
	if (bench_start_on_host(1, *options, out, err) || rota_job_wait(*out, err))
		_exit(bench_give_up(err->message));
	rota_job_stop(*out);
	_exit(EXIT_SUCCESS);
}

static int start_job(const struct bench_graph *shape, struct rota_job **out, struct rota_error *err)
{
	struct rota_graph *graphs[2] = { 0 };
	const struct rota_job_options options = {
		.size = sizeof(options),
		.graphs = (const struct rota_graph *const *)graphs,
		.graph_count = shape->background ? 2 : 1,
	};
	int rc = bench_graph_build(shape, "timed", &graphs[0], err);

	if (!rc && shape->background)
		rc = bench_graph_build(shape->background, "background", &graphs[1], err);
	if (!rc)
		rc = shape->on_two_hosts ? start_on_both_hosts(&options, out, err)
					 : rota_job_start(&options, out, err);
	rota_graph_free(graphs[0]);
	rota_graph_free(graphs[1]);
	return rc;
}

int bench_session_request(struct bench_session *session, const char *name,
			  struct rota_request **out, float **input)
{
	struct rota_model *model;
	void *data = NULL;
	int rc = rota_client_model(session->client, name, &model, &session->err);

	if (!rc)
		rc = rota_request_new(model, out, &session->err);
	if (!rc && session->floats)
		rc = rota_request_input(*out, 0, NULL, &data, &session->err);
	*input = data;
	return rc;
}

int bench_with_session(const struct bench_graph *graph, int (*serve)(struct bench_session *))
{
	struct bench_session session = { .floats = graph->floats };
	struct rota_job *job = NULL;
	int status;

	if (start_job(graph, &job, &session.err))
		return bench_give_up(session.err.message);
	session.job = rota_job_name(job);
	if (rota_client_open(session.job, &session.client, &session.err) ||
	    bench_session_request(&session, "timed", &session.request, &session.input))
		status = bench_give_up(session.err.message);
	else
		status = serve(&session);
	rota_client_close(session.client);
	rota_job_stop(job);
	return status;
}

const char *bench_session_run(const struct bench_call *call)
{
	const char *problem = bench_session_submit(call);

	return problem ? problem : bench_session_collect(call);
}

int bench_session_serve(struct bench_session *session)
{
	return bench_serve(&(struct bench_server){ .work = bench_session_run, .context = session });
}

const char *bench_pin_apart(void)
{
	const char *problem = NULL;
	struct bench_family job;

	bench_list_descendants(getpid(), &job);
	for (size_t i = 0; i < job.count && !problem; i++)
		problem = bench_pin(job.pids[i], 0);
	return problem ? problem : bench_pin(0, 1);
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
