/*
 * Collectives that get no further: timeouts, and deadlocks between groups.
 *
 * A rank that has been blocked for a while sends a probe to the one that it waits for. If that has
 * sent nothing since, and cannot until it hears from a third, it passes the probe on. A probe that
 * comes back has been round a cycle, and has collected its description.
 */
#include <stdio.h>

#include "rank/rank.h"

#define FIRST_PROBE_NS (100 * ROTA_MS)
#define MOST_BETWEEN_PROBES_NS (2 * ROTA_SECOND)

/* Its envelope's tag is the group in which the sender waits. */
struct probe {
	uint64_t origin_group;
	int64_t origin_stalled_ns; /* tells one wait from another */
	uint32_t origin;
	uint32_t hops;
	uint32_t position; /* up to which the sender has read the receiver's ring */
	char story[ROTA_MESSAGE_BYTES];
};

static struct rota_link *awaited_link(const struct rota_group *group)
{
	return group->clique.links[rota_exchange_awaited(&group->first->call.exchange)];
}

void rota_group_explain_wait(const struct rota_group *group, int code, struct rota_error *err)
{
	const struct rota_exchange *exchange = &group->first->call.exchange;

	rota_error_set(err, code, "rank %u is in %s in %s, and waits for rank %u",
		       group->clique.seat, rota_call_text(&exchange->envelope, exchange->spec).text,
		       rota_group_text(group).text, awaited_link(group)->peer.seat);
}

/* One that cannot be sent is made up for by the next. */
static void send_probe(const struct rota_group *group, struct probe *probe)
{
	const struct rota_envelope envelope = { ROTA_MESSAGE_PROBE, .tag = group->id };
	const struct rota_tensor body = { probe, sizeof(*probe), { .dtype = ROTA_BYTES } };
	const size_t length = strnlen(probe->story, sizeof(probe->story) - 1);
	struct rota_link *link = awaited_link(group);
	struct rota_error wait;

	rota_group_explain_wait(group, ROTA_INVALID_ARGUMENT, &wait);
	snprintf(probe->story + length, sizeof(probe->story) - length, "%s%.500s",
		 length ? "; " : "", wait.message);
	probe->position = rota_ring_tally(&link->in);
	(void)rota_link_send_copy(link, &envelope, &body, NULL);
	rota_outbox_flush(link->outbox);
}

/* The group whose oldest collective must get further before this rank sends anything in @id. */
static const struct rota_group *obstacle_to(struct rota_rank *rank, uint64_t id)
{
	const struct rota_group *group = rota_groups_find(&rank->groups, id);

	if (group && group->first)
		return group;
	if (!rank->groups.blocking || rank->rendezvous.callbacks_waiting || rank->calling_back)
		return NULL;
	return rank->groups.blocking->group;
}

void rota_groups_hear_probe(struct rota_rank *rank, struct rota_link *from,
			    struct rota_value *message)
{
	const struct rota_group *group = obstacle_to(rank, message->envelope.tag);
	struct probe probe = { 0 };
	struct rota_error deadlock;

	memcpy(&probe, message->tensor.data,
	       ROTA_LESSER(message->tensor.size_bytes, sizeof(probe) - sizeof(uint64_t)));
	rota_value_drop(message);
	if (!group || probe.position != rota_ring_tally(&from->out) ||
	    ++probe.hops > 4 * ROTA_MAX_DEVICES)
		return;
	if (probe.origin != group->clique.seat || probe.origin_group != group->id) {
		send_probe(group, &probe);
	} else if (probe.origin_stalled_ns == group->first->stalled_ns) {
		rota_error_set(&deadlock, ROTA_INVALID_ARGUMENT,
			       "ranks make their collectives in different orders: %s", probe.story);
		(void)rota_rank_abort(rank, deadlock.code, deadlock.message, NULL);
	}
}

static void time_out(struct rota_group *group)
{
	struct rota_error late;

	rota_group_explain_wait(group, ROTA_DEADLINE_EXCEEDED, &late);
	rota_error_prefix(&late, "timed out after %g s: ", (double)group->timeout_ns / ROTA_SECOND);
	rota_group_break(group, &late, &late);
	rota_outbox_flush(&group->rank->endpoint->outbox);
}

/* Probes that cross cancel each other, so each rank keeps slightly different times. */
static int64_t probe_if_due(const struct rota_group *group, int64_t now_ns)
{
	struct rota_work *work = group->first;

	if (now_ns >= work->probe_ns) {
		send_probe(group, &(struct probe){ group->id, work->stalled_ns,
						   .origin = group->clique.seat });
		work->probe_ns = now_ns + group->clique.seat * ROTA_MS +
				 ROTA_LESSER(now_ns - work->stalled_ns, MOST_BETWEEN_PROBES_NS);
	}
	return work->probe_ns;
}

/* Returns when to look again. */
static int64_t watch(struct rota_group *group, int64_t now_ns)
{
	const struct rota_work *blocking = group->rank->groups.blocking;
	struct rota_work *work = group->first;
	int64_t next_ns = ROTA_NEVER;

	if (!work->stalled_ns) {
		work->stalled_ns = now_ns;
		work->probe_ns = now_ns + FIRST_PROBE_NS;
	}
	if (group->timeout_ns > 0 && group->timeout_ns < ROTA_NEVER - work->stalled_ns)
		next_ns = work->stalled_ns + group->timeout_ns;
	if (now_ns >= next_ns) {
		time_out(group);
		return now_ns;
	}
	if (!blocking || blocking->group != group)
		return next_ns;

	const int64_t probe_ns = probe_if_due(group, now_ns);

	return ROTA_LESSER(next_ns, probe_ns);
}

void rota_groups_watch(struct rota_endpoint *endpoint, int64_t *wake_ns)
{
	struct rota_rank *rank = endpoint->context;

	if (!rank->groups.unfinished)
		return;

	const int64_t now_ns = rota_now_ns();

	rota_list_for_each(place, &rank->groups.list) {
		struct rota_group *group = rota_container_of(place, struct rota_group, place);
		const int64_t next_ns = group->first ? watch(group, now_ns) : ROTA_NEVER;

		*wake_ns = ROTA_LESSER(*wake_ns, next_ns);
	}
}
