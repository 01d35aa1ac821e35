/*
 * A set of byte strings, numbered from 0 in the order that they came. The numbers index plain
 * arrays, which makes it a hash map too. A zeroed set is empty; it holds up to 4 GiB of keys.
 */
#ifndef ROTA_BASE_INTERN_H
#define ROTA_BASE_INTERN_H

#include <stdint.h>

#include "base/array.h"

#define ROTA_INTERN_NONE UINT32_MAX

struct rota_intern_key {
	uint32_t offset; /* in the text */
	uint32_t size_bytes;
};

struct rota_intern {
	ROTA_ARRAY(char) text; /* the keys, each followed by a NUL */
	ROTA_ARRAY(struct rota_intern_key) keys;
	struct rota_intern_slot *slots;
	size_t slot_count; /* 0 or a power of two */
};

/* The same in every process. It resists no attack. */
uint64_t rota_digest(const void *bytes, size_t size_bytes);

/* The number of @key, which is added if it is new. ROTA_INTERN_NONE if memory ran out. */
uint32_t rota_intern_add(struct rota_intern *set, const void *key, size_t size_bytes);

/* The number of @key, or ROTA_INTERN_NONE. */
uint32_t rota_intern_find(const struct rota_intern *set, const void *key, size_t size_bytes);

void rota_intern_free(struct rota_intern *set);

/* Not aligned, and valid until the next addition. */
static inline const char *rota_intern_text(const struct rota_intern *set, uint32_t number)
{
	return set->text.items + set->keys.items[number].offset;
}

#endif
