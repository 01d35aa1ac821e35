#include "graph/spread.h"

#include "base/error.h"

/* Its nodes' devices, then its replicas. NULL for a node that has none. */
static struct rota_device_id *device_at(const struct rota_graph *graph, size_t index)
{
	if (index >= graph->nodes.count)
		return &graph->replicas.items[index - graph->nodes.count];
	return graph->nodes.items[index].has_device ? &graph->nodes.items[index].device : NULL;
}

static size_t device_bound(const struct rota_graph *graph)
{
	return graph->nodes.count + graph->replicas.count;
}

uint32_t rota_graph_host_count(const struct rota_graph *graph,
			       const struct rota_compile_options *options)
{
	uint32_t count = options->host_count ?: 1;

	for (size_t i = 0; !options->host_count && i < device_bound(graph); i++)
		if (device_at(graph, i))
			count = ROTA_GREATER(count, device_at(graph, i)->host + 1);
	return count;
}

/* How many workers of @type each host gets; 0 if the graph does not count that type. */
static uint32_t share_of(const struct rota_graph *graph, const struct rota_compile_options *options,
			 uint32_t type)
{
	if (type == ROTA_DEVICE_SYSTEM)
		return 0;

	const uint32_t workers =
		options->cpu ? graph->workers[ROTA_DEVICE_CPU] ?: graph->workers[ROTA_DEVICE_GPU]
			     : graph->workers[type];

	return workers / options->host_count;
}

struct rota_device_id rota_graph_spread_device(const struct rota_graph *graph,
					       const struct rota_compile_options *options,
					       struct rota_device_id device)
{
	const uint32_t share = share_of(graph, options, device.type);

	if (options->cpu && device.type == ROTA_DEVICE_GPU)
		device.type = ROTA_DEVICE_CPU;
	if (device.host || device.index >= share * options->host_count)
		return device;
	return (struct rota_device_id){ device.type, device.index % share, device.index / share };
}

static int check_device(const struct rota_graph *graph, const struct rota_compile_options *options,
			struct rota_device_id device, struct rota_error *err)
{
	const uint32_t count = options->host_count, share = share_of(graph, options, device.type);

	if (device.host >= count)
		return rota_fail(err, ROTA_INVALID_ARGUMENT,
				 "%s is on host %u, but the job has %u host%s; start it with "
				 "mpirun -n %u or srun",
				 rota_device_text(device).text, device.host, count,
				 count == 1 ? "" : "s", device.host + 1);
	/* It would have the global id of another. */
	if (device.host && share && device.index >= share)
		return rota_fail(err, ROTA_INVALID_ARGUMENT,
				 "%s is not one of the %u workers that each host gets",
				 rota_device_text(device).text, share);
	return ROTA_OK;
}

int rota_graph_check_hosts(const struct rota_graph *graph,
			   const struct rota_compile_options *options, struct rota_error *err)
{
	const uint32_t workers = graph->workers[ROTA_DEVICE_CPU] ?: graph->workers[ROTA_DEVICE_GPU];

	if (workers % options->host_count)
		return rota_fail(err, ROTA_INVALID_ARGUMENT,
				 "graph '%s': %u workers cannot be shared equally among %u hosts",
				 rota_graph_text(graph, graph->name), workers, options->host_count);
	for (size_t i = 0; i < device_bound(graph); i++)
		if (device_at(graph, i) && check_device(graph, options, *device_at(graph, i), err))
			return rota_graph_locate(graph->path,
						 i < graph->nodes.count ? graph->nodes.items[i].line
									: 0,
						 ROTA_INVALID_ARGUMENT, err);
	return ROTA_OK;
}

void rota_graph_spread(struct rota_graph *graph, const struct rota_compile_options *options)
{
	/* SYSTEM:0 may come to a CPU:0 that nothing names. */
	graph->host_widths[ROTA_DEVICE_CPU] = graph->host_widths[ROTA_DEVICE_GPU] = 1;
	for (size_t i = 0; i < device_bound(graph); i++) {
		struct rota_device_id *device = device_at(graph, i);

		if (!device || device->type == ROTA_DEVICE_SYSTEM)
			continue;
		*device = rota_graph_spread_device(graph, options, *device);

		uint32_t *width = &graph->host_widths[device->type];

		*width = share_of(graph, options, device->type)
				 ?: ROTA_GREATER(*width, device->index + 1);
	}
}
