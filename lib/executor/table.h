/*
 * A step's rendezvous table: what has come first, for a node in one iteration, until its
 * counterpart does. A zeroed table is empty.
 */
#ifndef ROTA_EXECUTOR_TABLE_H
#define ROTA_EXECUTOR_TABLE_H

#include <stdbool.h>
#include <stdint.h>

enum rota_entry_kind {
	ROTA_ENTRY_VALUE = 1, /* for a Recv that is not ready */
	ROTA_ENTRY_ITERATION, /* whose Recv waits */
	ROTA_ENTRY_GATHERING,
	ROTA_ENTRY_LOOP, /* by its id, with ROTA_PLAN_NONE for a node */
};

struct rota_entry {
	uint64_t tag;
	uint32_t node;
	uint32_t kind; /* 0: empty */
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
				   enum rota_entry_kind kind, void *item)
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
