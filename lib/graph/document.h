/*
 * A YAML or JSON text as one flat array of items, each followed by its children. A mapping's
 * children are key, value, key, value. Aliases have been expanded, and scalars have no type yet.
 */
#ifndef ROTA_GRAPH_DOCUMENT_H
#define ROTA_GRAPH_DOCUMENT_H

#include <stdint.h>

#include <rota/status.h>

#include "base/array.h"

enum {
	ROTA_DOCUMENT_MAX_BYTES = 512 << 20,
	ROTA_DOCUMENT_MAX_ALIASED_BYTES = 64 << 20, /* the memory that aliases expand to */
	ROTA_DOCUMENT_MAX_DEPTH = 64,
};

enum rota_item_kind {
	ROTA_ITEM_NULL,
	ROTA_ITEM_SCALAR,
	ROTA_ITEM_LIST,
	ROTA_ITEM_MAPPING,
};

struct rota_item {
	enum rota_item_kind kind;
	uint32_t line;
	uint32_t size; /* a scalar's bytes, or a collection's children */
	union {
		uint32_t text;	      /* a scalar's, in the document's text */
		uint32_t descendants; /* a collection's */
	};
};

struct rota_document {
	ROTA_ARRAY(struct rota_item) items; /* the first is the root */
	ROTA_ARRAY(char) text;
};

/* On failure, sets *@line and leaves nothing to free. */
int rota_document_parse(const char *text, size_t size_bytes, struct rota_document *out,
			uint32_t *line, struct rota_error *err);
void rota_document_free(struct rota_document *document);

/* Such as "a list", for errors. */
const char *rota_item_kind_name(enum rota_item_kind kind);

/* Ends with a NUL, and may hold others. */
static inline const char *rota_item_text(const struct rota_document *document,
					 const struct rota_item *scalar)
{
	return document->text.items + scalar->text;
}

/* The item after @item and all its descendants. */
static inline const struct rota_item *rota_item_next(const struct rota_item *item)
{
	return item + 1 + (item->kind >= ROTA_ITEM_LIST ? item->descendants : 0);
}

/* A mapping's key after @key. */
static inline const struct rota_item *rota_item_next_key(const struct rota_item *key)
{
	return rota_item_next(rota_item_next(key));
}

/* A key whose value is null counts as left out. */
static inline bool rota_item_present(const struct rota_item *item)
{
	return item && item->kind != ROTA_ITEM_NULL;
}

#endif
