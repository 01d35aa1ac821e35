/* A set of a job's devices, by seat. A zeroed one is empty. */
#ifndef ROTA_TRANSPORT_DEVICE_SET_H
#define ROTA_TRANSPORT_DEVICE_SET_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include <rota/job.h>

struct rota_device_set {
	uint32_t words[ROTA_MAX_DEVICES / 32];
};

static inline bool rota_device_set_has(const struct rota_device_set *set, unsigned seat)
{
	return set->words[seat / 32] >> seat % 32 & 1;
}

static inline void rota_device_set_add(struct rota_device_set *set, unsigned seat)
{
	set->words[seat / 32] |= UINT32_C(1) << seat % 32;
}

static inline void rota_device_set_remove(struct rota_device_set *set, unsigned seat)
{
	set->words[seat / 32] &= ~(UINT32_C(1) << seat % 32);
}

static inline void rota_device_set_unite(struct rota_device_set *set,
					 const struct rota_device_set *other)
{
	for (unsigned i = 0; i < ROTA_MAX_DEVICES / 32; i++)
		set->words[i] |= other->words[i];
}

static inline bool rota_device_sets_overlap(const struct rota_device_set *a,
					    const struct rota_device_set *b)
{
	for (unsigned i = 0; i < ROTA_MAX_DEVICES / 32; i++)
		if (a->words[i] & b->words[i])
			return true;
	return false;
}

static inline bool rota_device_sets_equal(const struct rota_device_set *a,
					  const struct rota_device_set *b)
{
	return memcmp(a, b, sizeof(*a)) == 0;
}

#endif
