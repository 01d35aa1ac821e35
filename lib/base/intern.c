#include "base/intern.h"

#include <stdlib.h>
#include <string.h>

/* Open addressing with linear probing, at most half full. */
struct rota_intern_slot {
	uint32_t hash;
	uint32_t number_plus_one; /* 0: empty */
};

static uint64_t mix(uint64_t state, uint64_t word)
{
	state = (state ^ word) * UINT64_C(0x9e3779b97f4a7c15);
	return state ^ (state >> 32);
}

uint64_t rota_digest(const void *bytes, size_t size_bytes)
{
	const unsigned char *key = bytes;
	uint64_t state = mix(0, size_bytes);
	uint64_t word;

	for (; size_bytes >= sizeof(word); size_bytes -= sizeof(word), key += sizeof(word)) {
		memcpy(&word, key, sizeof(word));
		state = mix(state, word);
	}
	for (word = 0; size_bytes; size_bytes--)
		word = word << 8 | *key++;
	return mix(mix(state, word), 0);
}

/* The slot that holds @key, or else the empty one where it belongs. */
static struct rota_intern_slot *probe(const struct rota_intern *set, uint32_t hash, const void *key,
				      size_t size_bytes)
{
	for (size_t at = hash;; at++) {
		struct rota_intern_slot *slot = &set->slots[at & (set->slot_count - 1)];
		uint32_t number = slot->number_plus_one - 1;

		if (!slot->number_plus_one)
			return slot;
		if (slot->hash == hash && set->keys.items[number].size_bytes == size_bytes &&
		    !memcmp(rota_intern_text(set, number), key, size_bytes))
			return slot;
	}
}

static bool double_slots(struct rota_intern *set)
{
	size_t count = set->slot_count ? set->slot_count * 2 : 16;
	struct rota_intern_slot *slots = calloc(count, sizeof(*slots));

	if (!slots)
		return false;
	for (size_t i = 0; i < set->slot_count; i++) {
		size_t at = set->slots[i].hash & (count - 1);

		if (!set->slots[i].number_plus_one)
			continue;
		while (slots[at].number_plus_one)
			at = (at + 1) & (count - 1);
		slots[at] = set->slots[i];
	}
	free(set->slots);
	set->slots = slots;
	set->slot_count = count;
	return true;
}

static bool append(struct rota_intern *set, const void *key, size_t size_bytes)
{
	struct rota_intern_key place = { (uint32_t)set->text.count, (uint32_t)size_bytes };

	if (size_bytes >= UINT32_MAX - 1 - set->text.count ||
	    !rota_array_reserve(&set->text, size_bytes + 1) || !rota_array_push(&set->keys, place))
		return false;
	memcpy(set->text.items + place.offset, key, size_bytes);
	set->text.items[place.offset + size_bytes] = '\0';
	set->text.count += size_bytes + 1;
	return true;
}

uint32_t rota_intern_add(struct rota_intern *set, const void *key, size_t size_bytes)
{
	uint32_t hash = (uint32_t)rota_digest(key, size_bytes);
	struct rota_intern_slot *slot;

	if (set->keys.count * 2 >= set->slot_count && !double_slots(set))
		return ROTA_INTERN_NONE;
	slot = probe(set, hash, key, size_bytes);
	if (!slot->number_plus_one && append(set, key, size_bytes))
		*slot = (struct rota_intern_slot){ hash, (uint32_t)set->keys.count };
	return slot->number_plus_one - 1;
}

uint32_t rota_intern_find(const struct rota_intern *set, const void *key, size_t size_bytes)
{
	if (!set->slot_count)
		return ROTA_INTERN_NONE;
	return probe(set, (uint32_t)rota_digest(key, size_bytes), key, size_bytes)
		       ->number_plus_one -
	       1;
}

void rota_intern_free(struct rota_intern *set)
{
	free(set->text.items);
	free(set->keys.items);
	free(set->slots);
	*set = (struct rota_intern){ 0 };
}
