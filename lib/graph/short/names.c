/* Names, the labels made of them, and what each reference stands for. */
#include <stdio.h>
#include <string.h>

#include "base/nearest.h"
#include "base/scalar.h"
#include "graph/short/reader.h"

/* Only as much of the name as it has is part of the key. */
struct member_key {
	uint32_t owner;
	char name[ROTA_GRAPH_MAX_NAME_BYTES];
};

static size_t fill_key(struct member_key *key, uint32_t owner, const char *name, size_t length)
{
	key->owner = owner;
	memcpy(key->name, name, length);
	return sizeof(key->owner) + length;
}

uint32_t rota_syntax_member(const struct rota_syntax *syntax, uint32_t owner, const char *name,
			    size_t length)
{
	struct member_key key;
	uint32_t number;

	if (length > sizeof(key.name))
		return ROTA_GRAPH_NONE;
	number = rota_intern_find(&syntax->member_keys, &key, fill_key(&key, owner, name, length));
	return number == ROTA_INTERN_NONE ? ROTA_GRAPH_NONE : syntax->members.items[number];
}

bool rota_spells_literal(const char *text)
{
	double value;

	return (*text && strchr("0123456789+-.", *text)) ||
	       !rota_scalar_parse(text, ROTA_BOOL, &value, NULL) ||
	       !rota_scalar_parse(text, ROTA_FLOAT64, &value, NULL);
}

int rota_syntax_bind(struct rota_syntax *syntax, uint32_t owner, const char *name, uint32_t line)
{
	struct rota_loader *loader = syntax->loader;
	struct member_key key;
	uint32_t number;

	if (rota_spells_literal(name))
		return rota_loader_refuse(loader, line, "the name '%s' would be read as a literal",
					  name);
	number = rota_intern_add(&syntax->member_keys, &key,
				 fill_key(&key, owner, name, strlen(name)));
	if (number < syntax->members.count)
		return rota_loader_refuse(loader, line,
					  "duplicate name '%s'; the first is on line %u", name,
					  rota_term(syntax, syntax->members.items[number])->line);
	if (number == ROTA_INTERN_NONE ||
	    !rota_array_push(&syntax->members, rota_next_term(syntax)))
		return rota_fail_memory(loader->err);
	return ROTA_OK;
}

size_t rota_label_cut(char *text, size_t limit)
{
	size_t length = strlen(text);

	if (length > limit)
		for (length = limit; length && (text[length] & 0xc0) == 0x80;)
			length--;
	text[length] = '\0';
	return length;
}

int rota_syntax_label(struct rota_syntax *syntax, uint32_t base, char separator, const char *name,
		      uint32_t *out)
{
	const char *prefix = rota_syntax_text(syntax, base);
	char text[ROTA_SHORT_MAX_LABEL_BYTES + 2];

	snprintf(text, sizeof(text), "%s%.*s%s", prefix, *prefix != '\0', &separator, name);
	*out = rota_intern_add(&syntax->texts, text,
			       rota_label_cut(text, ROTA_SHORT_MAX_LABEL_BYTES));
	return *out == ROTA_INTERN_NONE ? rota_fail_memory(syntax->loader->err) : ROTA_OK;
}

static bool is_plain_name(const char *name)
{
	for (const char *at = name; *at; at++)
		if (!(*at & 0x80) && !strchr("_-0123456789", *at) &&
		    !((*at | 0x20) >= 'a' && (*at | 0x20) <= 'z'))
			return false;
	return *name != '\0';
}

int rota_read_name(struct rota_syntax *syntax, const struct rota_item *key, uint32_t owner,
		   struct rota_setting *setting)
{
	const char *name;
	int rc = rota_loader_key(syntax->loader, key, &name);

	syntax->blamed = setting->owner;
	if (rc)
		return rc;
	if (key->size > ROTA_SHORT_MAX_LABEL_BYTES)
		return rota_loader_refuse(syntax->loader, key->line,
					  "a name has %u bytes; the limit is %d", key->size,
					  ROTA_SHORT_MAX_LABEL_BYTES);
	if (!is_plain_name(name))
		return rota_loader_refuse(syntax->loader, key->line,
					  "'%s' is no name; use letters, digits, '_' and '-'",
					  name);
	rc = rota_syntax_bind(syntax, owner, name, key->line);
	return rc ? rc : rota_syntax_label(syntax, setting->owner, '.', name, &setting->owner);
}

static const char *member_name(const struct rota_syntax *syntax, uint32_t number, uint32_t *owner)
{
	const char *key = rota_intern_text(&syntax->member_keys, number);

	memcpy(owner, key, sizeof(*owner));
	return key + sizeof(*owner);
}

/* The group that follows the condition of @loop. */
static uint32_t body_of(const struct rota_syntax *syntax, uint32_t loop)
{
	return rota_term(syntax, rota_term(syntax, loop)->block.condition)->end;
}

int rota_syntax_fail_member(struct rota_syntax *syntax, uint32_t user, uint32_t owner,
			    const char *name, size_t length)
{
	bool is_loop = rota_term(syntax, owner)->kind == ROTA_TERM_WHILE;
	char word[ROTA_SHORT_MAX_LABEL_BYTES + 1];
	struct rota_nearest search = { .word = word };

	snprintf(word, sizeof(word), "%.*s", (int)ROTA_LESSER(length, sizeof(word)), name);
	if (is_loop &&
	    rota_syntax_member(syntax, body_of(syntax, owner), name, length) != ROTA_GRAPH_NONE)
		return rota_term_refuse(syntax, user,
					"'%s' is in the body of '%s'; only variables, under "
					"'init', outlive an iteration",
					word, rota_term_label(syntax, owner));
	for (uint32_t i = 0, found; i < syntax->members.count; i++) {
		const char *candidate = member_name(syntax, i, &found);

		if (found == owner)
			rota_nearest_consider(&search, candidate);
	}
	return rota_term_refuse(syntax, user, "'%s' has no %s '%s'%s",
				rota_term_label(syntax, owner), is_loop ? "variable" : "node", word,
				rota_nearest_hint(&search).text);
}

/* The term that @name stands for in @scope or the scopes around it, or ROTA_GRAPH_NONE. */
static uint32_t look_up(const struct rota_syntax *syntax, uint32_t scope, const char *name,
			size_t length)
{
	for (;; scope = rota_term(syntax, scope)->setting.scope) {
		uint32_t found = rota_syntax_member(syntax, scope, name, length);

		if (found != ROTA_GRAPH_NONE || scope == ROTA_TERM_ROOT)
			return found;
	}
}

static int fail_hidden(struct rota_syntax *syntax, uint32_t user, const char *name, uint32_t target)
{
	const struct rota_term *term = rota_term(syntax, target);
	uint32_t loop = term->setting.loop;
	bool in_condition = loop != ROTA_TERM_ROOT &&
			    rota_term_holds(syntax, rota_term(syntax, loop)->block.condition, user);

	return rota_term_refuse(syntax, user, "'%s' is not visible here; it is '%s', on line %u%s",
				name, rota_term_label(syntax, target), term->line,
				in_condition ? ", and a loop's condition comes before its body"
					     : "");
}

static int fail_unknown(struct rota_syntax *syntax, uint32_t user, const char *name, size_t length)
{
	char word[ROTA_SHORT_MAX_LABEL_BYTES + 1];
	struct rota_nearest search = { .word = word };
	uint32_t scope = rota_term(syntax, user)->setting.scope;

	snprintf(word, sizeof(word), "%.*s", (int)ROTA_LESSER(length, sizeof(word)), name);
	for (uint32_t i = 0, owner; i < syntax->members.count; i++) {
		const char *candidate = member_name(syntax, i, &owner);

		if (!strcmp(candidate, word))
			return fail_hidden(syntax, user, word, syntax->members.items[i]);
		if (rota_term_holds(syntax, owner, scope))
			rota_nearest_consider(&search, candidate);
	}
	return rota_term_refuse(syntax, user, "unknown name '%s'%s", word,
				rota_nearest_hint(&search).text);
}

static int resolve(struct rota_syntax *syntax, uint32_t index)
{
	struct rota_term *term = rota_term(syntax, index);
	struct rota_reference *reference = &term->reference;
	const char *text = rota_item_text(&syntax->loader->document, term->item);
	const char *name = text + reference->control;
	size_t length = strcspn(name, ".@");
	const char *rank;
	uint16_t number;

	/* An input's name may hold anything. */
	if (name[length] && look_up(syntax, ROTA_TERM_ROOT, name, strlen(name)) != ROTA_GRAPH_NONE)
		length = strlen(name);
	reference->target = look_up(syntax, term->setting.scope, name, length);
	if (reference->target == ROTA_GRAPH_NONE && strpbrk(name, "(+*<>="))
		return rota_term_refuse(syntax, index,
					"'%.100s' is a formula; write it as nodes, such as {Less: "
					"[i, {Add: [n, 1]}]}",
					name);
	if (reference->target == ROTA_GRAPH_NONE)
		return fail_unknown(syntax, index, name, length);
	rank = strchrnul(name + length, '@');
	if ((*rank && rota_scalar_parse(rank + 1, ROTA_UINT16, &number, NULL)) ||
	    rank - name > ROTA_GRAPH_MAX_NAME_BYTES)
		return rota_term_refuse(syntax, index,
					"'%.300s' is not of the form name, name.member or name@1",
					text);
	reference->rank = *rank ? number : ROTA_GRAPH_NONE;
	reference->members =
		rota_intern_add(&syntax->texts, name + length, (size_t)(rank - name) - length);
	return reference->members == ROTA_INTERN_NONE ? rota_fail_memory(syntax->loader->err)
						      : ROTA_OK;
}

int rota_syntax_resolve(struct rota_syntax *syntax)
{
	int rc = ROTA_OK;

	for (uint32_t i = 0; !rc && i < syntax->terms.count; i++)
		if (rota_term(syntax, i)->kind == ROTA_TERM_REFERENCE)
			rc = resolve(syntax, i);
	return rc;
}
