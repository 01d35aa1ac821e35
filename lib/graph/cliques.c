/* Collective nodes with one instance name are one operation. Their devices are its clique. */
#include <stdlib.h>

#include "base/error.h"
#include "base/spec.h"
#include "graph/ir.h"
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

		if (rota_ops[def->op].attributes & ROTA_ATTRIBUTE_COLLECTIVE)
			rc = join_instance(ir, i, &last_by_name[def->operand]);
	}
	free(last_by_name);
	return rc;
}

/* Sizes that are not known yet are compared when the collective runs. */
static bool specs_agree(const struct rota_spec *a, const struct rota_spec *b)
{
	if (a->dtype != b->dtype || a->rank != b->rank)
		return false;
	for (uint32_t i = 0; i < a->rank; i++)
		if (a->dims[i] != b->dims[i] && a->dims[i] != ROTA_ANY_SIZE &&
		    b->dims[i] != ROTA_ANY_SIZE)
			return false;
	return true;
}

static const char *find_conflict(const struct rota_ir *ir, const struct rota_ir_node *a,
				 const struct rota_ir_node *b)
{
	if (a->partition == b->partition)
		return "a device of its own for each node";
	if (a->def.device.type != b->def.device.type)
		return "devices of one type";
	if (a->def.attributes.reduction != b->def.attributes.reduction)
		return "one reduction";
	if (a->spec != b->spec &&
	    !specs_agree(&ir->specs.items[a->spec], &ir->specs.items[b->spec]))
		return "one type and shape";
	return NULL;
}

static int check_pair(const struct rota_ir *ir, const struct rota_ir_node *node,
		      const struct rota_ir_node *earlier)
{
	const char *need = find_conflict(ir, node, earlier);

	if (!need)
		return ROTA_OK;
	return rota_ir_blame(
		ir, node,
		rota_fail(
			ir->err, ROTA_INVALID_ARGUMENT,
			"instance '%s' needs %s, but this is a %s of %s on %s, and '%s' is a %s of "
			"%s on %s",
			rota_graph_text(ir->graph, node->def.operand), need,
			rota_reduction_names[node->def.attributes.reduction],
			rota_spec_text(&ir->specs.items[node->spec]).text,
			rota_device_text(node->def.device).text, rota_ir_name(ir, earlier),
			rota_reduction_names[earlier->def.attributes.reduction],
			rota_spec_text(&ir->specs.items[earlier->spec]).text,
			rota_device_text(earlier->def.device).text));
}

/* Checks the node at @index against the members before it, and ranks it among them. */
static int admit(const struct rota_ir *ir, uint32_t first, uint32_t index)
{
	struct rota_ir_node *node = rota_ir_node(ir, index);

	node->rank = 0;
	for (uint32_t at = first; at != index; at = rota_ir_node(ir, at)->next_member) {
		struct rota_ir_node *earlier = rota_ir_node(ir, at);
		int rc = check_pair(ir, node, earlier);

		if (rc)
			return rc;
		if (earlier->partition < node->partition)
			node->rank++;
		else
			earlier->rank++;
	}
	return ROTA_OK;
}

static int form_clique(struct rota_ir *ir, struct rota_ir_instance *instance)
{
	uint32_t partitions[ROTA_MAX_DEVICES];
	uint32_t index = instance->first_member;
	uint32_t size = 0;

	do {
		int rc = admit(ir, instance->first_member, index);

		if (rc)
			return rc;
		size++;
		index = rota_ir_node(ir, index)->next_member;
	} while (index != instance->first_member);
	for (uint32_t i = 0; i < size; i++) {
		const struct rota_ir_node *node = rota_ir_node(ir, index);

		partitions[node->rank] = node->partition;
		index = node->next_member;
	}
	instance->clique = rota_intern_add(&ir->cliques, partitions, size * sizeof(*partitions));
	return instance->clique == ROTA_INTERN_NONE ? rota_fail_memory(ir->err) : ROTA_OK;
}

int rota_ir_form_cliques(struct rota_ir *ir)
{
	int rc = ROTA_OK;

	for (size_t i = 0; !rc && i < ir->instances.count; i++)
		rc = form_clique(ir, &ir->instances.items[i]);
	return rc;
}
