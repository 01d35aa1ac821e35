/*
 * Keyed messages between ranks. Each key is a queue: either side may come first, sends never
 * block, and every receive completes exactly once.
 */
#ifndef ROTA_RENDEZVOUS_H
#define ROTA_RENDEZVOUS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <rota/rank.h>

#ifdef __cplusplus
extern "C" {
#endif

struct rota_key;
struct rota_cancellation;

enum {
	ROTA_MAX_KEY_BYTES = 4096,
	ROTA_MAX_SENDING_KEYS = 1 << 24,    /* that a rank has sent on and not closed */
	ROTA_MAX_UNREAD_MESSAGES = 1 << 18, /* sent to one rank that is making no calls */
	ROTA_MAX_UNRELEASED_GIB = 8,	    /* sent to one rank and not yet released by it */
};

struct rota_key_parts {
	const char *source; /* a device name, such as "/device:CPU:0" */
	uint64_t incarnation;
	const char *destination;
	const char *name;
	uint64_t frame;
	uint64_t iteration;
};

/* What one side tells the other about its memory. rota carries it and does not read it. */
struct rota_side {
	uint64_t device_context;
	uint32_t allocation_attributes;
};

struct rota_send_options {
	struct rota_side side;
	bool dead; /* the value of a branch not taken; the tensor may be NULL */
};

struct rota_receive_options {
	struct rota_side side;
	struct rota_cancellation *cancellation;
	int64_t timeout_ns; /* if positive, bounds a blocking receive */
};

struct rota_delivery {
	const struct rota_tensor *tensor; /* yours to release; NULL if a dead send had none */
	bool dead;
	struct rota_side sender;
	struct rota_side receiver;
};

/* One of @err and @delivery is NULL. No lock is held, so it may call rota again. */
typedef void rota_receive_callback(void *context, const struct rota_error *err,
				   const struct rota_delivery *delivery);

/** Write "source;incarnation;destination;name;frame:iteration". Returns as snprintf() does. */
ROTA_API int rota_key_format(char *text, size_t size_bytes, const struct rota_key_parts *parts);

/**
 * Parse @text once, for any number of sends (from its source) or receives (at its destination).
 * Keys meet only if their text is equal. Returns ROTA_INVALID_ARGUMENT naming the bad field.
 */
ROTA_API int rota_key_open(struct rota_rank *rank, const char *text, struct rota_key **out,
			   struct rota_error *err);

/** Messages and receives that are queued on the key stay queued. NULL is ignored. */
ROTA_API void rota_key_close(struct rota_key *key);

/**
 * Send a copy of @tensor. Never blocks, and the message arrives even if the sender makes no
 * further call. @options may be NULL.
 *
 * Returns ROTA_RESOURCE_EXHAUSTED past the limits above, ROTA_UNAVAILABLE if the destination has
 * gone, or the status of an abort.
 */
ROTA_API int rota_send(struct rota_key *key, const struct rota_tensor *tensor,
		       const struct rota_send_options *options, struct rota_error *err);

/**
 * Like rota_tensor_new(), for a tensor that will go to @key's destination. It may get memory that
 * has just come from there, and so is in this core's cache. Sent anywhere else, it may be copied.
 */
ROTA_API int rota_tensor_for(struct rota_key *key, const struct rota_spec *spec,
			     struct rota_tensor **out, struct rota_error *err);

/**
 * Like rota_send(), for a tensor that this rank got from rota; on success it is no longer yours.
 * One from rota_tensor_new() is not copied, whatever its size.
 */
ROTA_API int rota_hand_over(struct rota_key *key, const struct rota_tensor *tensor,
			    const struct rota_send_options *options, struct rota_error *err);

/**
 * Wait for the key's oldest message. @options may be NULL. A receive that fails consumes nothing.
 *
 * Returns ROTA_CANCELLED, ROTA_DEADLINE_EXCEEDED, ROTA_UNAVAILABLE if the source has gone and left
 * no message, or the status of an abort.
 */
ROTA_API int rota_receive(struct rota_key *key, const struct rota_receive_options *options,
			  struct rota_delivery *out, struct rota_error *err);

/**
 * Like rota_receive(), on the first of @count @keys of one rank that has a message, which *@index
 * names. Returns ROTA_UNAVAILABLE only when every source has gone.
 */
ROTA_API int rota_receive_any(struct rota_key *const *keys, unsigned count,
			      const struct rota_receive_options *options, unsigned *index,
			      struct rota_delivery *out, struct rota_error *err);

/**
 * Like rota_receive(), but returns at once. @callback runs exactly once, whatever goes wrong:
 * inside this call, inside a later call on the rank, or on the rank's progress thread. A rank's
 * callbacks run one at a time, in the order that their receives completed.
 */
ROTA_API void rota_receive_async(struct rota_key *key, const struct rota_receive_options *options,
				 rota_receive_callback *callback, void *context);

ROTA_API int rota_cancellation_new(struct rota_rank *rank, struct rota_cancellation **out,
				   struct rota_error *err);

/**
 * Fail the receives that wait with @cancellation, and later ones that find no message queued.
 * Works from any thread, until the rank leaves.
 */
ROTA_API void rota_cancel(struct rota_cancellation *cancellation);

/**
 * Receives that still wait with it go on waiting. NULL is ignored. Another thread's rota_cancel()
 * must have returned, which a receive that it has failed does not show.
 */
ROTA_API void rota_cancellation_free(struct rota_cancellation *cancellation);

#ifdef __cplusplus
}
#endif
#endif
