#include "base/table.h"

#include <stdlib.h>

static uint32_t home_of(const struct rota_table *table, uint32_t node, uint64_t tag)
{
	uint64_t hash = (tag + node * UINT64_C(0xd6e8feb86659fd93)) * UINT64_C(0x9e3779b97f4a7c15);

	return (uint32_t)(hash >> 32) & (table->capacity - 1);
}

static struct rota_entry *place_of(const struct rota_table *table, uint32_t node, uint64_t tag)
{
	for (uint32_t at = home_of(table, node, tag);; at = (at + 1) & (table->capacity - 1)) {
		struct rota_entry *entry = &table->entries[at];

		if (!entry->kind || (entry->tag == tag && entry->node == node))
			return entry;
	}
}

static bool grow(struct rota_table *table)
{
	struct rota_table larger = { .capacity = table->capacity ? table->capacity * 2 : 32,
				     .count = table->count };

	larger.entries = larger.capacity ? calloc(larger.capacity, sizeof(*larger.entries)) : NULL;
	if (!larger.entries)
		return false;
	for (uint32_t i = 0; i < table->capacity; i++) {
		const struct rota_entry *entry = &table->entries[i];

		if (entry->kind)
			*place_of(&larger, entry->node, entry->tag) = *entry;
	}
	free(table->entries);
	*table = larger;
	return true;
}

struct rota_entry *rota_table_probe(struct rota_table *table, uint32_t node, uint64_t tag)
{
	if (table->count >= table->capacity / 2 && !grow(table))
		return NULL;

	struct rota_entry *entry = place_of(table, node, tag);

	entry->node = node;
	entry->tag = tag;
	return entry;
}

struct rota_entry *rota_table_find(const struct rota_table *table, uint32_t node, uint64_t tag)
{
	struct rota_entry *entry = table->count ? place_of(table, node, tag) : NULL;

	return entry && entry->kind ? entry : NULL;
}

/* Moves back each later entry of the run that the gap would hide from its probe. */
void *rota_table_remove(struct rota_table *table, struct rota_entry *entry)
{
	const uint32_t mask = table->capacity - 1;
	uint32_t gap = (uint32_t)(entry - table->entries);
	void *item = entry->item;

	for (uint32_t at = (gap + 1) & mask; table->entries[at].kind; at = (at + 1) & mask) {
		const struct rota_entry *later = &table->entries[at];

		if (((at - home_of(table, later->node, later->tag)) & mask) >=
		    ((at - gap) & mask)) {
			table->entries[gap] = *later;
			gap = at;
		}
	}
	table->entries[gap].kind = 0;
	table->count--;
	return item;
}
