/* A hash table from a node and a tag to an item of some kind. A zeroed one is empty. */
#ifndef ROTA_BASE_TABLE_H
#define ROTA_BASE_TABLE_H

#include <stdbool.h>
#include <stdint.h>

struct rota_entry {
	uint64_t tag;
	uint32_t node;
	uint32_t kind; /* its user's; 0 if it is empty */
	void *item;
};

/* Open addressing with linear probing, at most half full. */
struct rota_table {
	struct rota_entry *entries;
	uint32_t capacity; /* 0 or a power of two */
	uint32_t count;
};

/* The entry for a key, with kind 0 if it is not there; NULL if memory ran out. */
struct rota_entry *rota_table_probe(struct rota_table *table, uint32_t node, uint64_t tag);

/* Fills the empty entry that the last probe returned. */
static inline void rota_table_fill(struct rota_table *table, struct rota_entry *entry,
				   uint32_t kind, void *item)
{
	entry->kind = kind;
	entry->item = item;
	table->count++;
}

/* NULL if it is not there. */
struct rota_entry *rota_table_find(const struct rota_table *table, uint32_t node, uint64_t tag);

/* Returns its item. Other entries may move. */
void *rota_table_remove(struct rota_table *table, struct rota_entry *entry);

#endif
