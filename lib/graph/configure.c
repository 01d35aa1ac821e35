#include "graph/configure.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <rota/job.h>

#include "base/error.h"
#include "graph/rewrite.h"
#include "graph/spread.h"

static const char *device_type_of(const rota_device_list *devices)
{
	for (size_t i = 0; i < devices->count; i++)
		if (!strcmp(devices->items[i].type, "GPU"))
			return "GPU";
	return "CPU";
}

static struct rota_graph_node node_on(const struct rota_rewrite *rewrite, enum rota_op op,
				      const struct rota_device_name *host)
{
	return (struct rota_graph_node){
		.line = rewrite->node.line,
		.op = (uint8_t)op,
		.has_device = true,
		.device = { ROTA_DEVICE_SYSTEM, 0, host->task.value },
	};
}

/* Such as "table/host0", with a number added if the user has taken that name. */
static int make_name(const struct rota_rewrite *rewrite, const char *kind, size_t host,
		     uint32_t *out)
{
	struct rota_graph *graph = rewrite->graph;
	char text[ROTA_GRAPH_MAX_NAME_BYTES + 1];
	int length = snprintf(text, sizeof(text), "%.200s/%s%u",
			      rota_graph_text(graph, rewrite->node.name), kind,
			      rewrite->hosts.items[host].task.value);
	int rc = rota_graph_name(graph, text, (size_t)length, out, rewrite->err);

	for (size_t n = graph->nodes.count;
	     !rc && graph->meanings.items[*out].node != ROTA_GRAPH_NONE; n++) {
		snprintf(text + length, sizeof(text) - (size_t)length, "#%zu", n);
		rc = rota_graph_name(graph, text, strlen(text), out, rewrite->err);
	}
	return rc;
}

/* The node of one host has the whole table's shape, with zeros in the other hosts' rows. */
static int add_host_node(const struct rota_rewrite *rewrite, size_t host, size_t per_host,
			 uint32_t *name)
{
	struct rota_graph_node node = node_on(rewrite, ROTA_OP_CONST, &rewrite->hosts.items[host]);
	size_t count = rewrite->hosts.count * per_host;
	int32_t *ids = calloc(count + 1, sizeof(*ids));
	const struct rota_tensor table = {
		ids,
		count * sizeof(*ids),
		{ ROTA_INT32, 2, { (int64_t)rewrite->hosts.count, (int64_t)per_host } },
	};
	int rc = ids ? make_name(rewrite, "host", host, name) : rota_fail_memory(rewrite->err);

	for (size_t id = host * per_host; !rc && id < (host + 1) * per_host; id++)
		ids[id] = (int32_t)id;
	if (!rc)
		rc = rota_graph_add_literal(rewrite->graph, &table, &node.operand, rewrite->err);
	free(ids);
	node.name = *name;
	node.input_count = (uint32_t)rewrite->predecessors.count;
	return rc ? rc
		  : rota_graph_append(rewrite->graph, node, rewrite->predecessors.items,
				      rewrite->err);
}

/* Adds a node, on the host that was asked for, whose inputs are the first of @sources. */
static int gather(const struct rota_rewrite *rewrite, enum rota_op op, uint32_t name,
		  const uint32_t sources[2])
{
	struct rota_graph_node node = node_on(rewrite, op, &rewrite->system);
	const struct rota_graph_edge inputs[] = { { sources[0], 0, node.line },
						  { sources[1], 0, node.line } };

	node.name = name;
	node.input_count = node.data_count = rota_ops[op].input_count;
	return rota_graph_append(rewrite->graph, node, inputs, rewrite->err);
}

static int expand(struct rota_rewrite *rewrite)
{
	rota_device_list table = { 0 };
	uint32_t sources[2] = { 0 }; /* the rows so far, and the next */
	int rc = rota_find_host_devices(rewrite->devices, &rewrite->hosts,
					device_type_of(rewrite->devices), &table, rewrite->err);

	free(table.items);
	for (size_t host = 0; !rc && host < rewrite->hosts.count; host++) {
		uint32_t sum = 0;

		rc = add_host_node(rewrite, host, table.count / rewrite->hosts.count,
				   &sources[host != 0]);
		if (rc || !host)
			continue;
		rc = make_name(rewrite, "upto", host, &sum);
		if (!rc)
			rc = gather(rewrite, ROTA_OP_ADD, sum, sources);
		sources[0] = sum;
	}
	if (!rc)
		rc = gather(rewrite, ROTA_OP_IDENTITY, rewrite->node.name, sources);
	for (size_t i = 0; !rc && i < rewrite->uses.count; i++)
		rc = rota_rewrite_connect(rewrite, rewrite->uses.items[i], rewrite->node.name,
					  rewrite->uses.items[i].output);
	return rc;
}

int rota_graph_expand_configure(struct rota_graph *graph, const rota_device_list *devices,
				struct rota_error *err)
{
	return rota_graph_rewrite(graph, ROTA_OP_CONFIGURE, devices, expand, NULL, err);
}

static bool is_on_system(const struct rota_graph_node *node)
{
	return node->has_device && node->device.type == ROTA_DEVICE_SYSTEM;
}

/* The workers that the job's graphs name. Too many are left for placement to refuse. */
struct workers {
	struct rota_device_id items[ROTA_MAX_DEVICES + ROTA_MAX_HOSTS];
	size_t count;
};

static void add_worker(struct workers *workers, struct rota_device_id device)
{
	for (size_t i = 0; i < workers->count; i++)
		if (rota_devices_equal(workers->items[i], device))
			return;
	if (workers->count < ROTA_MAX_DEVICES)
		workers->items[workers->count++] = device;
}

static void add_workers_of(struct workers *workers, const struct rota_graph *graph,
			   const struct rota_compile_options *options)
{
	for (size_t i = 0; i < graph->nodes.count; i++)
		if (graph->nodes.items[i].has_device && !is_on_system(&graph->nodes.items[i]))
			add_worker(workers, rota_graph_spread_device(graph, options,
								     graph->nodes.items[i].device));
	for (size_t i = 0; i < graph->replicas.count; i++)
		add_worker(workers,
			   rota_graph_spread_device(graph, options, graph->replicas.items[i]));
}

/* It is added if the host has none. */
static struct rota_device_id first_worker(struct workers *workers, uint32_t host)
{
	const struct rota_device_id *first = NULL;

	for (const struct rota_device_id *at = workers->items; at < workers->items + workers->count;
	     at++)
		if (at->host == host && (!first || rota_device_compare(*at, *first) < 0))
			first = at;
	if (first)
		return *first;
	return workers->items[workers->count++] =
		       (struct rota_device_id){ ROTA_DEVICE_CPU, 0, host };
}

static struct rota_device_name name_of(struct rota_device_id device)
{
	struct rota_device_name host = rota_this_host;

	host.task.value = device.host;
	return rota_device_on_host(&host, rota_device_type_name(device.type), device.index);
}

static int configure(struct rota_graph *graph, struct workers *workers, uint32_t host_count,
		     struct rota_error *err)
{
	rota_device_list devices = { .items = calloc(workers->count + 2 * (size_t)host_count,
						     sizeof(*devices.items)) };
	struct rota_device_id firsts[ROTA_MAX_HOSTS];
	int rc;

	if (!devices.items)
		return rota_fail_memory(err);
	for (uint32_t host = 0; host < host_count; host++) {
		firsts[host] = first_worker(workers, host);
		devices.items[devices.count++] =
			name_of((struct rota_device_id){ ROTA_DEVICE_SYSTEM, 0, host });
	}
	for (size_t i = 0; i < workers->count; i++)
		devices.items[devices.count++] = name_of(workers->items[i]);
	rc = rota_graph_expand_configure(graph, &devices, err);
	free(devices.items);
	for (size_t i = 0; i < graph->nodes.count; i++)
		if (is_on_system(&graph->nodes.items[i]))
			graph->nodes.items[i].device = firsts[graph->nodes.items[i].device.host];
	return rc;
}

static bool has_system_nodes(const struct rota_graph *graph)
{
	for (size_t i = 0; i < graph->nodes.count; i++)
		if (graph->nodes.items[i].op == ROTA_OP_CONFIGURE ||
		    is_on_system(&graph->nodes.items[i]))
			return true;
	return false;
}

int rota_graph_configure(const struct rota_graph *graph, const struct rota_compile_options *options,
			 struct rota_graph **out, struct rota_error *err)
{
	const bool needs_workers = has_system_nodes(graph);
	struct workers workers = { 0 };
	int rc = rota_graph_check_hosts(graph, options, err);

	*out = NULL;
	if (rc || (!needs_workers && options->host_count == 1))
		return rc;
	rc = rota_graph_copy(graph, out, err);
	if (!rc)
		rota_graph_spread(*out, options);
	if (rc || !needs_workers)
		return rc;
	add_workers_of(&workers, graph, options);
	for (unsigned i = 0; i < options->job_graph_count; i++)
		add_workers_of(&workers, options->job_graphs[i], options);
	return configure(*out, &workers, options->host_count, err);
}
