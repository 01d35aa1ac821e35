/* Intrusive, circular, doubly linked lists. */
#ifndef ROTA_BASE_LIST_H
#define ROTA_BASE_LIST_H

#include <stdbool.h>

/* Both a list's head and an item's place in it. */
struct rota_list {
	struct rota_list *next;
	struct rota_list *previous;
};

static inline void rota_list_init(struct rota_list *list)
{
	list->next = list;
	list->previous = list;
}

static inline bool rota_list_empty(const struct rota_list *list)
{
	return list->next == list;
}

/* Puts @item before @place: last in the list, if @place is its head. */
static inline void rota_list_append(struct rota_list *place, struct rota_list *item)
{
	item->next = place;
	item->previous = place->previous;
	place->previous->next = item;
	place->previous = item;
}

/* Leaves @item an empty list, so that removing it again is harmless. */
static inline void rota_list_remove(struct rota_list *item)
{
	item->previous->next = item->next;
	item->next->previous = item->previous;
	rota_list_init(item);
}

/* The body may remove @item, but no other. */
#define rota_list_for_each(item, list)                                                             \
	for (struct rota_list *item = (list)->next, *item##_next = (item)->next; (item) != (list); \
	     (item) = item##_next, item##_next = (item)->next)

#endif
