/* How far a ring has got, for a third party that only reads. The protocol does not depend on it. */
#ifndef ROTA_SHM_RING_PROGRESS_H
#define ROTA_SHM_RING_PROGRESS_H

#include "shm/ring.h"

/* Positions that the writer and the reader have reached at least. */
struct rota_ring_progress {
	uint32_t written;
	uint32_t read;
};

static inline uint32_t rota_ring_later(uint32_t position, uint32_t other)
{
	return (int32_t)(position - other) >= 0 ? position : other;
}

/* It does not see what has spilled. */
static inline struct rota_ring_progress rota_ring_observe(struct rota_ring ring)
{
	uint32_t written = atomic_load(ring.consumed);

	for (const char *slot = ring.slots; slot < rota_ring_end(&ring); slot += ring.slot_bytes) {
		const uint32_t stamp = atomic_load((const _Atomic uint32_t *)(const void *)slot);

		if (stamp)
			written = rota_ring_later(written, (stamp | (ROTA_RING_STEP - 1)) + 1);
	}
	return (struct rota_ring_progress){ written, atomic_load(ring.consumed) };
}

#endif
