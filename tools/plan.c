/* rota plan: compiles a graph file as a job would, and shows the result. Needs no device. */
#include "tools/plan.h"

#include <stdio.h>
#include <unistd.h>

#include "base/error.h"
#include "executor/compile.h"
#include "tools/command.h"

static const char usage[] =
	"Usage: rota plan GRAPH [--cpu] [--dot]\n\n"
	"Checks GRAPH and shows what each worker would run, the edges between workers, and the\n"
	"cliques. Starts nothing, needs no GPU, and reads only the headers of weight files.\n\n"
	"  --cpu  Place GPU:n on CPU:n\n"
	"  --dot  Print a Graphviz picture: rota plan GRAPH --dot | dot -Tsvg > plan.svg\n";

struct rota_partition_view rota_partition_view(const struct rota_plan *plan, uint32_t index)
{
	const struct rota_plan_partition *partition = rota_plan_partition(plan, index);

	return (struct rota_partition_view){
		.index = index,
		.node_count = (uint32_t)partition->nodes.count,
		.nodes = rota_plan_items(plan, partition->nodes),
		.details = rota_plan_items(plan, partition->details),
		.edges = rota_plan_items(plan, partition->edges),
	};
}

struct rota_device_text rota_partition_text(const struct rota_plan *plan, uint32_t index)
{
	const struct rota_plan_partition *partition;

	if (index == ROTA_PLAN_CLIENT)
		return (struct rota_device_text){ "client" };
	partition = rota_plan_partition(plan, index);
	return rota_device_text(
		(struct rota_device_id){ partition->device_type, partition->device_index });
}

struct rota_spec_text rota_node_spec_text(const struct rota_plan *plan,
					  const struct rota_plan_node *node)
{
	if (node->spec == ROTA_PLAN_NONE)
		return (struct rota_spec_text){ "control" };
	return rota_spec_text(rota_plan_spec(plan, node->spec));
}

static int compile_file(const char *path, const struct rota_compile_options *options, void **plan,
			struct rota_error *err)
{
	struct rota_graph *graph;
	int fd;
	int rc = rota_graph_load(path, &graph, err);

	if (rc)
		return rc;
	rc = rota_plan_compile(graph, options, &fd, err);
	rota_graph_free(graph);
	if (rc)
		return rc;
	rc = rota_segment_map_whole(fd, ROTA_PLAN_MAGIC, ROTA_PLAN_VERSION, false, plan);
	close(fd);
	return rc ? rota_fail_errno(err, -rc, "cannot map the plan") : ROTA_OK;
}

int rota_plan_main(int argc, char **argv)
{
	static const struct option known[] = {
		{ "cpu", no_argument, NULL, 'c' },
		{ "dot", no_argument, NULL, 'd' },
		{ "help", no_argument, NULL, 'h' },
		{ 0 },
	};
	void (*print)(const struct rota_plan *plan) = rota_plan_print_text;
	struct rota_compile_options options = { .outline = true };
	struct rota_error err;
	void *plan;

	for (int option; (option = rota_command_option(argc, argv, "h", known)) != -1;) {
		switch (option) {
		case 'c':
			options.cpu = true;
			break;
		case 'd':
			print = rota_plan_print_dot;
			break;
		case 'h':
			fputs(usage, stdout);
			return ROTA_EXIT_OK;
		default:
			return ROTA_EXIT_USAGE;
		}
	}
	if (argc - optind != 1)
		return rota_command_misuse("expected one graph file, not %d", argc - optind);
	if (compile_file(argv[optind], &options, &plan, &err))
		return rota_command_report(&err);
	print(plan);
	rota_segment_unmap_whole(plan);
	return ROTA_EXIT_OK;
}
