#include "base/clock.h"
#include "base/error.h"
#include "supervisor/hosts.h"

#define ROW_ENDS_AFTER_NS (60 * ROTA_SECOND)

enum {
	MOST_DOUBLINGS = 6
};

static int64_t delay_before_retry(const struct rota_recovery_policy *policy, unsigned in_a_row)
{
	return in_a_row ? policy->restart_delay_ns << ROTA_LESSER(in_a_row - 1, MOST_DOUBLINGS) : 0;
}

void rota_outage_begin(struct rota_supervisor *supervisor, struct rota_outage *outage,
		       const struct rota_error *cause, const char *remedy)
{
	struct rota_recovery *recovery = &supervisor->recovery;
	const unsigned limit = recovery->policy.max_restarts;
	const int64_t now_ns = rota_now_ns();

	if (!supervisor->started)
		rota_supervisor_fail(supervisor, cause);
	if (outage->ended_ns && now_ns - outage->ended_ns > ROW_ENDS_AFTER_NS)
		outage->in_a_row = 0;
	outage->number = ++recovery->outage_count;
	outage->ended_ns = 0;
	outage->is_for_good = outage->in_a_row >= limit;
	outage->retry_ns = now_ns + delay_before_retry(&recovery->policy, outage->in_a_row++);
	if (!outage->is_for_good)
		rota_error_set(&outage->cause, ROTA_UNAVAILABLE, "%s; it is being %s",
			       cause->message, remedy);
	else if (limit)
		rota_error_set(&outage->cause, ROTA_UNAVAILABLE,
			       "%s; it is down for good, having been %s %u time%s in a row",
			       cause->message, remedy, limit, limit == 1 ? "" : "s");
	else
		rota_error_set(&outage->cause, ROTA_UNAVAILABLE, "%s", cause->message);
}

static void resume(struct rota_timer *timer)
{
	timer->expired = NULL;
	rota_recovery_review(rota_container_of(timer, struct rota_supervisor, recovery.resumption));
}

bool rota_outage_is_due(struct rota_supervisor *supervisor, const struct rota_outage *outage)
{
	struct rota_timer *timer = &supervisor->recovery.resumption;
	struct rota_error err;

	if (outage->is_for_good || rota_supervisor_has_failed(supervisor))
		return false;
	if (outage->retry_ns <= rota_now_ns())
		return true;
	if (timer->expired && timer->deadline_ns <= outage->retry_ns)
		return false;
	timer->expired = resume;
	if (rota_reactor_set_timer(supervisor->reactor, timer, outage->retry_ns, &err))
		rota_supervisor_fail(supervisor, &err);
	return false;
}

bool rota_post_is_ready(const struct rota_post *post)
{
	return post->worker ? post->worker->is_ready && !post->worker->is_lost
			    : post->is_ready_afar;
}

static const struct rota_outage *worse(const struct rota_outage *a, const struct rota_outage *b)
{
	if (!a || a->is_for_good != b->is_for_good)
		return a && a->is_for_good ? a : b;
	/* What has ended a graph for good stays its cause. */
	return (a->number < b->number) == a->is_for_good ? a : b;
}

/* What keeps the graph from running; NULL if nothing does. */
static const struct rota_outage *find_obstacle(const struct rota_supervisor *supervisor,
					       unsigned graph)
{
	const struct rota_recovery *recovery = &supervisor->recovery;
	const struct rota_board *board = supervisor->board;
	const struct rota_outage *obstacle = NULL;

	for (uint32_t seat = 0; seat < board->device_count; seat++)
		if (rota_device_set_has(&board->graphs[graph].needs, seat) &&
		    !rota_post_is_ready(&recovery->posts[seat]))
			obstacle = worse(obstacle, &recovery->posts[seat].outage);
	for (uint32_t i = 0; i < board->clique_count; i++)
		if (recovery->formations[i].graphs >> graph & 1 &&
		    !rota_formation_is_ready(&recovery->formations[i]))
			obstacle = worse(obstacle, &recovery->formations[i].outage);
	return obstacle;
}

/* Says whether there is news for the members. */
static bool review_graph(struct rota_supervisor *supervisor, unsigned graph)
{
	struct rota_graph_record *record = &supervisor->board->graphs[graph];
	uint64_t *published = &supervisor->recovery.published_outages[graph];
	const struct rota_outage *obstacle = find_obstacle(supervisor, graph);

	if (!obstacle && atomic_load(&record->era) == ROTA_NO_ERA) {
		atomic_store(&record->era, rota_supervisor_next_incarnation(supervisor));
		return true;
	}
	/* A clique that is only waiting to form again has no cause of its own. */
	if (!obstacle || !obstacle->number || obstacle->ended_ns || obstacle->number == *published)
		return false;
	*published = obstacle->number;
	rota_graph_record_take_down(record, &obstacle->cause);
	atomic_store(&record->down_for_good, obstacle->is_for_good);
	return true;
}

static bool is_serving(const struct rota_board *board)
{
	for (unsigned graph = 0; graph < board->graph_count; graph++)
		if (atomic_load(&board->graphs[graph].era) == ROTA_NO_ERA)
			return false;
	return true;
}

static void lead(struct rota_supervisor *supervisor)
{
	bool has_news = false;

	rota_cliques_review(supervisor);
	for (unsigned graph = 0; graph < supervisor->board->graph_count; graph++)
		has_news |= review_graph(supervisor, graph);
	if (has_news)
		rota_supervisor_nudge_all(supervisor);
	if (rota_cliques_publish(supervisor))
		rota_supervisor_nudge_all(supervisor);
}

/* Callers hear first, and the slow work of starting processes comes last. */
void rota_recovery_review(struct rota_supervisor *supervisor)
{
	if (supervisor->board->hosts.index)
		rota_news_follow_leader(supervisor);
	else
		lead(supervisor);
	if (!supervisor->started && is_serving(supervisor->board))
		rota_supervisor_announce(supervisor);
	rota_supervisor_tell_all(supervisor);
	rota_workers_start(supervisor);
}
