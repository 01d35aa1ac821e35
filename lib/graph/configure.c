#include "graph/configure.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <rota/job.h>

#include "base/error.h"
#include "graph/rewrite.h"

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
		.device = { ROTA_DEVICE_SYSTEM, host->task.value },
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
	struct rota_device_id items[ROTA_MAX_DEVICES];
	size_t count;
	size_t first; /* CPUs come before GPUs */
};

static void add_worker(struct workers *workers, struct rota_device_id device, bool cpu)
{
	const struct rota_device_id *first = &workers->items[workers->first];

	if (cpu)
		device.type = ROTA_DEVICE_CPU;

	for (size_t i = 0; i < workers->count; i++)
		if (!memcmp(&workers->items[i], &device, sizeof(device)))
			return;
	if (workers->count == ROTA_MAX_DEVICES)
		return;
	if (device.type < first->type ||
	    (device.type == first->type && device.index < first->index))
		workers->first = workers->count;
	workers->items[workers->count++] = device;
}

static void add_workers_of(struct workers *workers, const struct rota_graph *graph, bool cpu)
{
	for (size_t i = 0; i < graph->nodes.count; i++)
		if (graph->nodes.items[i].has_device && !is_on_system(&graph->nodes.items[i]))
			add_worker(workers, graph->nodes.items[i].device, cpu);
	for (size_t i = 0; i < graph->replicas.count; i++)
		add_worker(workers, graph->replicas.items[i], cpu);
}

static int configure(struct rota_graph *graph, const struct workers *workers,
		     struct rota_error *err)
{
	rota_device_list devices = { .items = calloc(workers->count + 1, sizeof(*devices.items)) };
	int rc;

	if (!devices.items)
		return rota_fail_memory(err);
	devices.items[devices.count++] = rota_device_on_host(&rota_this_host, ROTA_SYSTEM_TYPE, 0);
	for (size_t i = 0; i < workers->count; i++)
		devices.items[devices.count++] = rota_device_on_host(
			&rota_this_host, rota_device_type_name(workers->items[i].type),
			workers->items[i].index);
	rc = rota_graph_expand_configure(graph, &devices, err);
	free(devices.items);
	for (size_t i = 0; i < graph->nodes.count; i++)
		if (is_on_system(&graph->nodes.items[i]))
			graph->nodes.items[i].device = workers->items[workers->first];
	return rc;
}

int rota_graph_configure(const struct rota_graph *graph, const struct rota_compile_options *options,
			 struct rota_graph **out, struct rota_error *err)
{
	struct workers workers = { 0 };
	bool needed = false;
	int rc;

	*out = NULL;
	for (size_t i = 0; !needed && i < graph->nodes.count; i++)
		needed = graph->nodes.items[i].op == ROTA_OP_CONFIGURE ||
			 is_on_system(&graph->nodes.items[i]);
	if (!needed)
		return ROTA_OK;
	add_workers_of(&workers, graph, options->cpu);
	for (unsigned i = 0; i < options->job_graph_count; i++)
		add_workers_of(&workers, options->job_graphs[i], options->cpu);
	if (!workers.count)
		add_worker(&workers, (struct rota_device_id){ ROTA_DEVICE_CPU, 0 }, true);
	rc = rota_graph_copy(graph, out, err);
	return rc ? rc : configure(*out, &workers, err);
}
