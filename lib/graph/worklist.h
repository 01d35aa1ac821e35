/* Nodes to visit again, for passes that go round loops until nothing changes. */
#ifndef ROTA_GRAPH_WORKLIST_H
#define ROTA_GRAPH_WORKLIST_H

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

struct rota_worklist {
	uint32_t *nodes;
	bool *listed;
	size_t count;
};

/* False if memory ran out. Free it either way. */
static inline bool rota_worklist_init(struct rota_worklist *list, size_t node_count)
{
	list->nodes = calloc(node_count + 1, sizeof(*list->nodes));
	list->listed = calloc(node_count + 1, sizeof(*list->listed));
	list->count = 0;
	return list->nodes && list->listed;
}

static inline void rota_worklist_free(struct rota_worklist *list)
{
	free(list->nodes);
	free(list->listed);
}

static inline void rota_worklist_add(struct rota_worklist *list, uint32_t node)
{
	if (!list->listed[node])
		list->nodes[list->count++] = node;
	list->listed[node] = true;
}

/* The node that was added last. */
static inline uint32_t rota_worklist_take(struct rota_worklist *list)
{
	uint32_t node = list->nodes[--list->count];

	list->listed[node] = false;
	return node;
}

#endif
