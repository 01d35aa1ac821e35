#include "shm/arena.h"

#include <errno.h>

#include "shm/segment.h"

enum {
	SMALL_PAGE_BYTES = 4096
};

static unsigned window_of(uint64_t offset)
{
	uint64_t units = offset >> ROTA_ARENA_FIRST_LOG2;

	return units ? 64 - (unsigned)__builtin_clzl(units) : 0;
}

static uint64_t window_end(unsigned window)
{
	return UINT64_C(1) << (ROTA_ARENA_FIRST_LOG2 + window);
}

static uint64_t window_start(unsigned window)
{
	return window ? window_end(window - 1) : 0;
}

static size_t window_bytes(unsigned window)
{
	return window_end(window) - window_start(window);
}

static __attribute__((noinline)) int extend(struct rota_arena_view *view, unsigned window,
					    uint64_t end)
{
	uint64_t segment_bytes = 0;
	int rc = rota_segment_size(view->fd, &segment_bytes);

	if (rc)
		return rc;
	if (segment_bytes < view->start + end)
		return -EFAULT;
	view->known_bytes = segment_bytes - view->start;
	if (view->windows[window])
		return 0;
	return rota_segment_map(view->fd, view->start + window_start(window), window_bytes(window),
				true, (void **)&view->windows[window]);
}

int rota_arena_find(struct rota_arena_view *view, uint64_t offset, uint64_t size_bytes, void **out)
{
	unsigned window = window_of(offset);

	if (window >= ROTA_ARENA_WINDOWS || size_bytes > window_end(window) - offset)
		return -EFAULT;
	if (!view->windows[window] || offset + size_bytes > view->known_bytes) {
		int rc = extend(view, window, offset + size_bytes);

		if (rc)
			return rc;
	}
	*out = view->windows[window] + (offset - window_start(window));
	return 0;
}

void rota_arena_unmap(struct rota_arena_view *view)
{
	for (unsigned i = 0; i < ROTA_ARENA_WINDOWS; i++) {
		rota_segment_unmap(view->windows[i], window_bytes(i));
		view->windows[i] = NULL;
	}
}

/* Space that is passed over is never reserved, so it costs nothing. */
static uint64_t next_place(const struct rota_arena *arena, size_t size_bytes)
{
	uint64_t alignment = size_bytes < SMALL_PAGE_BYTES ? ROTA_SHM_APART : SMALL_PAGE_BYTES;
	uint64_t offset = (arena->end + alignment - 1) & -alignment;

	while (offset + size_bytes > window_end(window_of(offset)))
		offset = window_end(window_of(offset));
	return offset;
}

/* The heap is the arena's first member. */
static int fill(struct rota_heap *heap, struct rota_block *block)
{
	struct rota_arena *arena = (struct rota_arena *)heap;
	struct rota_arena_view *view = &arena->view;
	uint64_t offset = block->data ? block->offset : next_place(arena, block->size_bytes);
	int rc = rota_segment_reserve(view->fd, view->start + offset, block->size_bytes);

	if (rc || block->data)
		return rc;
	rc = rota_arena_find(view, offset, block->size_bytes, &block->data);
	if (rc) {
		rota_segment_discard(view->fd, view->start + offset, block->size_bytes);
		return rc;
	}
	block->offset = offset;
	arena->end = offset + block->size_bytes;
	return 0;
}

static void drain(struct rota_heap *heap, struct rota_block *block)
{
	const struct rota_arena_view *view = &((struct rota_arena *)heap)->view;

	rota_segment_discard(view->fd, view->start + block->offset, block->size_bytes);
}

void rota_arena_init(struct rota_arena *arena, int fd, uint64_t start)
{
	static const struct rota_heap_source source = { .fill = fill, .drain = drain };

	*arena =
		(struct rota_arena){ .heap.source = &source, .view = { .fd = fd, .start = start } };
}

void rota_arena_deinit(struct rota_arena *arena)
{
	rota_heap_deinit(&arena->heap, false);
	rota_arena_unmap(&arena->view);
}
