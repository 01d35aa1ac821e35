/* Bringing this host's board and stand-ins into line with what the others have published. */
#include "base/clock.h"
#include "base/error.h"
#include "supervisor/hosts.h"

static void end_text(struct rota_error *error)
{
	error->message[sizeof(error->message) - 1] = '\0';
}

static void empty_seat(struct rota_member *member)
{
	atomic_store(&member->supervisor->board->seats[member->seat].oldest_alive,
		     member->incarnation + 1);
	rota_member_unseat(member);
	rota_member_free(member);
}

static int fill_seat(struct rota_supervisor *supervisor, uint32_t seat,
		     const struct rota_seat_news *news, struct rota_error *err)
{
	if (!news->incarnation)
		return ROTA_OK;

	struct rota_member *member =
		supervisor->seated[seat]
			?: rota_member_add_stand_in(supervisor, seat, news->incarnation, news->pid);

	if (!member)
		return rota_fail_memory(err);
	if (member->fds.count || !news->address.size_bytes)
		return ROTA_OK;

	int rc = rota_control_pack(&news->address, sizeof(news->address), member->fds.items, err);

	member->fds.count = !rc;
	return rc;
}

static void mirror_outage(struct rota_supervisor *supervisor, uint32_t seat,
			  const struct rota_seat_news *news)
{
	struct rota_worker_record *record = &supervisor->board->workers[seat];
	struct rota_post *post = &supervisor->recovery.posts[seat];

	atomic_store(&record->state, news->state);
	atomic_store(&record->restarts, news->restarts);
	memcpy(record->last_loss, news->last_loss, sizeof(record->last_loss));
	if (news->outage_number == post->outages_afar)
		return;
	post->outages_afar = news->outage_number;
	post->outage =
		(struct rota_outage){ news->cause, ++supervisor->recovery.outage_count,
				      .is_for_good = news->state == ROTA_WORKER_DOWN_FOR_GOOD };
}

/* A worker's eras end before its successor is seated, even if the news of both comes at once. */
static int mirror_worker_or_client(struct rota_supervisor *supervisor, uint32_t seat,
				   const struct rota_seat_news *news, struct rota_error *err)
{
	struct rota_member *member = supervisor->seated[seat];
	struct rota_post *post =
		seat < supervisor->board->device_count ? &supervisor->recovery.posts[seat] : NULL;

	if (post)
		mirror_outage(supervisor, seat, news);
	if (member && member->incarnation != news->incarnation) {
		if (post)
			post->is_ready_afar = false;
		empty_seat(member);
		rota_recovery_review(supervisor);
	}

	int rc = fill_seat(supervisor, seat, news, err);

	if (!rc && post && news->incarnation && news->state == ROTA_WORKER_READY) {
		post->is_ready_afar = true;
		post->outage.ended_ns = rota_now_ns();
	}
	rota_recovery_review(supervisor);
	return rc;
}

/* Once all have been introduced here, one that gives up joining there has gone for good. */
static int mirror_rank(struct rota_supervisor *supervisor, uint32_t seat,
		       const struct rota_seat_news *news, struct rota_error *err)
{
	struct rota_member *member = supervisor->seated[seat];
	struct rota_seat *place = &supervisor->board->seats[seat];
	const bool is_replaced = member && member->incarnation != news->incarnation;

	if (is_replaced && !supervisor->assembled)
		empty_seat(member);

	int rc = supervisor->assembled ? ROTA_OK : fill_seat(supervisor, seat, news, err);

	member = supervisor->seated[seat];
	if (news->has_left && !atomic_load(&place->left_ns))
		atomic_store(&place->left_ns, rota_now_ns());
	if (member && (news->is_gone || (is_replaced && supervisor->assembled)))
		rota_ranks_see_off_stand_in(member);
	rota_supervisor_review_ranks(supervisor);
	rota_supervisor_nudge_all(supervisor);
	if (news->has_exited)
		rota_ranks_note_exit_afar(supervisor, seat, news->status);
	rota_supervisor_stop_if_deserted(supervisor);
	return rc;
}

static bool apply_seat(struct rota_supervisor *supervisor, unsigned host, struct rota_news *news)
{
	const struct rota_board *board = supervisor->board;
	const uint32_t seat = news->subject;
	struct rota_error err;

	if (seat >= (board->has_ranks ? board->device_count : ROTA_MAX_SEATS) ||
	    !rota_board_is_far(board, seat) || (host && rota_board_host_of(board, seat) != host))
		return false;
	end_text(&news->seat.cause);
	supervisor->federation->seats[seat] = news->seat;
	rota_hosts_spread(supervisor, news, host);
	if ((board->has_ranks ? mirror_rank : mirror_worker_or_client)(supervisor, seat,
								       &news->seat, &err))
		rota_supervisor_fail(supervisor, &err);
	return true;
}

/* It is published before any more of that host's news is passed on. */
static bool apply_failure(struct rota_supervisor *supervisor, struct rota_news *news)
{
	struct rota_board *board = supervisor->board;

	end_text(&news->error);
	if (news->subject < board->device_count && rota_board_is_far(board, news->subject)) {
		rota_board_fail(board, news->subject, &news->error);
		rota_supervisor_nudge_all(supervisor);
	} else if (!rota_supervisor_has_failed(supervisor)) {
		rota_supervisor_fail(supervisor, &news->error);
	}
	rota_news_publish(supervisor);
	return true;
}

static bool follow_graph(struct rota_supervisor *supervisor, unsigned graph)
{
	const struct rota_graph_news *news = &supervisor->federation->graphs[graph];
	struct rota_graph_record *record = &supervisor->board->graphs[graph];
	const bool holds = news->seating == rota_seating_digest(supervisor->board, &record->needs);
	const uint32_t era = holds ? news->era : ROTA_NO_ERA;

	return atomic_exchange(&record->era, era) != era;
}

/* A worker that reads the id checks afterwards that the incarnation has not changed. */
static bool follow_clique(struct rota_supervisor *supervisor, unsigned number)
{
	const struct rota_clique_news *news = &supervisor->federation->cliques[number];
	struct rota_clique_record *record = &supervisor->board->cliques[number];
	const bool holds = news->seating ==
			   rota_seating_digest(supervisor->board,
					       &supervisor->recovery.formations[number].needs);
	const uint32_t incarnation = holds ? news->incarnation : 0;
	const bool is_new = atomic_exchange(&record->incarnation, incarnation) != incarnation;

	atomic_store(&record->formed, holds && news->formed);
	if (atomic_load(&record->offered) == news->offered)
		return is_new;
	memcpy(record->id, news->id, sizeof(record->id));
	atomic_store(&record->offered, news->offered);
	return true;
}

void rota_news_follow_leader(struct rota_supervisor *supervisor)
{
	bool has_news = false;

	for (unsigned graph = 0; graph < supervisor->board->graph_count; graph++)
		has_news |= follow_graph(supervisor, graph);
	for (unsigned number = 0; number < supervisor->board->clique_count; number++)
		has_news |= follow_clique(supervisor, number);
	if (has_news)
		rota_supervisor_nudge_all(supervisor);
}

static bool apply_from_leader(struct rota_supervisor *supervisor, struct rota_news *news)
{
	struct rota_federation *federation = supervisor->federation;
	struct rota_board *board = supervisor->board;

	if (news->kind == ROTA_NEWS_HORIZON) {
		atomic_store(&board->hosts.horizon, news->subject);
		rota_supervisor_nudge_all(supervisor);
		return true;
	}
	if (news->kind == ROTA_NEWS_GRAPH && news->subject < board->graph_count) {
		end_text(&news->graph.cause);
		federation->graphs[news->subject] = news->graph;
		if (news->graph.cause.code)
			rota_graph_record_take_down(&board->graphs[news->subject],
						    &news->graph.cause);
		atomic_store(&board->graphs[news->subject].down_for_good,
			     news->graph.down_for_good);
		rota_supervisor_nudge_all(supervisor);
	} else if (news->kind == ROTA_NEWS_CLIQUE && news->subject < board->clique_count) {
		federation->cliques[news->subject] = news->clique;
	} else {
		return false;
	}
	rota_recovery_review(supervisor);
	return true;
}

static void mirror_meter(struct rota_stage_record *record, const struct rota_meter_news *news)
{
	atomic_store(&record->rows, news->rows);
	atomic_store(&record->batches, news->batches);
	atomic_store(&record->failures, news->failures);
	atomic_store(&record->queue_ns, news->queue_ns);
	atomic_store(&record->compute_ns, news->compute_ns);
}

static bool apply_from_follower(struct rota_supervisor *supervisor, unsigned host,
				struct rota_news *news)
{
	if (news->kind == ROTA_NEWS_METER && news->subject < ROTA_MAX_STAGES) {
		mirror_meter(&supervisor->board->stages[news->subject], &news->meter);
		return true;
	}
	if (news->kind != ROTA_NEWS_PACKET ||
	    rota_board_host_of(supervisor->board, news->subject) != host)
		return false;
	end_text(&news->packet.error);
	rota_supervisor_judge(supervisor, news->subject, &news->packet);
	return true;
}

bool rota_news_apply(struct rota_supervisor *supervisor, unsigned host, struct rota_news *news)
{
	if (host && supervisor->board->hosts.index)
		return false;
	switch (news->kind) {
	case ROTA_NEWS_FAILURE:
		return apply_failure(supervisor, news);
	case ROTA_NEWS_END:
		end_text(&news->error);
		rota_hosts_end(supervisor, news->error.code ? &news->error : NULL, host);
		return true;
	case ROTA_NEWS_SEAT:
		return apply_seat(supervisor, host, news);
	default:
		return host ? apply_from_follower(supervisor, host, news)
			    : apply_from_leader(supervisor, news);
	}
}
