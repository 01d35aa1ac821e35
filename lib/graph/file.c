/* The graph file. */
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <rota/graph.h>

#include "base/error.h"
#include "base/nearest.h"
#include "base/scalar.h"
#include "graph/loader.h"
#include "graph/onnx_file.h"
#include "graph/short/short.h"

static const char *const top_keys[ROTA_TOP_END] = {
	[ROTA_TOP_NAME] = "name",
	[ROTA_TOP_INPUTS] = "inputs",
	[ROTA_TOP_NODES] = "nodes",
	[ROTA_TOP_OUTPUTS] = "outputs",
	[ROTA_TOP_WORKERS] = "workers",
	[ROTA_TOP_WEIGHTS] = "weights",
	[ROTA_TOP_DEVICE] = "device",
	[ROTA_TOP_DEVICES] = "devices",
	[ROTA_TOP_ASSIGNMENT] = "assignment",
};

static int read_input(struct rota_loader *loader, const struct rota_item *item)
{
	struct rota_port port;
	int rc = rota_loader_port(loader, item, "inputs", &port);

	if (!rc)
		rc = rota_graph_append_input(loader->graph, port.name, &port.spec, item->line,
					     loader->err);
	return rota_graph_blame(ROTA_OP_RECV, port.name, rc, loader->err);
}

static int read_outputs(struct rota_loader *loader, const struct rota_item *mapping)
{
	int rc = rota_loader_expect(loader, mapping, ROTA_ITEM_MAPPING, "outputs");

	for (const struct rota_item *key = mapping + 1; !rc && key < rota_item_next(mapping);
	     key = rota_item_next_key(key)) {
		const char *name = NULL;
		const char *source;

		rc = rota_loader_key(loader, key, &name);
		if (!rc)
			rc = rota_loader_text(loader, rota_item_next(key), "source", &source);
		if (!rc)
			rc = rota_graph_append_output(loader->graph, name, source, loader->line,
						      loader->err);
		rc = rota_graph_blame(ROTA_OP_SEND, name, rc, loader->err);
	}
	return rc;
}

/* Reads a node's name or op, which its other keys depend on. Leaves *@out alone without one. */
static int read_first(struct rota_loader *loader, const struct rota_item *node,
		      enum rota_key wanted, const char **out)
{
	const char *name = rota_key_names[wanted];
	const struct rota_item *found = NULL;

	for (const struct rota_item *key = node + 1; !found && key < rota_item_next(node);
	     key = rota_item_next_key(key)) {
		const char *text;
		int rc = rota_loader_key(loader, key, &text);

		if (rc)
			return rc;
		if (!strcmp(text, name))
			found = rota_item_next(key);
	}
	if (rota_item_present(found))
		return rota_loader_text(loader, found, name, out);
	/* A misspelt key is the likely cause, and the more useful error. */
	if (!found) {
		const struct rota_item *values[ROTA_KEY_END] = { 0 };
		int rc = rota_loader_fields(loader, node, rota_key_names, ROTA_KEY_END, values);

		if (rc)
			return rc;
	}
	loader->line = node->line;
	return ROTA_OK;
}

static int read_node(struct rota_loader *loader, const struct rota_item *node)
{
	const struct rota_item *literal = NULL;
	const char *name = NULL;
	const char *op = NULL;
	int rc = rota_loader_expect(loader, node, ROTA_ITEM_MAPPING, "nodes");

	if (!rc && node->size == 2 && rota_item_next(node + 1)->kind == ROTA_ITEM_MAPPING)
		return rota_fail(loader->err, ROTA_INVALID_ARGUMENT,
				 "the short form's 'nodes' is no list; remove the '-' before each");
	if (!rc)
		rc = read_first(loader, node, ROTA_KEY_NAME, &name);
	if (!rc)
		rc = rota_draft_begin(&loader->draft, name, node->line, loader->err);
	if (!rc)
		rc = read_first(loader, node, ROTA_KEY_OP, &op);
	if (!rc)
		rc = rota_draft_set_op(&loader->draft, op, loader->err);
	for (const struct rota_item *key = node + 1; !rc && key < rota_item_next(node);
	     key = rota_item_next_key(key))
		rc = rota_loader_node_key(loader, key, &literal);
	if (!rc)
		rc = rota_loader_finish_node(loader, literal, rota_draft_finish);
	return rota_graph_blame(loader->draft.node.op, name, rc, loader->err);
}

static int create_graph(struct rota_loader *loader, const struct rota_item *name_item,
			const char *path)
{
	char stem[NAME_MAX + 1];
	const char *name = stem;
	char *dot;
	int rc = ROTA_OK;

	snprintf(stem, sizeof(stem), "%s", basename(path));
	dot = strrchr(stem, '.');
	if (dot && dot != stem)
		*dot = '\0';
	if (rota_item_present(name_item))
		rc = rota_loader_text(loader, name_item, "name", &name);
	if (!rc)
		rc = rota_graph_new(name, &loader->graph, loader->err);
	if (rc)
		return rc;
	loader->draft.graph = loader->graph;
	loader->graph->path = strdup(path);
	return loader->graph->path ? ROTA_OK : rota_fail_memory(loader->err);
}

static int read_low_level(struct rota_loader *loader, const struct rota_item *const *fields,
			  unsigned workers)
{
	int rc;

	for (size_t i = ROTA_TOP_WORKERS; i < ROTA_TOP_END; i++)
		if (rota_item_present(fields[i]))
			return rota_loader_refuse(
				loader, fields[i]->line,
				"'%s' belongs to the short form, whose 'nodes' is a mapping",
				top_keys[i]);
	if (workers)
		return rota_short_refuse_workers(loader);
	rc = rota_loader_assignment(loader, fields[ROTA_TOP_ASSIGNMENT], 0);
	if (!rc && rota_item_present(fields[ROTA_TOP_NODES]))
		rc = rota_loader_each(loader, fields[ROTA_TOP_NODES], "nodes", read_node);
	if (!rc && rota_item_present(fields[ROTA_TOP_OUTPUTS]))
		rc = read_outputs(loader, fields[ROTA_TOP_OUTPUTS]);
	return rc;
}

/* With no nodes, the outputs may state them all. */
static bool is_short_form(const struct rota_item *const *fields)
{
	if (rota_item_present(fields[ROTA_TOP_NODES]))
		return fields[ROTA_TOP_NODES]->kind == ROTA_ITEM_MAPPING;
	return rota_item_present(fields[ROTA_TOP_OUTPUTS]);
}

static int read_graph(struct rota_loader *loader, const char *path, unsigned workers)
{
	const struct rota_item *root = loader->document.items.items;
	const struct rota_item *fields[ROTA_TOP_END] = { 0 };
	int rc = rota_loader_expect(loader, root, ROTA_ITEM_MAPPING, "a graph");

	if (!rc)
		rc = rota_loader_fields(loader, root, top_keys, ROTA_TOP_END, fields);
	if (!rc)
		rc = create_graph(loader, fields[ROTA_TOP_NAME], path);
	if (!rc && rota_item_present(fields[ROTA_TOP_INPUTS]))
		rc = rota_loader_each(loader, fields[ROTA_TOP_INPUTS], "inputs", read_input);
	if (rc)
		return rc;
	return is_short_form(fields) ? rota_short_load(loader, fields, workers)
				     : read_low_level(loader, fields, workers);
}

int rota_graph_parse(const char *path, const char *text, size_t size_bytes, unsigned workers,
		     struct rota_graph **out, struct rota_error *err)
{
	struct rota_loader loader = { .err = err };
	int rc = rota_document_parse(text, size_bytes, &loader.document, &loader.line, err);

	if (!rc)
		rc = read_graph(&loader, path, workers);
	rota_document_free(&loader.document);
	rota_draft_free(&loader.draft);
	if (rc)
		rota_graph_free(loader.graph);
	else
		*out = loader.graph;
	return rota_graph_locate(path, loader.line, rc, err);
}

static int load_text(const char *path, unsigned workers, struct rota_graph **out,
		     struct rota_error *err)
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
		rc = rota_graph_parse(path, text.items, text.count, workers, out, err);
	free(text.items);
	return rc;
}

int rota_graph_load_for_workers(const char *path, unsigned workers, struct rota_graph **out,
				struct rota_error *err)
{
	if (!rota_onnx_is_model(path))
		return load_text(path, workers, out, err);
	if (workers)
		return rota_fail(
			err, ROTA_INVALID_ARGUMENT,
			"%s: a model alone has one worker; a graph file can give it 'replicas'",
			path);
	return rota_onnx_load_graph(path, out, err);
}

int rota_graph_load(const char *path, struct rota_graph **out, struct rota_error *err)
{
	return rota_graph_load_for_workers(path, 0, out, err);
}
