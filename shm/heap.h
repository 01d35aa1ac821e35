/*
 * Blocks in size classes, kept for reuse so that a busy process allocates nothing. The records
 * are private to the owner, so no other process can damage them. The memory comes from a source:
 * an arena, malloc() or a GPU.
 */
#ifndef ROTA_SHM_HEAP_H
#define ROTA_SHM_HEAP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
	ROTA_HEAP_SMALLEST_LOG2 = 9,
	ROTA_HEAP_LARGEST_LOG2 = 38,
	ROTA_HEAP_CLASSES = (ROTA_HEAP_LARGEST_LOG2 - ROTA_HEAP_SMALLEST_LOG2) * 4 + 1,
};

struct rota_block {
	void *data;
	uint64_t offset; /* the source's */
	size_t size_bytes;
	struct rota_heap *heap;
	struct rota_block *next; /* the holder's, like the mark */
	uint32_t mark;
	uint8_t size_class;
	bool filled;
	bool pinned; /* something else knows its pages, so it is never drained while idle */
	struct rota_block *older; /* every block of the heap is on this chain */
};

struct rota_heap_source {
	/* Sets data. A block that was drained comes back with the data and offset that it had. */
	int (*fill)(struct rota_heap *heap, struct rota_block *block);
	void (*drain)(struct rota_heap *heap, struct rota_block *block);
};

/* Zero it and set the source. */
struct rota_heap {
	const struct rota_heap_source *source;
	size_t held_bytes;
	size_t peak_bytes;
	size_t filled_bytes; /* held or idle */
	struct rota_block *newest;
	struct rota_block *idle[ROTA_HEAP_CLASSES];
	struct rota_block *drained[ROTA_HEAP_CLASSES];
};

/* Four classes to each doubling, so a block is under a quarter too large. */
static inline unsigned rota_heap_class(size_t size_bytes)
{
	if (size_bytes <= 1U << ROTA_HEAP_SMALLEST_LOG2)
		return 0;

	unsigned log2 = 63 - (unsigned)__builtin_clzl(size_bytes - 1);

	return (log2 - ROTA_HEAP_SMALLEST_LOG2) * 4 + (((size_bytes - 1) >> (log2 - 2)) & 3) + 1;
}

static inline size_t rota_heap_class_bytes(unsigned size_class)
{
	return (size_t)(4 + size_class % 4) << (ROTA_HEAP_SMALLEST_LOG2 - 2 + size_class / 4);
}

/* An idle block, or NULL. @size_bytes is at most that of the largest class. */
static inline struct rota_block *rota_heap_reuse(struct rota_heap *heap, size_t size_bytes)
{
	struct rota_block **idle = &heap->idle[rota_heap_class(size_bytes)];
	struct rota_block *block = *idle;

	if (block) {
		*idle = block->next;
		heap->held_bytes += block->size_bytes;
	}
	return block;
}

/* An idle block, or else a new one. Idle memory goes back first if it far exceeds the peak. */
int rota_heap_take(struct rota_heap *heap, size_t size_bytes, struct rota_block **out);

static inline void rota_heap_give(struct rota_block *block)
{
	struct rota_heap *heap = block->heap;

	heap->held_bytes -= block->size_bytes;
	block->next = heap->idle[block->size_class];
	heap->idle[block->size_class] = block;
}

/* Forgets every block, held or not. Drains them too, unless others may still be reading. */
void rota_heap_deinit(struct rota_heap *heap, bool drain);

#endif
