#include "shm/heap.h"

#include <errno.h>
#include <stdlib.h>

#define ALWAYS_KEPT_BYTES ((size_t)64 << 20)
#define IDLE_PEAKS 3 /* a step may pass through several sizes, one after another */

static void drain_idle(struct rota_heap *heap)
{
	for (unsigned i = 0; i < ROTA_HEAP_CLASSES; i++) {
		for (struct rota_block **at = &heap->idle[i], *block; (block = *at);) {
			if (block->pinned) {
				at = &block->next;
				continue;
			}
			*at = block->next;
			heap->source->drain(heap, block);
			heap->filled_bytes -= block->size_bytes;
			block->filled = false;
			block->next = heap->drained[i];
			heap->drained[i] = block;
		}
	}
}

static bool add_record(struct rota_heap *heap, unsigned size_class)
{
	struct rota_block *block = malloc(sizeof(*block));

	if (!block)
		return false;
	*block = (struct rota_block){
		.size_bytes = rota_heap_class_bytes(size_class),
		.heap = heap,
		.size_class = (uint8_t)size_class,
		.older = heap->newest,
	};
	heap->newest = block;
	heap->drained[size_class] = block;
	return true;
}

static int fill_one(struct rota_heap *heap, unsigned size_class)
{
	if (!heap->drained[size_class] && !add_record(heap, size_class))
		return -ENOMEM;

	struct rota_block *block = heap->drained[size_class];
	int rc = heap->source->fill(heap, block);

	if (rc)
		return rc;
	heap->drained[size_class] = block->next;
	heap->filled_bytes += block->size_bytes;
	block->filled = true;
	block->next = NULL;
	heap->idle[size_class] = block;
	return 0;
}

/* Trimming here, not when a block is given back, keeps a steady load free of system calls. */
static int grow(struct rota_heap *heap, size_t size_bytes)
{
	size_t idle_bytes = heap->filled_bytes - heap->held_bytes;

	if (idle_bytes > ALWAYS_KEPT_BYTES && idle_bytes > IDLE_PEAKS * heap->peak_bytes)
		drain_idle(heap);
	if (fill_one(heap, rota_heap_class(size_bytes)) == 0)
		return 0;
	drain_idle(heap);
	return fill_one(heap, rota_heap_class(size_bytes));
}

int rota_heap_take(struct rota_heap *heap, size_t size_bytes, struct rota_block **out)
{
	if (size_bytes > (size_t)1 << ROTA_HEAP_LARGEST_LOG2)
		return -EFBIG;

	int rc = heap->idle[rota_heap_class(size_bytes)] ? 0 : grow(heap, size_bytes);

	if (rc)
		return rc;
	*out = rota_heap_reuse(heap, size_bytes);
	if (heap->held_bytes > heap->peak_bytes)
		heap->peak_bytes = heap->held_bytes;
	return 0;
}

void rota_heap_deinit(struct rota_heap *heap, bool drain)
{
	while (heap->newest) {
		struct rota_block *block = heap->newest;

		heap->newest = block->older;
		if (drain && block->filled)
			heap->source->drain(heap, block);
		free(block);
	}
}
