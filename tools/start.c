#include "tools/start.h"

#include <rota/graph.h>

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

static int load_graphs(const struct rota_start *start, struct rota_graph **graphs)
{
	struct rota_error err;

	for (unsigned i = 0; i < start->path_count; i++)
		if (rota_graph_load_for_workers(start->paths[i], start->workers, &graphs[i], &err))
			return rota_command_report_as(ROTA_EXIT_USAGE, &err);
	return ROTA_EXIT_OK;
}

static int start_graphs(const struct rota_start *start, struct rota_graph *const *graphs,
			struct rota_job **out)
{
	struct rota_job_options options = start->job;
	struct rota_error err;

	options.size = sizeof(options);
	options.graphs = (const struct rota_graph *const *)graphs;
	options.graph_count = start->path_count;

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
	return status;
}
