/* Joining, leaving and aborting a job of ranks. */
#include "rank/rank.h"

#include <stdlib.h>

int rota_rank_handle_other(struct rota_rank *rank, struct rota_link *from, struct rota_value *value,
			   struct rota_error *err)
{
	if (value->envelope.kind == ROTA_MESSAGE_DEFINE_KEY)
		return rota_rendezvous_learn_key(&rank->rendezvous, from, value, err);
	if (value->envelope.kind == ROTA_MESSAGE_PROBE) {
		rota_groups_hear_probe(rank, from, value);
		return ROTA_OK;
	}
	rota_value_drop(value);
	return rota_fail(err, ROTA_INTERNAL, "a message is of no kind that ranks send");
}

void rota_rank_drain(struct rota_rank *rank, struct rota_link *link, const struct rota_key *key)
{
	/* No more than can have been there at the start, however fast the peer goes on sending. */
	for (unsigned left = 2 * ROTA_MAX_UNREAD_MESSAGES; left && !link->shut; left--) {
		const struct rota_message *message =
			key && key->messages.first ? NULL : rota_link_peek(link);

		if (!message)
			return;
		rota_endpoint_deliver(rank->endpoint, link, message, rota_rank_handle);
	}
}

static void peer_gone(struct rota_endpoint *endpoint, struct rota_link *link)
{
	struct rota_rank *rank = endpoint->context;
	struct rota_error failure;

	/* If it aborted and then left, the abort is what others must hear of. */
	if (rota_board_failure(endpoint->board, &failure))
		rota_endpoint_fail(endpoint, &failure);
	if (endpoint->failure.code || rank->rendezvous.peers[link->peer.seat].gone)
		return;
	rota_rank_drain(rank, link, NULL);
	rota_rendezvous_lose_peer(&rank->rendezvous, link->peer.seat);
	rank->has_lost_peer = true;
	rota_groups_reconsider(&rank->groups);
}

/* A rank that has left keeps its seat for as long as its user holds a tensor. */
static void attended(struct rota_endpoint *endpoint)
{
	struct rota_rank *rank = endpoint->context;

	rota_rendezvous_apply_cancellations(&rank->rendezvous);
	for (unsigned seat = 0; seat < rota_rank_count(rank); seat++)
		if (endpoint->by_seat[seat] && atomic_load(&endpoint->board->seats[seat].left_ns))
			peer_gone(endpoint, endpoint->by_seat[seat]);
}

const struct rota_endpoint_events rota_rank_events = { peer_gone, attended, rota_rank_describe };

void rota_rank_wind_up(struct rota_rank *rank)
{
	rank->wound_up = true;
	rota_rendezvous_fail_all(&rank->rendezvous);
	rota_groups_reconsider(&rank->groups);
	rota_value_queue_clear(&rank->groups.early);
}

int rota_rank_join_unbound(const char *job, unsigned index, int64_t timeout_ns,
			   struct rota_rank **out, struct rota_error *err)
{
	struct rota_rank *rank = calloc(1, sizeof(*rank));
	struct rota_endpoint_config config = {
		.seat = ROTA_LESSER(index, ROTA_ANY_SEAT - 1),
		.reactor = ROTA_REACTOR_EPOLL, /* any of its threads may be the one that sleeps */
		.deadline_ns = rota_deadline_after(timeout_ns),
		.events = &rota_rank_events,
		.context = rank,
	};
	int rc = rank ? rota_control_connect(job, &config.socket, err) : rota_fail_memory(err);

	if (!rc)
		rc = rota_endpoint_open(&config, &rank->endpoint, err);
	if (rc) {
		free(rank);
		return rc;
	}

	struct rota_endpoint *endpoint = rank->endpoint;

	if (endpoint->envoy)
		rota_envoy_await_contact(endpoint->envoy);
	rota_rendezvous_init(&rank->rendezvous, endpoint);
	endpoint->waiter.before_sleep = rota_groups_watch;
	rc = rota_groups_init(rank, err);
	if (rc)
		rota_rank_leave(rank);
	else
		*out = rank;
	return rc;
}

int rota_rank_join(const char *job, unsigned index, int64_t timeout_ns, struct rota_rank **out,
		   struct rota_error *err)
{
	struct rota_rank *rank = NULL;
	int rc = rota_rank_join_unbound(job, index, timeout_ns, &rank, err);

	if (!rc)
		rc = rota_placement_apply(&rank->endpoint->board->placements[index], err);
	if (rc)
		rota_rank_leave(rank);
	else
		*out = rank;
	return rc;
}

/* These links stay until the rank leaves, so any thread may call this. */
static void nudge_peers(struct rota_rank *rank)
{
	for (unsigned seat = 0; seat < rota_rank_count(rank); seat++)
		if (rank->endpoint->by_seat[seat])
			rota_link_nudge(rank->endpoint->by_seat[seat]);
	rota_endpoint_notify_hosts(rank->endpoint);
}

void rota_rank_leave(struct rota_rank *rank)
{
	struct rota_error leaving;

	if (!rank)
		return;
	rota_error_set(&leaving, ROTA_CANCELLED, "this rank has left the job");
	(void)rota_rank_enter(rank, NULL);
	rota_endpoint_fail(rank->endpoint, &leaving);
	rota_rank_wind_up(rank);
	rota_rank_stop_thread(rank);
	rota_rank_exit(rank);
	if (!rota_endpoint_is_inherited(rank->endpoint)) {
		if (rank->endpoint->envoy)
			rota_envoy_finish(rank->endpoint->envoy);
		atomic_store(&rank->endpoint->seat->left_ns, rota_now_ns());
		nudge_peers(rank);
	}
	while (rank->spare_receipts) {
		struct rota_receipt *receipt = rank->spare_receipts;

		rank->spare_receipts = receipt->context;
		free(receipt);
	}
	rota_groups_deinit(&rank->groups);
	rota_rendezvous_deinit(&rank->rendezvous);
	rota_endpoint_close(rank->endpoint);
	free(rank);
}

unsigned rota_rank_index(const struct rota_rank *rank)
{
	return rank->endpoint->self.seat;
}

unsigned rota_rank_count(const struct rota_rank *rank)
{
	return rank->endpoint->board->device_count;
}

int rota_rank_abort(struct rota_rank *rank, enum rota_code code, const char *message,
		    struct rota_error *err)
{
	/* A rank's threads share its one record on the board. */
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	struct rota_endpoint *endpoint = rank->endpoint;
	struct rota_error failure;

	if (code == ROTA_OK || strcmp(rota_code_name(code), "UNKNOWN") == 0)
		return rota_fail(err, ROTA_INVALID_ARGUMENT,
				 "an abort needs an error's code, not %d", code);
	if (rota_endpoint_is_inherited(endpoint))
		return rota_endpoint_check(endpoint, err);
	rota_error_set(&failure, code, "%s", message ? message : "");
	pthread_mutex_lock(&lock);
	rota_board_fail(endpoint->board, endpoint->self.seat, &failure);
	pthread_mutex_unlock(&lock);
	rota_endpoint_nudge(endpoint);
	nudge_peers(rank);
	return ROTA_OK;
}
