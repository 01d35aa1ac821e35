#include "graph/file.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/nearest.h"
#include "graph/draft.h"
#include "graph/literal.h"
#include "graph/scalar.h"

struct loader {
	struct rota_document document;
	struct rota_graph *graph;
	struct rota_draft draft;
	uint32_t line; /* of what is being read, for an error */
	struct rota_error *err;
};

typedef int read_fn(struct loader *loader, const struct rota_item *item);

/* A key whose value is null counts as left out. */
static bool present(const struct rota_item *item)
{
	return item && item->kind != ROTA_ITEM_NULL;
}

static const struct rota_item *next_key(const struct rota_item *key)
{
	return rota_item_next(rota_item_next(key));
}

static int expect(struct loader *loader, const struct rota_item *item, enum rota_item_kind kind,
		  const char *what)
{
	loader->line = item->line;
	if (item->kind == kind)
		return ROTA_OK;
	return rota_fail(loader->err, ROTA_INVALID_ARGUMENT, "%s: expected %s, found %s", what,
			 rota_item_kind_name(kind), rota_item_kind_name(item->kind));
}

static int read_text(struct loader *loader, const struct rota_item *item, const char *what,
		     const char **out)
{
	int rc = expect(loader, item, ROTA_ITEM_SCALAR, what);

	if (rc)
		return rc;
	*out = rota_item_text(&loader->document, item);
	if (strlen(*out) != item->size)
		return rota_fail(loader->err, ROTA_INVALID_ARGUMENT, "%s: holds a NUL", what);
	return ROTA_OK;
}

static int read_key(struct loader *loader, const struct rota_item *key, const char **out)
{
	int rc = read_text(loader, key, "key", out);

	if (!rc && !strcmp(*out, "<<"))
		return rota_fail(loader->err, ROTA_INVALID_ARGUMENT,
				 "YAML's merge key, <<, is not supported; write the keys out");
	return rc;
}

static int read_each(struct loader *loader, const struct rota_item *list, const char *what,
		     read_fn *read)
{
	int rc = expect(loader, list, ROTA_ITEM_LIST, what);

	for (const struct rota_item *item = list + 1; !rc && item < rota_item_next(list);
	     item = rota_item_next(item))
		rc = read(loader, item);
	return rc;
}

/* Finds the value, or NULL, of each of @count @names, which are all that @mapping may have. */
static int read_fields(struct loader *loader, const struct rota_item *mapping,
		       const char *const *names, size_t count, const struct rota_item **values)
{
	for (const struct rota_item *key = mapping + 1; key < rota_item_next(mapping);
	     key = next_key(key)) {
		const char *text;
		size_t index;
		int rc = read_key(loader, key, &text);

		if (rc)
			return rc;
		index = rota_name_index(text, names, count);
		if (index == count)
			return rota_fail(loader->err, ROTA_INVALID_ARGUMENT,
					 "unknown key '%.100s'%s", text,
					 rota_nearest_among(text, names, count).text);
		if (values[index])
			return rota_fail(loader->err, ROTA_INVALID_ARGUMENT, "duplicate key '%s'",
					 text);
		values[index] = rota_item_next(key);
	}
	return ROTA_OK;
}

static int read_size(struct loader *loader, const struct rota_item *item, int64_t *out)
{
	const char *text = "null";
	int rc = present(item) ? read_text(loader, item, "shape", &text) : ROTA_OK;

	if (!rc && rota_scalar_parse(text, ROTA_INT64, out, NULL))
		return rota_fail(loader->err, ROTA_INVALID_ARGUMENT,
				 "shape: expected a size, or -1 for any size; found '%.100s'",
				 text);
	return rc;
}

static int read_shape(struct loader *loader, const struct rota_item *shape, struct rota_spec *spec)
{
	int rc = expect(loader, shape, ROTA_ITEM_LIST, "shape");

	if (!rc && shape->size > ROTA_MAX_RANK)
		return rota_fail(loader->err, ROTA_INVALID_ARGUMENT,
				 "shape: %u dimensions; the limit is %d", shape->size,
				 ROTA_MAX_RANK);
	for (; !rc && spec->rank < shape->size; spec->rank++)
		rc = read_size(loader, &shape[1 + spec->rank], &spec->dims[spec->rank]);
	return rc;
}

static int read_input(struct loader *loader, const struct rota_item *item)
{
	enum {
		NAME,
		DTYPE,
		SHAPE,
		FIELDS
	};
	static const char *const names[FIELDS] = { "name", "dtype", "shape" };
	const struct rota_item *fields[FIELDS] = { 0 };
	struct rota_spec spec = { 0 };
	const char *name = NULL;
	const char *dtype;
	int rc = expect(loader, item, ROTA_ITEM_MAPPING, "inputs");

	if (!rc)
		rc = read_fields(loader, item, names, FIELDS, fields);
	if (!rc && present(fields[NAME]))
		rc = read_text(loader, fields[NAME], "name", &name);
	for (size_t i = 0; !rc && i < FIELDS; i++) {
		loader->line = item->line;
		if (!present(fields[i]))
			rc = rota_fail(loader->err, ROTA_INVALID_ARGUMENT, "an input needs a '%s'",
				       names[i]);
	}
	if (!rc)
		rc = read_text(loader, fields[DTYPE], "dtype", &dtype);
	if (!rc)
		rc = rota_dtype_parse(dtype, &spec.dtype, loader->err);
	if (!rc)
		rc = read_shape(loader, fields[SHAPE], &spec);
	if (!rc) {
		loader->line = item->line;
		rc = rota_graph_append_input(loader->graph, name, &spec, item->line, loader->err);
	}
	return rota_graph_blame(ROTA_OP_RECV, name, rc, loader->err);
}

static int read_outputs(struct loader *loader, const struct rota_item *mapping)
{
	int rc = expect(loader, mapping, ROTA_ITEM_MAPPING, "outputs");

	for (const struct rota_item *key = mapping + 1; !rc && key < rota_item_next(mapping);
	     key = next_key(key)) {
		const char *name = NULL;
		const char *source;

		rc = read_key(loader, key, &name);
		if (!rc)
			rc = read_text(loader, rota_item_next(key), "source", &source);
		if (!rc)
			rc = rota_graph_append_output(loader->graph, name, source, loader->line,
						      loader->err);
		rc = rota_graph_blame(ROTA_OP_SEND, name, rc, loader->err);
	}
	return rc;
}

/* Reads a node's name or op, which its other keys depend on. Leaves *@out alone without one. */
static int read_first(struct loader *loader, const struct rota_item *node, enum rota_key wanted,
		      const char **out)
{
	const char *name = rota_key_names[wanted];
	const struct rota_item *found = NULL;

	for (const struct rota_item *key = node + 1; !found && key < rota_item_next(node);
	     key = next_key(key)) {
		const char *text;
		int rc = read_key(loader, key, &text);

		if (rc)
			return rc;
		if (!strcmp(text, name))
			found = rota_item_next(key);
	}
	if (present(found))
		return read_text(loader, found, name, out);
	/* A misspelt key is the likely cause, and the more useful error. */
	if (!found) {
		const struct rota_item *values[ROTA_KEY_END] = { 0 };
		int rc = read_fields(loader, node, rota_key_names, ROTA_KEY_END, values);

		if (rc)
			return rc;
	}
	loader->line = node->line;
	return ROTA_OK;
}

static int set_key(struct loader *loader, enum rota_key key, const struct rota_item *item)
{
	const char *text;
	int rc = read_text(loader, item, rota_key_names[key], &text);

	return rc ? rc : rota_draft_set(&loader->draft, key, text, item->line, loader->err);
}

static int read_edge(struct loader *loader, const struct rota_item *item)
{
	return set_key(loader, ROTA_KEY_INPUTS, item);
}

static int read_bounds(struct loader *loader, const struct rota_item *item)
{
	return set_key(loader, ROTA_KEY_SLICE, item);
}

/* A Const's literal must wait for its dtype, so it is left in *@literal. */
static int read_node_key(struct loader *loader, const struct rota_item *item,
			 const struct rota_item **literal)
{
	const struct rota_item *value = rota_item_next(item);
	enum rota_key key;
	const char *text;
	int rc = read_key(loader, item, &text);

	if (!rc)
		rc = rota_draft_claim(&loader->draft, text, &key, loader->err);
	if (rc || !present(value) || key == ROTA_KEY_NAME || key == ROTA_KEY_OP)
		return rc;
	if (key == ROTA_KEY_VALUE) {
		*literal = value;
		return ROTA_OK;
	}
	if (key == ROTA_KEY_INPUTS)
		return read_each(loader, value, text, read_edge);
	if (key == ROTA_KEY_SLICE && value->kind == ROTA_ITEM_LIST)
		return read_each(loader, value, text, read_bounds);
	return set_key(loader, key, value);
}

static int finish_node(struct loader *loader, const struct rota_item *literal)
{
	struct rota_draft *draft = &loader->draft;
	struct rota_tensor value = { 0 };
	int rc = ROTA_OK;

	loader->line = draft->node.line;
	if (literal && !draft->node.attributes.dtype)
		return rota_fail(loader->err, ROTA_INVALID_ARGUMENT, "a 'value' needs a 'dtype'");
	if (literal)
		rc = rota_literal_read(&loader->document, literal, draft->node.attributes.dtype,
				       &value, &loader->line, loader->err);
	if (rc)
		return rc;
	loader->line = draft->node.line;
	rc = rota_draft_finish(draft, literal ? &value : NULL, loader->err);
	free(value.data);
	return rc;
}

static int read_node(struct loader *loader, const struct rota_item *node)
{
	const struct rota_item *literal = NULL;
	const char *name = NULL;
	const char *op = NULL;
	int rc = expect(loader, node, ROTA_ITEM_MAPPING, "nodes");

	if (!rc)
		rc = read_first(loader, node, ROTA_KEY_NAME, &name);
	if (!rc)
		rc = rota_draft_begin(&loader->draft, name, node->line, loader->err);
	if (!rc)
		rc = read_first(loader, node, ROTA_KEY_OP, &op);
	if (!rc)
		rc = rota_draft_set_op(&loader->draft, op, loader->err);
	for (const struct rota_item *key = node + 1; !rc && key < rota_item_next(node);
	     key = next_key(key))
		rc = read_node_key(loader, key, &literal);
	if (!rc)
		rc = finish_node(loader, literal);
	return rota_graph_blame(loader->draft.node.op, name, rc, loader->err);
}

static int create_graph(struct loader *loader, const struct rota_item *name_item, const char *path)
{
	char stem[NAME_MAX + 1];
	const char *name = stem;
	char *dot;
	int rc = ROTA_OK;

	snprintf(stem, sizeof(stem), "%s", basename(path));
	dot = strrchr(stem, '.');
	if (dot && dot != stem)
		*dot = '\0';
	if (present(name_item))
		rc = read_text(loader, name_item, "name", &name);
	if (!rc)
		rc = rota_graph_new(name, &loader->graph, loader->err);
	if (rc)
		return rc;
	loader->draft.graph = loader->graph;
	loader->graph->path = strdup(path);
	return loader->graph->path ? ROTA_OK : rota_fail_memory(loader->err);
}

static int read_graph(struct loader *loader, const char *path)
{
	enum {
		NAME,
		INPUTS,
		NODES,
		OUTPUTS,
		FIELDS
	};
	static const char *const names[FIELDS] = { "name", "inputs", "nodes", "outputs" };
	const struct rota_item *root = loader->document.items.items;
	const struct rota_item *fields[FIELDS] = { 0 };
	int rc = expect(loader, root, ROTA_ITEM_MAPPING, "a graph");

	if (!rc)
		rc = read_fields(loader, root, names, FIELDS, fields);
	if (!rc)
		rc = create_graph(loader, fields[NAME], path);
	if (!rc && present(fields[INPUTS]))
		rc = read_each(loader, fields[INPUTS], "inputs", read_input);
	if (!rc && present(fields[NODES]))
		rc = read_each(loader, fields[NODES], "nodes", read_node);
	if (!rc && present(fields[OUTPUTS]))
		rc = read_outputs(loader, fields[OUTPUTS]);
	return rc;
}

int rota_graph_parse(const char *path, const char *text, size_t size_bytes, struct rota_graph **out,
		     struct rota_error *err)
{
	struct loader loader = { .err = err };
	int rc = rota_document_parse(text, size_bytes, &loader.document, &loader.line, err);

	if (!rc)
		rc = read_graph(&loader, path);
	rota_document_free(&loader.document);
	rota_draft_free(&loader.draft);
	if (rc)
		rota_graph_free(loader.graph);
	else
		*out = loader.graph;
	return rota_graph_locate(path, loader.line, rc, err);
}

int rota_graph_load(const char *path, struct rota_graph **out, struct rota_error *err)
{
	enum {
		CHUNK_BYTES = 64 << 10
	};
	ROTA_ARRAY(char) text = { 0 };
	FILE *file = fopen(path, "rbe");
	int rc = ROTA_OK;

	if (!file)
		return rota_fail_errno(err, errno, "%s", path);
	/* Stops just past the limit, and leaves the refusal to the parser. */
	do {
		if (rota_array_reserve(&text, CHUNK_BYTES))
			text.count += fread(text.items + text.count, 1, CHUNK_BYTES, file);
		else
			rc = rota_fail_memory(err);
		if (ferror(file))
			rc = rota_fail_errno(err, errno, "%s", path);
	} while (!rc && !feof(file) && text.count <= ROTA_DOCUMENT_MAX_BYTES);
	fclose(file);
	if (!rc)
		rc = rota_graph_parse(path, text.items, text.count, out, err);
	free(text.items);
	return rc;
}
