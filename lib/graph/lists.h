/* The lists of small numbers that say who takes part in a collective. */
#ifndef ROTA_GRAPH_LISTS_H
#define ROTA_GRAPH_LISTS_H

#include "graph/document.h"
#include "graph/graph.h"

enum rota_list_form {
	ROTA_LIST_FLAT,
	ROTA_LIST_WITH_GAPS, /* a null is ROTA_NO_RANK */
	ROTA_LIST_OF_LISTS,
};

struct rota_list_text {
	char text[128];
};

/* No list may be empty, except the outer one of a list of lists. */
int rota_groups_read(const struct rota_document *document, const struct rota_item *item,
		     enum rota_list_form form, struct rota_groups *out, struct rota_error *err);

/* As the file would have it. A long one ends with "...". */
struct rota_list_text rota_groups_text(const struct rota_groups *groups);

/* Yields the number of @list in the graph, which equal lists share. An empty one is 0. */
int rota_graph_add_list(struct rota_graph *graph, const struct rota_groups *list, uint16_t *number,
			struct rota_error *err);

void rota_graph_list(const struct rota_graph *graph, uint16_t number, struct rota_groups *out);

#endif
