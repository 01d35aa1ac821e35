/* Makes the node that meets each need. */
#include <stdio.h>

#include "graph/short/lowering.h"

static bool is_control(const struct rota_term *term)
{
	return term->kind == ROTA_TERM_REFERENCE && term->reference.control;
}

/* A node being made. Its inputs so far are the lowering's. */
struct making {
	struct rota_lowering *lowering;
	const struct rota_term *term;
	struct rota_queued_need queued;
	struct rota_site site;
	struct rota_graph_node node;
};

static int add_input(struct making *making, struct rota_graph_edge edge)
{
	making->node.input_count++;
	making->node.data_count += edge.output != ROTA_GRAPH_CONTROL;
	return rota_array_push(&making->lowering->inputs, edge)
		       ? ROTA_OK
		       : rota_fail_memory(making->lowering->err);
}

/* Adds an input from another node that comes of the term at @index. */
static int add_needed(struct making *making, uint32_t index, enum rota_role role, uint32_t rank)
{
	struct rota_graph_edge edge = { .line = making->node.line };
	int rc = rota_lower_need(making->lowering, (struct rota_need){ index, role, rank, 0 },
				 index, &edge.source);

	return rc ? rc : add_input(making, edge);
}

static int find_data(struct rota_lowering *lowering, uint32_t index, uint32_t members,
		     uint32_t user, struct rota_site site, struct rota_wire *out)
{
	if (is_control(rota_term(lowering->syntax, index)))
		return rota_term_refuse(
			lowering->syntax, index,
			"a control edge carries no value; list it among a node's inputs");
	return rota_lower_value(lowering, index, members, user, site, out);
}

/* Adds the value of the term at @index, dead whenever the region that holds it does not run. */
static int add_guarded(struct making *making, uint32_t index, uint32_t user, struct rota_wire *wire)
{
	struct rota_lowering *lowering = making->lowering;
	const struct rota_term *term = rota_term(lowering->syntax, index);
	int rc = find_data(lowering, index, making->queued.need.members, user, making->site, wire);

	if (!rc)
		rc = rota_lower_guard(lowering, term->setting.region, making->site, wire);
	return rc ? rc : add_input(making, rota_wire_edge(*wire, term->line));
}

/* Which input should be dead with the region: one that already is, or else one that varies. */
static uint32_t choose_guard(const struct rota_wire *wires, uint32_t count,
			     struct rota_region region)
{
	for (uint32_t i = 0; i < count; i++)
		if (rota_region_is(wires[i].region, region))
			return i;
	for (uint32_t i = 0; i < count; i++)
		if (!wires[i].constant)
			return i;
	return 0;
}

static int add_data_inputs(struct making *making)
{
	struct rota_lowering *lowering = making->lowering;
	const struct rota_term *term = making->term;
	struct rota_wire wires[ROTA_MAX_STAGE_PORTS];
	uint32_t count = 0;
	uint32_t guard;
	int rc = ROTA_OK;

	for (uint32_t at = making->queued.need.term + 1; !rc && count < term->node.data_count;
	     at = rota_term(lowering->syntax, at)->end)
		if (!is_control(rota_term(lowering->syntax, at)) ||
		    term->item->kind != ROTA_ITEM_MAPPING)
			rc = find_data(lowering, at, 0, at, making->site, &wires[count++]);
	if (rc)
		return rc;
	guard = choose_guard(wires, count, term->setting.region);
	for (uint32_t i = 0; !rc && i < count; i++) {
		rc = i == guard ? rota_lower_guard(lowering, term->setting.region, making->site,
						   &wires[i])
				: rota_lower_enter(lowering, term->setting.loop, making->site,
						   &wires[i]);
		if (!rc)
			rc = add_input(making, rota_wire_edge(wires[i], term->line));
	}
	return rc;
}

static int add_control_input(struct making *making, uint32_t index)
{
	struct rota_lowering *lowering = making->lowering;
	size_t assumption_count = lowering->assumptions.count;
	struct rota_wire wire;
	int rc;

	if (rota_term_is_constant(making->term) &&
	    making->term->setting.region.block != ROTA_TERM_ROOT)
		return rota_term_refuse(lowering->syntax, index,
					"%s runs outside all blocks, so it cannot wait inside one",
					rota_ops[making->node.op].name);
	rc = rota_lower_value(lowering, index, 0, index, making->site, &wire);
	lowering->assumptions.count = assumption_count; /* it takes no value */
	if (!rc)
		rc = rota_lower_enter(lowering, making->term->setting.loop, making->site, &wire);
	if (rc)
		return rc;
	wire.output = ROTA_GRAPH_CONTROL;
	return add_input(making, rota_wire_edge(wire, rota_term(lowering->syntax, index)->line));
}

static int make_shard(struct making *making)
{
	struct rota_graph *graph = making->lowering->graph;
	const struct rota_syntax *syntax = making->lowering->syntax;
	const struct rota_assignment *assignment = &graph->assignment;
	struct rota_graph_weight weight = graph->weights.items[making->node.operand];

	if (!weight.slice.shard_count)
		return ROTA_OK;
	weight.slice.shard = making->site.rank;
	if (assignment->partitions) { /* every replica has all the shards */
		const uint32_t at =
			syntax->places.items[making->site.place].first_device + making->site.rank;
		uint32_t flat_id;

		syntax->loader->line = making->node.line;
		if (syntax->devices.items[at].host)
			return rota_fail(making->lowering->err, ROTA_INVALID_ARGUMENT,
					 "to shard by an 'assignment' over several hosts, use "
					 "'workers' and not a list of devices");
		if (rota_assignment_find(assignment, syntax->devices.items[at].index, &flat_id,
					 making->lowering->err))
			return ROTA_INVALID_ARGUMENT;
		weight.slice.shard = flat_id % assignment->partitions;
	}
	making->node.operand = (uint32_t)graph->weights.count;
	return rota_array_push(&graph->weights, weight) ? ROTA_OK
							: rota_fail_memory(making->lowering->err);
}

/* With no data input, nothing else ties it to its region. */
static int guard_by_pivot(struct making *making)
{
	struct rota_wire wire;
	int rc = rota_lower_pivot(making->lowering, making->queued.need.term, making->site, &wire);

	wire.output = ROTA_GRAPH_CONTROL;
	return rc ? rc : add_input(making, rota_wire_edge(wire, making->node.line));
}

/* The copies are one instance. Where ranks matter, they are in the order of the shards. */
static int join_copies(struct making *making)
{
	const uint32_t index = making->queued.need.term;
	struct rota_graph_node *node = &making->node;

	if (rota_op_heeds_ranks(node->op) && !rota_graph_node_states_ranks(node))
		node->rank_plus_one = making->site.rank + 1;
	return rota_lower_need(making->lowering,
			       (struct rota_need){ .term = index, .role = ROTA_ROLE_INSTANCE },
			       index, &node->operand);
}

static int make_op(struct making *making)
{
	struct rota_lowering *lowering = making->lowering;
	const struct rota_term *term = making->term;
	uint32_t index = making->queued.need.term;
	int rc;

	making->node = term->node;
	making->node.line = term->line;
	making->node.data_count = 0;
	rc = add_data_inputs(making);
	for (uint32_t at = index + 1; !rc && at < term->end;
	     at = rota_term(lowering->syntax, at)->end)
		if (is_control(rota_term(lowering->syntax, at)))
			rc = add_control_input(making, at);
	if (!rc && !term->node.data_count && !rota_term_is_constant(term) &&
	    term->setting.region.block != ROTA_TERM_ROOT)
		rc = guard_by_pivot(making);
	if (!rc && term->node.from_file)
		return make_shard(making);
	if (!rc && rota_ops[term->node.op].attributes & ROTA_ATTRIBUTE_COLLECTIVE &&
	    term->node.operand == ROTA_GRAPH_NONE && rota_lower_place(lowering, index).replicated)
		return join_copies(making);
	return rc;
}

static int make_merge(struct making *making)
{
	const uint32_t *branches = making->term->block.branches;
	struct rota_wire wire;
	int rc = ROTA_OK;

	if (branches[false] == ROTA_GRAPH_NONE)
		return rota_term_refuse(
			making->lowering->syntax, making->queued.user,
			"'%s' has no 'else', so it has no value",
			rota_term_label(making->lowering->syntax, making->queued.need.term));
	making->node.op = ROTA_OP_MERGE;
	for (int taken = true; !rc && taken >= 0; taken--)
		rc = add_guarded(making, branches[taken], making->queued.user, &wire);
	return rc;
}

/* A loop has one condition, however many devices it is on: that of the first. */
static int make_loop_cond(struct making *making)
{
	uint32_t condition = making->term->block.condition;
	struct rota_wire wire;
	int rc = add_guarded(making, condition, condition, &wire);

	making->node.op = ROTA_OP_LOOP_COND;
	making->node.line = rota_term(making->lowering->syntax, condition)->line;
	if (!rc && making->lowering->syntax->places.items[making->site.place].replicated)
		return rota_lower_assume_same(making->lowering, wire, condition);
	return rc;
}

static int make_variable(struct making *making)
{
	const struct rota_need *need = &making->queued.need;
	uint32_t loop = making->term->variable.loop;
	uint32_t next = making->term->variable.next;
	struct rota_wire wire;
	int rc;

	switch (need->role) {
	case ROTA_ROLE_ENTER:
		rc = rota_lower_enter_node(making->lowering, loop, &making->node);
		making->node.input_count = making->node.data_count = 0;
		return rc ? rc : add_guarded(making, need->term + 1, need->term + 1, &wire);
	case ROTA_ROLE_NEXT:
		making->node.op = ROTA_OP_NEXT_ITERATION;
		making->node.line = rota_term(making->lowering->syntax, next)->line;
		return add_guarded(making, next, next, &wire);
	case ROTA_ROLE_SWITCH:
		making->node.op = ROTA_OP_SWITCH;
		rc = add_needed(making, need->term, ROTA_ROLE_MAIN, need->rank);
		return rc ? rc : add_needed(making, loop, ROTA_ROLE_MAIN, 0);
	case ROTA_ROLE_EXIT:
		making->node.op = ROTA_OP_EXIT;
		return add_needed(making, need->term, ROTA_ROLE_SWITCH, need->rank);
	default:
		making->node.op = ROTA_OP_MERGE;
		rc = add_needed(making, need->term, ROTA_ROLE_ENTER, need->rank);
		return rc ? rc : add_needed(making, need->term, ROTA_ROLE_NEXT, need->rank);
	}
}

static int make_literal(struct making *making)
{
	struct rota_origin origin = { (uint32_t)making->lowering->graph->nodes.count,
				      making->queued.need.term };

	making->node.op = ROTA_OP_CONST;
	return rota_array_push(&making->lowering->literals, origin)
		       ? ROTA_OK
		       : rota_fail_memory(making->lowering->err);
}

static int make(struct rota_lowering *lowering, struct rota_queued_need queued)
{
	static int (*const makers[])(struct making * making) = {
		[ROTA_TERM_LITERAL] = make_literal,   [ROTA_TERM_NODE] = make_op,
		[ROTA_TERM_IF] = make_merge,	      [ROTA_TERM_WHILE] = make_loop_cond,
		[ROTA_TERM_VARIABLE] = make_variable,
	};
	const struct rota_term *term = rota_term(lowering->syntax, queued.need.term);
	struct making making = {
		lowering,
		term,
		queued,
		{ term->setting.place, queued.need.rank },
		{ .line = term->line },
	};
	int rc;

	lowering->inputs.count = 0;
	lowering->syntax->blamed = term->setting.owner;
	rc = makers[term->kind](&making);
	making.node.name = queued.name;
	return rc ? rc
		  : rota_lower_append(lowering, making.node, making.site, lowering->inputs.items);
}

static uint32_t required_count(const struct rota_lowering *lowering, uint32_t index)
{
	if (!rota_term(lowering->syntax, index)->required)
		return 0;
	return rota_lower_place(lowering, index).device_count;
}

static int need_required(struct rota_lowering *lowering, uint32_t index)
{
	uint32_t count = required_count(lowering, index);
	int rc = ROTA_OK;

	for (uint32_t rank = 0, name; !rc && rank < count; rank++)
		rc = rota_lower_need(lowering, (struct rota_need){ .term = index, .rank = rank },
				     index, &name);
	return rc;
}

static int add_output(struct rota_lowering *lowering, const struct rota_short_output *output)
{
	struct rota_loader *loader = lowering->syntax->loader;
	const char *name = rota_item_text(&loader->document, output->name);
	char source[ROTA_GRAPH_MAX_NAME_BYTES + sizeof(":4294967295")];
	struct rota_wire wire;
	int rc = find_data(lowering, output->term, 0, output->term,
			   (struct rota_site){ ROTA_PLACE_OPEN, 0 }, &wire);

	if (rc)
		return rc;
	snprintf(source, sizeof(source), "%s:%u", rota_graph_text(lowering->graph, wire.name),
		 wire.output);
	loader->line = output->name->line;
	lowering->syntax->blamed = ROTA_GRAPH_NONE;
	rc = rota_graph_append_output(lowering->graph, name, source, loader->line, loader->err);
	return rota_graph_blame(ROTA_OP_SEND, name, rc, loader->err);
}

int rota_lower_terms(struct rota_lowering *lowering)
{
	const struct rota_syntax *syntax = lowering->syntax;
	int rc = ROTA_OK;

	/* Most graphs that are too large can be refused before any node is named. */
	for (uint32_t i = 0, count = 0; !rc && i < syntax->terms.count; i++) {
		count += required_count(lowering, i);
		rc = rota_lower_check_count(lowering, i, count);
	}
	for (uint32_t i = 0; !rc && i < syntax->terms.count; i++)
		rc = need_required(lowering, i);
	for (size_t i = 0; !rc && i < syntax->outputs.count; i++)
		rc = add_output(lowering, &syntax->outputs.items[i]);
	for (size_t i = 0; !rc && i < lowering->queue.count; i++)
		rc = make(lowering, lowering->queue.items[i]);
	return rc;
}
