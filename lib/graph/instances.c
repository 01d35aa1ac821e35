/* Collective nodes with one instance name are one operation, so they must agree on what it is. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/spec.h"
#include "graph/draft.h"
#include "graph/ir.h"
#include "graph/lists.h"
#include "ops/reduce.h"

/* Adds the node at @index to the ring that ends at *@last_plus_one, or begins a ring. */
static int join_instance(struct rota_ir *ir, uint32_t index, uint32_t *last_plus_one)
{
	struct rota_ir_node *node = rota_ir_node(ir, index);

	if (*last_plus_one) {
		struct rota_ir_node *last = rota_ir_node(ir, *last_plus_one - 1);

		node->instance = last->instance;
		node->next_member = last->next_member;
		last->next_member = index;
	} else {
		node->instance = (uint32_t)ir->instances.count;
		if (!rota_array_push(&ir->instances,
				     (struct rota_ir_instance){ .first_member = index }))
			return rota_fail_memory(ir->err);
	}
	*last_plus_one = index + 1;
	return ROTA_OK;
}

int rota_ir_group_instances(struct rota_ir *ir)
{
	uint32_t *last_by_name = calloc(ir->graph->names.keys.count, sizeof(*last_by_name));
	int rc = last_by_name ? ROTA_OK : rota_fail_memory(ir->err);

	for (uint32_t i = 0; !rc && i < ir->nodes.count; i++) {
		const struct rota_graph_node *def = &rota_ir_node(ir, i)->def;

		if (rota_graph_node_is_member(def))
			rc = join_instance(ir, i, &last_by_name[def->operand]);
	}
	free(last_by_name);
	return rc;
}

static int fail_pair(const struct rota_ir *ir, const char *need, const struct rota_ir_node *node,
		     const char *text, const struct rota_ir_node *earlier, const char *earlier_text)
{
	return rota_ir_blame(
		ir, node,
		rota_fail(ir->err, ROTA_INVALID_ARGUMENT,
			  "instance '%s' needs %s, but this has %s on %s, and '%s' has %s on %s",
			  rota_graph_text(ir->graph, node->def.operand), need, text,
			  rota_device_text(node->def.device).text, rota_ir_name(ir, earlier),
			  earlier_text, rota_device_text(earlier->def.device).text));
}

/* The value of each key that all members must state alike, as a number. The others are 0. */
struct statement {
	int values[ROTA_KEY_END];
};

static struct statement statement_of(const struct rota_graph *graph,
				     const struct rota_graph_node *node)
{
	const struct rota_stage_terms terms = node->op == ROTA_OP_STAGE
						      ? rota_graph_stage(graph, node)->terms
						      : (struct rota_stage_terms){ 0 };

	return (struct statement){ {
		[ROTA_KEY_BATCH] = (int)terms.max_batch,
		[ROTA_KEY_STACK] = terms.stacks,
		[ROTA_KEY_MEMORY] = terms.on_host,
		[ROTA_KEY_OP] = node->op,
		[ROTA_KEY_REDUCTION] = node->attributes.reduction,
		[ROTA_KEY_ROOT] = node->route.root,
		[ROTA_KEY_AXIS] = (int)node->attributes.scatter_axis,
		[ROTA_KEY_GATHER_AXIS] = (int)node->attributes.gather_axis,
		[ROTA_KEY_SHIFT] = node->route.shift,
		[ROTA_KEY_OVER] = node->route.over,
		[ROTA_KEY_GROUPS] = node->route.groups,
		[ROTA_KEY_RING_ORDER] = node->route.ring_order,
		[ROTA_KEY_DESTINATIONS] = node->route.destinations,
	} };
}

static struct rota_list_text value_text(const struct rota_graph *graph, size_t key, int value)
{
	struct rota_list_text out;
	struct rota_groups list;

	if (key >= ROTA_KEY_GROUPS) {
		rota_graph_list(graph, (uint16_t)value, &list);
		return rota_groups_text(&list);
	}
	if (key == ROTA_KEY_OP)
		snprintf(out.text, sizeof(out.text), "%s", rota_ops[value].name);
	else if (key == ROTA_KEY_REDUCTION)
		snprintf(out.text, sizeof(out.text), "%s", rota_reduction_names[value]);
	else if (key == ROTA_KEY_MEMORY)
		snprintf(out.text, sizeof(out.text), "%s", value ? "host" : "device");
	else if (key == ROTA_KEY_OVER)
		snprintf(out.text, sizeof(out.text), "%s",
			 value ? rota_grouping_names[value] : "none");
	else
		snprintf(out.text, sizeof(out.text), "%d", value);
	return out;
}

static int compare_statements(const struct rota_ir *ir, const struct rota_ir_node *node,
			      const struct rota_ir_node *first)
{
	const struct statement own = statement_of(ir->graph, &node->def);
	const struct statement agreed = statement_of(ir->graph, &first->def);
	char need[32];

	for (size_t key = 0; key < ROTA_KEY_END; key++) {
		if (own.values[key] == agreed.values[key])
			continue;
		snprintf(need, sizeof(need), "one '%s'", rota_key_names[key]);
		return fail_pair(ir, need, node, value_text(ir->graph, key, own.values[key]).text,
				 first, value_text(ir->graph, key, agreed.values[key]).text);
	}
	if (!node->def.rank_plus_one == !first->def.rank_plus_one)
		return ROTA_OK;
	return fail_pair(ir, "a 'rank' on all its nodes or none", node,
			 node->def.rank_plus_one ? "one" : "none", first,
			 first->def.rank_plus_one ? "one" : "none");
}

/* The members so far of one instance. */
struct taken {
	const struct rota_ir_node *partitions[ROTA_MAX_DEVICES];
	const struct rota_ir_node *ranks[ROTA_MAX_DEVICES];
};

static int take_place(const struct rota_ir *ir, const struct rota_ir_node *node,
		      const struct rota_ir_node *first, struct taken *taken)
{
	const char *op = rota_ops[node->def.op].name;
	const uint32_t rank = node->def.rank_plus_one - 1;
	char text[16];

	if (taken->partitions[node->partition])
		return fail_pair(ir, "a device of its own for each node", node, op,
				 taken->partitions[node->partition], op);
	if (node->def.device.type != first->def.device.type)
		return fail_pair(ir, "devices of one type", node, op, first, op);
	taken->partitions[node->partition] = node;
	if (!node->def.rank_plus_one)
		return ROTA_OK;
	if (taken->ranks[rank]) {
		snprintf(text, sizeof(text), "%u", rank);
		return fail_pair(ir, "a rank of its own for each node", node, text,
				 taken->ranks[rank], text);
	}
	taken->ranks[rank] = node;
	return ROTA_OK;
}

static int check_instance(const struct rota_ir *ir, const struct rota_ir_node *first)
{
	const struct rota_ir_node *node = first;
	struct taken taken = { 0 };
	int rc;

	do {
		rc = compare_statements(ir, node, first);
		if (!rc)
			rc = take_place(ir, node, first, &taken);
		node = rota_ir_node(ir, node->next_member);
	} while (!rc && node != first);
	return rc;
}

int rota_ir_check_instances(struct rota_ir *ir)
{
	int rc = ROTA_OK;

	for (size_t i = 0; !rc && i < ir->instances.count; i++)
		rc = check_instance(ir, rota_ir_node(ir, ir->instances.items[i].first_member));
	return rc;
}

/* Compares @node with the members before it. One with the very same spec has met all the rest. */
static int compare_inputs(const struct rota_ir *ir, const struct rota_ir_node *node,
			  const struct rota_ir_node *first)
{
	const struct rota_spec *own = rota_ir_input_spec(ir, node, 0), *other;

	for (const struct rota_ir_node *earlier = first;
	     (other = rota_ir_input_spec(ir, earlier, 0)) != own;
	     earlier = rota_ir_node(ir, earlier->next_member))
		if (!rota_specs_may_agree(own, other)) /* else compared when it runs */
			return fail_pair(ir, "one type and shape", node, rota_spec_text(own).text,
					 earlier, rota_spec_text(other).text);
	return ROTA_OK;
}

int rota_ir_check_members(struct rota_ir *ir)
{
	int rc = ROTA_OK;

	for (size_t i = 0; !rc && i < ir->instances.count; i++) {
		const struct rota_ir_node *first =
			rota_ir_node(ir, ir->instances.items[i].first_member);

		for (const struct rota_ir_node *node = rota_ir_node(ir, first->next_member);
		     !rc && node != first && node->def.data_count && node->def.op != ROTA_OP_STAGE;
		     node = rota_ir_node(ir, node->next_member))
			rc = compare_inputs(ir, node, first);
	}
	return rc;
}
