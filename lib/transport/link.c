#include "transport/link.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define MOST_PROMISED_BYTES ((size_t)1 << 30)

enum {
	RETURN_SLOTS = 256,
	MOST_KEPT_BYTES = 16 << 20, /* a larger block has left the caches by its next use */
	PREFETCHED_BYTES = 4096,    /* the hardware takes over from there */
};

struct returned_loan {
	_Atomic uint32_t stamp; /* the ring's */
	uint32_t number;
	uint64_t unused; /* room for a jump */
};

struct direction {
	alignas(ROTA_SHM_APART) _Atomic uint32_t messages_consumed;
	alignas(ROTA_SHM_APART) _Atomic uint32_t returns_consumed;
	_Atomic uint32_t windows_mapped; /* the reader's, like those two */
	alignas(ROTA_SHM_APART) char messages[ROTA_RING_SLOTS][ROTA_SLOT_BYTES];
	struct returned_loan returns[RETURN_SLOTS];
};

/* The newer member writes the first direction. */
struct page {
	struct direction directions[2];
};

_Static_assert(sizeof(struct page) <= ROTA_SHM_PAGE_BYTES, "a link fits in its page");

static struct rota_ring message_ring(struct direction *direction, uint32_t slots)
{
	return (struct rota_ring){ direction->messages[0], &direction->messages_consumed,
				   ROTA_SLOT_BYTES, ROTA_LESSER(slots, ROTA_RING_SLOTS) };
}

static struct rota_ring return_ring(struct direction *direction)
{
	return (struct rota_ring){ (char *)direction->returns, &direction->returns_consumed,
				   sizeof(struct returned_loan), RETURN_SLOTS };
}

const size_t rota_link_page_bytes = sizeof(struct page);

struct rota_ring_progress rota_link_progress(const void *page, bool from_newer)
{
	struct direction *direction = &((struct page *)page)->directions[!from_newer];

	return rota_ring_observe(message_ring(direction, ROTA_RING_SLOTS));
}

/* Both members reserve it, since either may use it first. */
static int map_page(const struct rota_identity *newer, const struct rota_identity *older,
		    void **out)
{
	uint64_t offset = older->seat * ROTA_SHM_PAGE_BYTES;
	int rc = rota_segment_reserve(newer->memory_fd, offset, sizeof(struct page));

	return rc ? rc : rota_segment_map(newer->memory_fd, offset, sizeof(struct page), true, out);
}

/* For one on another host there is only an envoy here. */
static bool is_gpu_worker(const struct rota_board *board, uint32_t seat)
{
	return !board->has_ranks && seat < board->device_count && !rota_board_is_far(board, seat) &&
	       board->devices[seat].type == ROTA_DEVICE_GPU;
}

static void attach(struct rota_link *link, const struct rota_identity *self,
		   const struct rota_identity *peer, bool newer, struct rota_board *board)
{
	struct direction *from_peer = &((struct page *)link->page)->directions[newer];
	struct direction *to_peer = &((struct page *)link->page)->directions[!newer];
	struct rota_arena *arena = &link->store->arena;

	link->peer = *peer;
	link->feeds_gpu = is_gpu_worker(board, peer->seat) && !is_gpu_worker(board, self->seat);
	link->seat = &board->seats[peer->seat];
	link->view = (struct rota_arena_view){ .fd = peer->memory_fd, .start = ROTA_ARENA_START };
	link->windows.mapped_there = &to_peer->windows_mapped;
	link->windows.mapped_here = &from_peer->windows_mapped;
	rota_ring_reader_init(&link->in, message_ring(from_peer, board->ring_slots), &link->view);
	rota_ring_reader_init(&link->returns_in, return_ring(from_peer), &link->view);
	rota_ring_writer_init(&link->out, message_ring(to_peer, board->ring_slots), arena);
	rota_ring_writer_init(&link->returns_out, return_ring(to_peer), arena);
}

int rota_link_open(const struct rota_identity *self, const struct rota_identity *peer,
		   struct rota_board *board, struct rota_store *store, struct rota_link **out,
		   struct rota_error *err)
{
	bool newer = self->incarnation > peer->incarnation;
	struct rota_link *link = calloc(1, sizeof(*link));

	if (!link)
		return rota_fail_memory(err);

	int rc = newer ? map_page(self, peer, &link->page) : map_page(peer, self, &link->page);

	if (rc) {
		free(link);
		return rota_fail_errno(err, -rc, "cannot reserve %zu bytes of shared memory",
				       sizeof(struct page));
	}
	link->store = store;
	attach(link, self, peer, newer, board);
	*out = link;
	return ROTA_OK;
}

int rota_link_open_pair(const struct rota_identity members[2], struct rota_board *board,
			struct rota_store *const stores[2], struct rota_link *out[2],
			struct rota_error *err)
{
	void *page = MAP_FAILED;

	out[0] = calloc(1, sizeof(*out[0]));
	out[1] = calloc(1, sizeof(*out[1]));
	if (out[0] && out[1])
		page = mmap(NULL, sizeof(struct page), PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (page == MAP_FAILED) {
		free(out[0]);
		free(out[1]);
		return rota_fail_memory(err);
	}
	for (int i = 0; i < 2; i++) {
		out[i]->page = page;
		out[i]->store = stores[i];
		out[i]->is_paired = true;
		attach(out[i], &members[i], &members[!i], i, board);
	}
	return ROTA_OK;
}

static void end_loan(struct rota_link *link, uint32_t number)
{
	struct rota_value *value = rota_loans_close(&link->loans, number);

	if (value)
		rota_value_drop(value);
}

void rota_link_reclaim(struct rota_link *link)
{
	for (uint32_t number = 0; link->loans.count; number++)
		end_loan(link, number);
	link->borrowed -= link->kept.data != NULL;
	link->kept.data = NULL;
	rota_ring_writer_deinit(&link->out);
	rota_ring_writer_deinit(&link->returns_out);
}

void rota_link_close(struct rota_link *link)
{
	if (link->span)
		rota_span_close(link->span);
	rota_loans_deinit(&link->loans);
	rota_arena_unmap(&link->view);
	free(link->pinned.items);
	if (!link->is_paired) {
		rota_segment_unmap(link->page, sizeof(struct page));
		close(link->peer.memory_fd);
		close(link->peer.bell_fd);
	}
	free(link);
}

void rota_link_collect(struct rota_link *link)
{
	while (link->loans.count) {
		const struct returned_loan *returned = rota_ring_peek(&link->returns_in);

		if (!returned || link->returns_in.failure)
			break;
		end_loan(link, returned->number);
		rota_ring_pop(&link->returns_in);
	}
	rota_ring_reclaim(&link->out);
	rota_ring_reclaim(&link->returns_out);
}

static void return_loan(struct rota_link *link, uint32_t loan)
{
	link->borrowed--;
	/* With no memory left to say so in, the block stays lent until this member leaves. */
	if (link->shut || rota_ring_claim(&link->returns_out))
		return;
	((struct returned_loan *)(void *)link->returns_out.next)->number = loan;
	rota_ring_publish(&link->returns_out);
}

void rota_link_return_kept(struct rota_link *link)
{
	if (link->kept.data)
		return_loan(link, link->kept.loan);
	link->kept.data = NULL;
}

void rota_link_return(struct rota_link *link, const struct rota_value *value)
{
	if (!value->capacity_bytes || value->capacity_bytes != link->sent_capacity_bytes ||
	    link->shut) {
		return_loan(link, value->loan);
		return;
	}
	rota_link_return_kept(link);
	link->kept.data = value->tensor.data;
	link->kept.loan = value->loan;
	link->kept.capacity_bytes = value->capacity_bytes;
}

struct rota_value *rota_link_make(struct rota_link *link, const struct rota_spec *spec,
				  size_t size_bytes, struct rota_error *err)
{
	struct rota_store *store = link->store;

	rota_store_tidy(store);
	if (size_bytes <= ROTA_INLINE_BYTES || !link->kept.data ||
	    size_bytes > link->kept.capacity_bytes ||
	    rota_heap_class(size_bytes) != rota_heap_class(link->kept.capacity_bytes))
		return rota_value_make(store, &store->arena.heap, spec, size_bytes, err);

	struct rota_value *value = rota_value_make(store, NULL, spec, 0, err);

	if (!value)
		return NULL;
	value->storage = ROTA_STORAGE_BORROWED;
	value->lender = link;
	value->may_pin = false;
	value->loan = link->kept.loan;
	value->capacity_bytes = link->kept.capacity_bytes;
	value->tensor.data = link->kept.data;
	value->tensor.size_bytes = size_bytes;
	link->kept.data = NULL;
	return value;
}

int rota_link_fail_claim(int rc, struct rota_error *err)
{
	return rota_fail_errno(err, -rc, "cannot reserve shared memory for one more message");
}

static ROTA_ALWAYS_INLINE int post_loan(struct rota_link *link,
					const struct rota_envelope *envelope,
					struct rota_value *value, unsigned carriage,
					uint32_t capacity_bytes, struct rota_error *err)
{
	struct rota_reference reference = { .offset = value->block->offset,
					    .size_bytes = value->tensor.size_bytes,
					    .capacity_bytes = capacity_bytes };
	int rc = rota_ring_claim(&link->out);

	if (!rc)
		rc = rota_loans_open(&link->loans, value, reference.size_bytes, &reference.loan);
	if (rc)
		return rota_link_fail_claim(rc, err);
	value->references++;
	rota_link_post(link, envelope, &value->tensor.spec, carriage, &reference,
		       sizeof(reference));
	return ROTA_OK;
}

/* A device would go on reading the pages that a drained block used to have. */
static void promise_not_to_drain(struct rota_store *store, struct rota_block *block)
{
	if (block->pinned || block->size_bytes < ROTA_LEAST_PINNED_BYTES ||
	    store->promised_bytes + block->size_bytes > MOST_PROMISED_BYTES)
		return;
	block->pinned = true;
	store->promised_bytes += block->size_bytes;
}

static int lend(struct rota_link *link, const struct rota_envelope *envelope,
		struct rota_value *value, uint32_t capacity_bytes, struct rota_error *err)
{
	link->outbox->lent_bytes = value->block->size_bytes;
	if (link->feeds_gpu)
		promise_not_to_drain(link->store, value->block);
	return post_loan(link, envelope, value,
			 value->block->pinned ? ROTA_CARRIAGE_LENT_FOR_DMA : ROTA_CARRIAGE_LENT,
			 capacity_bytes, err);
}

int rota_link_lend(struct rota_link *link, const struct rota_envelope *envelope,
		   struct rota_value *value, struct rota_error *err)
{
	return lend(link, envelope, value, 0, err);
}

int rota_link_lend_on_device(struct rota_link *link, const struct rota_envelope *envelope,
			     struct rota_value *value, struct rota_error *err)
{
	return post_loan(link, envelope, value, ROTA_CARRIAGE_LENT_ON_DEVICE, 0, err);
}

int rota_link_send_back(struct rota_link *link, const struct rota_envelope *envelope,
			struct rota_value *value, struct rota_error *err)
{
	const struct rota_reference reference = { .size_bytes = value->tensor.size_bytes,
						  .loan = value->loan };
	int rc = rota_ring_claim(&link->out);

	if (rc)
		return rota_link_fail_claim(rc, err);
	rota_link_post(link, envelope, &value->tensor.spec, ROTA_CARRIAGE_RETURNED, &reference,
		       sizeof(reference));
	link->borrowed--;
	value->storage = ROTA_STORAGE_CONSTANT; /* so that it is not returned twice */
	return ROTA_OK;
}

static bool can_send_back(const struct rota_link *link, const struct rota_value *value)
{
	return value->references == 1 && value->storage == ROTA_STORAGE_BORROWED &&
	       value->lender == link && value->capacity_bytes;
}

/* @value is in the arena, or can be sent back. */
static int part_with(struct rota_link *link, const struct rota_envelope *envelope,
		     struct rota_value *value, struct rota_error *err)
{
	if (can_send_back(link, value))
		return rota_link_send_back(link, envelope, value, err);
	if (value->references > 1 || value->block->size_bytes > MOST_KEPT_BYTES)
		return lend(link, envelope, value, 0, err);
	link->sent_capacity_bytes = (uint32_t)value->block->size_bytes;
	return lend(link, envelope, value, link->sent_capacity_bytes, err);
}

int rota_link_give_block(struct rota_link *link, const struct rota_envelope *envelope,
			 struct rota_value *value, struct rota_error *err)
{
	if (can_send_back(link, value) || rota_value_is_in(value, &link->store->arena.heap))
		return part_with(link, envelope, value, err);
	if (rota_value_is_in(value, link->store->window_heap))
		return rota_link_lend_on_device(link, envelope, value, err);
	return rota_link_send_copy(link, envelope, &value->tensor, err);
}

int rota_link_lend_copy(struct rota_link *link, const struct rota_envelope *envelope,
			const struct rota_spec *spec, const void *data, size_t size_bytes,
			struct rota_error *err)
{
	struct rota_value *copy = rota_link_make(link, spec, size_bytes, err);

	if (!copy)
		return ROTA_RESOURCE_EXHAUSTED;
	memcpy(copy->tensor.data, data, size_bytes);

	int rc = part_with(link, envelope, copy, err);

	rota_value_drop(copy);
	return rc;
}

int rota_link_send_error(struct rota_link *link, struct rota_envelope envelope,
			 const struct rota_error *error, struct rota_error *err)
{
	size_t size_bytes = offsetof(struct rota_error, message) + strlen(error->message);
	struct rota_tensor tensor = { (void *)error, size_bytes, { .dtype = ROTA_BYTES } };

	envelope.flags |= ROTA_FLAG_FAILED;
	if (rota_link_send_copy(link, &envelope, &tensor, NULL) == ROTA_OK)
		return ROTA_OK;
	tensor.size_bytes = ROTA_LESSER(size_bytes, ROTA_INLINE_BYTES);
	return rota_link_send_copy(link, &envelope, &tensor, err);
}

int rota_value_error(const struct rota_value *value, struct rota_error *err)
{
	struct rota_error error = { 0 };

	memcpy(&error, value->tensor.data,
	       ROTA_LESSER(value->tensor.size_bytes, sizeof(error) - 1));
	return rota_fail_as(err, &error);
}

static void note_borrowing(struct rota_link *link, struct rota_value *value,
			   const struct rota_reference *reference, void *data)
{
	/* A receiver that never has to wait would otherwise keep all that its user has released. */
	rota_store_tidy(link->store);
	value->lender = link;
	value->loan = reference->loan;
	value->tensor.data = data;
	value->tensor.size_bytes = reference->size_bytes;
	link->borrowed++;
}

static int borrow(struct rota_link *link, struct rota_value *value,
		  const struct rota_reference *reference)
{
	void *data;
	int rc = rota_arena_find(&link->view, reference->offset,
				 ROTA_GREATER(reference->size_bytes, reference->capacity_bytes),
				 &data);

	if (rc)
		return rc;
	value->storage = ROTA_STORAGE_BORROWED;
	value->capacity_bytes = reference->capacity_bytes;
	note_borrowing(link, value, reference, data);
	return 0;
}

static int borrow_on_device(struct rota_link *link, struct rota_value *value,
			    const struct rota_reference *reference)
{
	const uint64_t number = reference->offset >> ROTA_WINDOW_SHIFT;
	const uint64_t offset = reference->offset - (number << ROTA_WINDOW_SHIFT);

	if (number >= ROTA_MAX_WINDOWS)
		return -EFAULT;

	const struct rota_device_window *window = &link->windows.items[number];

	if (offset >= window->size_bytes || reference->size_bytes > window->size_bytes - offset)
		return -EFAULT;
	value->storage = ROTA_STORAGE_BORROWED_ON_DEVICE;
	value->capacity_bytes = 0;
	note_borrowing(link, value, reference, (char *)window->data + offset);
	return 0;
}

/* Swaps *@value, which has only the envelope and the spec, for the one that was lent. */
static int take_back(struct rota_link *link, struct rota_value **value,
		     const struct rota_reference *reference)
{
	struct rota_value *lent = rota_loans_close(&link->loans, reference->loan);

	if (!lent)
		return -EPROTO;
	if (lent->references > 1 || reference->size_bytes > lent->block->size_bytes) {
		rota_value_drop(lent);
		return -EPROTO;
	}
	lent->envelope = (*value)->envelope;
	lent->tensor.spec = (*value)->tensor.spec;
	lent->tensor.size_bytes = reference->size_bytes;
	rota_value_drop(*value);
	*value = lent;
	return 0;
}

struct rota_value *rota_link_take_reference(struct rota_link *link, struct rota_value *value,
					    const struct rota_message *message, unsigned carriage,
					    struct rota_error *err)
{
	struct rota_reference reference;
	int rc = link->in.failure ? link->in.failure : -EPROTO;

	memcpy(&reference, &message->body[value->tensor.spec.rank], sizeof(reference));
	value->may_pin = carriage == ROTA_CARRIAGE_LENT_FOR_DMA;
	if (carriage == ROTA_CARRIAGE_LENT || value->may_pin)
		rc = borrow(link, value, &reference);
	else if (carriage == ROTA_CARRIAGE_RETURNED)
		rc = take_back(link, &value, &reference);
	else if (carriage == ROTA_CARRIAGE_LENT_ON_DEVICE)
		rc = borrow_on_device(link, value, &reference);
	if (rc) {
		rota_value_drop(value);
		(void)rota_fail_errno(err, -rc, "cannot read a message");
		return NULL;
	}
	/* A block that may be written is fetched for that, or each line would move twice. */
	if (value->storage == ROTA_STORAGE_BLOCK || value->capacity_bytes)
		rota_prefetch_to_write(value->tensor.data,
				       ROTA_LESSER(value->tensor.size_bytes, PREFETCHED_BYTES));
	rota_ring_pop(&link->in);
	return value;
}
