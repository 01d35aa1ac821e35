/* Names the nodes that are needed, and queues them. */
#include <stdio.h>
#include <string.h>

#include "graph/short/lowering.h"

/* Every worker maps a constant's data, so only a shard is stated for each device. */
struct rota_place rota_lower_place(const struct rota_lowering *lowering, uint32_t index)
{
	const struct rota_term *term = rota_term(lowering->syntax, index);
	struct rota_place place = lowering->syntax->places.items[term->setting.place];
	bool once = term->kind == ROTA_TERM_LITERAL || term->kind == ROTA_TERM_WHILE;

	if (rota_term_is_constant(term))
		once = !term->node.from_file ||
		       !lowering->graph->weights.items[term->node.operand].slice.shard_count;
	if (once || !place.replicated)
		return (struct rota_place){ place.first_device, 1, false };
	return place;
}

/* Takes the name @text. If it is taken, appends "#2", "#3" and so on, for which it has room. */
static int take_name(struct rota_lowering *lowering, char *text, size_t length, uint32_t *out)
{
	uint32_t wanted = rota_intern_add(&lowering->names, text, length);
	size_t full = length;

	for (uint32_t got = wanted; got < lowering->clashes.count;) {
		full = length +
		       (size_t)sprintf(text + length, "#%u", ++lowering->clashes.items[wanted] + 1);
		got = rota_intern_add(&lowering->names, text, full);
	}
	if (lowering->names.keys.count == lowering->clashes.count ||
	    !rota_array_push(&lowering->clashes, 0))
		return rota_fail_memory(lowering->err);
	return rota_graph_name(lowering->graph, text, full, out, lowering->err);
}

int rota_lower_check_count(struct rota_lowering *lowering, uint32_t term, uint32_t count)
{
	if (count <= ROTA_GRAPH_MAX_NODES)
		return ROTA_OK;
	return rota_term_refuse(lowering->syntax, term,
				"the graph expands past the limit of %d nodes",
				ROTA_GRAPH_MAX_NODES);
}

int rota_lower_name(struct rota_lowering *lowering, const void *key, size_t key_bytes,
		    uint32_t term, const char *suffix, uint32_t *name, bool *is_new)
{
	enum {
		CLASH_BYTES = sizeof("#4294967295")
	};
	uint32_t number = rota_intern_add(&lowering->keys, key, key_bytes);
	char text[ROTA_GRAPH_MAX_NAME_BYTES + 1];
	int rc;

	*is_new = number >= lowering->named.count;
	if (!*is_new) {
		*name = lowering->named.items[number];
		return ROTA_OK;
	}
	if (number == ROTA_INTERN_NONE)
		return rota_fail_memory(lowering->err);
	rc = rota_lower_check_count(lowering, term, number + 1);
	if (rc)
		return rc;
	lowering->syntax->loader->line = rota_term(lowering->syntax, term)->line;
	snprintf(text, sizeof(text), "%s%s", rota_term_label(lowering->syntax, term), suffix);
	/* An output's name, unlike a node's, may hold these. */
	for (char *at = text; (at = strpbrk(at, ":^"));)
		*at = '_';
	rc = take_name(lowering, text, rota_label_cut(text, sizeof(text) - CLASH_BYTES), name);
	if (!rc && !rota_array_push(&lowering->named, *name))
		return rota_fail_memory(lowering->err);
	return rc;
}

int rota_lower_need(struct rota_lowering *lowering, struct rota_need need, uint32_t user,
		    uint32_t *name)
{
	static const char *const suffixes[] = {
		[ROTA_ROLE_MAIN] = "",		[ROTA_ROLE_ENTER] = "/init",
		[ROTA_ROLE_SWITCH] = "/Switch", [ROTA_ROLE_NEXT] = "/next",
		[ROTA_ROLE_EXIT] = "/Exit",	[ROTA_ROLE_FRAME] = "",
		[ROTA_ROLE_INSTANCE] = "@*",
	};
	bool queued = need.role < ROTA_ROLE_FRAME;
	bool is_loop = rota_term(lowering->syntax, need.term)->kind == ROTA_TERM_WHILE;
	char suffix[2 * ROTA_GRAPH_MAX_NAME_BYTES];
	char rank[16] = "";
	bool is_new;
	int rc;

	if (queued && rota_lower_place(lowering, need.term).replicated)
		snprintf(rank, sizeof(rank), "@%u", need.rank);
	snprintf(suffix, sizeof(suffix), "%s%s%s", rota_syntax_text(lowering->syntax, need.members),
		 rank, queued && is_loop ? "/while" : suffixes[need.role]);
	rc = rota_lower_name(lowering, &need, sizeof(need), need.term, suffix, name, &is_new);
	if (!rc && is_new && queued &&
	    !rota_array_push(&lowering->queue, ((struct rota_queued_need){ need, *name, user })))
		return rota_fail_memory(lowering->err);
	return rc;
}

int rota_lower_append(struct rota_lowering *lowering, struct rota_graph_node node,
		      struct rota_site site, const struct rota_graph_edge *inputs)
{
	const struct rota_syntax *syntax = lowering->syntax;
	const struct rota_place *place = &syntax->places.items[site.place];

	node.has_device = place->device_count != 0;
	if (node.has_device)
		node.device = syntax->devices.items[place->first_device + site.rank];
	syntax->loader->line = node.line;
	return rota_graph_append(lowering->graph, node, inputs, lowering->err);
}

int rota_lower_assume_same(struct rota_lowering *lowering, struct rota_wire wire, uint32_t user)
{
	struct rota_assumption assumption = { wire.name, user };

	return rota_array_push(&lowering->assumptions, assumption)
		       ? ROTA_OK
		       : rota_fail_memory(lowering->err);
}

int rota_lower_enter_node(struct rota_lowering *lowering, uint32_t loop,
			  struct rota_graph_node *out)
{
	const struct rota_term *term = rota_term(lowering->syntax, loop);

	*out = (struct rota_graph_node){
		.line = term->line,
		.op = ROTA_OP_ENTER,
		.input_count = 1,
		.data_count = 1,
		.attributes.parallel_iterations = term->block.parallel_iterations,
	};
	return rota_lower_need(lowering,
			       (struct rota_need){ .term = loop, .role = ROTA_ROLE_FRAME }, loop,
			       &out->operand);
}

static int reserve_input_name(struct rota_lowering *lowering, const struct rota_graph_input *input)
{
	const struct rota_graph *graph = lowering->graph;
	char text[ROTA_GRAPH_MAX_NAME_BYTES + 1];
	char *end = stpcpy(text, rota_graph_text(graph, graph->nodes.items[input->node].name));
	uint32_t name;

	return take_name(lowering, text, (size_t)(end - text), &name);
}

int rota_lower_reserve_names(struct rota_lowering *lowering)
{
	int rc = ROTA_OK;

	for (size_t i = 0; !rc && i < lowering->graph->inputs.count; i++)
		rc = reserve_input_name(lowering, &lowering->graph->inputs.items[i]);
	return rc;
}
