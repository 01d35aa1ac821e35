#include "graph/rewrite.h"

#include <stdlib.h>

#include "base/error.h"

/* An edge from one of the listed nodes, and the one noted before it. */
struct link {
	uint32_t consumer;
	uint32_t position;
	uint32_t previous;
};

struct pass {
	struct rota_rewrite rewrite;
	enum rota_op op;
	size_t listed_count;  /* nodes past these were added, and are not rewritten */
	size_t noted_count;   /* the nodes whose inputs are in the links */
	uint32_t *last_links; /* for each listed node; numbered from 1 */
	ROTA_ARRAY(struct link) links;
};

static struct rota_graph_edge *input_of(const struct rota_graph *graph, uint32_t node,
					uint32_t position)
{
	return &graph->edges.items[graph->nodes.items[node].first_input + position];
}

static bool is_listed(const struct pass *pass, uint32_t index)
{
	return index < pass->listed_count && pass->rewrite.graph->nodes.items[index].op == pass->op;
}

/* A removed node keeps its place until the pass ends, but its name no longer stands for it. */
static bool is_removed(const struct pass *pass, uint32_t index)
{
	const struct rota_graph *graph = pass->rewrite.graph;

	return is_listed(pass, index) &&
	       graph->meanings.items[graph->nodes.items[index].name].node != index;
}

static int note_input(struct pass *pass, uint32_t consumer, uint32_t position)
{
	const struct rota_graph *graph = pass->rewrite.graph;
	uint32_t source = rota_graph_source(graph, input_of(graph, consumer, position));

	if (!is_listed(pass, source))
		return ROTA_OK;
	if (!rota_array_push(&pass->links,
			     ((struct link){ consumer, position, pass->last_links[source] })))
		return rota_fail_memory(pass->rewrite.err);
	pass->last_links[source] = (uint32_t)pass->links.count;
	return ROTA_OK;
}

static int note_new_nodes(struct pass *pass)
{
	const struct rota_graph *graph = pass->rewrite.graph;
	int rc = ROTA_OK;

	for (; !rc && pass->noted_count < graph->nodes.count; pass->noted_count++)
		for (uint32_t i = 0; !rc && i < graph->nodes.items[pass->noted_count].input_count;
		     i++)
			rc = note_input(pass, (uint32_t)pass->noted_count, i);
	return rc;
}

int rota_rewrite_connect(struct rota_rewrite *rewrite, struct rota_rewrite_use use, uint32_t name,
			 uint32_t output)
{
	struct rota_graph_edge *edge = input_of(rewrite->graph, use.consumer, use.position);

	edge->source = name;
	edge->output = use.output == ROTA_GRAPH_CONTROL ? ROTA_GRAPH_CONTROL : output;
	return note_input(rota_container_of(rewrite, struct pass, rewrite), use.consumer,
			  use.position);
}

static int find_hosts(struct rota_rewrite *rewrite)
{
	struct rota_device_id device = rewrite->node.device;
	struct rota_device_name *system = &rewrite->system;
	int rc;

	*system = (struct rota_device_name){ 0 };
	if (rewrite->node.has_device && device.type == ROTA_DEVICE_SYSTEM)
		system->task = (struct rota_device_number){ true, device.host };
	else if (rewrite->node.has_device)
		*system = rota_device_on_host(system, rota_device_type_name(device.type),
					      device.index);
	rewrite->hosts.count = 0;
	rc = rota_find_system_device(rewrite->devices, system, rewrite->err);
	return rc ? rc : rota_find_hosts(rewrite->devices, system, &rewrite->hosts, rewrite->err);
}

/* Records the node's edges, and leaves those that it fed with no source. */
static int remove_node(struct pass *pass, uint32_t index)
{
	struct rota_rewrite *rewrite = &pass->rewrite;
	struct rota_graph *graph = rewrite->graph;
	size_t count = 0;

	for (uint32_t at = pass->last_links[index]; at; at = pass->links.items[at - 1].previous)
		count += !is_removed(pass, pass->links.items[at - 1].consumer) &&
			 pass->links.items[at - 1].consumer != index;
	rewrite->predecessors.count = rewrite->uses.count = 0;
	if (!rota_array_reserve(&rewrite->predecessors, rewrite->node.input_count) ||
	    !rota_array_reserve(&rewrite->uses, count))
		return rota_fail_memory(rewrite->err);
	for (uint32_t i = 0; i < rewrite->node.input_count; i++)
		rewrite->predecessors.items[rewrite->predecessors.count++] =
			*input_of(graph, index, i);
	graph->meanings.items[rewrite->node.name].node = ROTA_GRAPH_NONE;
	rewrite->uses.count = count;
	for (uint32_t at = pass->last_links[index]; at; at = pass->links.items[at - 1].previous) {
		const struct link *link = &pass->links.items[at - 1];
		struct rota_graph_edge *edge = input_of(graph, link->consumer, link->position);

		if (is_removed(pass, link->consumer))
			continue;
		rewrite->uses.items[--count] =
			(struct rota_rewrite_use){ edge->output, link->consumer, link->position };
		edge->source = ROTA_GRAPH_NONE;
	}
	return ROTA_OK;
}

/* An edge that the action left loose names the removed node again, so the graph stays sound. */
static int check_reconnected(const struct rota_rewrite *rewrite, int rc)
{
	for (size_t i = 0; i < rewrite->uses.count; i++) {
		const struct rota_rewrite_use *use = &rewrite->uses.items[i];
		struct rota_graph_edge *edge =
			input_of(rewrite->graph, use->consumer, use->position);

		if (edge->source != ROTA_GRAPH_NONE)
			continue;
		edge->source = rewrite->node.name;
		if (!rc)
			rc = rota_fail(
				rewrite->err, ROTA_INTERNAL, "its rewrite left '%s' unconnected",
				rota_graph_text(rewrite->graph,
						rewrite->graph->nodes.items[use->consumer].name));
	}
	return rc;
}

static int rewrite_node(struct pass *pass, uint32_t index, rota_rewrite_fn *action)
{
	struct rota_rewrite *rewrite = &pass->rewrite;
	const struct rota_graph *graph = rewrite->graph;
	int rc = note_new_nodes(pass);

	rewrite->node = graph->nodes.items[index];
	if (!rc && rewrite->node.data_count)
		rc = rota_fail(rewrite->err, ROTA_INVALID_ARGUMENT,
			       "a configuration node takes only control inputs");
	if (!rc)
		rc = find_hosts(rewrite);
	if (!rc)
		rc = remove_node(pass, index);
	if (!rc)
		rc = check_reconnected(rewrite, action(rewrite));
	rota_graph_blame(pass->op, rota_graph_text(graph, rewrite->node.name), rc, rewrite->err);
	return rota_graph_locate(graph->path, rewrite->node.line, rc, rewrite->err);
}

static void close_gaps(const struct pass *pass)
{
	struct rota_graph *graph = pass->rewrite.graph;
	uint32_t count = 0;
	uint32_t edge_count = 0;

	for (uint32_t i = 0; i < graph->nodes.count; i++) {
		struct rota_graph_node node = graph->nodes.items[i];
		struct rota_graph_meaning *meaning = &graph->meanings.items[node.name];

		if (is_removed(pass, i))
			continue;
		if (node.op == ROTA_OP_SEND)
			meaning->output = graph->outputs.items[node.operand] = count;
		else
			meaning->node = count;
		if (rota_graph_node_is_input(&node))
			graph->inputs.items[node.operand].node = count;
		for (uint32_t at = 0; at < node.input_count; at++)
			graph->edges.items[edge_count + at] = *input_of(graph, i, at);
		node.first_input = edge_count;
		edge_count += node.input_count;
		graph->nodes.items[count++] = node;
	}
	graph->nodes.count = count;
	graph->edges.count = edge_count;
}

int rota_graph_rewrite(struct rota_graph *graph, enum rota_op op, const rota_device_list *devices,
		       rota_rewrite_fn *action, void *context, struct rota_error *err)
{
	struct pass pass = {
		.rewrite = { .graph = graph, .devices = devices, .context = context, .err = err },
		.op = op,
		.listed_count = graph->nodes.count,
		.last_links = calloc(graph->nodes.count + 1, sizeof(*pass.last_links)),
	};
	int rc = pass.last_links ? ROTA_OK : rota_fail_memory(err);

	for (uint32_t i = 0; !rc && i < pass.listed_count; i++)
		if (is_listed(&pass, i))
			rc = rewrite_node(&pass, i, action);
	close_gaps(&pass);
	free(pass.last_links);
	free(pass.links.items);
	free(pass.rewrite.hosts.items);
	free(pass.rewrite.predecessors.items);
	free(pass.rewrite.uses.items);
	return rc;
}
