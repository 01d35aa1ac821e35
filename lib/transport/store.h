/*
 * Values, which are tensors with a count of references, and the store that pools them and their
 * memory. One thread at a time uses a store, so counts are plain; only rota_tensor_release()
 * comes from others.
 */
#ifndef ROTA_TRANSPORT_STORE_H
#define ROTA_TRANSPORT_STORE_H

#include <stdalign.h>

#include "base/compiler.h"
#include "shm/arena.h"
#include "shm/segment.h"
#include "transport/message.h"

enum {
	/* From here on a block has whole pages to itself, and a copy costs more than a call. */
	ROTA_LEAST_PINNED_BYTES = 64 << 10
};

enum rota_storage {
	ROTA_STORAGE_INLINE,
	ROTA_STORAGE_BLOCK,
	ROTA_STORAGE_BORROWED,		 /* from a peer's arena */
	ROTA_STORAGE_BORROWED_ON_DEVICE, /* from one of its windows */
	ROTA_STORAGE_CONSTANT,
};

struct rota_value {
	struct rota_value *next; /* in a queue, or a list of the store's */
	size_t references;
	struct rota_tensor tensor; /* its dtype is 0 if it stands for a message with no tensor */
	struct rota_store *store;
	union {
		struct rota_block *block;
		struct rota_link *lender;
	};
	uint32_t storage; /* not beside the count: one load of both would wait for its store */
	uint32_t loan;
	uint32_t capacity_bytes;       /* of a borrowed block that it may fill and send back */
	uint32_t sender;	       /* its holder's: a seat */
	struct rota_envelope envelope; /* that it came in */
	bool may_pin; /* it is borrowed, and its owner will never drain the block */
	alignas(64) unsigned char bytes[ROTA_INLINE_BYTES];
};

/* First in, first out. A zeroed queue is empty. */
struct rota_value_queue {
	struct rota_value *first;
	struct rota_value *last;
};

struct rota_store_hooks {
	void (*collect)(struct rota_store *store); /* takes back what peers have returned */
	void (*destroy)(struct rota_store *store); /* see rota_store_abandon() */
};

struct rota_store {
	struct rota_value *spare;
	size_t handed_out; /* to the user */
	struct rota_value_slab *slabs;
	const struct rota_store_hooks *hooks;
	_Atomic(struct rota_value *) released; /* by the user, from any thread */
	_Atomic size_t outliving; /* values that the user holds, once it is abandoned */
	struct rota_arena arena;
	struct rota_heap private_heap;
	struct rota_heap *window_heap; /* NULL in a member with no device memory */
	size_t promised_bytes;	       /* of the arena's blocks that GPU workers may pin */
};

void rota_store_init(struct rota_store *store, int memory_fd, uint64_t arena_start,
		     const struct rota_store_hooks *hooks);

/* Frees every value, held or not. */
void rota_store_deinit(struct rota_store *store);

/* Calls the destroy hook now or, on whichever thread, when the user releases the last value. */
void rota_store_abandon(struct rota_store *store);

/* For the inline functions. */
bool rota_store_refill(struct rota_store *store);
void rota_store_take_released(struct rota_store *store);
void rota_value_free_storage(struct rota_value *value);

/* A value with one reference and room for ROTA_INLINE_BYTES. NULL if memory ran out. */
static inline struct rota_value *rota_value_new(struct rota_store *store)
{
	if (rota_unlikely(!store->spare) && !rota_store_refill(store))
		return NULL;

	struct rota_value *value = store->spare;

	store->spare = value->next;
	value->references = 1;
	return value;
}

/* A value of @spec in a block of @heap, however small. Sets @err if it returns NULL. */
struct rota_value *rota_value_in_block(struct rota_store *store, struct rota_heap *heap,
				       const struct rota_spec *spec, size_t size_bytes,
				       struct rota_error *err);

/* Likewise, but inline if it fits. @heap is in host memory. */
struct rota_value *rota_value_make(struct rota_store *store, struct rota_heap *heap,
				   const struct rota_spec *spec, size_t size_bytes,
				   struct rota_error *err);

/* Likewise, filled from @tensor. */
struct rota_value *rota_value_copy(struct rota_store *store, struct rota_heap *heap,
				   const struct rota_tensor *tensor, struct rota_error *err);

static inline void rota_value_drop(struct rota_value *value)
{
	if (--value->references)
		return;
	if (rota_unlikely(value->storage != ROTA_STORAGE_INLINE))
		rota_value_free_storage(value);
	value->next = value->store->spare;
	value->store->spare = value;
}

static inline bool rota_value_is_in(const struct rota_value *value, const struct rota_heap *heap)
{
	return value->storage == ROTA_STORAGE_BLOCK && value->block->heap == heap;
}

/* Passes the caller's reference to the user, who ends it with rota_tensor_release(). */
static inline struct rota_tensor *rota_value_hand_out(struct rota_value *value)
{
	value->store->handed_out++;
	return &value->tensor;
}

/* Ends the user's reference, on the store's own thread. */
static inline void rota_value_take_back(struct rota_value *value)
{
	value->store->handed_out--;
	rota_value_drop(value);
}

static inline struct rota_value *rota_value_of(const struct rota_tensor *tensor)
{
	return rota_container_of(tensor, struct rota_value, tensor);
}

/* Drops the values that the user has released. */
static inline void rota_store_tidy(struct rota_store *store)
{
	if (atomic_load_explicit(&store->released, memory_order_relaxed))
		rota_store_take_released(store);
}

static inline void rota_value_enqueue(struct rota_value_queue *queue, struct rota_value *value)
{
	value->next = NULL;
	*(queue->first ? &queue->last->next : &queue->first) = value;
	queue->last = value;
}

/* NULL if the queue is empty. */
static inline struct rota_value *rota_value_dequeue(struct rota_value_queue *queue)
{
	struct rota_value *value = queue->first;

	if (value)
		queue->first = value->next;
	return value;
}

static inline void rota_value_queue_clear(struct rota_value_queue *queue)
{
	while (queue->first)
		rota_value_drop(rota_value_dequeue(queue));
}

#endif
