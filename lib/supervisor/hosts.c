/* The channels between supervisors: what they carry, and when a host is lost. */
#include "supervisor/hosts.h"

#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"

#define PARTING_NS ROTA_SECOND

enum {
	BEATS_PER_TIMEOUT = 10,
	BEATS_PER_COMPLAINT = 5,
	PARTING_NAP_MS = 10,
	NEWS_HEADER_BYTES = offsetof(struct rota_news, error),
};

static const size_t body_bytes[ROTA_NEWS_KINDS] = {
	[ROTA_NEWS_FAILURE] = sizeof(struct rota_error),
	[ROTA_NEWS_END] = sizeof(struct rota_error),
	[ROTA_NEWS_SEAT] = sizeof(struct rota_seat_news),
	[ROTA_NEWS_PACKET] = sizeof(struct rota_packet),
	[ROTA_NEWS_METER] = sizeof(struct rota_meter_news),
	[ROTA_NEWS_GRAPH] = sizeof(struct rota_graph_news),
	[ROTA_NEWS_CLIQUE] = sizeof(struct rota_clique_news),
};

static unsigned index_of(const struct rota_host *host)
{
	return (unsigned)(host - host->supervisor->federation->hosts);
}

static void lose(struct rota_host *host, const char *symptom)
{
	struct rota_supervisor *supervisor = host->supervisor;
	const struct rota_board *board = supervisor->board;
	struct rota_error cause;

	rota_channel_close(host->channel);
	host->channel = NULL;
	if (host->has_parted)
		return;
	rota_error_set(&cause, ROTA_UNAVAILABLE, "%s is lost to %s: %s",
		       rota_host_text(board, index_of(host)).text,
		       rota_host_text(board, board->hosts.index).text, symptom);
	rota_hosts_end(supervisor, &cause, board->hosts.index);
}

static void tell(struct rota_host *host, const struct rota_news *news)
{
	const size_t size_bytes = body_bytes[news->kind];

	if (!host->channel)
		return;

	void *body = size_bytes ? malloc(size_bytes) : NULL;

	if (size_bytes && !body) {
		lose(host, "out of memory");
		return;
	}
	if (body)
		memcpy(body, &news->error, size_bytes);
	rota_channel_send(host->channel,
			  &(struct rota_net_message){ news, NEWS_HEADER_BYTES, body, size_bytes },
			  body);
}

void rota_hosts_spread(struct rota_supervisor *supervisor, const struct rota_news *news,
		       unsigned source)
{
	const struct rota_board_hosts *hosts = &supervisor->board->hosts;

	for (unsigned host = 0; host < (hosts->index ? 1 : hosts->count); host++)
		if (host != source && !supervisor->federation->hosts[host].has_parted)
			tell(&supervisor->federation->hosts[host], news);
}

void rota_hosts_end(struct rota_supervisor *supervisor, const struct rota_error *cause,
		    unsigned source)
{
	struct rota_news news = { .kind = ROTA_NEWS_END };
	struct rota_packet ended = { .kind = ROTA_PACKET_ENDED };
	struct rota_error failure;

	if (supervisor->federation->has_ended)
		return;
	supervisor->federation->has_ended = true;
	if (cause)
		news.error = ended.error = failure = *cause;
	else
		rota_supervisor_describe_stop(supervisor, 0, &failure);
	rota_supervisor_fail(supervisor, &failure);
	rota_news_publish(supervisor);
	rota_hosts_spread(supervisor, &news, source);
	rota_control_send(supervisor->owner.fd, &ended, NULL);
	if (supervisor->board->has_ranks && !supervisor->stopping)
		rota_ranks_lose_hosts(supervisor, &failure);
}

static void *make_room(void *context, struct rota_net_message *message, struct rota_error *err)
{
	struct rota_news *news = calloc(1, sizeof(*news));

	(void)context;
	if (!news) {
		(void)rota_fail_memory(err);
		return NULL;
	}
	memcpy(news, message->header, ROTA_LESSER(message->header_bytes, NEWS_HEADER_BYTES));
	message->data = &news->error;
	if (message->header_bytes == NEWS_HEADER_BYTES && news->kind < ROTA_NEWS_KINDS &&
	    message->size_bytes == body_bytes[news->kind])
		return news;
	free(news);
	rota_error_set(err, ROTA_INTERNAL, "it has sent news of no known kind");
	return NULL;
}

static void hear(void *peer, void *item)
{
	struct rota_host *host = peer;
	struct rota_news *news = item;

	host->silent_beats = 0;
	if (news->kind == ROTA_NEWS_GOODBYE)
		tell(host, &(struct rota_news){ .kind = ROTA_NEWS_GOODBYE_HEARD });
	if (news->kind == ROTA_NEWS_GOODBYE || news->kind == ROTA_NEWS_GOODBYE_HEARD)
		host->has_parted = true;
	else if (news->kind != ROTA_NEWS_HEARTBEAT && !host->supervisor->stopping &&
		 !rota_news_apply(host->supervisor, index_of(host), news))
		lose(host, "it has sent news that makes no sense");
	free(news);
}

static void note_broken(void *host, const struct rota_error *cause)
{
	struct rota_error symptom = *cause;

	rota_error_prefix(&symptom, "its connection has broken: ");
	lose(host, symptom.message);
}

static struct rota_member *present(const struct rota_supervisor *supervisor,
				   struct rota_net_name name)
{
	struct rota_member *member = supervisor->seated[name.number];

	return member && member->incarnation == name.incarnation && !member->gone &&
			       !atomic_load(&supervisor->board->seats[name.number].left_ns)
		       ? member
		       : NULL;
}

/*
 * A worker's successor has new connections. Nothing can give those to a client or a rank. A client
 * goes whichever end has complained, since the worker has others to serve.
 */
static void uphold(struct rota_supervisor *supervisor, struct rota_complaint *complaint)
{
	const struct rota_board *board = supervisor->board;
	struct rota_member *member = present(supervisor, complaint->member);

	if (!member || !present(supervisor, complaint->peer))
		return;
	rota_error_prefix(
		&complaint->cause,
		"%s cannot reach %s on %s: ", rota_seat_text(board, member->seat).text,
		rota_seat_text(board, complaint->peer.number).text,
		rota_host_text(board, rota_board_host_of(board, complaint->peer.number)).text);
	if (complaint->peer.number >= board->device_count)
		rota_supervisor_judge(
			supervisor, member->seat,
			&(struct rota_packet){ ROTA_LAYOUT_VERSION, ROTA_PACKET_FAILED,
					       complaint->peer.number, complaint->peer.incarnation,
					       .error = complaint->cause });
	else if (member->worker)
		rota_worker_lose(member->worker, &complaint->cause);
	else if (board->has_ranks)
		rota_supervisor_fail(supervisor, &complaint->cause);
	else
		rota_member_cut_off(member, &complaint->cause);
}

void rota_hosts_note_complaint(struct rota_member *member, const struct rota_packet *packet)
{
	struct rota_complaint complaint = { { member->seat, member->incarnation },
					    { packet->seat, packet->incarnation },
					    .cause = packet->error };

	if (packet->seat < ROTA_MAX_SEATS &&
	    !rota_array_push(&member->supervisor->federation->complaints, complaint))
		uphold(member->supervisor, &complaint);
}

static void age_complaints(struct rota_supervisor *supervisor)
{
	__typeof__(supervisor->federation->complaints) *all = &supervisor->federation->complaints;

	for (size_t i = all->count; i--;) {
		if (++all->items[i].beats < BEATS_PER_COMPLAINT)
			continue;

		struct rota_complaint complaint = all->items[i];

		all->items[i] = all->items[--all->count];
		uphold(supervisor, &complaint);
	}
}

/* Silence is counted in beats, so a supervisor that was itself held up blames nobody for that. */
static void beat(struct rota_timer *timer)
{
	struct rota_supervisor *supervisor =
		rota_container_of(timer, struct rota_supervisor, heartbeat);
	const struct rota_board_hosts *hosts = &supervisor->board->hosts;
	struct rota_error err;

	for (unsigned i = 0; i < hosts->count; i++) {
		struct rota_host *host = &supervisor->federation->hosts[i];

		if (!host->channel || host->has_parted)
			continue;
		tell(host, &(struct rota_news){ .kind = ROTA_NEWS_HEARTBEAT });
		if (++host->silent_beats <= BEATS_PER_TIMEOUT)
			continue;
		rota_error_set(&err, ROTA_UNAVAILABLE, "it has been silent for %g s",
			       (double)hosts->timeout_ns / ROTA_SECOND);
		lose(host, err.message);
	}
	age_complaints(supervisor);
	if (hosts->index)
		rota_news_publish_meters(supervisor);
	if (rota_reactor_set_timer(supervisor->reactor, timer,
				   rota_now_ns() + hosts->timeout_ns / BEATS_PER_TIMEOUT, &err))
		rota_hosts_end(supervisor, &err, hosts->index);
}

/* That a callback has run is what ends the wait. */
static void note_arrival(struct rota_watch *watch, uint32_t events)
{
	(void)watch;
	(void)events;
}

void rota_hosts_converse(struct rota_supervisor *supervisor)
{
	do
		rota_news_publish(supervisor);
	while (!rota_net_arm(supervisor->federation->net));
}

/* UCX leaves its sockets open across exec. */
static void shed_descriptors(void)
{
	close_range(STDERR_FILENO + 1, ~0U, CLOSE_RANGE_CLOEXEC);
}

int rota_hosts_open(struct rota_supervisor *supervisor, struct rota_net_address *address,
		    struct rota_error *err)
{
	static const struct rota_net_events events = { make_room, hear, free, note_broken };
	const struct rota_net_config config = {
		.self = { supervisor->board->hosts.index, 1 },
		.number_count = supervisor->board->hosts.count,
		.secret = supervisor->board->hosts.secret,
		.events = &events,
	};

	supervisor->federation = calloc(1, sizeof(*supervisor->federation));
	if (!supervisor->federation)
		return rota_fail_memory(err);
	for (unsigned graph = 0; graph < ROTA_MAX_GRAPHS; graph++)
		supervisor->federation->graphs[graph].era = ROTA_NO_ERA;
	pthread_atfork(NULL, NULL, shed_descriptors);
	return rota_net_open(&config, &supervisor->federation->net, address, err);
}

int rota_hosts_connect(struct rota_supervisor *supervisor, unsigned host,
		       const struct rota_net_address *address, struct rota_error *err)
{
	struct rota_host *peer = &supervisor->federation->hosts[host];

	peer->supervisor = supervisor;
	return rota_channel_open(supervisor->federation->net, (struct rota_net_name){ host, 1 },
				 address, peer, &peer->channel, err);
}

int rota_hosts_start(struct rota_supervisor *supervisor, struct rota_error *err)
{
	struct rota_federation *federation = supervisor->federation;

	federation->has_met = true;
	federation->arrivals = (struct rota_watch){ rota_net_descriptor(federation->net), POLLIN,
						    .ready = note_arrival };
	supervisor->heartbeat.expired = beat;

	int rc = rota_reactor_watch(supervisor->reactor, &federation->arrivals, err);

	return rc ? rc
		  : rota_reactor_set_timer(supervisor->reactor, &supervisor->heartbeat, 0, err);
}

static bool has_company(const struct rota_supervisor *supervisor)
{
	for (unsigned i = 0; i < supervisor->board->hosts.count; i++)
		if (supervisor->federation->hosts[i].channel &&
		    !supervisor->federation->hosts[i].has_parted)
			return true;
	return false;
}

/* A connection that is closed may take with it what the other end has yet to read. */
static void say_goodbye(struct rota_supervisor *supervisor)
{
	struct rota_federation *federation = supervisor->federation;
	struct pollfd arrivals = { .fd = federation->arrivals.fd, .events = POLLIN };
	const int64_t deadline_ns = rota_now_ns() + PARTING_NS;

	for (unsigned i = 0; i < supervisor->board->hosts.count; i++)
		if (!federation->hosts[i].has_parted)
			tell(&federation->hosts[i],
			     &(struct rota_news){ .kind = ROTA_NEWS_GOODBYE });
	while (has_company(supervisor) && rota_now_ns() < deadline_ns)
		if (rota_net_arm(federation->net))
			poll(&arrivals, 1, PARTING_NAP_MS);
}

void rota_hosts_close(struct rota_supervisor *supervisor)
{
	struct rota_federation *federation = supervisor->federation;

	if (federation->has_met) {
		rota_supervisor_stop(supervisor);
		say_goodbye(supervisor);
		rota_reactor_unwatch(supervisor->reactor, &federation->arrivals);
	}
	rota_net_close(federation->net);
	free(federation->complaints.items);
	free(federation);
	supervisor->federation = NULL;
}
