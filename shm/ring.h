/*
 * A queue from one writer to one reader that is never full.
 *
 * Each slot starts with a 32-bit stamp, which the writer stores last, so a short message moves
 * one cache line and a writer that dies has published all of a slot or none of it. When the ring
 * has one slot left, the writer puts a jump there and carries on in chunks of its own arena,
 * until the reader has emptied the ring. The reader follows with no more help from the writer.
 *
 * Positions count slots, jumps too, in steps of ROTA_RING_STEP, and wrap. A stamp is a position
 * plus its kind, so it is never 0.
 *
 * tests/model/ring.pml checks the protocol on weakly ordered memory, and must change with it.
 */
#ifndef ROTA_SHM_RING_H
#define ROTA_SHM_RING_H

#include <stdatomic.h>

#include "shm/arena.h"

enum {
	ROTA_RING_MESSAGE = 1,
	ROTA_RING_JUMP = 2,
	ROTA_RING_STEP = 4,
	ROTA_RING_REPORT_SLOTS = 16, /* the reader reports its position this often */
	ROTA_RING_MAX_SLOT_BYTES = 512,
};

/* Where a ring lies in shared memory, which starts zeroed. */
struct rota_ring {
	char *slots;
	_Atomic uint32_t *consumed; /* the reader's; on a cache line of its own */
	uint32_t slot_bytes;	    /* a multiple of 16 */
	uint32_t slot_count;	    /* more than ROTA_RING_REPORT_SLOTS, or it often spills */
};

static inline char *rota_ring_end(const struct rota_ring *ring)
{
	return ring->slots + (size_t)ring->slot_count * ring->slot_bytes;
}

struct rota_ring_writer {
	char *next;
	uint32_t room; /* slots from the next on that are known to be free */
	uint32_t position;
	struct rota_ring ring;
	uint32_t freed;	  /* no slot of the ring before this position is in use */
	uint32_t left_at; /* while spilling: the position after the jump out of the ring */
	uint32_t jumps;
	bool spilling;
	struct rota_arena *arena;
	struct rota_block *oldest_chunk; /* each is marked with the position after its last slot */
	struct rota_block *newest_chunk;
};

struct rota_ring_reader {
	const char *next;
	uint32_t position;
	int failure; /* why a jump could not be followed */
	const char *end;
	struct rota_ring ring;
	struct rota_arena_view *view; /* of the writer's arena */
	uint32_t jumps;
};

void rota_ring_writer_init(struct rota_ring_writer *writer, struct rota_ring ring,
			   struct rota_arena *arena);

/* Takes the chunks back, read or not, once the reader has gone. Later writes harm nothing. */
void rota_ring_writer_deinit(struct rota_ring_writer *writer);

void rota_ring_reader_init(struct rota_ring_reader *reader, struct rota_ring ring,
			   struct rota_arena_view *view);

/* For the inline functions. */
int rota_ring_make_room(struct rota_ring_writer *writer);
void rota_ring_find_room(struct rota_ring_writer *writer);
const void *rota_ring_follow(struct rota_ring_reader *reader);

/* Takes back the chunks that the reader has finished with. */
void rota_ring_reclaim(struct rota_ring_writer *writer);

/* Slots that are written and unread; up to ROTA_RING_REPORT_SLOTS too many. */
uint32_t rota_ring_backlog(const struct rota_ring_writer *writer);

/* Of a writer or a reader: its position if there had been no jumps, which counts the messages. */
#define rota_ring_tally(side) ((side)->position - (side)->jumps * ROTA_RING_STEP)

/* Makes writer->next free to fill, all but its stamp. Fails only if the arena cannot grow. */
static inline int rota_ring_claim(struct rota_ring_writer *writer)
{
	return __builtin_expect(writer->room != 0, 1) ? 0 : rota_ring_make_room(writer);
}

static inline void rota_ring_publish(struct rota_ring_writer *writer)
{
	/* PUBLISH. Dying before this exposes nothing. */
	atomic_store_explicit((_Atomic uint32_t *)(void *)writer->next,
			      writer->position + ROTA_RING_MESSAGE, memory_order_release);
	writer->next += writer->ring.slot_bytes;
	writer->position += ROTA_RING_STEP;
	/* Now, so that the cache miss overlaps this message's flight and delays no later one. */
	if (__builtin_expect(--writer->room == 0, 0))
		rota_ring_find_room(writer);
}

/*
 * The oldest unread slot, or NULL. After a jump that cannot be followed it is always a slot of
 * zeros, which must not be popped, and reader->failure is set.
 */
static inline const void *rota_ring_peek(struct rota_ring_reader *reader)
{
	/* Pairs with PUBLISH: never read a half-written slot. */
	uint32_t kind = atomic_load_explicit((const _Atomic uint32_t *)(const void *)reader->next,
					     memory_order_acquire) -
			reader->position;

	if (kind == ROTA_RING_MESSAGE)
		return reader->next;
	return __builtin_expect(kind == ROTA_RING_JUMP, 0) ? rota_ring_follow(reader) : NULL;
}

static inline void rota_ring_pop(struct rota_ring_reader *reader)
{
	reader->next += reader->ring.slot_bytes;
	if (reader->next == reader->end) {
		reader->next = reader->ring.slots;
		reader->end = rota_ring_end(&reader->ring);
	}
	reader->position += ROTA_RING_STEP;
	/* FREE. The slots before this position are the writer's again. */
	if (reader->position % (ROTA_RING_REPORT_SLOTS * ROTA_RING_STEP) == 0)
		atomic_store_explicit(reader->ring.consumed, reader->position,
				      memory_order_release);
}

#endif
