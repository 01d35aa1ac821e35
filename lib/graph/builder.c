/* Nodes from the C API. */
#include "base/error.h"
#include "graph/draft.h"

static int set_attribute(struct rota_draft *draft, const char *name, const char *text,
			 struct rota_error *err)
{
	enum rota_key key;
	int rc = rota_draft_claim(draft, name, &key, err);

	if (rc)
		return rc;
	if (key < ROTA_KEY_DTYPE)
		return rota_fail(err, ROTA_INVALID_ARGUMENT,
				 "'%s' is a field of struct rota_node_def, not an attribute", name);
	if (!text)
		return rota_fail(err, ROTA_INVALID_ARGUMENT, "the attribute '%s' has no value",
				 name);
	return rota_draft_set(draft, key, text, 0, err);
}

static int add_node(struct rota_draft *draft, const struct rota_node_def *node,
		    struct rota_error *err)
{
	enum rota_key key;
	int rc = rota_draft_begin(draft, node->name, 0, err);

	if (!rc)
		rc = rota_draft_set_op(draft, node->op, err);
	for (const char *const *input = node->inputs; !rc && input && *input; input++)
		rc = rota_draft_set(draft, ROTA_KEY_INPUTS, *input, 0, err);
	if (!rc && node->device)
		rc = rota_draft_set(draft, ROTA_KEY_DEVICE, node->device, 0, err);
	for (const char *const *pair = node->attributes; !rc && pair && *pair; pair += 2)
		rc = set_attribute(draft, pair[0], pair[1], err);
	if (!rc && node->value)
		rc = rota_draft_claim(draft, rota_key_names[ROTA_KEY_VALUE], &key, err);
	return rc ? rc : rota_draft_finish(draft, node->value, err);
}

int rota_graph_add_node(struct rota_graph *graph, const struct rota_node_def *node,
			struct rota_error *err)
{
	struct rota_draft draft = { .graph = graph };
	int rc = add_node(&draft, node, err);

	rota_draft_free(&draft);
	return rota_graph_blame(draft.node.op, node->name, rc, err);
}
