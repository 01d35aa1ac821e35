/* The keys that say who takes part in a collective, and what goes where. */
#include <string.h>

#include "base/error.h"
#include "base/scalar.h"
#include "graph/draft.h"
#include "graph/lists.h"

int rota_draft_set_list(struct rota_draft *draft, enum rota_key key,
			const struct rota_document *document, const struct rota_item *item,
			struct rota_error *err)
{
	struct rota_graph_route *route = &draft->node.route;
	const struct {
		enum rota_list_form form;
		uint16_t *number;
	} lists[] = {
		{ ROTA_LIST_OF_LISTS, &route->groups },
		{ ROTA_LIST_FLAT, &route->ring_order },
		{ ROTA_LIST_WITH_GAPS, &route->destinations },
	}, *wanted = &lists[key - ROTA_KEY_GROUPS];
	struct rota_groups list;
	int rc = rota_groups_read(document, item, wanted->form, &list, err);

	if (!rc)
		rc = rota_graph_add_list(draft->graph, &list, wanted->number, err);
	return rota_draft_blame(key, rc, err);
}

static int parse_list(struct rota_draft *draft, enum rota_key key, const char *text,
		      struct rota_error *err)
{
	struct rota_document document;
	uint32_t line;
	int rc = rota_document_parse(text, strlen(text), &document, &line, err);

	if (rc)
		return rota_draft_blame(key, rc, err);
	rc = rota_draft_set_list(draft, key, &document, document.items.items, err);
	rota_document_free(&document);
	return rc;
}

static int set_over(struct rota_graph_route *route, const char *text, struct rota_error *err)
{
	route->over = (uint16_t)rota_name_index(text, rota_grouping_names, ROTA_GROUPING_END);
	if (route->over != ROTA_OVER_NOTHING && route->over != ROTA_GROUPING_END)
		return ROTA_OK;
	return rota_fail(err, ROTA_INVALID_ARGUMENT,
			 "expected replicas, partitions, both or ids; found '%.100s'", text);
}

static int set_number(struct rota_draft *draft, enum rota_key key, const char *text,
		      struct rota_error *err)
{
	struct rota_graph_node *node = &draft->node;
	const bool is_axis = key == ROTA_KEY_AXIS || key == ROTA_KEY_GATHER_AXIS;
	const int end = is_axis ? ROTA_MAX_RANK : ROTA_MAX_DEVICES;
	const int least = is_axis || key == ROTA_KEY_SHIFT ? -end : 0;
	int16_t number;

	if (rota_scalar_parse(text, ROTA_INT16, &number, NULL) || number < least || number >= end)
		return rota_fail(err, ROTA_INVALID_ARGUMENT,
				 "expected a whole number from %d to %d, found '%.100s'", least,
				 end - 1, text);
	draft->given |= rota_key_bit(key);
	if (key == ROTA_KEY_RANK)
		node->rank_plus_one = (uint32_t)number + 1;
	if (key == ROTA_KEY_ROOT)
		node->route.root = (uint16_t)number;
	if (key == ROTA_KEY_SHIFT)
		node->route.shift = number;
	if (key == ROTA_KEY_AXIS)
		node->attributes.scatter_axis = (int8_t)number;
	if (key == ROTA_KEY_GATHER_AXIS ||
	    (is_axis && !rota_draft_has(draft, ROTA_KEY_GATHER_AXIS)))
		node->attributes.gather_axis = (int8_t)number;
	return ROTA_OK;
}

int rota_draft_set_collective(struct rota_draft *draft, enum rota_key key, const char *text,
			      struct rota_error *err)
{
	if (key >= ROTA_KEY_GROUPS)
		return parse_list(draft, key, text, err);
	return rota_draft_blame(key,
				key == ROTA_KEY_OVER ? set_over(&draft->node.route, text, err)
						     : set_number(draft, key, text, err),
				err);
}

int rota_draft_settle_collective(const struct rota_draft *draft, struct rota_error *err)
{
	const struct rota_graph_node *node = &draft->node;
	const struct rota_graph_route *route = &node->route;

	if (node->operand == ROTA_GRAPH_NONE)
		return rota_fail(err, ROTA_INVALID_ARGUMENT, "%s needs an 'instance'",
				 rota_ops[node->op].name);
	if (!!node->rank_plus_one + !!route->ring_order + !!route->over > 1)
		return rota_fail(err, ROTA_INVALID_ARGUMENT,
				 "'rank', 'ring_order' and 'over' each decide the ranks; give one");
	if (route->groups && !route->over)
		return rota_fail(err, ROTA_INVALID_ARGUMENT,
				 "'groups' needs 'over', to say what its numbers stand for");
	if (node->op == ROTA_OP_PERMUTE &&
	    rota_draft_has(draft, ROTA_KEY_SHIFT) == !!route->destinations)
		return rota_fail(err, ROTA_INVALID_ARGUMENT,
				 "Permute needs either 'destinations' or a 'shift'");
	return ROTA_OK;
}
