#include "topology/clique_key.h"

#include <stdio.h>
#include <string.h>

#include "base/error.h"

struct rota_clique_key_text rota_clique_key_text(const struct rota_clique_key *key)
{
	struct rota_clique_key_text out = { "" };
	size_t length = 0;

	for (uint32_t rank = 0; rank < key->size && length < sizeof(out.text); rank++)
		length += (size_t)snprintf(out.text + length, sizeof(out.text) - length,
					   rank ? ",%u" : "%u", key->ids[rank]);
	if (length >= sizeof(out.text))
		memcpy(out.text + sizeof(out.text) - sizeof("..."), "...", sizeof("..."));
	return out;
}

uint32_t rota_clique_key_find(const struct rota_clique_key *key, uint32_t id)
{
	uint32_t rank = 0;

	while (rank < key->size && key->ids[rank] != id)
		rank++;
	return rank;
}

int rota_clique_key_add(struct rota_clique_key *key, uint32_t id, struct rota_error *err)
{
	if (rota_clique_key_find(key, id) < key->size)
		return rota_fail(err, ROTA_INVALID_ARGUMENT, "device %u is listed twice", id);
	if (key->size == ROTA_MAX_DEVICES)
		return rota_fail(err, ROTA_INVALID_ARGUMENT, "more devices than the limit of %d",
				 ROTA_MAX_DEVICES);
	key->ids[key->size++] = id;
	return ROTA_OK;
}
