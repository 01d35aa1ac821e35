/* A collective's life on a rank: queued on its group, run, waited for and freed. */
#include <stdlib.h>

#include "rank/rank.h"

/* Only once nothing can be done without it: a rank may leave as soon as it has its result. */
static ROTA_COLD int check_members(const struct rota_group *group,
				   const struct rota_exchange *exchange, struct rota_error *err)
{
	const struct rota_rank *rank = group->rank;

	for (unsigned i = 0; i < group->clique.size; i++) {
		const unsigned seat = rota_clique_seat(&group->clique, i);

		if (rank->rendezvous.peers[seat].gone && !group->inboxes[i].first &&
		    rota_exchange_needs(exchange, i))
			return rota_fail_rank_gone(rank->endpoint, seat, err);
	}
	return ROTA_OK;
}

/* Before its buffers are touched, since a bad one is the likeliest cause of a crash. */
static ROTA_ALWAYS_INLINE void record(const struct rota_group *group, const struct rota_work *work)
{
	if (rota_unlikely(work->call.exchange.refusal))
		return;
	*group->last_call = (struct rota_call_record){
		.number = group->finished + 1,
		.root = work->call.exchange.envelope.call.route,
		.count = work->call.spec.dims[0],
		.dtype = (uint16_t)work->call.spec.dtype,
		.flags = work->call.exchange.envelope.flags,
		.group_size = (uint16_t)group->clique.size,
		.is_running = true,
	};
}

/* Of the group's first. */
static ROTA_ALWAYS_INLINE void trace(const struct rota_group *group, enum rota_trace_kind kind)
{
	const struct rota_exchange *exchange = &group->first->call.exchange;

	rota_trace(&group->rank->endpoint->tracing, .kind = kind, .tag = group->id,
		   .sequence = (uint32_t)group->finished + 1, .node = exchange->envelope.flags,
		   .amount = rota_trace_amount(exchange->block_bytes));
}

static ROTA_ALWAYS_INLINE void finish_first(struct rota_group *group)
{
	struct rota_work *work = group->first;

	rota_exchange_end(&work->call.exchange);
	trace(group, ROTA_TRACE_RETURN);
	group->last_call->is_running = false;
	work->group = NULL;
	group->first = work->next;
	group->finished++;
	group->rank->groups.unfinished--;
}

/* The others may have all they need from a rank that went, and be waiting for this one. */
void rota_group_break(struct rota_group *group, const struct rota_error *cause,
		      const struct rota_error *farewell)
{
	const struct rota_envelope envelope = { ROTA_MESSAGE_COLLECTIVE, ROTA_FLAG_LAST,
						.call.instance = group->finished,
						.tag = group->id };
	struct rota_rank *rank = group->rank;
	struct rota_error err;

	if (group->broken.code)
		return;
	(void)rota_fail_as(&group->broken, cause);
	for (unsigned i = 0; i < group->clique.size; i++) {
		struct rota_link *link = group->clique.links[i];

		rota_value_queue_clear(&group->inboxes[i]);
		if (link && !rank->endpoint->failure.code &&
		    !rank->rendezvous.peers[link->peer.seat].gone &&
		    rota_link_send_error(link, envelope, farewell, &err))
			rota_endpoint_fail(rank->endpoint, &err);
	}
	for (; group->first; finish_first(group))
		(void)rota_fail_as(&group->first->outcome, &group->broken);
}

/*
 * With @fresh, the first has not begun. Doorbells are left until the rank pauses or returns: their
 * fence would make it wait for its own message to leave before it fetched the others'.
 */
static ROTA_ALWAYS_INLINE void advance(struct rota_group *group, bool fresh)
{
	for (struct rota_work *work; (work = group->first); fresh = true) {
		struct rota_exchange *exchange = &work->call.exchange;

		if (fresh || rota_unlikely(group->rank->groups.unfinished > 1))
			record(group, work);
		if (fresh)
			trace(group, ROTA_TRACE_CALL);

		int rc = fresh ? rota_exchange_begin(exchange, &work->outcome) : ROTA_OK;

		if (!rc)
			rc = rota_exchange_advance(exchange, &work->outcome);
		if (rota_exchange_is_done(exchange)) {
			finish_first(group);
			continue;
		}
		if (!rc && rota_unlikely(group->finished >= group->doomed))
			rc = rota_fail_as(&work->outcome, &group->doom);
		if (!rc && rota_unlikely(group->rank->has_lost_peer))
			rc = check_members(group, exchange, &work->outcome);
		if (rota_unlikely(rc))
			rota_group_break(group, &work->outcome, &work->outcome);
		break;
	}
}

void rota_group_advance(struct rota_group *group)
{
	advance(group, false);
}

static ROTA_ALWAYS_INLINE void submit(struct rota_work *work, struct rota_group *group,
				      const struct rota_collective *call)
{
	work->rank = group->rank;
	if (rota_unlikely(group->broken.code)) {
		work->group = NULL;
		(void)rota_fail_as(&work->outcome, &group->broken);
		return;
	}
	rota_work_describe(work, group, call);
	work->group = group;
	work->next = NULL;
	work->stalled_ns = 0;
	work->outcome.code = ROTA_OK;
	work->call.exchange.held.first = NULL;
	*(group->first ? &group->last->next : &group->first) = work;
	group->last = work;
	group->rank->groups.unfinished++;
	if (group->first == work)
		advance(group, true);
}

static ROTA_ALWAYS_INLINE bool is_on_progress_thread(const struct rota_rank *rank)
{
	return rota_unlikely(rank->calling_back) && rank->endpoint->waiter.guard &&
	       pthread_equal(pthread_self(), rank->progress_thread);
}

/* For one thread only: the waits of two need not end in the reverse of their order. */
static ROTA_ALWAYS_INLINE void note_blocking(struct rota_rank *rank, const struct rota_work *work)
{
	if (rank->sharing != ROTA_SHARED_BY_MANY && !is_on_progress_thread(rank))
		rank->groups.blocking = work;
}

/* False if it is still running at @deadline_ns, or the wait is interrupted. */
static ROTA_ALWAYS_INLINE bool await(struct rota_rank *rank, const struct rota_work *work,
				     int64_t deadline_ns)
{
	const struct rota_work *outer = rank->groups.blocking;
	struct rota_wait wait = ROTA_WAIT_UNTIL(deadline_ns);

	note_blocking(rank, deadline_ns == ROTA_NEVER ? work : NULL);
	rank->blockers++;
	while (work->group && rota_rank_progress(rank, &wait))
		continue;
	rank->blockers--;
	note_blocking(rank, outer);
	return !work->group;
}

/* Which of the two came first would differ from rank to rank. */
static int check_not_nested(const struct rota_group *group, struct rota_error *err)
{
	const struct rota_work *blocking = group->rank->groups.blocking;

	if (rota_likely(!blocking || blocking->group != group))
		return ROTA_OK;
	return rota_fail(err, ROTA_FAILED_PRECONDITION,
			 "rank %u is in another collective of %s already",
			 rota_rank_index(group->rank), rota_group_text(group).text);
}

static ROTA_COLD void cancel(struct rota_work *work)
{
	struct rota_error cause;

	rota_error_set(&cause, ROTA_CANCELLED, "rank %u has cancelled a collective of %s",
		       rota_rank_index(work->rank), rota_group_text(work->group).text);
	rota_group_break(work->group, &cause, &cause);
}

int rota_collective_run(struct rota_group *group, const struct rota_collective *collective,
			struct rota_error *err)
{
	struct rota_rank *rank = group->rank;
	struct rota_work work;
	int rc = rota_rank_enter(rank, err);

	if (!rc)
		rc = check_not_nested(group, err);
	if (!rc) {
		submit(&work, group, collective);
		if (rota_unlikely(!await(rank, &work, ROTA_NEVER)))
			cancel(&work);
		if (rota_unlikely(work.outcome.code))
			rc = rota_fail_as(err, &work.outcome);
	}
	rota_rank_exit(rank);
	return rc; /* NOLINT(clang-analyzer-core.StackAddressEscape): it has left its group */
}

static int take_work(struct rota_groups *groups, struct rota_work **out, struct rota_error *err)
{
	if ((*out = groups->spare_works)) {
		groups->spare_works = (*out)->next;
		return ROTA_OK;
	}
	if (groups->work_count == ROTA_MAX_WORKS)
		return rota_fail(err, ROTA_RESOURCE_EXHAUSTED,
				 "this rank holds %d works, which is the limit", ROTA_MAX_WORKS);
	if (!(*out = malloc(sizeof(**out))))
		return rota_fail_memory(err);
	(*out)->older = groups->newest_work;
	groups->newest_work = *out;
	groups->work_count++;
	return ROTA_OK;
}

int rota_collective_start(struct rota_group *group, const struct rota_collective *collective,
			  struct rota_work **out, struct rota_error *err)
{
	struct rota_rank *rank = group->rank;
	struct rota_work *work;
	int rc = rota_rank_enter(rank, err);

	if (!rc)
		rc = check_not_nested(group, err);
	if (!rc)
		rc = rota_rank_start_thread(rank, err);
	if (!rc)
		rc = take_work(&rank->groups, &work, err);
	if (!rc) {
		submit(work, group, collective);
		/* The progress thread may be asleep, and has another timeout to keep. */
		if (group->first == work)
			rota_endpoint_stir(rank->endpoint);
		*out = work;
	}
	rota_rank_exit(rank);
	return rc;
}

bool rota_work_poll(struct rota_work *work)
{
	struct rota_rank *rank = work->rank;

	if (rota_rank_enter(rank, NULL) == ROTA_OK && work->group)
		rota_endpoint_poll(rank->endpoint, 1, rota_rank_handle);

	bool finished = !work->group;

	rota_rank_exit(rank);
	return finished;
}

int rota_work_wait(struct rota_work *work, int64_t timeout_ns, struct rota_error *err)
{
	struct rota_rank *rank = work->rank;
	int rc = ROTA_OK;

	(void)rota_rank_enter(rank, NULL);
	if (!await(rank, work, rota_deadline_after(timeout_ns))) {
		rc = ROTA_DEADLINE_EXCEEDED;
		rota_group_explain_wait(work->group, rc, err);
		rota_error_prefix(err, "still running after %g ms: ", (double)timeout_ns / ROTA_MS);
	} else if (work->outcome.code) {
		rc = rota_fail_as(err, &work->outcome);
	}
	rota_rank_exit(rank);
	return rc;
}

void rota_work_free(struct rota_work *work)
{
	if (!work)
		return;

	struct rota_rank *rank = work->rank;

	(void)rota_rank_enter(rank, NULL);
	if (work->group)
		cancel(work);
	work->next = rank->groups.spare_works;
	rank->groups.spare_works = work;
	rota_rank_exit(rank);
}
