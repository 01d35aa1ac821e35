/* Telling the other hosts what has changed here, by comparing how things are with what was told. */
#include "base/digest.h"
#include "base/error.h"
#include "supervisor/hosts.h"

uint64_t rota_seating_digest(const struct rota_board *board, const struct rota_device_set *seats)
{
	uint64_t digest = 0;

	for (uint32_t seat = 0; seat < board->device_count; seat++)
		if (rota_device_set_has(seats, seat))
			digest = rota_digest_word(digest,
						  atomic_load(&board->seats[seat].incarnation));
	return digest;
}

/* Padding is compared too. */
static void begin(struct rota_news *news, enum rota_news_kind kind, uint32_t subject)
{
	memset(news, 0, sizeof(*news));
	news->kind = kind;
	news->subject = subject;
}

static void spread_if_new(struct rota_supervisor *supervisor, const struct rota_news *news,
			  void *told, size_t size_bytes)
{
	if (memcmp(told, &news->error, size_bytes) == 0)
		return;
	memcpy(told, &news->error, size_bytes);
	rota_hosts_spread(supervisor, news, supervisor->board->hosts.index);
}

static void publish_failure(struct rota_supervisor *supervisor)
{
	struct rota_news news;

	if (supervisor->federation->has_told_failure || !rota_supervisor_has_failed(supervisor))
		return;
	supervisor->federation->has_told_failure = true;
	begin(&news, ROTA_NEWS_FAILURE, atomic_load(&supervisor->board->failure_plus_one) - 1);
	(void)rota_board_failure(supervisor->board, &news.error);
	rota_hosts_spread(supervisor, &news, supervisor->board->hosts.index);
}

static void describe_worker(const struct rota_supervisor *supervisor, uint32_t seat,
			    struct rota_seat_news *out)
{
	const struct rota_worker_record *record = &supervisor->board->workers[seat];
	const struct rota_outage *outage = &supervisor->recovery.posts[seat].outage;

	out->state = atomic_load(&record->state);
	out->restarts = atomic_load(&record->restarts);
	out->outage_number = outage->number;
	out->cause = outage->cause;
	memcpy(out->last_loss, record->last_loss, sizeof(out->last_loss));
}

/* Its end is described once, before the job's own failure can change the story. */
static void describe_rank(const struct rota_supervisor *supervisor, uint32_t seat,
			  struct rota_seat_news *out)
{
	const struct rota_seat_news *told = &supervisor->federation->seats[seat];

	out->has_left = atomic_load(&supervisor->board->seats[seat].left_ns) != 0;
	out->has_exited = atomic_load(&supervisor->board->seats[seat].has_exited);
	out->status = supervisor->ranks.processes[seat].status;
	if (told->status)
		out->cause = told->cause;
	else if (out->status)
		rota_culprit_describe(supervisor, seat, &out->cause);
}

static void publish_seat(struct rota_supervisor *supervisor, uint32_t seat)
{
	const struct rota_board *board = supervisor->board;
	const struct rota_member *member = supervisor->seated[seat];
	struct rota_news news;

	begin(&news, ROTA_NEWS_SEAT, seat);
	if (member) {
		news.seat.incarnation = member->incarnation;
		news.seat.pid = member->pid;
		news.seat.is_gone = member->gone;
		if (member->address)
			news.seat.address = *member->address;
	}
	if (board->has_ranks)
		describe_rank(supervisor, seat, &news.seat);
	else if (seat < board->device_count)
		describe_worker(supervisor, seat, &news.seat);
	/* A rank fails the job and then leaves, and may have done both since the last look. */
	publish_failure(supervisor);
	spread_if_new(supervisor, &news, &supervisor->federation->seats[seat], sizeof(news.seat));
}

static void publish_graph(struct rota_supervisor *supervisor, unsigned graph)
{
	const struct rota_graph_record *record = &supervisor->board->graphs[graph];
	struct rota_news news;

	begin(&news, ROTA_NEWS_GRAPH, graph);
	news.graph.era = atomic_load(&record->era);
	news.graph.down_for_good = atomic_load(&record->down_for_good);
	if (news.graph.era != ROTA_NO_ERA)
		news.graph.seating = rota_seating_digest(supervisor->board, &record->needs);
	else if (atomic_load(&record->cause_count))
		(void)rota_graph_record_cause(record, &news.graph.cause);
	spread_if_new(supervisor, &news, &supervisor->federation->graphs[graph],
		      sizeof(news.graph));
}

static void publish_clique(struct rota_supervisor *supervisor, unsigned number)
{
	const struct rota_clique_record *record = &supervisor->board->cliques[number];
	struct rota_news news;

	begin(&news, ROTA_NEWS_CLIQUE, number);
	news.clique.incarnation = atomic_load(&record->incarnation);
	news.clique.offered = atomic_load(&record->offered);
	news.clique.formed = atomic_load(&record->formed);
	memcpy(news.clique.id, record->id, sizeof(record->id));
	if (news.clique.incarnation)
		news.clique.seating = rota_seating_digest(
			supervisor->board, &supervisor->recovery.formations[number].needs);
	spread_if_new(supervisor, &news, &supervisor->federation->cliques[number],
		      sizeof(news.clique));
}

/* In the order in which a board changes: seats, then eras, then cliques. */
void rota_news_publish(struct rota_supervisor *supervisor)
{
	struct rota_federation *federation = supervisor->federation;
	const struct rota_board *board = supervisor->board;

	publish_failure(supervisor);
	for (uint32_t seat = 0; seat < atomic_load(&board->seats_used); seat++)
		if (!rota_board_is_far(board, seat))
			publish_seat(supervisor, seat);
	if (board->hosts.index || board->has_ranks)
		return;
	for (unsigned graph = 0; graph < board->graph_count; graph++)
		publish_graph(supervisor, graph);
	for (unsigned number = 0; number < board->clique_count; number++)
		publish_clique(supervisor, number);
	if (federation->horizon == supervisor->last_incarnation)
		return;
	federation->horizon = supervisor->last_incarnation;
	rota_hosts_spread(supervisor,
			  &(struct rota_news){ ROTA_NEWS_HORIZON, .subject = federation->horizon },
			  0);
}

/* Those of other hosts' stages stay 0 here, and so are never news. */
void rota_news_publish_meters(struct rota_supervisor *supervisor)
{
	const struct rota_board *board = supervisor->board;
	struct rota_news news;
	size_t count = 0;

	for (unsigned graph = 0; graph < board->graph_count; graph++)
		count += supervisor->plans[graph]->stages.count;
	for (uint32_t i = 0; i < count; i++) {
		const struct rota_stage_record *record = &board->stages[i];

		begin(&news, ROTA_NEWS_METER, i);
		news.meter =
			(struct rota_meter_news){ record->rows, record->batches, record->failures,
						  record->queue_ns, record->compute_ns };
		spread_if_new(supervisor, &news, &supervisor->federation->meters[i],
			      sizeof(news.meter));
	}
}
