/* rota plan: compiles a graph file as a job would, and shows the result. Needs no device. */
#include "tools/plan.h"

#include <stdio.h>
#include <unistd.h>

#include <rota/job.h>

#include "base/error.h"
#include "collective/kinds.h"
#include "graph/compile.h"
#include "ops/collectives.h"
#include "tools/command.h"
#include "tools/count.h"

static const char usage[] =
	"Usage: rota plan GRAPH [--cpu] [--dot] [--workers N] [--hosts N]\n\n"
	"Checks GRAPH and shows what each worker would run, its loops, the edges between workers,\n"
	"and the cliques. Starts nothing, needs no GPU, and reads only weight files' headers.\n\n"
	"  --cpu        Place GPU:n on CPU:n\n"
	"  --dot        Print a Graphviz picture: rota plan GRAPH --dot | dot -Tsvg > plan.svg\n"
	"  --workers N  Use N in place of the graph's own 'workers'\n"
	"  --hosts N    Share those among N hosts, as under mpirun -n N\n";

struct rota_partition_view rota_partition_view(const struct rota_plan *plan, uint32_t index)
{
	const struct rota_plan_partition *partition = rota_plan_partition(plan, index);

	return (struct rota_partition_view){
		.index = index,
		.node_count = (uint32_t)partition->nodes.count,
		.frame_count = (uint32_t)partition->frames.count,
		.frames = rota_plan_items(plan, partition->frames),
		.nodes = rota_plan_items(plan, partition->nodes),
		.details = rota_plan_items(plan, partition->details),
		.edges = rota_plan_items(plan, partition->edges),
	};
}

const struct rota_plan_frame *rota_view_frame_of(const struct rota_partition_view *view,
						 uint32_t number)
{
	uint32_t begun = 0; /* frames that begin at the node, or before it */

	for (uint32_t high = view->frame_count; begun < high;) {
		uint32_t middle = (begun + high) / 2;

		if (view->frames[middle].first_node <= number)
			begun = middle + 1;
		else
			high = middle;
	}
	return begun ? &view->frames[begun - 1] : NULL;
}

const struct rota_plan_frame *rota_view_parent(const struct rota_partition_view *view,
					       const struct rota_plan_frame *frame)
{
	return frame->parent == ROTA_PLAN_NONE ? NULL : &view->frames[frame->parent];
}

const char *rota_output_text(const struct rota_plan_node *node, const struct rota_plan_edge *edge)
{
	if (node->op == ROTA_OP_SWITCH && edge->slot != ROTA_PLAN_NONE)
		return edge->output ? "true" : "false";
	return edge->output ? "index" : NULL;
}

struct rota_device_text rota_partition_text(const struct rota_plan *plan, uint32_t index)
{
	if (index == ROTA_PLAN_CLIENT)
		return (struct rota_device_text){ "client" };
	return rota_device_text(rota_plan_device(plan, index));
}

struct rota_spec_text rota_node_spec_text(const struct rota_plan *plan,
					  const struct rota_plan_node *node)
{
	if (node->spec == ROTA_PLAN_NONE)
		return (struct rota_spec_text){ "control" };
	return rota_spec_text(rota_plan_spec(plan, node->spec));
}

void rota_print_operation(const struct rota_plan *plan, const struct rota_plan_instance *instance)
{
	const struct rota_plan_clique *cliques = rota_plan_items(plan, plan->cliques);
	const uint32_t *partitions = rota_plan_items(plan, cliques[instance->clique].partitions);
	const uint32_t *nodes = rota_plan_items(plan, instance->nodes);
	const uint32_t *destinations = rota_plan_items(plan, instance->destinations);
	const struct rota_partition_view view = rota_partition_view(plan, partitions[0]);

	if (view.nodes[nodes[0]].op == ROTA_OP_STAGE) {
		fputs("stage", stdout);
		return;
	}

	const struct rota_collective_def *def =
		&rota_collective_defs[rota_op_kind(view.nodes[nodes[0]].op)];

	fputs(def->name, stdout);
	if (def->reduces)
		printf(" (%s)", rota_reduction_names[view.details[nodes[0]].attributes.reduction]);
	if (def->rooted)
		printf(" %s rank %u", def->reduces ? "to" : "from", instance->root);
	for (uint32_t rank = 0; rank < instance->destinations.count; rank++) {
		fputs(rank ? ", " : " to ranks ", stdout);
		if (destinations[rank] == ROTA_NO_RANK)
			fputs("none", stdout);
		else
			printf("%u", destinations[rank]);
	}
}

static void warn_of_ignored_limits(const struct rota_plan *plan, uint32_t partition)
{
	const struct rota_partition_view view = rota_partition_view(plan, partition);

	for (uint32_t i = 0; i < view.node_count; i++) {
		if (view.nodes[i].op != ROTA_OP_ENTER)
			continue;

		const struct rota_plan_frame *frame = &view.frames[view.nodes[i].enter.frame];
		const struct rota_plan_detail *detail = &view.details[i];

		if (detail->attributes.parallel_iterations != frame->parallel_iterations)
			fprintf(stderr,
				"%s:%u: warning: node '%s': parallel_iterations is %u here, but "
				"the "
				"first Enter of loop '%s' has %u, which applies\n",
				rota_plan_text(plan, plan->path), detail->line,
				rota_plan_text(plan, detail->name),
				detail->attributes.parallel_iterations,
				rota_plan_text(plan, frame->name), frame->parallel_iterations);
	}
}

static int compile_file(const char *path, unsigned workers,
			const struct rota_compile_options *options, void **plan,
			struct rota_error *err)
{
	struct rota_graph *graph;
	int fd;
	int rc = rota_graph_load_for_workers(path, workers, &graph, err);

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
		{ "workers", required_argument, NULL, 'w' },
		{ "hosts", required_argument, NULL, 'H' },
		{ "help", no_argument, NULL, 'h' },
		{ 0 },
	};
	void (*print)(const struct rota_plan *plan) = rota_plan_print_text;
	struct rota_compile_options options = { .outline = true, .survey = rota_strengths_survey };
	struct rota_error err;
	uint64_t workers = 0, hosts = 0;
	void *plan;

	for (int option; (option = rota_command_option(argc, argv, "h", known)) != -1;) {
		switch (option) {
		case 'c':
			options.cpu = true;
			break;
		case 'd':
			print = rota_plan_print_dot;
			break;
		case 'w':
			if (rota_command_count("--workers", optarg, ROTA_MAX_DEVICES, &workers))
				return ROTA_EXIT_USAGE;
			break;
		case 'H':
			if (rota_command_count("--hosts", optarg, ROTA_MAX_HOSTS, &hosts))
				return ROTA_EXIT_USAGE;
			options.host_count = (unsigned)hosts;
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
	if (compile_file(argv[optind], workers, &options, &plan, &err))
		return rota_command_report(&err);
	for (uint32_t i = 0; i < ((struct rota_plan *)plan)->partitions.count; i++)
		warn_of_ignored_limits(plan, i);
	print(plan);
	rota_segment_unmap_whole(plan);
	return ROTA_EXIT_OK;
}
