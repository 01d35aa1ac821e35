/*
 * Doorbells: waking a process only if it sleeps.
 *
 *	sleeper                         sender
 *	rota_doorbell_arm()             publish
 *	look for work once more         rota_doorbell_fence()
 *	wait for an edge on eventfd     rota_doorbell_ring()
 *	rota_doorbell_disarm()
 *
 * Each side stores, fences, then loads, so at least one sees the other's store. The fences are the
 * only ordering needed; tests/model/wake.pml checks that.
 */
#ifndef ROTA_SHM_DOORBELL_H
#define ROTA_SHM_DOORBELL_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/eventfd.h>

struct rota_doorbell {
	/* 0 while awake; else the owner's number, above a count that tells one sleep from another.
	 */
	_Atomic uint64_t sleep;
};

static inline void rota_doorbell_fence(void)
{
	atomic_thread_fence(memory_order_seq_cst);
}

/* @owner is not 0, and differs from that of any earlier process that had this doorbell. */
static inline void rota_doorbell_arm(struct rota_doorbell *bell, uint32_t owner, uint32_t count)
{
	atomic_store_explicit(&bell->sleep, (uint64_t)owner << 32 | count, memory_order_relaxed);
	rota_doorbell_fence();
}

static inline void rota_doorbell_disarm(struct rota_doorbell *bell)
{
	atomic_store_explicit(&bell->sleep, 0, memory_order_relaxed);
}

static inline bool rota_doorbell_armed(const struct rota_doorbell *bell)
{
	return atomic_load_explicit(&bell->sleep, memory_order_relaxed) != 0;
}

static inline void rota_doorbell_ring(struct rota_doorbell *bell, uint32_t owner, int eventfd)
{
	uint64_t sleep = atomic_load_explicit(&bell->sleep, memory_order_relaxed);

	if (__builtin_expect(sleep >> 32 != owner, 1))
		return;
	/*
	 * Wake first, and only then spare other senders the call. The other way round, a sender
	 * stopped in between would leave the sleeper deaf to all of them.
	 */
	eventfd_write(eventfd, 1);
	atomic_compare_exchange_strong_explicit(&bell->sleep, &sleep, 0, memory_order_relaxed,
						memory_order_relaxed);
}

#endif
