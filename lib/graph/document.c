/* Built from libyaml's events: its own documents take ten times the memory, and have no limits. */
#include "graph/document.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <yaml.h>

#include "base/error.h"
#include "base/intern.h"

struct reader {
	struct rota_document document;
	uint32_t open[ROTA_DOCUMENT_MAX_DEPTH]; /* the collections that have not ended */
	uint32_t depth;
	uint32_t line;
	struct rota_intern anchors;
	ROTA_ARRAY(uint32_t) anchored; /* the item of each anchor */
	size_t aliased_bytes;
	struct rota_error *err;
};

const char *rota_item_kind_name(enum rota_item_kind kind)
{
	static const char *const names[] = {
		[ROTA_ITEM_NULL] = "null",
		[ROTA_ITEM_SCALAR] = "a single value",
		[ROTA_ITEM_LIST] = "a list",
		[ROTA_ITEM_MAPPING] = "a mapping",
	};

	return names[kind];
}

static void count_child(struct reader *reader)
{
	if (reader->depth)
		reader->document.items.items[reader->open[reader->depth - 1]].size++;
}

static int set_anchor(struct reader *reader, const char *anchor, uint32_t item)
{
	uint32_t number = rota_intern_add(&reader->anchors, anchor, strlen(anchor));

	if (number == ROTA_INTERN_NONE ||
	    (number == reader->anchored.count && !rota_array_push(&reader->anchored, item)))
		return rota_fail_memory(reader->err);
	reader->anchored.items[number] = item;
	return ROTA_OK;
}

static int add_item(struct reader *reader, struct rota_item item, const yaml_char_t *anchor,
		    const yaml_char_t *tag)
{
	uint32_t index = (uint32_t)reader->document.items.count;

	if (tag)
		return rota_fail(reader->err, ROTA_INVALID_ARGUMENT,
				 "YAML tags are not supported; remove '%.100s'", tag);
	item.line = reader->line;
	if (!rota_array_push(&reader->document.items, item))
		return rota_fail_memory(reader->err);
	count_child(reader);
	return anchor ? set_anchor(reader, (const char *)anchor, index) : ROTA_OK;
}

static bool spells_null(const char *text, size_t length)
{
	if (length == 4)
		return !strcmp(text, "null") || !strcmp(text, "Null") || !strcmp(text, "NULL");
	return !length || (length == 1 && text[0] == '~');
}

static int add_scalar(struct reader *reader, const yaml_event_t *event)
{
	struct rota_document *document = &reader->document;
	const char *text = (const char *)event->data.scalar.value;
	size_t length = event->data.scalar.length;
	struct rota_item item = {
		.kind = ROTA_ITEM_SCALAR,
		.size = (uint32_t)length,
		.text = (uint32_t)document->text.count,
	};

	if (event->data.scalar.style == YAML_PLAIN_SCALAR_STYLE && spells_null(text, length))
		item.kind = ROTA_ITEM_NULL;
	if (!rota_array_reserve(&document->text, length))
		return rota_fail_memory(reader->err);
	if (length)
		memcpy(document->text.items + item.text, text, length);
	document->text.count += length;
	if (!rota_array_push(&document->text, '\0'))
		return rota_fail_memory(reader->err);
	return add_item(reader, item, event->data.scalar.anchor, event->data.scalar.tag);
}

static int open_collection(struct reader *reader, enum rota_item_kind kind,
			   const yaml_char_t *anchor, const yaml_char_t *tag)
{
	uint32_t index = (uint32_t)reader->document.items.count;
	int rc;

	if (reader->depth == ROTA_DOCUMENT_MAX_DEPTH)
		return rota_fail(reader->err, ROTA_INVALID_ARGUMENT,
				 "nested more than %d levels deep", ROTA_DOCUMENT_MAX_DEPTH);
	rc = add_item(reader, (struct rota_item){ .kind = kind }, anchor, tag);
	reader->open[reader->depth++] = index;
	return rc;
}

static void close_collection(struct reader *reader)
{
	uint32_t index = reader->open[--reader->depth];

	reader->document.items.items[index].descendants =
		(uint32_t)reader->document.items.count - index - 1;
}

static int copy_item(struct reader *reader, uint32_t index)
{
	struct rota_document *document = &reader->document;
	const struct rota_item *first = &document->items.items[index];
	size_t count = (size_t)(rota_item_next(first) - first);

	for (size_t i = 0; i < count; i++)
		reader->aliased_bytes +=
			sizeof(*first) + (first[i].kind == ROTA_ITEM_SCALAR ? first[i].size : 0);
	if (reader->aliased_bytes > ROTA_DOCUMENT_MAX_ALIASED_BYTES)
		return rota_fail(reader->err, ROTA_INVALID_ARGUMENT,
				 "aliases expand to more than the limit of %d MiB",
				 ROTA_DOCUMENT_MAX_ALIASED_BYTES >> 20);
	if (!rota_array_reserve(&document->items, count))
		return rota_fail_memory(reader->err);
	memcpy(&document->items.items[document->items.count], &document->items.items[index],
	       count * sizeof(*first));
	document->items.items[document->items.count].line = reader->line;
	document->items.count += count;
	count_child(reader);
	return ROTA_OK;
}

static int expand_alias(struct reader *reader, const char *anchor)
{
	uint32_t number = rota_intern_find(&reader->anchors, anchor, strlen(anchor));

	if (number >= reader->anchored.count)
		return rota_fail(reader->err, ROTA_INVALID_ARGUMENT,
				 "no anchor '&%.100s' comes before this alias", anchor);
	for (uint32_t i = 0; i < reader->depth; i++)
		if (reader->open[i] == reader->anchored.items[number])
			return rota_fail(reader->err, ROTA_INVALID_ARGUMENT,
					 "the alias '*%.100s' is inside its own anchor", anchor);
	return copy_item(reader, reader->anchored.items[number]);
}

static int take_event(struct reader *reader, const yaml_event_t *event)
{
	reader->line = (uint32_t)event->start_mark.line + 1;
	switch (event->type) {
	case YAML_SCALAR_EVENT:
		return add_scalar(reader, event);
	case YAML_SEQUENCE_START_EVENT:
		return open_collection(reader, ROTA_ITEM_LIST, event->data.sequence_start.anchor,
				       event->data.sequence_start.tag);
	case YAML_MAPPING_START_EVENT:
		return open_collection(reader, ROTA_ITEM_MAPPING, event->data.mapping_start.anchor,
				       event->data.mapping_start.tag);
	case YAML_SEQUENCE_END_EVENT:
	case YAML_MAPPING_END_EVENT:
		if (reader->depth)
			close_collection(reader);
		return ROTA_OK;
	case YAML_ALIAS_EVENT:
		return expand_alias(reader, (const char *)event->data.alias.anchor);
	case YAML_DOCUMENT_START_EVENT:
		if (!reader->document.items.count)
			return ROTA_OK;
		return rota_fail(reader->err, ROTA_INVALID_ARGUMENT,
				 "a second YAML document begins here; only one is allowed");
	default:
		return ROTA_OK;
	}
}

/* libyaml says what its grammar expected. These are the mistakes that usually lie behind it. */
static const char *advice_for(const char *problem)
{
	static const struct {
		const char *problem;
		const char *advice;
	} known[] = {
		{ "cannot start any token",
		  "; indent with spaces, not tabs, and quote a value that begins with `, @ or %" },
		{ "mapping values are not allowed",
		  "; check the indentation, that the line before is 'key: value' with an ordinary "
		  "space, and that a value ending in ':' has quotes" },
		{ "unexpected ':'",
		  "; a key's ':' needs a space after it, and a value such as \"4:\" needs quotes" },
		{ "expected node content",
		  "; a value is missing, or one such as \":\" needs quotes" },
		{ "invalid Unicode character escape",
		  "; in place of a surrogate pair, write the character itself or \\U0001F600" },
	};

	for (size_t i = 0; i < ROTA_COUNT(known); i++)
		if (strstr(problem, known[i].problem))
			return known[i].advice;
	return "";
}

static int fail_syntax(struct reader *reader, const yaml_parser_t *parser, const char *text)
{
	char context[128] = "";

	if (parser->error == YAML_MEMORY_ERROR || !parser->problem)
		return rota_fail_memory(reader->err);
	if (parser->error == YAML_READER_ERROR) {
		reader->line = 1;
		for (size_t i = 0; i < parser->problem_offset; i++)
			reader->line += text[i] == '\n';
		return rota_fail(reader->err, ROTA_INVALID_ARGUMENT, "not UTF-8 text: %s",
				 parser->problem);
	}
	reader->line = (uint32_t)parser->problem_mark.line + 1;
	if (parser->context && parser->context_mark.index != parser->problem_mark.index)
		snprintf(context, sizeof(context), " %s from line %zu", parser->context,
			 parser->context_mark.line + 1);
	return rota_fail(reader->err, ROTA_INVALID_ARGUMENT, "bad YAML at column %zu: %s%s%s",
			 parser->problem_mark.column + 1, parser->problem, context,
			 advice_for(parser->problem));
}

static int read_events(struct reader *reader, const char *text, size_t size_bytes)
{
	yaml_parser_t parser;
	yaml_event_t event;
	int rc = ROTA_OK;

	if (!yaml_parser_initialize(&parser))
		return rota_fail_memory(reader->err);
	yaml_parser_set_input_string(&parser, (const unsigned char *)text, size_bytes);
	for (bool ended = false; !ended && !rc; yaml_event_delete(&event)) {
		rc = yaml_parser_parse(&parser, &event) ? take_event(reader, &event)
							: fail_syntax(reader, &parser, text);
		ended = event.type == YAML_STREAM_END_EVENT;
	}
	yaml_parser_delete(&parser);
	return rc;
}

int rota_document_parse(const char *text, size_t size_bytes, struct rota_document *out,
			uint32_t *line, struct rota_error *err)
{
	struct reader reader = { .line = 1, .err = err };
	int rc;

	if (size_bytes > ROTA_DOCUMENT_MAX_BYTES)
		rc = rota_fail(err, ROTA_INVALID_ARGUMENT, "larger than the limit of %d MiB",
			       ROTA_DOCUMENT_MAX_BYTES >> 20);
	else
		rc = read_events(&reader, text, size_bytes);
	if (!rc && !reader.document.items.count) {
		reader.line = 1;
		rc = rota_fail(err, ROTA_INVALID_ARGUMENT, "the text is empty");
	}
	rota_intern_free(&reader.anchors);
	free(reader.anchored.items);
	if (rc) {
		rota_document_free(&reader.document);
		*line = reader.line;
	}
	*out = reader.document;
	return rc;
}

void rota_document_free(struct rota_document *document)
{
	free(document->items.items);
	free(document->text.items);
	*document = (struct rota_document){ 0 };
}
