#include "shm/ring.h"

#include <errno.h>
#include <stdalign.h>

#define CHUNK_BYTES ((size_t)64 << 10)
#define BACK_TO_RING UINT64_MAX

/* The last slot of a chunk is always one of these. */
struct jump {
	_Atomic uint32_t stamp;
	uint32_t unused;
	_Atomic uint64_t offset; /* of a chunk, or BACK_TO_RING */
};

static uint32_t chunk_slots(const struct rota_ring *ring)
{
	return CHUNK_BYTES / ring->slot_bytes;
}

static bool has_reached(uint32_t position, uint32_t goal)
{
	return (int32_t)(position - goal) >= 0;
}

/* Pairs with FREE: never overwrite a slot that is still being read. */
static uint32_t consumed(const struct rota_ring_writer *writer)
{
	return atomic_load_explicit(writer->ring.consumed, memory_order_acquire);
}

void rota_ring_writer_init(struct rota_ring_writer *writer, struct rota_ring ring,
			   struct rota_arena *arena)
{
	*writer = (struct rota_ring_writer){ .next = ring.slots, .ring = ring, .arena = arena };
}

static void drop_oldest_chunk(struct rota_ring_writer *writer)
{
	struct rota_block *chunk = writer->oldest_chunk;

	writer->oldest_chunk = chunk->next;
	rota_heap_give(chunk);
}

void rota_ring_writer_deinit(struct rota_ring_writer *writer)
{
	while (writer->oldest_chunk)
		drop_oldest_chunk(writer);
	rota_ring_writer_init(writer, writer->ring, writer->arena);
}

void rota_ring_reclaim(struct rota_ring_writer *writer)
{
	/* The chunk being written stays, whatever the reader claims. */
	while (writer->oldest_chunk && has_reached(writer->position, writer->oldest_chunk->mark) &&
	       has_reached(consumed(writer), writer->oldest_chunk->mark))
		drop_oldest_chunk(writer);
}

uint32_t rota_ring_backlog(const struct rota_ring_writer *writer)
{
	return (writer->position - consumed(writer)) / ROTA_RING_STEP;
}

void rota_ring_find_room(struct rota_ring_writer *writer)
{
	const struct rota_ring *ring = &writer->ring;
	uint32_t reported = consumed(writer);

	rota_ring_reclaim(writer);
	if (writer->spilling)
		return;
	if (reported - writer->freed <= writer->position - writer->freed)
		writer->freed = reported;
	if (writer->next == rota_ring_end(ring))
		writer->next = ring->slots;

	/* One slot is kept for a jump. */
	uint32_t free = ring->slot_count - 1 - (writer->position - writer->freed) / ROTA_RING_STEP;
	uint32_t in_a_row = (uint32_t)(rota_ring_end(ring) - writer->next) / ring->slot_bytes;

	writer->room = free < in_a_row ? free : in_a_row;
}

/* Clears the stamps first: what was there before could pass for a message. */
static void jump_to(struct rota_ring_writer *writer, char *slots, uint32_t count, uint64_t offset)
{
	struct jump *jump = (void *)writer->next;

	for (size_t i = 0; i < count; i++)
		atomic_store_explicit(
			(_Atomic uint32_t *)(void *)(slots + i * writer->ring.slot_bytes), 0,
			memory_order_relaxed);
	atomic_store_explicit(&jump->offset, offset, memory_order_relaxed);
	/* PUBLISH, for the cleared stamps too. */
	atomic_store_explicit(&jump->stamp, writer->position + ROTA_RING_JUMP,
			      memory_order_release);
	writer->position += ROTA_RING_STEP;
	writer->jumps++;
	writer->next = slots;
	writer->room = count - 1;
}

static int spill(struct rota_ring_writer *writer)
{
	uint32_t count = chunk_slots(&writer->ring);
	struct rota_block *chunk;
	int rc = rota_heap_take(&writer->arena->heap, CHUNK_BYTES, &chunk);

	if (rc)
		return rc;
	jump_to(writer, chunk->data, count, chunk->offset);
	if (!writer->spilling)
		writer->left_at = writer->position;
	writer->spilling = true;
	chunk->mark = writer->position + count * ROTA_RING_STEP;
	chunk->next = NULL;
	*(writer->oldest_chunk ? &writer->newest_chunk->next : &writer->oldest_chunk) = chunk;
	writer->newest_chunk = chunk;
	return 0;
}

int rota_ring_make_room(struct rota_ring_writer *writer)
{
	rota_ring_find_room(writer);
	if (writer->room)
		return 0;
	if (!writer->spilling || !has_reached(consumed(writer), writer->left_at))
		return spill(writer);
	jump_to(writer, writer->ring.slots, writer->ring.slot_count, BACK_TO_RING);
	writer->freed = writer->position;
	writer->spilling = false;
	return 0;
}

void rota_ring_reader_init(struct rota_ring_reader *reader, struct rota_ring ring,
			   struct rota_arena_view *view)
{
	*reader = (struct rota_ring_reader){
		.next = ring.slots,
		.end = rota_ring_end(&ring),
		.ring = ring,
		.view = view,
	};
}

static int take_jump(struct rota_ring_reader *reader)
{
	const struct rota_ring *ring = &reader->ring;
	const struct jump *jump = (const void *)reader->next;
	uint64_t offset = atomic_load_explicit(&jump->offset, memory_order_relaxed);
	void *slots = ring->slots;
	size_t count = ring->slot_count;

	if (offset != BACK_TO_RING) {
		int rc = offset % sizeof(*jump)
				 ? -EFAULT
				 : rota_arena_find(reader->view, offset, CHUNK_BYTES, &slots);

		if (rc)
			return rc;
		count = chunk_slots(ring);
	}
	reader->next = slots;
	reader->end = reader->next + count * ring->slot_bytes;
	reader->position += ROTA_RING_STEP;
	reader->jumps++;
	/* FREE, at once: the writer waits for this to return to the ring, or to reuse a chunk. */
	atomic_store_explicit(ring->consumed, reader->position, memory_order_release);
	return 0;
}

const void *rota_ring_follow(struct rota_ring_reader *reader)
{
	alignas(64) static const char zeros[ROTA_RING_MAX_SLOT_BYTES];

	reader->failure = take_jump(reader);
	if (reader->failure)
		return zeros;

	/* Pairs with PUBLISH. A jump never leads straight to another. */
	uint32_t stamp = atomic_load_explicit((const _Atomic uint32_t *)(const void *)reader->next,
					      memory_order_acquire);

	return stamp == reader->position + ROTA_RING_MESSAGE ? reader->next : NULL;
}
