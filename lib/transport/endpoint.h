/*
 * A process's place in a job, as a worker, a client or a rank: its seat, its store, and a link to
 * each peer that the supervisor has introduced. One thread at a time uses it.
 */
#ifndef ROTA_TRANSPORT_ENDPOINT_H
#define ROTA_TRANSPORT_ENDPOINT_H

#include "base/array.h"
#include "base/clock.h"
#include "plan/plan.h"
#include "reactor/reactor.h"
#include "transport/bulletin.h"
#include "transport/control.h"
#include "transport/device_memory.h"
#include "transport/link.h"
#include "transport/trace.h"
#include "transport/waiting.h"

struct rota_endpoint;

/* Each may be NULL. The first two run inside rota_endpoint_attend(). */
struct rota_endpoint_events {
	/* The link is about to be shut. What the peer sent can still be read. */
	void (*peer_gone)(struct rota_endpoint *endpoint, struct rota_link *link);
	/* After the packets: look at whatever else may have drawn attention. */
	void (*attended)(struct rota_endpoint *endpoint);
	/* Fills in an empty edition of the bulletin. */
	void (*describe)(struct rota_endpoint *endpoint, struct rota_edition *edition);
};

struct rota_endpoint_config {
	int socket;	   /* to the supervisor */
	bool keeps_socket; /* the caller does; otherwise it is taken over, even on failure */
	uint32_t seat;	   /* for a rank; else ROTA_ANY_SEAT */
	enum rota_reactor_kind reactor;
	int64_t deadline_ns;
	const struct rota_endpoint_events *events;
	void *context;
};

struct rota_endpoint {
	struct rota_seat *seat;
	uint32_t attention_seen;
	uint32_t forks_seen;
	struct rota_outbox outbox;
	ROTA_ARRAY(struct rota_link *) links; /* those that are not shut */
	struct rota_envoy *envoy;	      /* NULL unless it has peers on other hosts */
	struct rota_waiter waiter;
	struct rota_tracing tracing;
	void *context;
	struct rota_error failure; /* once set, for good */
	struct rota_store store;
	struct rota_identity self;
	struct rota_board *board;
	struct rota_reactor *reactor;
	struct rota_watch socket;
	struct rota_watch bell;
	struct rota_publisher publisher;
	const struct rota_endpoint_events *events;
	bool owns_socket;
	bool complete;				/* all its devices have been introduced */
	ROTA_ARRAY(struct rota_link *) retired; /* gone, but with loans either way */
	unsigned plan_count;
	const struct rota_plan *plans[ROTA_MAX_GRAPHS];
	struct rota_link *by_seat[ROTA_MAX_SEATS];
	uint32_t
		introduced[ROTA_MAX_SEATS]; /* the last incarnation in each seat that it heard of */
	struct rota_device_memory device_memory;
};

/* How many forks lie between the first process and this one. */
extern uint32_t rota_forks;

/* Takes a seat, and waits to be introduced to the job's devices. */
int rota_endpoint_open(const struct rota_endpoint_config *config, struct rota_endpoint **out,
		       struct rota_error *err);

/* Leaves the job. Its memory and its seat stay until the user has released every tensor. */
void rota_endpoint_close(struct rota_endpoint *endpoint);

/* Reads the supervisor's packets and the board. Links may come and go. */
void rota_endpoint_attend(struct rota_endpoint *endpoint);

/*
 * Brings *@era up to date with @graph's, and says whether it has changed. It stays ROTA_NO_ERA
 * until the endpoint has the links that a new era needs.
 */
bool rota_endpoint_follow_era(const struct rota_endpoint *endpoint, unsigned graph, uint32_t *era);

/* Keeps the first failure. */
ROTA_COLD void rota_endpoint_fail(struct rota_endpoint *endpoint, const struct rota_error *error);

/* Stops reading a link that went wrong. A client is cut off; for a device, the endpoint fails. */
ROTA_COLD void rota_endpoint_blame(struct rota_endpoint *endpoint, struct rota_link *link,
				   const struct rota_error *error);

/* Makes the endpoint attend, waking it if need be. Works from any thread. */
void rota_endpoint_nudge(struct rota_endpoint *endpoint);
void rota_link_nudge(struct rota_link *link);

/* Has the other hosts hear of what the member has written on the board. Works from any thread. */
void rota_endpoint_notify_hosts(const struct rota_endpoint *endpoint);

/* Takes back what peers have returned and the user has released, and publishes what is left. */
void rota_endpoint_settle(struct rota_endpoint *endpoint);
void rota_endpoint_publish_usage(const struct rota_endpoint *endpoint);

static inline bool rota_endpoint_needs_attention(const struct rota_endpoint *endpoint)
{
	return atomic_load_explicit(&endpoint->seat->attention, memory_order_relaxed) !=
	       endpoint->attention_seen;
}

static inline bool rota_endpoint_is_inherited(const struct rota_endpoint *endpoint)
{
	return endpoint->forks_seen != rota_forks;
}

/* Attends if there is a need, and returns the endpoint's failure. */
static ROTA_ALWAYS_INLINE int rota_endpoint_check(struct rota_endpoint *endpoint,
						  struct rota_error *err)
{
	if (rota_unlikely(rota_endpoint_needs_attention(endpoint) ||
			  rota_endpoint_is_inherited(endpoint)))
		rota_endpoint_attend(endpoint);
	if (rota_likely(!endpoint->failure.code))
		return ROTA_OK;
	return rota_fail_as(err, &endpoint->failure);
}

/* Takes over @value. Returns an error only if the message makes no sense. */
typedef int rota_message_handler(void *context, struct rota_link *link, struct rota_value *value,
				 struct rota_error *err);

/* Passes the message that was peeked to @handler. False if the link has been shut. */
static ROTA_ALWAYS_INLINE bool rota_endpoint_deliver(struct rota_endpoint *endpoint,
						     struct rota_link *link,
						     const struct rota_message *message,
						     rota_message_handler *handler)
{
	struct rota_error err;
	struct rota_value *value = rota_link_take(link, message, &err);

	if (rota_likely(value && handler(endpoint->context, link, value, &err) == ROTA_OK))
		return true;
	rota_endpoint_blame(endpoint, link, &err);
	return false;
}

/* Delivers up to @limit messages from each link, and says whether anything has moved. */
static ROTA_ALWAYS_INLINE bool rota_endpoint_poll(struct rota_endpoint *endpoint, unsigned limit,
						  rota_message_handler *handler)
{
	bool any = false;

	if (rota_unlikely(endpoint->envoy))
		any = rota_envoy_poll(endpoint->envoy);
	for (size_t i = 0; i < endpoint->links.count; i++) {
		struct rota_link *link = endpoint->links.items[i];

		for (unsigned taken = 0; taken < limit; taken++) {
			const struct rota_message *message = rota_link_peek(link);

			if (!message)
				break;
			any = true;
			if (!rota_endpoint_deliver(endpoint, link, message, handler))
				break;
		}
	}
	return any;
}

/* Call between polls. Spins, yields or sleeps if the last found nothing. False once too late. */
static ROTA_ALWAYS_INLINE bool rota_endpoint_go_on(struct rota_endpoint *endpoint,
						   struct rota_wait *wait, bool progressed)
{
	if (progressed) {
		*wait = ROTA_WAIT_UNTIL(wait->deadline_ns);
		if (wait->deadline_ns != ROTA_NEVER && rota_now_ns() >= wait->deadline_ns)
			return false;
		if (rota_unlikely(endpoint->waiter.guard))
			rota_guard_give_way(endpoint->waiter.guard);
		return true;
	}
	if (rota_unlikely(endpoint->outbox.lent_bytes | endpoint->waiter.cold_bytes))
		rota_endpoint_warm(endpoint);
	wait->polled += endpoint->links.count + 1;
	if (wait->began_ns) { /* the answer is not about to come */
		wait->polled += ROTA_POLLS_PER_RELAX;
		rota_relax();
	}
	if (rota_likely(wait->polled < endpoint->waiter.polls_between_pauses))
		return true;
	return rota_endpoint_pause(endpoint, wait);
}

#endif
