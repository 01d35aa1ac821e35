/*
 * One rank's side of the rendezvous. Each key's queue lives with its receiver, and holds messages
 * or receipts, never both. A sender states a key's text once, and then uses a number for it.
 * Nothing here waits, locks or calls back; lib/rank does.
 */
#ifndef ROTA_RENDEZVOUS_RENDEZVOUS_H
#define ROTA_RENDEZVOUS_RENDEZVOUS_H

#include <rota/rendezvous.h>

#include "base/list.h"
#include "transport/endpoint.h"

#define ROTA_KEY_UNDEFINED UINT32_MAX

struct rota_key {
	struct rota_rendezvous *rendezvous;
	struct rota_link
		*outward;    /* NULL unless this rank is its source and another its destination */
	uint32_t number;     /* on that link, or ROTA_KEY_UNDEFINED */
	uint32_t references; /* from the user, its sender's number, and receipts */
	uint32_t source;
	uint32_t destination;
	struct rota_value_queue messages;
	struct rota_list receipts;
	struct rota_list place; /* among all keys */
	const char *text;	/* lies after it */
};

enum rota_receipt_state {
	ROTA_RECEIPT_WAITING,
	ROTA_RECEIPT_DELIVERED,
	ROTA_RECEIPT_CANCELLED,
	ROTA_RECEIPT_TIMED_OUT,
	ROTA_RECEIPT_MISPLACED, /* this rank is not the key's destination */
	ROTA_RECEIPT_SOURCE_GONE,
	ROTA_RECEIPT_FAILED, /* with the endpoint */
};

/* One receive, from when it is posted until its outcome is taken. */
struct rota_receipt {
	struct rota_list
		place; /* in its key's queue; then, if it has a callback, among the finished */
	enum rota_receipt_state state;
	struct rota_key *key;
	struct rota_value *message;
	struct rota_side side;
	struct rota_cancellation *cancellation;
	struct rota_list cancellation_place;
	rota_receive_callback *callback; /* NULL if a caller blocks on it */
	void *context;
	uint64_t number; /* tells one that waits from the next */
};

struct rota_cancellation {
	struct rota_rendezvous *rendezvous;
	_Atomic bool cancelled;
	struct rota_cancellation *next_cancelled;
	struct rota_list receipts;
	struct rota_list place; /* among all cancellations */
};

struct rota_rendezvous_peer {
	ROTA_ARRAY(struct rota_key *) keys; /* by its numbers for them */
	bool gone;
};

struct rota_rendezvous {
	struct rota_endpoint *endpoint;
	struct rota_list finished; /* receipts whose callbacks are due */
	size_t callbacks_waiting;
	uint64_t receipts_queued;
	void *keys_by_text; /* for tsearch() */
	struct rota_list keys;
	struct rota_list cancellations;
	_Atomic(struct rota_cancellation *) newly_cancelled;
	uint32_t numbers_used;
	ROTA_ARRAY(uint32_t) spare_numbers;
	struct rota_rendezvous_peer peers[ROTA_MAX_DEVICES];
};

/* keys.c */

void rota_rendezvous_init(struct rota_rendezvous *rendezvous, struct rota_endpoint *endpoint);

/* No receipt may be left. Queued messages go with the store. */
void rota_rendezvous_deinit(struct rota_rendezvous *rendezvous);

/* Finds or makes the key, and takes a reference. */
int rota_rendezvous_key(struct rota_rendezvous *rendezvous, const char *text, struct rota_key **out,
			struct rota_error *err);

/* Frees a key with no references, unless messages are queued on it. */
void rota_key_collect(struct rota_key *key);

static inline void rota_key_drop(struct rota_key *key)
{
	if (--key->references == 0)
		rota_key_collect(key);
}

/* Gives the key a number and tells its destination. */
int rota_key_define(struct rota_key *key, struct rota_error *err);

/* Takes over a ROTA_MESSAGE_DEFINE_KEY. */
int rota_rendezvous_learn_key(struct rota_rendezvous *rendezvous, const struct rota_link *from,
			      struct rota_value *definition, struct rota_error *err);

/* matching.c */

/* Takes over @message, for the oldest receipt or the queue. */
void rota_key_deliver(struct rota_key *key, struct rota_value *message);

/* Takes over a ROTA_MESSAGE_KEYED. */
int rota_rendezvous_accept(struct rota_rendezvous *rendezvous, const struct rota_link *from,
			   struct rota_value *message, struct rota_error *err);

/* Queues or completes @receipt, whose callback is set. @options may be NULL. */
void rota_receipt_post(struct rota_receipt *receipt, struct rota_key *key,
		       const struct rota_receive_options *options);

/* Ends a receipt that waits. */
void rota_receipt_complete(struct rota_receipt *receipt, enum rota_receipt_state state);

/* Takes the outcome of a completed receipt, which is then free. */
int rota_receipt_redeem(struct rota_receipt *receipt, struct rota_delivery *out,
			struct rota_error *err);

/* Fails the receipts of cancellations that have been cancelled since the last call. */
void rota_rendezvous_apply_cancellations(struct rota_rendezvous *rendezvous);

/* Fails the receipts that wait for a rank that will send nothing more. */
void rota_rendezvous_lose_peer(struct rota_rendezvous *rendezvous, uint32_t seat);

/* Once the endpoint has failed: fails every receipt, and discards every message. */
void rota_rendezvous_fail_all(struct rota_rendezvous *rendezvous);

/* Says that the rank in @seat has gone, and how. */
ROTA_COLD int rota_fail_rank_gone(const struct rota_endpoint *endpoint, uint32_t seat,
				  struct rota_error *err);

/* Puts the key before the message. */
ROTA_COLD void rota_key_blame(const char *text, struct rota_error *err);

#endif
