/* Reads the file as a whole, groups, and each value as far as telling its kind. */
#include <string.h>

#include "graph/short/reader.h"

const struct rota_item *rota_read_find(const struct rota_syntax *syntax,
				       const struct rota_item *mapping, const char *name)
{
	for (const struct rota_item *key = mapping + 1; key < rota_item_next(mapping);
	     key = rota_item_next_key(key))
		if (key->kind == ROTA_ITEM_SCALAR &&
		    !strcmp(rota_item_text(&syntax->loader->document, key), name))
			return rota_item_next(key);
	return NULL;
}

int rota_read_begin(struct rota_syntax *syntax, enum rota_term_kind kind,
		    const struct rota_item *item, struct rota_setting setting)
{
	struct rota_term term = {
		.kind = kind,
		.end = rota_next_term(syntax) + 1,
		.label = setting.owner,
		.line = item->line,
		.setting = setting,
		.item = item,
	};

	if (++term.setting.depth > ROTA_SHORT_MAX_DEPTH)
		return rota_loader_refuse(syntax->loader, item->line,
					  "nested more than %d levels deep", ROTA_SHORT_MAX_DEPTH);
	if (syntax->terms.count == ROTA_GRAPH_MAX_EDGES)
		return rota_loader_refuse(syntax->loader, item->line,
					  "the file is past the limit of %d values",
					  ROTA_GRAPH_MAX_EDGES);
	return rota_array_push(&syntax->terms, term) ? ROTA_OK
						     : rota_fail_memory(syntax->loader->err);
}

int rota_read_members(struct rota_syntax *syntax, const struct rota_item *mapping,
		      struct rota_setting setting)
{
	int rc = rota_loader_expect(syntax->loader, mapping, ROTA_ITEM_MAPPING, "nodes");

	for (const struct rota_item *key = mapping + 1; !rc && key < rota_item_next(mapping);
	     key = rota_item_next_key(key)) {
		struct rota_setting own = setting;

		rc = rota_read_name(syntax, key, setting.scope, &own);
		if (!rc)
			rc = rota_read_value(syntax, rota_item_next(key), own, true);
	}
	return rc;
}

static int read_group(struct rota_syntax *syntax, uint32_t index)
{
	static const char *const names[] = { "nodes", "device", "devices" };
	const struct rota_item *fields[ROTA_COUNT(names)] = { 0 };
	struct rota_setting setting = rota_term(syntax, index)->setting;
	int rc = rota_loader_fields(syntax->loader, rota_term(syntax, index)->item, names,
				    ROTA_COUNT(names), fields);

	setting.scope = index;
	return rc ? rc : rota_read_members(syntax, fields[0], setting);
}

static enum rota_term_kind kind_of_mapping(const struct rota_syntax *syntax,
					   const struct rota_item *mapping)
{
	static const struct {
		const char *key;
		enum rota_term_kind kind;
	} signs[] = {
		{ "while", ROTA_TERM_WHILE }, { "init", ROTA_TERM_WHILE },  { "if", ROTA_TERM_IF },
		{ "then", ROTA_TERM_IF },     { "nodes", ROTA_TERM_GROUP },
	};

	for (size_t i = 0; i < ROTA_COUNT(signs); i++)
		if (rota_read_find(syntax, mapping, signs[i].key))
			return signs[i].kind;
	return ROTA_TERM_NODE;
}

static int read_mapping(struct rota_syntax *syntax, const struct rota_item *mapping,
			struct rota_setting setting, bool named)
{
	enum rota_term_kind kind = kind_of_mapping(syntax, mapping);
	uint32_t index = rota_next_term(syntax);
	int rc = rota_read_place(syntax, rota_read_find(syntax, mapping, "device"),
				 rota_read_find(syntax, mapping, "devices"), &setting.place);

	if (!rc)
		rc = rota_read_begin(syntax, kind, mapping, setting);
	if (rc)
		return rc;
	if (kind == ROTA_TERM_NODE)
		return rota_read_node(syntax, index, named);
	if (kind == ROTA_TERM_GROUP)
		return read_group(syntax, index);
	return kind == ROTA_TERM_IF ? rota_read_if(syntax, index) : rota_read_while(syntax, index);
}

static int read_literal(struct rota_syntax *syntax, const struct rota_item *item,
			struct rota_setting setting, bool named)
{
	uint32_t index = rota_next_term(syntax);
	int rc = rota_read_begin(syntax, ROTA_TERM_LITERAL, item, setting);

	if (rc)
		return rc;
	rota_term(syntax, index)->required = named;
	return named ? ROTA_OK
		     : rota_syntax_label(syntax, setting.owner, '/', "Const",
					 &rota_term(syntax, index)->label);
}

/* A second name for a value is an Identity, so that no reference leads to another. */
static int read_reference(struct rota_syntax *syntax, const struct rota_item *item,
			  struct rota_setting setting, bool named)
{
	uint32_t index = rota_next_term(syntax);
	int rc = named ? rota_read_begin(syntax, ROTA_TERM_NODE, item, setting) : ROTA_OK;

	if (!rc)
		rc = rota_read_begin(syntax, ROTA_TERM_REFERENCE, item, setting);
	if (rc)
		return rc;
	rota_term(syntax, index + named)->reference.control =
		*rota_item_text(&syntax->loader->document, item) == '^';
	if (named) {
		rota_term(syntax, index)->required = true;
		rota_term(syntax, index)->node =
			(struct rota_graph_node){ .op = ROTA_OP_IDENTITY, .data_count = 1 };
	}
	return ROTA_OK;
}

int rota_read_value(struct rota_syntax *syntax, const struct rota_item *item,
		    struct rota_setting setting, bool named)
{
	uint32_t index = rota_next_term(syntax);
	const char *text = NULL;
	int rc = ROTA_OK;

	syntax->blamed = setting.owner;
	if (item->kind == ROTA_ITEM_NULL)
		return rota_loader_refuse(syntax->loader, item->line,
					  "expected a name, a literal or a node, found null");
	if (item->kind == ROTA_ITEM_SCALAR)
		rc = rota_loader_text(syntax->loader, item, "a value", &text);
	if (rc)
		return rc;
	if (item->kind == ROTA_ITEM_MAPPING)
		rc = read_mapping(syntax, item, setting, named);
	else if (text && !rota_spells_literal(text))
		rc = read_reference(syntax, item, setting, named);
	else
		rc = read_literal(syntax, item, setting, named);
	if (rc)
		return rc;
	rota_term(syntax, index)->end = rota_next_term(syntax);
	syntax->blamed = setting.owner;
	return ROTA_OK;
}

static int add_input(struct rota_syntax *syntax, const struct rota_graph_node *node)
{
	const char *name = rota_graph_text(syntax->loader->graph, node->name);
	struct rota_term term = {
		.kind = ROTA_TERM_INPUT,
		.end = rota_next_term(syntax) + 1,
		.line = node->line,
		.node = *node,
	};
	int rc = rota_syntax_bind(syntax, ROTA_TERM_ROOT, name, node->line);

	if (!rc)
		rc = rota_syntax_label(syntax, rota_term(syntax, ROTA_TERM_ROOT)->label, '.', name,
				       &term.label);
	if (!rc && !rota_array_push(&syntax->terms, term))
		return rota_fail_memory(syntax->loader->err);
	return rc;
}

static int read_output(struct rota_syntax *syntax, const struct rota_item *key,
		       struct rota_setting setting)
{
	struct rota_short_output output = { key, rota_next_term(syntax) };
	const char *name;
	int rc = rota_loader_key(syntax->loader, key, &name);

	syntax->blamed = setting.owner;
	if (!rc)
		rc = rota_syntax_label(syntax, setting.owner, '.', name, &setting.owner);
	if (!rc && !rota_array_push(&syntax->outputs, output))
		return rota_fail_memory(syntax->loader->err);
	return rc ? rc : rota_read_value(syntax, rota_item_next(key), setting, false);
}

static int read_outputs(struct rota_syntax *syntax, const struct rota_item *mapping,
			struct rota_setting setting)
{
	int rc = rota_loader_expect(syntax->loader, mapping, ROTA_ITEM_MAPPING, "outputs");

	syntax->blamed = setting.owner;
	for (const struct rota_item *key = mapping + 1; !rc && key < rota_item_next(mapping);
	     key = rota_item_next_key(key))
		rc = read_output(syntax, key, setting);
	return rc;
}

int rota_syntax_read(struct rota_syntax *syntax, const struct rota_item *const *fields)
{
	const struct rota_graph *graph = syntax->loader->graph;
	struct rota_setting setting = { .owner = rota_intern_add(&syntax->texts, "", 0) };
	int rc;

	if (setting.owner == ROTA_INTERN_NONE ||
	    !rota_array_push(&syntax->places, (struct rota_place){ 0 }))
		return rota_fail_memory(syntax->loader->err);
	rc = rota_read_place(syntax, fields[ROTA_TOP_DEVICE], fields[ROTA_TOP_DEVICES],
			     &setting.place);
	if (!rc)
		rc = rota_read_begin(syntax, ROTA_TERM_GROUP, syntax->loader->document.items.items,
				     setting);
	for (size_t i = 0; !rc && i < graph->inputs.count; i++)
		rc = add_input(syntax, &graph->nodes.items[graph->inputs.items[i].node]);
	if (!rc && rota_item_present(fields[ROTA_TOP_NODES]))
		rc = rota_read_members(syntax, fields[ROTA_TOP_NODES], setting);
	if (!rc && rota_item_present(fields[ROTA_TOP_OUTPUTS]))
		rc = read_outputs(syntax, fields[ROTA_TOP_OUTPUTS], setting);
	if (!rc)
		rota_term(syntax, ROTA_TERM_ROOT)->end = rota_next_term(syntax);
	return rc;
}
