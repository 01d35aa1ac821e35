/*
 * Gives each instance its clique: its devices, in the order of their ranks. That order is the
 * user's if there is one, and otherwise that of the devices' numbers. Links decide it only where
 * ranks have no meaning, so that no result is laid out differently on another machine.
 */
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "collective/kinds.h"
#include "collective/ring.h"
#include "graph/ir.h"
#include "graph/lists.h"
#include "graph/spread.h"

/* The nodes that have one instance name, in the order of their devices' global ids. */
struct members {
	struct rota_clique_key devices;
	uint32_t nodes[ROTA_MAX_DEVICES];
};

struct forming {
	struct rota_ir *ir;
	struct rota_strengths *strengths; /* NULL until they are needed */
	struct members members;
};

static void list_members(const struct rota_ir *ir, uint32_t first, struct members *out)
{
	uint32_t index = first, *ids = out->devices.ids;

	out->devices.size = 0;
	do {
		const struct rota_ir_node *node = rota_ir_node(ir, index);
		const uint32_t id = rota_graph_global_id(ir->graph, node->def.device);
		uint32_t at = out->devices.size++;

		for (; at && ids[at - 1] > id; at--) {
			ids[at] = ids[at - 1];
			out->nodes[at] = out->nodes[at - 1];
		}
		ids[at] = id;
		out->nodes[at] = index;
		index = node->next_member;
	} while (index != first);
}

static int compare_ids(const void *left, const void *right)
{
	const uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;

	return (a > b) - (a < b);
}

/* The node on the device @id, or ROTA_PLAN_NONE. */
static uint32_t member_on(const struct members *members, uint32_t id)
{
	const uint32_t *ids = members->devices.ids;
	const uint32_t *found = bsearch(&id, ids, members->devices.size, sizeof(id), compare_ids);

	return found ? members->nodes[found - ids] : ROTA_PLAN_NONE;
}

void rota_ir_destinations(const struct rota_ir *ir, const struct rota_ir_node *node,
			  struct rota_groups *out)
{
	const int size = node->def.attributes.clique_size;

	rota_graph_list(ir->graph, node->def.route.destinations, out);
	for (int rank = 0; !node->def.route.destinations && rank < size; rank++)
		out->numbers[out->count++] =
			(uint32_t)((rank + node->def.route.shift % size + size) % size);
}

static int check_destinations(const struct rota_ir *ir, const struct rota_ir_node *node)
{
	const uint32_t size = node->def.attributes.clique_size;
	struct rota_groups destinations;

	rota_ir_destinations(ir, node, &destinations);
	if (destinations.count != size)
		return rota_fail(ir->err, ROTA_INVALID_ARGUMENT,
				 "destinations: expected one for each of %u ranks, found %u", size,
				 destinations.count);
	for (uint32_t rank = 0; rank < size; rank++)
		if (destinations.numbers[rank] != ROTA_NO_RANK)
			return rota_permutation_check(destinations.numbers, size, ir->err);
	return rota_fail(ir->err, ROTA_INVALID_ARGUMENT, "destinations: all are null");
}

static int check_route(const struct rota_ir *ir, const struct rota_ir_node *node)
{
	if (node->def.route.root >= node->def.attributes.clique_size)
		return rota_fail(ir->err, ROTA_INVALID_ARGUMENT, "root %u is not one of 0 to %u",
				 node->def.route.root, node->def.attributes.clique_size - 1U);
	return node->def.op == ROTA_OP_PERMUTE ? check_destinations(ir, node) : ROTA_OK;
}

/* Makes the members on the devices of @key the instance at @index. */
static int seat_members(struct forming *forming, uint32_t index, const struct rota_clique_key *key)
{
	struct rota_ir *ir = forming->ir;
	struct rota_ir_instance *instance = &ir->instances.items[index];
	uint32_t partitions[ROTA_MAX_DEVICES];

	for (uint32_t rank = 0; rank < key->size; rank++) {
		const uint32_t member = member_on(&forming->members, key->ids[rank]);
		struct rota_ir_node *node = rota_ir_node(ir, member);

		if (!rank)
			instance->first_member = member;
		node->instance = index;
		node->rank = rank;
		node->next_member = member_on(&forming->members, key->ids[(rank + 1) % key->size]);
		node->def.attributes.clique_size = (uint16_t)key->size;
		partitions[rank] = node->partition;
	}
	instance->clique =
		rota_intern_add(&ir->cliques, partitions, key->size * sizeof(*partitions));
	if (instance->clique == ROTA_INTERN_NONE)
		return rota_fail_memory(ir->err);

	const struct rota_ir_node *first = rota_ir_node(ir, instance->first_member);

	return rota_ir_blame(ir, first, check_route(ir, first));
}

/* They are known to differ. */
static int follow_ranks(const struct forming *forming, struct rota_clique_key *key)
{
	const struct members *members = &forming->members;

	for (uint32_t i = 0; i < key->size; i++) {
		const struct rota_ir_node *node = rota_ir_node(forming->ir, members->nodes[i]);
		const uint32_t rank = node->def.rank_plus_one - 1;

		if (rank >= key->size)
			return rota_ir_blame(forming->ir, node,
					     rota_fail(forming->ir->err, ROTA_INVALID_ARGUMENT,
						       "rank %u is not one of 0 to %u", rank,
						       key->size - 1));
		key->ids[rank] = members->devices.ids[i];
	}
	return ROTA_OK;
}

static int follow_ring_order(const struct forming *forming, const struct rota_ir_node *node,
			     struct rota_clique_key *key)
{
	const struct members *members = &forming->members;
	struct rota_groups order;
	bool fits;

	rota_graph_list(forming->ir->graph, node->def.route.ring_order, &order);
	fits = order.count == members->devices.size;
	key->size = 0;
	for (uint32_t i = 0; fits && i < order.count; i++)
		fits = member_on(members, order.numbers[i]) != ROTA_PLAN_NONE &&
		       !rota_clique_key_add(key, order.numbers[i], NULL);
	if (fits)
		return ROTA_OK;
	return rota_ir_blame(forming->ir, node,
			     rota_fail(forming->ir->err, ROTA_INVALID_ARGUMENT,
				       "ring_order: %s must list each of the devices %s once",
				       rota_groups_text(&order).text,
				       rota_clique_key_text(&members->devices).text));
}

static bool has_clique_in_order(const struct forming *forming)
{
	const struct members *members = &forming->members;
	uint32_t partitions[ROTA_MAX_DEVICES];

	for (uint32_t i = 0; i < members->devices.size; i++)
		partitions[i] = rota_ir_node(forming->ir, members->nodes[i])->partition;
	return rota_intern_find(&forming->ir->cliques, partitions,
				members->devices.size * sizeof(*partitions)) != ROTA_INTERN_NONE;
}

static int follow_links(struct forming *forming, struct rota_clique_key *key)
{
	const struct rota_ir *ir = forming->ir;
	int rc = ROTA_OK;

	/* A second communicator would cost memory on every GPU, and hosts' links may differ. */
	if (key->size < 3 || !ir->options.survey || ir->options.host_count > 1 ||
	    has_clique_in_order(forming))
		return ROTA_OK;
	if (!forming->strengths) {
		forming->strengths = calloc(1, sizeof(*forming->strengths));
		rc = forming->strengths ? ir->options.survey(forming->strengths, ir->err)
					: rota_fail_memory(ir->err);
	}
	if (!rc)
		rota_ring_follow_links(key, forming->strengths);
	return rc;
}

static int find_group(const struct forming *forming, const struct rota_ir_node *node,
		      struct rota_clique_key *key)
{
	const struct rota_ir *ir = forming->ir;
	const struct rota_graph_node *def = &node->def;
	struct rota_groups groups;

	if (!ir->graph->assignment.replicas)
		return rota_fail(ir->err, ROTA_INVALID_ARGUMENT,
				 "'over' needs the graph to have an 'assignment'");
	rota_graph_list(ir->graph, def->route.groups, &groups);

	int rc = rota_assignment_clique(&ir->graph->assignment, def->route.over, &groups,
					rota_graph_global_id(ir->graph, def->device), key, ir->err);

	for (uint32_t rank = 0; !rc && rank < key->size; rank++)
		if (member_on(&forming->members, key->ids[rank]) == ROTA_PLAN_NONE)
			rc = rota_fail(
				ir->err, ROTA_INVALID_ARGUMENT,
				"its group is %s, but instance '%s' has no node on device %u",
				rota_clique_key_text(key).text,
				rota_graph_text(ir->graph, def->operand), key->ids[rank]);
	return rc;
}

/* The first group keeps the instance at @index, and each other becomes a new one. */
static int split_into_groups(struct forming *forming, uint32_t index)
{
	struct rota_ir *ir = forming->ir;
	struct rota_clique_key key = { 0 };
	int rc = ROTA_OK;

	for (uint32_t i = 0; !rc && i < forming->members.devices.size; i++) {
		const struct rota_ir_node *node = rota_ir_node(ir, forming->members.nodes[i]);

		if (node->def.attributes.clique_size) /* its group has been formed */
			continue;
		if (i && !rota_array_push(&ir->instances, (struct rota_ir_instance){ 0 }))
			return rota_fail_memory(ir->err);
		rc = rota_ir_blame(ir, node, find_group(forming, node, &key));
		if (!rc)
			rc = seat_members(forming, i ? (uint32_t)ir->instances.count - 1 : index,
					  &key);
	}
	return rc;
}

static bool may_follow_links(const struct rota_graph_node *node)
{
	return node->device.type == ROTA_DEVICE_GPU && !rota_op_heeds_ranks(node->op) &&
	       !rota_graph_node_states_ranks(node);
}

static int form_clique(struct forming *forming, uint32_t index)
{
	const uint32_t first = forming->ir->instances.items[index].first_member;
	const struct rota_ir_node *node = rota_ir_node(forming->ir, first);
	struct rota_clique_key key;
	int rc = ROTA_OK;

	list_members(forming->ir, first, &forming->members);
	if (node->def.route.over)
		return split_into_groups(forming, index);
	key = forming->members.devices;
	if (node->def.rank_plus_one)
		rc = follow_ranks(forming, &key);
	else if (node->def.route.ring_order)
		rc = follow_ring_order(forming, node, &key);
	else if (may_follow_links(&node->def))
		rc = follow_links(forming, &key);
	return rc ? rc : seat_members(forming, index, &key);
}

int rota_ir_form_cliques(struct rota_ir *ir)
{
	const size_t named = ir->instances.count;
	struct forming forming = { .ir = ir };
	int rc = ROTA_OK;

	/* Those that are free to choose come last, and share a clique if they can. */
	for (int are_free = false; are_free <= true; are_free++)
		for (uint32_t i = 0; !rc && i < named; i++)
			if (may_follow_links(
				    &rota_ir_node(ir, ir->instances.items[i].first_member)->def) ==
			    are_free)
				rc = form_clique(&forming, i);
	free(forming.strengths);
	return rc;
}
