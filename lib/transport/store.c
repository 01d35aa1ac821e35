#include "transport/store.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/spec.h"
#include "transport/link.h"

enum {
	SLAB_VALUES = 32
};

struct rota_value_slab {
	struct rota_value values[SLAB_VALUES];
	struct rota_value_slab *older;
};

/* In place of the list of released values, once nobody will take them. */
static struct rota_value abandoned;

static int fill_private(struct rota_heap *heap, struct rota_block *block)
{
	(void)heap;
	return -posix_memalign(&block->data, 64, block->size_bytes);
}

static void drain_private(struct rota_heap *heap, struct rota_block *block)
{
	(void)heap;
	free(block->data);
}

void rota_store_init(struct rota_store *store, int memory_fd, uint64_t arena_start,
		     const struct rota_store_hooks *hooks)
{
	static const struct rota_heap_source private_memory = { fill_private, drain_private };

	*store = (struct rota_store){ .hooks = hooks, .private_heap.source = &private_memory };
	rota_arena_init(&store->arena, memory_fd, arena_start);
}

void rota_store_deinit(struct rota_store *store)
{
	while (store->slabs) {
		struct rota_value_slab *slab = store->slabs;

		store->slabs = slab->older;
		free(slab);
	}
	rota_heap_deinit(&store->private_heap, true);
	rota_arena_deinit(&store->arena);
}

/* A spare value is inline, with its data pointing at its own bytes. */
bool rota_store_refill(struct rota_store *store)
{
	rota_store_tidy(store);
	if (store->spare)
		return true;

	struct rota_value_slab *slab =
		aligned_alloc(alignof(struct rota_value_slab), sizeof(*slab));

	if (!slab)
		return false;
	for (struct rota_value *value = slab->values; value < slab->values + SLAB_VALUES; value++) {
		*value = (struct rota_value){ .next = store->spare,
					      .tensor.data = value->bytes,
					      .store = store };
		store->spare = value;
	}
	slab->older = store->slabs;
	store->slabs = slab;
	return true;
}

void rota_value_free_storage(struct rota_value *value)
{
	if (value->storage == ROTA_STORAGE_BLOCK)
		rota_heap_give(value->block);
	else if (value->storage == ROTA_STORAGE_BORROWED ||
		 value->storage == ROTA_STORAGE_BORROWED_ON_DEVICE)
		rota_link_return(value->lender, value);
	value->storage = ROTA_STORAGE_INLINE;
	value->tensor.data = value->bytes;
}

static int take_block(struct rota_store *store, struct rota_heap *heap, size_t size_bytes,
		      struct rota_block **out)
{
	*out = rota_heap_reuse(heap, size_bytes);
	if (*out)
		return 0;
	rota_store_tidy(store);
	store->hooks->collect(store);
	return rota_heap_take(heap, size_bytes, out);
}

static struct rota_value *describe(struct rota_store *store, const struct rota_spec *spec,
				   size_t size_bytes, struct rota_error *err)
{
	struct rota_value *value = rota_value_new(store);

	if (!value) {
		(void)rota_fail_memory(err);
		return NULL;
	}
	value->tensor.spec = *spec;
	value->tensor.size_bytes = size_bytes;
	return value;
}

static const char *kind_of(const struct rota_store *store, const struct rota_heap *heap)
{
	if (heap == &store->private_heap)
		return "";
	return heap == &store->arena.heap ? "shared " : "device ";
}

struct rota_value *rota_value_in_block(struct rota_store *store, struct rota_heap *heap,
				       const struct rota_spec *spec, size_t size_bytes,
				       struct rota_error *err)
{
	struct rota_value *value = describe(store, spec, size_bytes, err);
	int rc = value ? take_block(store, heap, size_bytes, &value->block) : 0;

	if (rc) {
		rota_value_drop(value);
		(void)rota_fail_errno(err, -rc, "cannot reserve %zu bytes of %smemory for %s",
				      size_bytes, kind_of(store, heap), rota_spec_text(spec).text);
		return NULL;
	}
	if (value) {
		value->storage = ROTA_STORAGE_BLOCK;
		value->tensor.data = value->block->data;
	}
	return value;
}

struct rota_value *rota_value_make(struct rota_store *store, struct rota_heap *heap,
				   const struct rota_spec *spec, size_t size_bytes,
				   struct rota_error *err)
{
	if (size_bytes > ROTA_INLINE_BYTES)
		return rota_value_in_block(store, heap, spec, size_bytes, err);
	return describe(store, spec, size_bytes, err);
}

struct rota_value *rota_value_copy(struct rota_store *store, struct rota_heap *heap,
				   const struct rota_tensor *tensor, struct rota_error *err)
{
	struct rota_value *value =
		rota_value_make(store, heap, &tensor->spec, tensor->size_bytes, err);

	if (value && tensor->size_bytes)
		memcpy(value->tensor.data, tensor->data, tensor->size_bytes);
	return value;
}

void rota_store_take_released(struct rota_store *store)
{
	/* Pairs with the release in rota_tensor_release(): the user has finished reading. */
	struct rota_value *next =
		atomic_exchange_explicit(&store->released, NULL, memory_order_acquire);

	while (next) {
		struct rota_value *value = next;

		next = value->next;
		rota_value_take_back(value);
	}
}

void rota_store_abandon(struct rota_store *store)
{
	struct rota_value *none;

	do {
		rota_store_take_released(store);
		if (!store->handed_out) {
			store->hooks->destroy(store);
			return;
		}
		atomic_store(&store->outliving, store->handed_out);
		none = NULL;
	} while (!atomic_compare_exchange_strong(&store->released, &none, &abandoned));
}

void rota_tensor_release(const struct rota_tensor *tensor)
{
	if (!tensor)
		return;

	struct rota_value *value = rota_value_of(tensor);
	struct rota_store *store = value->store;

	/* Acquire, to see the count that rota_store_abandon() left. */
	value->next = atomic_load_explicit(&store->released, memory_order_acquire);
	while (value->next != &abandoned)
		if (atomic_compare_exchange_weak(&store->released, &value->next, value))
			return;
	if (atomic_fetch_sub(&store->outliving, 1) == 1)
		store->hooks->destroy(store);
}
