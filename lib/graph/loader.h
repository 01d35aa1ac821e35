/* What both forms of the graph file are read with. Each call notes the line, for an error. */
#ifndef ROTA_GRAPH_LOADER_H
#define ROTA_GRAPH_LOADER_H

#include "base/error.h"
#include "graph/document.h"
#include "graph/draft.h"

enum rota_top_key {
	ROTA_TOP_NAME,
	ROTA_TOP_INPUTS,
	ROTA_TOP_NODES,
	ROTA_TOP_OUTPUTS,
	ROTA_TOP_ASSIGNMENT,
	/* Only in the short form. */
	ROTA_TOP_WORKERS,
	ROTA_TOP_WEIGHTS,
	ROTA_TOP_DEVICE,
	ROTA_TOP_DEVICES,
	ROTA_TOP_END,
};

struct rota_loader {
	struct rota_document document;
	struct rota_graph *graph;
	struct rota_draft draft;
	uint32_t line; /* of what is being read, for an error */
	struct rota_error *err;
};

typedef int rota_read_fn(struct rota_loader *loader, const struct rota_item *item);

/* Fails, as the user's mistake on line @at. */
#define rota_loader_refuse(loader, at, ...) \
	((loader)->line = (at), rota_fail((loader)->err, ROTA_INVALID_ARGUMENT, __VA_ARGS__))

/* @what names the item in an error. */
int rota_loader_expect(struct rota_loader *loader, const struct rota_item *item,
		       enum rota_item_kind kind, const char *what);
int rota_loader_text(struct rota_loader *loader, const struct rota_item *item, const char *what,
		     const char **out);
int rota_loader_key(struct rota_loader *loader, const struct rota_item *key, const char **out);
int rota_loader_each(struct rota_loader *loader, const struct rota_item *list, const char *what,
		     rota_read_fn *read);

/* Finds the value, or NULL, of each of @count @names, which are all that @mapping may have. */
int rota_loader_fields(struct rota_loader *loader, const struct rota_item *mapping,
		       const char *const *names, size_t count, const struct rota_item **values);

/* Reads the sizes of @spec, whose rank is 0 until then. */
int rota_loader_shape(struct rota_loader *loader, const struct rota_item *shape,
		      struct rota_spec *spec);

/* Reads an item of @list, which is "inputs" or "outputs". Even if it fails, any name is set. */
int rota_loader_port(struct rota_loader *loader, const struct rota_item *item, const char *list,
		     struct rota_port *out);

/* Gives the draft @item as the value of @key. */
int rota_loader_set(struct rota_loader *loader, enum rota_key key, const struct rota_item *item);

/* The same for the key @item. A Const's literal must wait for its dtype: it is left in *@literal.
 */
int rota_loader_node_key(struct rota_loader *loader, const struct rota_item *item,
			 const struct rota_item **literal);

/* Reads @literal, unless it is NULL, and hands it and the draft to @finish. */
int rota_loader_finish_node(struct rota_loader *loader, const struct rota_item *literal,
			    rota_finish_fn *finish);

/* Reads the key 'assignment'. With @workers, one of its two counts may be left out. */
int rota_loader_assignment(struct rota_loader *loader, const struct rota_item *item,
			   uint32_t workers);

#endif
