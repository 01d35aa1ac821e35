/*
 * Arenas: shared memory that one process allocates from, and that its peers address by offset.
 *
 * An arena is the tail of one growing segment. Each process maps it in windows, as it meets
 * offsets in them: the first two hold 1 MiB, and each later one twice the last. No block crosses
 * from one window into the next, and no window moves.
 */
#ifndef ROTA_SHM_ARENA_H
#define ROTA_SHM_ARENA_H

#include "shm/heap.h"

enum {
	ROTA_ARENA_FIRST_LOG2 = 20,
	ROTA_ARENA_WINDOWS = 24,
};

/* One process's mappings of an arena. Zero it, and set the first two fields. */
struct rota_arena_view {
	int fd;		      /* the caller's to close */
	uint64_t start;	      /* where the arena begins in the segment */
	uint64_t known_bytes; /* the arena is at least this long, so reading it cannot fault */
	char *windows[ROTA_ARENA_WINDOWS];
};

/* The owner's side. Take blocks from the heap. */
struct rota_arena {
	struct rota_heap heap;
	struct rota_arena_view view;
	uint64_t end; /* of the space that blocks have had */
};

void rota_arena_init(struct rota_arena *arena, int fd, uint64_t start);

/* Leaves the contents alone: a peer may go on reading what it was lent. */
void rota_arena_deinit(struct rota_arena *arena);

/* Where a range that the owner named is mapped. -EFAULT if it cannot be part of a block. */
int rota_arena_find(struct rota_arena_view *view, uint64_t offset, uint64_t size_bytes, void **out);

void rota_arena_unmap(struct rota_arena_view *view);

#endif
