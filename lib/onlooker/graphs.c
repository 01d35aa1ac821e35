/* Reading graphs, their nodes and their cliques. Unlike a worker, an onlooker trusts no plan. */
#include <unistd.h>

#include "onlooker/reading.h"

/* Copies one item of an array. False, leaving @out alone, if it is not within the plan. */
#define read_item(plan, array, index, out) copy_item(plan, array, index, out, sizeof(*(out)))

static bool copy_item(struct rota_window plan, struct rota_plan_array array, uint64_t index,
		      void *out, size_t item_bytes)
{
	if (index >= array.count || array.offset > plan.size_bytes ||
	    index >= (plan.size_bytes - array.offset) / item_bytes)
		return false;
	memcpy(out, (const char *)plan.base + array.offset + index * item_bytes, item_bytes);
	return true;
}

/* That of a plan which could not be opened has nothing in it. */
static const struct rota_plan *header_of(struct rota_window plan)
{
	static const struct rota_plan empty;

	return plan.base ? plan.base : &empty;
}

void rota_plan_copy_text(struct rota_window plan, uint32_t at, char *out, size_t size_bytes)
{
	const struct rota_plan_array text = header_of(plan)->text;
	size_t length = 0;

	while (length + 1 < size_bytes && read_item(plan, text, at + length, &out[length]) &&
	       out[length])
		length++;
	out[length] = '\0';
}

static bool is_on(const struct rota_plan_partition *partition, struct rota_device_id device)
{
	return rota_devices_equal(rota_partition_device(partition), device);
}

static bool find_partition(struct rota_window plan, struct rota_device_id device,
			   struct rota_plan_partition *out)
{
	for (unsigned i = 0;
	     i < ROTA_MAX_DEVICES && read_item(plan, header_of(plan)->partitions, i, out); i++)
		if (is_on(out, device))
			return true;
	return false;
}

struct rota_node_view rota_reading_node(const struct rota_reading *reading, uint64_t graph,
					struct rota_device_id device, uint64_t index)
{
	struct rota_node_view view = { 0 };
	struct rota_plan_partition partition;
	struct rota_plan_detail detail;
	struct rota_plan_node node;

	if (graph >= reading->snapshot->graph_count)
		return view;

	const struct rota_window plan = reading->plans[graph];

	if (!find_partition(plan, device, &partition) ||
	    !read_item(plan, partition.nodes, index, &node) ||
	    !read_item(plan, partition.details, index, &detail) || node.op >= ROTA_OP_END)
		return view;
	view.op = rota_ops[node.op].name;
	view.graph = &reading->snapshot->graphs[graph];
	view.line = detail.line;
	rota_plan_copy_text(plan, detail.name, view.name, sizeof(view.name));
	return view;
}

static struct rota_window open_plan(pid_t supervisor, int number)
{
	const int fd = rota_process_open_segment(supervisor, number, "rota-plan");
	const struct rota_window plan = rota_window_open(fd, 0, 0);
	const struct rota_segment_header *header = plan.base;

	if (fd >= 0)
		close(fd);
	if (plan.size_bytes >= sizeof(struct rota_plan) && header->magic == ROTA_PLAN_MAGIC &&
	    header->version == ROTA_PLAN_VERSION)
		return plan;
	rota_window_close(plan);
	return (struct rota_window){ 0 };
}

static void read_graph(struct rota_reading *reading, unsigned number)
{
	const struct rota_graph_record *record = &reading->board->graphs[number];
	const struct rota_window plan =
		open_plan(reading->snapshot->job.supervisor, record->plan_fd);
	struct rota_graph_view *graph = &reading->snapshot->graphs[number];
	const uint32_t era = atomic_load(&record->era);
	const uint32_t cause_count = atomic_load(&record->cause_count);

	reading->plans[number] = plan;
	rota_plan_copy_text(plan, header_of(plan)->name, graph->name, sizeof(graph->name));
	rota_plan_copy_text(plan, header_of(plan)->path, graph->path, sizeof(graph->path));
	graph->workers = rota_reading_devices(reading, record->needs);
	if (era != ROTA_NO_ERA) {
		graph->era = era;
	} else if (!cause_count) {
		graph->state = ROTA_GRAPH_STARTING;
	} else {
		graph->state = rota_load_flag(&record->down_for_good) ? ROTA_GRAPH_DOWN
								      : ROTA_GRAPH_RECOVERING;
		graph->cause = record->causes[cause_count % 2];
		graph->cause.message[ROTA_MESSAGE_BYTES - 1] = '\0';
	}
}

/* Says whether it has any members, and all are CPUs. */
static bool read_cpu_members(const struct rota_snapshot *snapshot, struct rota_window plan,
			     struct rota_plan_clique clique, struct rota_device_set *out)
{
	struct rota_plan_partition partition;
	uint32_t rank = 0;

	for (uint32_t index;
	     rank < ROTA_MAX_DEVICES && read_item(plan, clique.partitions, rank, &index); rank++) {
		if (!read_item(plan, header_of(plan)->partitions, index, &partition) ||
		    partition.device_type != ROTA_DEVICE_CPU)
			return false;
		for (unsigned seat = 0; seat < snapshot->device_count; seat++)
			if (is_on(&partition, snapshot->members[seat].device))
				rota_device_set_add(out, seat);
	}
	return rank > 0;
}

/* They need no forming: each is as new as its graph's era. */
static bool read_cpu_cliques(struct rota_reading *reading, unsigned number)
{
	struct rota_snapshot *snapshot = reading->snapshot;
	const struct rota_graph_view *graph = &snapshot->graphs[number];
	const struct rota_window plan = reading->plans[number];
	struct rota_plan_clique clique;

	for (uint64_t i = 0; read_item(plan, header_of(plan)->cliques, i, &clique); i++) {
		struct rota_clique_view view = {
			.graph = graph,
			.state = graph->state == ROTA_GRAPH_READY ? ROTA_CLIQUE_FORMED
								  : ROTA_CLIQUE_DOWN,
			.incarnation = graph->era,
		};

		if (read_cpu_members(snapshot, plan, clique, &view.members) &&
		    !rota_array_push(&snapshot->cliques, view))
			return false;
	}
	return true;
}

static bool read_gpu_cliques(struct rota_reading *reading)
{
	const uint32_t count = reading->board->clique_count;

	for (unsigned i = 0; i < count && i < ROTA_MAX_GPU_CLIQUES; i++) {
		const struct rota_clique_record *record = &reading->board->cliques[i];
		struct rota_clique_view view = {
			.members = rota_reading_devices(reading, record->members),
			.incarnation = atomic_load(&record->incarnation),
		};

		if (!view.incarnation)
			view.state = ROTA_CLIQUE_DOWN;
		else if (!rota_load_flag(&record->formed))
			view.state = ROTA_CLIQUE_FORMING;
		if (!rota_array_push(&reading->snapshot->cliques, view))
			return false;
	}
	return true;
}

bool rota_reading_add_graphs(struct rota_reading *reading)
{
	for (unsigned i = 0; i < reading->snapshot->graph_count; i++) {
		read_graph(reading, i);
		if (!read_cpu_cliques(reading, i))
			return false;
	}
	return read_gpu_cliques(reading);
}
