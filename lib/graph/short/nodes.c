/* Reads a node: {Op: inputs, attribute: value}, or a constant, which has no op. */
#include <string.h>

#include "base/nearest.h"
#include "base/scalar.h"
#include "graph/short/reader.h"

/* The keys that the draft does not read. */
enum own_key {
	DEVICE,
	DEVICES,
	SHARD,
	OWN_KEYS
};

static const char *const own_keys[OWN_KEYS] = { "device", "devices", "shard" };

static const char *text_of(const struct rota_syntax *syntax, const struct rota_item *key)
{
	return rota_item_text(&syntax->loader->document, key);
}

static const char *replacement_for(enum rota_op op)
{
	switch (op) {
	case ROTA_OP_CONST:
		return "write a literal, {value: 1, dtype: int32} or {tensor: NAME}";
	case ROTA_OP_NO_OP:
	case ROTA_OP_CONTROL_TRIGGER:
		return "list ^name among the inputs of the node that must wait";
	case ROTA_OP_SWITCH:
	case ROTA_OP_MERGE:
	case ROTA_OP_ENTER:
	case ROTA_OP_EXIT:
	case ROTA_OP_NEXT_ITERATION:
	case ROTA_OP_LOOP_COND:
		return "use 'if' or 'while'";
	default:
		return NULL;
	}
}

static void suggest_ops(struct rota_nearest *search)
{
	for (size_t i = 0; i < ROTA_OP_END; i++)
		if (!rota_ops[i].internal && !replacement_for(i))
			rota_nearest_consider(search, rota_ops[i].name);
}

static bool is_known_key(const char *text)
{
	return rota_name_index(text, own_keys, OWN_KEYS) < OWN_KEYS ||
	       rota_name_index(text, rota_key_names, ROTA_KEY_END) < ROTA_KEY_END;
}

/* With no op, the mapping is a constant, or else a misspelling. */
static int fail_no_op(struct rota_syntax *syntax, const struct rota_item *mapping)
{
	static const char *const words[] = { "if", "while", "nodes", "value", "tensor" };
	struct rota_nearest search = { .word = mapping->size ? text_of(syntax, mapping + 1) : "" };

	if (!mapping->size || is_known_key(search.word))
		return rota_loader_refuse(syntax->loader, mapping->line,
					  "expected an op, as in {Add: [a, b]}, or one of 'value', "
					  "'tensor', 'if', 'while' and 'nodes'");
	for (size_t i = 0; i < ROTA_COUNT(words); i++)
		rota_nearest_consider(&search, words[i]);
	suggest_ops(&search);

	bool lists_names = mapping->size > 2 &&
			   !is_known_key(text_of(syntax, rota_item_next_key(mapping + 1)));

	return rota_loader_refuse(syntax->loader, mapping[1].line, "unknown op or key '%.100s'%s%s",
				  search.word, lists_names ? "; named values go under 'nodes'" : "",
				  rota_nearest_hint(&search).text);
}

/* An op is the key that begins with a capital. Leaves *@op NULL for a constant. */
static int find_op(struct rota_syntax *syntax, const struct rota_item *mapping,
		   const struct rota_item **op)
{
	for (const struct rota_item *key = mapping + 1; key < rota_item_next(mapping);
	     key = rota_item_next_key(key)) {
		const char *text;
		int rc = rota_loader_key(syntax->loader, key, &text);

		if (rc)
			return rc;
		if (*text < 'A' || *text > 'Z')
			continue;
		if (*op)
			return rota_loader_refuse(
				syntax->loader, key->line,
				"a node has one op, but '%.100s' follows '%.100s'", text,
				text_of(syntax, *op));
		*op = key;
	}
	if (*op || rota_read_find(syntax, mapping, "value") ||
	    rota_read_find(syntax, mapping, "tensor"))
		return ROTA_OK;
	return fail_no_op(syntax, mapping);
}

static int begin_draft(struct rota_syntax *syntax, uint32_t index, const struct rota_item *op)
{
	struct rota_loader *loader = syntax->loader;
	const char *name = op ? text_of(syntax, op) : rota_ops[ROTA_OP_CONST].name;
	/* Lowering gives it its real name. */
	int rc = rota_draft_begin(&loader->draft, "node", rota_term(syntax, index)->line,
				  loader->err);

	loader->line = op ? op->line : loader->line;
	if (!rc && rota_draft_find_op(name) == ROTA_OP_END) {
		struct rota_nearest search = { .word = name };

		suggest_ops(&search);
		return rota_fail(loader->err, ROTA_INVALID_ARGUMENT, "unknown op '%.100s'%s", name,
				 rota_nearest_hint(&search).text);
	}
	if (!rc)
		rc = rota_draft_set_op(&loader->draft, name, loader->err);
	if (!rc && op && replacement_for(loader->draft.node.op))
		return rota_loader_refuse(loader, op->line, "%s belongs to the low-level form; %s",
					  name, replacement_for(loader->draft.node.op));
	return rc;
}

static int read_shard(struct rota_syntax *syntax, const struct rota_item *item,
		      const struct rota_place *place)
{
	struct rota_loader *loader = syntax->loader;
	struct rota_slice *slice = &loader->draft.slice;
	const char *text;
	int rc = rota_loader_text(loader, item, "shard", &text);

	if (rc)
		return rc;
	if (!loader->draft.tensor)
		return rota_loader_refuse(loader, item->line, "only a 'tensor' takes a 'shard'");
	if (!place->replicated)
		return rota_loader_refuse(
			loader, item->line,
			"a 'shard' needs 'devices', here or on a block around it");
	if (rota_scalar_parse(text, ROTA_INT32, &slice->shard_axis, NULL))
		return rota_loader_refuse(loader, item->line,
					  "shard: expected the number of an axis, found '%.100s'",
					  text);
	slice->shard_count = loader->graph->assignment.partitions
				     ? loader->graph->assignment.partitions
				     : place->device_count;
	return ROTA_OK;
}

static int fail_unknown_key(struct rota_syntax *syntax, const struct rota_item *key)
{
	struct rota_loader *loader = syntax->loader;
	struct rota_nearest search = { .word = text_of(syntax, key) };

	/* YAML reads {Add: a, b} as having a key b, with no value. */
	if (!rota_item_present(rota_item_next(key)))
		return rota_loader_refuse(
			loader, key->line,
			"'%.100s' stands alone; several inputs go in brackets, as in {Add: [a, b]}",
			search.word);
	rota_draft_suggest_keys(&loader->draft, ROTA_KEY_DEVICE, &search);
	for (size_t i = 0; i < OWN_KEYS; i++)
		rota_nearest_consider(&search, own_keys[i]);
	return rota_loader_refuse(loader, key->line, "unknown key '%.100s'%s", search.word,
				  rota_nearest_hint(&search).text);
}

static int read_keys(struct rota_syntax *syntax, const struct rota_item *mapping,
		     const struct rota_item *op, const struct rota_item **own,
		     const struct rota_item **literal)
{
	int rc = ROTA_OK;

	for (const struct rota_item *key = mapping + 1; !rc && key < rota_item_next(mapping);
	     key = rota_item_next_key(key)) {
		const char *text = text_of(syntax, key);
		size_t found = rota_name_index(text, own_keys, OWN_KEYS);

		if (key == op)
			continue;
		if (!is_known_key(text))
			rc = fail_unknown_key(syntax, key);
		else if (rota_name_index(text, rota_key_names, ROTA_KEY_DEVICE) < ROTA_KEY_DEVICE)
			rc = rota_loader_refuse(
				syntax->loader, key->line,
				"'%s' belongs to the low-level form; write name: {Op: [a, b]}",
				text);
		else if (found < OWN_KEYS && own[found])
			rc = rota_loader_refuse(syntax->loader, key->line, "duplicate key '%s'",
						text);
		else if (found < OWN_KEYS)
			own[found] = rota_item_next(key);
		else
			rc = rota_loader_node_key(syntax->loader, key, literal);
	}
	return rc;
}

/* One input needs no list, and nor do none. */
static const struct rota_item *first_input(const struct rota_item *op)
{
	const struct rota_item *inputs = rota_item_next(op);

	return inputs + (inputs->kind == ROTA_ITEM_LIST || inputs->kind == ROTA_ITEM_NULL);
}

static uint32_t count_data_inputs(const struct rota_syntax *syntax, const struct rota_item *op)
{
	uint32_t count = 0;

	for (const struct rota_item *item = first_input(op); item < rota_item_next_key(op);
	     item = rota_item_next(item))
		count += item->kind != ROTA_ITEM_SCALAR || *text_of(syntax, item) != '^';
	return count;
}

static int settle(struct rota_syntax *syntax, uint32_t index, const struct rota_item *literal)
{
	struct rota_loader *loader = syntax->loader;
	struct rota_draft *draft = &loader->draft;
	struct rota_term *term = rota_term(syntax, index);
	const bool has_copies = syntax->places.items[term->setting.place].replicated;
	const bool needs_instance = draft->node.operand == ROTA_GRAPH_NONE &&
				    (rota_op_is_collective(draft->node.op) ||
				     (draft->node.op == ROTA_OP_STAGE && has_copies));
	int rc;

	if (needs_instance && !has_copies)
		return rota_term_refuse(
			syntax, index,
			"%s needs 'devices', here or on a block around it, or an 'instance'",
			rota_ops[draft->node.op].name);
	if (draft->tensor && !draft->file && !syntax->weights)
		return rota_term_refuse(
			syntax, index,
			"a 'tensor' needs a 'file', or 'weights' at the top of the file");
	if (draft->tensor && !draft->file)
		draft->file = syntax->weights;
	/* Lowering names the instance; until then, any name satisfies the draft. */
	if (needs_instance)
		draft->node.operand = draft->node.name;
	rc = rota_loader_finish_node(loader, literal, rota_draft_settle);
	term->node = draft->node;
	if (needs_instance)
		term->node.operand = ROTA_GRAPH_NONE;
	return rc;
}

static int read_inputs(struct rota_syntax *syntax, const struct rota_item *op,
		       struct rota_setting setting)
{
	int rc = ROTA_OK;

	for (const struct rota_item *item = first_input(op); !rc && item < rota_item_next_key(op);
	     item = rota_item_next(item))
		rc = rota_read_value(syntax, item, setting, false);
	return rc;
}

int rota_read_node(struct rota_syntax *syntax, uint32_t index, bool named)
{
	struct rota_term *term = rota_term(syntax, index);
	const struct rota_item *own[OWN_KEYS] = { 0 };
	const struct rota_item *literal = NULL;
	const struct rota_item *op = NULL;
	int rc = find_op(syntax, term->item, &op);

	if (!rc)
		rc = begin_draft(syntax, index, op);
	if (!rc)
		rc = read_keys(syntax, term->item, op, own, &literal);
	if (!rc && rota_item_present(own[SHARD]))
		rc = read_shard(syntax, own[SHARD], &syntax->places.items[term->setting.place]);
	if (own[DEVICE]) /* the term has its place, but the draft must know of it */
		syntax->loader->draft.node.has_device = true;
	if (!rc && op)
		syntax->loader->draft.data_count = count_data_inputs(syntax, op);
	if (!rc)
		rc = settle(syntax, index, literal);
	if (!rc && !named)
		rc = rota_syntax_label(syntax, term->setting.owner, '/',
				       rota_ops[term->node.op].name, &term->label);
	if (rc)
		return rc;
	/* It concerns the hosts, whatever devices the nodes around it are on. */
	if (term->node.op == ROTA_OP_CONFIGURE && !own[DEVICE] && !own[DEVICES])
		term->setting.place = ROTA_PLACE_OPEN;
	term->required = named || term->node.op == ROTA_OP_EMIT || term->node.op == ROTA_OP_STAGE ||
			 rota_op_is_collective(term->node.op);
	return op ? read_inputs(syntax, op, term->setting) : ROTA_OK;
}
