/* Reads 'if' and 'while' blocks. */
#include <string.h>

#include "graph/short/reader.h"

/* Reads the keys of the block at @index, whose first @required_count must be there. */
static int read_fields(struct rota_syntax *syntax, uint32_t index, const char *const *names,
		       size_t count, size_t required_count, const struct rota_item **fields)
{
	int rc = rota_loader_fields(syntax->loader, rota_term(syntax, index)->item, names, count,
				    fields);

	for (size_t i = 0; !rc && i < required_count; i++)
		if (!rota_item_present(fields[i]))
			return rota_term_refuse(syntax, index, "this '%s' block has no '%s'",
						names[0], names[i]);
	return rc;
}

static int read_branch(struct rota_syntax *syntax, uint32_t block, bool taken,
		       const struct rota_item *item)
{
	struct rota_setting setting = rota_term(syntax, block)->setting;
	uint32_t index = rota_next_term(syntax);
	int rc;

	rota_term(syntax, block)->block.branches[taken] =
		rota_item_present(item) ? index : ROTA_GRAPH_NONE;
	if (!rota_item_present(item))
		return ROTA_OK;
	setting.region = (struct rota_region){ block, taken };
	rc = rota_syntax_label(syntax, setting.owner, '.', taken ? "then" : "else", &setting.owner);
	/* A branch that is just a name needs no node of its own. */
	return rc ? rc : rota_read_value(syntax, item, setting, item->kind == ROTA_ITEM_MAPPING);
}

int rota_read_if(struct rota_syntax *syntax, uint32_t index)
{
	enum {
		IF,
		THEN,
		ELSE
	};
	static const char *const names[] = { "if", "then", "else", "device", "devices" };
	const struct rota_item *fields[ROTA_COUNT(names)] = { 0 };
	int rc = read_fields(syntax, index, names, ROTA_COUNT(names), ELSE, fields);

	rota_term(syntax, index)->block.condition = rota_next_term(syntax);
	if (!rc)
		rc = rota_read_value(syntax, fields[IF], rota_term(syntax, index)->setting, false);
	if (!rc)
		rc = read_branch(syntax, index, true, fields[THEN]);
	return rc ? rc : read_branch(syntax, index, false, fields[ELSE]);
}

/* The setting of what is written in the condition or the body of @loop. */
static struct rota_setting inside(const struct rota_syntax *syntax, uint32_t loop, bool body)
{
	struct rota_setting setting = rota_term(syntax, loop)->setting;

	setting.scope = loop;
	setting.loop = loop;
	setting.region = (struct rota_region){ loop, body };
	return setting;
}

static int read_variable(struct rota_syntax *syntax, uint32_t loop, const struct rota_item *key)
{
	struct rota_setting setting = rota_term(syntax, loop)->setting;
	uint32_t index = rota_next_term(syntax);
	int rc = rota_read_name(syntax, key, loop, &setting);

	if (!rc)
		rc = rota_read_begin(syntax, ROTA_TERM_VARIABLE, key, setting);
	if (!rc)
		rc = rota_read_value(syntax, rota_item_next(key), setting, false);
	if (rc)
		return rc;

	struct rota_term *variable = rota_term(syntax, index);

	variable->end = rota_next_term(syntax);
	variable->required = true;
	variable->variable.loop = loop;
	variable->variable.next = ROTA_GRAPH_NONE;
	return ROTA_OK;
}

static int read_variables(struct rota_syntax *syntax, uint32_t loop, const struct rota_item *init)
{
	int rc = rota_loader_expect(syntax->loader, init, ROTA_ITEM_MAPPING, "init");

	if (!rc && !init->size)
		return rota_loader_refuse(syntax->loader, init->line,
					  "init: a loop needs at least one variable");
	for (const struct rota_item *key = init + 1; !rc && key < rota_item_next(init);
	     key = rota_item_next_key(key))
		rc = read_variable(syntax, loop, key);
	return rc;
}

/* A node that hid a variable would look like an assignment, and be none. */
static int check_no_assignment(struct rota_syntax *syntax, uint32_t loop,
			       const struct rota_item *nodes)
{
	for (const struct rota_item *key = nodes + 1; key < rota_item_next(nodes);
	     key = rota_item_next_key(key)) {
		const char *name = rota_item_text(&syntax->loader->document, key);

		syntax->blamed = rota_term(syntax, loop)->label;
		if (rota_syntax_member(syntax, loop, name, key->size) != ROTA_GRAPH_NONE)
			return rota_loader_refuse(
				syntax->loader, key->line,
				"'%s' is a variable of the loop; give its new value under 'next'",
				name);
	}
	return ROTA_OK;
}

static int read_next_value(struct rota_syntax *syntax, uint32_t loop, const struct rota_item *key,
			   struct rota_setting setting)
{
	const char *name;
	uint32_t index;
	int rc = rota_loader_key(syntax->loader, key, &name);

	syntax->blamed = setting.owner;
	if (rc)
		return rc;
	index = rota_syntax_member(syntax, loop, name, key->size);
	if (index == ROTA_GRAPH_NONE) {
		rc = rota_syntax_fail_member(syntax, loop, loop, name, key->size);
		syntax->loader->line = key->line;
		return rc;
	}
	if (rota_term(syntax, index)->variable.next != ROTA_GRAPH_NONE)
		return rota_loader_refuse(syntax->loader, key->line, "next: duplicate key '%s'",
					  name);
	rota_term(syntax, index)->variable.next = rota_next_term(syntax);
	setting.owner = rota_term(syntax, index)->label;
	return rota_read_value(syntax, rota_item_next(key), setting, false);
}

static int read_next(struct rota_syntax *syntax, uint32_t loop, const struct rota_item *next,
		     struct rota_setting setting)
{
	int rc = rota_loader_expect(syntax->loader, next, ROTA_ITEM_MAPPING, "next");

	syntax->blamed = setting.owner;
	for (const struct rota_item *key = next + 1; !rc && key < rota_item_next(next);
	     key = rota_item_next_key(key))
		rc = read_next_value(syntax, loop, key, setting);
	for (uint32_t at = loop + 1; !rc && rota_term(syntax, at)->kind == ROTA_TERM_VARIABLE;
	     at = rota_term(syntax, at)->end)
		if (rota_term(syntax, at)->variable.next == ROTA_GRAPH_NONE)
			return rota_term_refuse(syntax, at,
						"the variable has no value under 'next'");
	return rc;
}

/* The body is a group that holds the next values too, since they see its names. */
static int read_body(struct rota_syntax *syntax, uint32_t loop, const struct rota_item *nodes,
		     const struct rota_item *next)
{
	struct rota_setting setting = inside(syntax, loop, true);
	uint32_t group = rota_next_term(syntax);
	int rc = rota_read_begin(syntax, ROTA_TERM_GROUP, next, setting);

	setting.scope = group;
	if (!rc && rota_item_present(nodes)) {
		rc = rota_read_members(syntax, nodes, setting);
		if (!rc)
			rc = check_no_assignment(syntax, loop, nodes);
	}
	if (!rc)
		rc = read_next(syntax, loop, next, setting);
	if (!rc)
		rota_term(syntax, group)->end = rota_next_term(syntax);
	return rc;
}

int rota_read_while(struct rota_syntax *syntax, uint32_t index)
{
	enum {
		WHILE,
		INIT,
		NEXT,
		NODES,
		PARALLEL_ITERATIONS
	};
	static const char *const names[] = {
		"while", "init", "next", "nodes", "parallel_iterations", "device", "devices",
	};
	const struct rota_item *fields[ROTA_COUNT(names)] = { 0 };
	struct rota_op_attributes *attributes = &syntax->loader->draft.node.attributes;
	int rc = read_fields(syntax, index, names, ROTA_COUNT(names), NODES, fields);

	attributes->parallel_iterations = ROTA_DEFAULT_PARALLEL_ITERATIONS;
	if (!rc && rota_item_present(fields[PARALLEL_ITERATIONS]))
		rc = rota_loader_set(syntax->loader, ROTA_KEY_PARALLEL_ITERATIONS,
				     fields[PARALLEL_ITERATIONS]);
	rota_term(syntax, index)->block.parallel_iterations = attributes->parallel_iterations;
	rota_term(syntax, index)->required = true;
	if (!rc)
		rc = read_variables(syntax, index, fields[INIT]);
	rota_term(syntax, index)->block.condition = rota_next_term(syntax);
	if (!rc)
		rc = rota_read_value(syntax, fields[WHILE], inside(syntax, index, false), false);
	return rc ? rc : read_body(syntax, index, fields[NODES], fields[NEXT]);
}
