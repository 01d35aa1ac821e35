/*
 * A link joins two members: in each direction a ring of messages, and a ring of returned loans.
 * Returns have their own because nobody waits for them: they ring no doorbell, and the lender
 * reads them only when it is short of blocks or about to sleep.
 *
 * Each time a cache line changes hands costs about the same, read or write. So where two members
 * send each other tensors of one size, the borrower keeps the block that it has just read, fills
 * it, and sends it back: one move for each line and message, instead of two.
 *
 * A member's memory is one segment: a page for each seat, then its arena. Of two members, the
 * newer has their link, in the page of the other's seat, so no link is ever used twice. A
 * worker that replaces another is newer than all who knew that one.
 * The page of a member's own seat has its bulletin.
 *
 * A link to another host ends at the member's own envoy; see envoy.h.
 */
#ifndef ROTA_TRANSPORT_LINK_H
#define ROTA_TRANSPORT_LINK_H

#include <string.h>

#include "base/array.h"
#include "base/cache.h"
#include "base/error.h"
#include "device/device.h"
#include "shm/loans.h"
#include "shm/ring.h"
#include "shm/ring_progress.h"
#include "transport/board.h"
#include "transport/envoy.h"
#include "transport/store.h"

#define ROTA_ARENA_START (ROTA_MAX_SEATS * ROTA_SHM_PAGE_BYTES)

/* A member, as it is introduced. */
struct rota_identity {
	uint32_t seat;
	uint32_t incarnation;
	int memory_fd;
	int bell_fd;
};

/* What sending has left to be done. */
struct rota_outbox {
	struct rota_link *first; /* of the links whose doorbells have yet to be rung */
	size_t lent_bytes; /* the size of the last loan, until a block is warmed for the next */
};

struct rota_link {
	struct rota_ring_reader in;
	size_t last_message_bytes; /* of the slot that it last read */
	struct rota_ring_writer out;
	struct rota_store *store;
	struct rota_outbox *outbox;
	struct rota_link *next_unrung;
	struct rota_span *span; /* NULL unless the peer is on another host */
	struct rota_seat *seat;
	struct rota_identity peer;
	bool unrung;
	bool feeds_gpu;	 /* the peer is a GPU worker, and this member is not */
	bool is_paired;	 /* both its ends are in this process */
	bool shut;	 /* nothing more is read from it or returned to it */
	void *context;	 /* its user's */
	size_t borrowed; /* values that point into the peer's memory */
	struct rota_loans loans;
	uint32_t sent_capacity_bytes; /* of the last block that went to the peer to keep */
	struct {
		void *data; /* NULL if there is none */
		uint32_t loan;
		uint32_t capacity_bytes;
	} kept;
	struct rota_ring_reader returns_in;
	struct rota_ring_writer returns_out;
	struct rota_arena_view view;
	void *page;
	struct {
		uint32_t offered; /* a bit for each window, as in the next two */
		const _Atomic uint32_t *mapped_there;
		_Atomic uint32_t *mapped_here;
		struct rota_device_window
			items[ROTA_MAX_WINDOWS]; /* the peer's, as they are mapped here */
	} windows;
	ROTA_ARRAY(void *) pinned; /* the peer's blocks that this member's device reads */
};

/* Takes over the peer's descriptors, unless it fails. */
int rota_link_open(const struct rota_identity *self, const struct rota_identity *peer,
		   struct rota_board *board, struct rota_store *store, struct rota_link **out,
		   struct rota_error *err);

/* Both ends of a link within this process. The caller keeps the descriptors, and unmaps the page.
 */
int rota_link_open_pair(const struct rota_identity members[2], struct rota_board *board,
			struct rota_store *const stores[2], struct rota_link *out[2],
			struct rota_error *err);

/* For an onlooker: the size of a link's page, and how far the messages of one side have got. */
extern const size_t rota_link_page_bytes;
struct rota_ring_progress rota_link_progress(const void *page, bool from_newer);

/* Takes back all that the peer was lent, once it can no longer touch it. */
void rota_link_reclaim(struct rota_link *link);

/* No value that it lent may be used afterwards. */
void rota_link_close(struct rota_link *link);

/* Ends the loans that the peer has returned. */
void rota_link_collect(struct rota_link *link);

/* Tells the peer that a value borrowed from it is no longer used. */
void rota_link_return(struct rota_link *link, const struct rota_value *value);

/* Returns the block that it has kept for its next message, if there is one. */
void rota_link_return_kept(struct rota_link *link);

/* A value to fill and then pass to rota_link_give(). Sets @err if it returns NULL. */
struct rota_value *rota_link_make(struct rota_link *link, const struct rota_spec *spec,
				  size_t size_bytes, struct rota_error *err);

/* Sends a reference to @value, which is in a block of the arena, and holds it until its return. */
int rota_link_lend(struct rota_link *link, const struct rota_envelope *envelope,
		   struct rota_value *value, struct rota_error *err);

/* Likewise from a window that the peer has mapped. The device must have finished writing it. */
int rota_link_lend_on_device(struct rota_link *link, const struct rota_envelope *envelope,
			     struct rota_value *value, struct rota_error *err);

/* Sends the peer a value that it lent, and ends the loan. The caller may then only drop it. */
int rota_link_send_back(struct rota_link *link, const struct rota_envelope *envelope,
			struct rota_value *value, struct rota_error *err);

/* Sends @error, with ROTA_FLAG_FAILED. It is cut short if the arena has no room for it. */
int rota_link_send_error(struct rota_link *link, struct rota_envelope envelope,
			 const struct rota_error *error, struct rota_error *err);

/* The error in a message from rota_link_send_error(). */
int rota_value_error(const struct rota_value *value, struct rota_error *err);

/* For the inline functions. */
ROTA_COLD int rota_link_fail_claim(int rc, struct rota_error *err);
int rota_link_give_block(struct rota_link *link, const struct rota_envelope *envelope,
			 struct rota_value *value, struct rota_error *err);
int rota_link_lend_copy(struct rota_link *link, const struct rota_envelope *envelope,
			const struct rota_spec *spec, const void *data, size_t size_bytes,
			struct rota_error *err);
struct rota_value *rota_link_take_reference(struct rota_link *link, struct rota_value *value,
					    const struct rota_message *message, unsigned carriage,
					    struct rota_error *err);

/* Most tensors on a hot path are a few words, for which a call to memcpy() costs too much. */
static ROTA_ALWAYS_INLINE void rota_copy_small(void *to, const void *from, size_t size_bytes)
{
	if (size_bytes - 8 <= 8) {
		memcpy(to, from, 8);
		memcpy((char *)to + size_bytes - 8, (const char *)from + size_bytes - 8, 8);
	} else if (size_bytes == 4) {
		memcpy(to, from, 4);
	} else if (size_bytes) {
		memcpy(to, from, size_bytes);
	}
}

/* Fills in the claimed slot. Its first line comes last, since the reader is spinning on it. */
static ROTA_ALWAYS_INLINE void rota_link_post(struct rota_link *link,
					      const struct rota_envelope *envelope,
					      const struct rota_spec *spec, unsigned carriage,
					      const void *body, size_t body_bytes)
{
	struct rota_message *message = (void *)link->out.next;
	uint32_t rank = spec->rank;

	rota_copy_small(&message->body[rank], body, body_bytes);
	rota_copy_small(message->body, spec->dims, rank * sizeof(int64_t));
	message->dtype = (uint8_t)spec->dtype;
	message->rank = (uint8_t)rank;
	message->carriage = (uint16_t)carriage;
	message->envelope = *envelope;
	rota_ring_publish(&link->out);
	if (!link->unrung) {
		link->unrung = true;
		link->next_unrung = link->outbox->first;
		link->outbox->first = link;
	}
}

/* Sends a copy of some bytes, described by @spec. Call rota_outbox_flush() soon after. */
static ROTA_ALWAYS_INLINE int rota_link_send_bytes(struct rota_link *link,
						   const struct rota_envelope *envelope,
						   const struct rota_spec *spec, const void *data,
						   size_t size_bytes, struct rota_error *err)
{
	if (size_bytes > ROTA_INLINE_BYTES)
		return rota_link_lend_copy(link, envelope, spec, data, size_bytes, err);

	int rc = rota_ring_claim(&link->out);

	if (rota_unlikely(rc))
		return rota_link_fail_claim(rc, err);
	rota_link_post(link, envelope, spec, (unsigned)size_bytes, data, size_bytes);
	return ROTA_OK;
}

/* Likewise for @tensor, or no tensor if it is NULL. */
static ROTA_ALWAYS_INLINE int rota_link_send_copy(struct rota_link *link,
						  const struct rota_envelope *envelope,
						  const struct rota_tensor *tensor,
						  struct rota_error *err)
{
	static const struct rota_tensor nothing;

	if (!tensor)
		tensor = &nothing;
	return rota_link_send_bytes(link, envelope, &tensor->spec, tensor->data, tensor->size_bytes,
				    err);
}

/* Likewise, but a value in the arena is lent, not copied. The caller keeps its reference. */
static ROTA_ALWAYS_INLINE int rota_link_send(struct rota_link *link,
					     const struct rota_envelope *envelope,
					     struct rota_value *value, struct rota_error *err)
{
	if (value && rota_value_is_in(value, &link->store->arena.heap))
		return rota_link_lend(link, envelope, value, err);
	return rota_link_send_copy(link, envelope, value ? &value->tensor : NULL, err);
}

/*
 * Likewise, where the caller drops its reference next, so that the peer may keep the block. A value
 * in a window is lent on the device.
 */
static ROTA_ALWAYS_INLINE int rota_link_give(struct rota_link *link,
					     const struct rota_envelope *envelope,
					     struct rota_value *value, struct rota_error *err)
{
	if (value && value->storage != ROTA_STORAGE_INLINE)
		return rota_link_give_block(link, envelope, value, err);
	return rota_link_send_copy(link, envelope, value ? &value->tensor : NULL, err);
}

static inline void rota_outbox_flush(struct rota_outbox *outbox)
{
	if (!outbox->first)
		return;
	rota_doorbell_fence();
	for (struct rota_link *link = outbox->first; link; link = link->next_unrung) {
		link->unrung = false;
		if (rota_unlikely(link->span))
			rota_span_forward(link->span);
		else
			rota_doorbell_ring(&link->seat->bell, link->peer.incarnation,
					   link->peer.bell_fd);
	}
	outbox->first = NULL;
}

/* The next message is likely as long as the last, so its other lines are fetched with its first. */
static ROTA_ALWAYS_INLINE const struct rota_message *rota_link_peek(struct rota_link *link)
{
	if (link->last_message_bytes > ROTA_LINE_BYTES)
		rota_prefetch_to_read(link->in.next + ROTA_LINE_BYTES,
				      link->last_message_bytes - ROTA_LINE_BYTES);
	return rota_ring_peek(&link->in);
}

/*
 * Turns the message that was peeked into a value, whose data lies within its size. Whether that
 * size suits its spec is for the caller to check. NULL, with @err set, leaves the link useless.
 */
static ROTA_ALWAYS_INLINE struct rota_value *
rota_link_take(struct rota_link *link, const struct rota_message *message, struct rota_error *err)
{
	struct rota_value *value = rota_value_new(link->store);
	uint32_t rank = ROTA_LESSER(message->rank, ROTA_MAX_RANK);
	unsigned carriage = message->carriage;

	if (rota_unlikely(!value)) {
		(void)rota_fail_memory(err);
		return NULL;
	}
	value->envelope = message->envelope;
	value->tensor.spec.dtype = (enum rota_dtype)message->dtype;
	value->tensor.spec.rank = rank;
	rota_copy_small(value->tensor.spec.dims, message->body, rank * sizeof(int64_t));
	link->last_message_bytes =
		offsetof(struct rota_message, body) + rank * sizeof(int64_t) +
		(carriage > ROTA_INLINE_BYTES ? sizeof(struct rota_reference) : carriage);
	if (carriage > ROTA_INLINE_BYTES || rota_unlikely(!value->envelope.kind))
		return rota_link_take_reference(link, value, message, carriage, err);
	value->tensor.size_bytes = carriage;
	rota_copy_small(value->bytes, &message->body[rank], carriage);
	rota_ring_pop(&link->in);
	return value;
}

#endif
