#include "tools/start.h"

#include <rota/graph.h>

#include "net/pmix.h"
#include "supervisor/meeting.h"
#include "tools/command.h"
#include "tools/count.h"

int rota_start_take_option(struct rota_start *start, int option)
{
	switch (option) {
	case ROTA_OPTION_CPU:
		start->job.cpu = true;
		return ROTA_EXIT_OK;
	case ROTA_OPTION_WORKERS:
		return rota_command_count("--workers", optarg, ROTA_MAX_DEVICES, &start->workers);
	case ROTA_OPTION_STUCK_LIMIT:
		return rota_command_seconds("--stuck-limit", optarg, &start->job.stuck_limit_ns);
	default:
		return ROTA_EXIT_USAGE;
	}
}

int rota_start_refuse(const struct rota_start *start, const struct rota_error *cause)
{
	const int status = rota_command_report_as(ROTA_EXIT_USAGE, cause);

	if (rota_hosts_are_several(&start->hosts))
		rota_meeting_decline(&start->hosts, cause);
	rota_pmix_close();
	return status;
}

static int load_graphs(const struct rota_start *start, struct rota_graph **graphs)
{
	struct rota_error err;
	int rc = ROTA_OK;

	for (unsigned i = 0; !rc && i < start->path_count; i++)
		rc = rota_graph_load_for_workers(start->paths[i], start->workers, &graphs[i], &err);
	return rc ? rota_start_refuse(start, &err) : ROTA_EXIT_OK;
}

static int start_graphs(const struct rota_start *start, struct rota_graph *const *graphs,
			struct rota_job **out)
{
	struct rota_job_options options = start->job;
	struct rota_error err;

	options.size = sizeof(options);
	options.graphs = (const struct rota_graph *const *)graphs;
	options.graph_count = start->path_count;
	options.hosts = start->hosts.count ? &start->hosts : NULL;

	int rc = rota_job_start(&options, out, &err);

	if (rc == ROTA_FAILED_PRECONDITION) /* a graph names a device that is not here */
		return rota_command_report_as(ROTA_EXIT_USAGE, &err);
	return rc == ROTA_OK ? ROTA_EXIT_OK : rota_command_report(&err);
}

int rota_start_job(const struct rota_start *start, struct rota_job **out)
{
	struct rota_graph *graphs[ROTA_MAX_GRAPHS] = { 0 };
	int status = load_graphs(start, graphs);

	if (status == ROTA_EXIT_OK)
		status = start_graphs(start, graphs, out);
	for (unsigned i = 0; i < start->path_count; i++)
		rota_graph_free(graphs[i]);
	rota_pmix_close();
	return status;
}

bool rota_start_follow(struct rota_start *start, int *status)
{
	struct rota_job *job = NULL;
	struct rota_error err;

	if (rota_pmix_is_present() && rota_pmix_open(&start->hosts, &err)) {
		*status = rota_command_report_as(ROTA_EXIT_FAILED, &err);
		return true;
	}
	if (!start->hosts.index)
		return false;
	*status = rota_start_job(start, &job);
	if (*status == ROTA_EXIT_OK && rota_job_wait(job, &err))
		*status = rota_command_report_as(ROTA_EXIT_FAILED, &err);
	rota_job_stop(job);
	return true;
}
