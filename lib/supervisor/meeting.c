#include "supervisor/meeting.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/random.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "supervisor/hosts.h"

#define DEFAULT_TIMEOUT_SECONDS 10.0
#define LEAST_TIMEOUT_SECONDS 0.1
#define MOST_TIMEOUT_SECONDS 86400.0

/* Its size, and its first two fields, are the same in every release. */
union card {
	struct {
		char release[64];
		char name[ROTA_HOST_NAME_BYTES];
		struct rota_error failure; /* if it cannot take part */
		uint32_t host_count;
		uint32_t host_index;
		uint32_t rank_count;
		uint32_t graph_count;
		uint64_t digests[ROTA_MAX_GRAPHS];
		int64_t timeout_ns; /* the leader's counts, like the next */
		uint8_t secret[ROTA_NET_SECRET_BYTES];
		struct rota_net_address address;
	};
	char bytes[8192];
};

_Static_assert(sizeof(union card) == 8192, "every release has cards of one size");

static void sign(union card *card)
{
	memset(card, 0, sizeof(*card));
	snprintf(card->release, sizeof(card->release), "%s (layout %d)", rota_version(),
		 ROTA_LAYOUT_VERSION);
	gethostname(card->name, sizeof(card->name) - 1);
}

/* The caller frees *@cards. */
static int gather(const struct rota_hosts *hosts, const union card *own, union card **cards,
		  struct rota_error *err)
{
	struct rota_error failure = { ROTA_UNAVAILABLE, "the hosts could not exchange addresses" };

	*cards = calloc(hosts->count, sizeof(**cards));
	if (!*cards)
		return rota_fail_memory(err);
	if (hosts->gather(hosts->context, own, *cards, sizeof(*own), &failure))
		return rota_fail_as(err, &failure);
	return ROTA_OK;
}

void rota_meeting_decline(const struct rota_hosts *hosts, const struct rota_error *cause)
{
	union card own, *cards;

	sign(&own);
	(void)rota_fail_as(&own.failure, cause);
	(void)gather(hosts, &own, &cards, NULL);
	free(cards);
}

static int receive_cards(int socket, union card *cards, unsigned count, struct rota_error *err)
{
	struct rota_packet packet;
	struct rota_fds fds;
	int rc = rota_control_await(socket, ROTA_NEVER, &packet, &fds);

	if (rc && rc != -EAGAIN)
		rc = rota_control_fail(rc, err);
	else if (!rc && packet.kind == ROTA_PACKET_FAILED)
		rc = rota_fail_as(err, &packet.error);
	else if (rc || packet.kind != ROTA_PACKET_CARDS || !fds.count)
		rc = rota_fail(err, ROTA_CANCELLED, "the job's start was interrupted");
	else
		rc = rota_control_unpack(fds.items[0], cards, count * sizeof(*cards), err);
	rota_fds_close(&fds);
	return rc;
}

int rota_meeting_attend(const struct rota_hosts *hosts, int socket, struct rota_error *err)
{
	union card own, *cards;
	struct rota_error failure;

	if (receive_cards(socket, &own, 1, &failure)) {
		rota_meeting_decline(hosts, &failure);
		return rota_fail_as(err, &failure);
	}

	int rc = gather(hosts, &own, &cards, err);

	if (!rc)
		rc = rota_control_send_packed(socket, ROTA_PACKET_CARDS, cards,
					      hosts->count * sizeof(*cards), err);
	free(cards);
	return rc;
}

static int read_timeout(int64_t *out_ns, struct rota_error *err)
{
	const char *text = getenv("ROTA_HOST_TIMEOUT");
	char *end = NULL;
	const double seconds = text && *text ? strtod(text, &end) : DEFAULT_TIMEOUT_SECONDS;

	if ((end && *end) || !(seconds >= LEAST_TIMEOUT_SECONDS && seconds <= MOST_TIMEOUT_SECONDS))
		return rota_fail(err, ROTA_INVALID_ARGUMENT,
				 "ROTA_HOST_TIMEOUT is '%s'; expected %g to %g seconds", text,
				 LEAST_TIMEOUT_SECONDS, MOST_TIMEOUT_SECONDS);
	*out_ns = (int64_t)(seconds * ROTA_SECOND);
	return ROTA_OK;
}

static int fill_in(struct rota_supervisor *supervisor, union card *card, struct rota_error *err)
{
	const struct rota_board *board = supervisor->board;

	sign(card);
	card->host_count = board->hosts.count;
	card->host_index = board->hosts.index;
	card->rank_count = board->has_ranks ? board->device_count : 0;
	card->graph_count = board->graph_count;
	for (unsigned i = 0; i < board->graph_count; i++)
		card->digests[i] = supervisor->plans[i]->digest;
	if (getrandom(card->secret, sizeof(card->secret), 0) != sizeof(card->secret))
		return rota_fail_errno(err, errno, "cannot make the job's secret");

	int rc = read_timeout(&card->timeout_ns, err);

	return rc ? rc : rota_hosts_open(supervisor, &card->address, err);
}

static int compare_work(const struct rota_supervisor *supervisor, const union card *card,
			const union card *leader, struct rota_error *err)
{
	const struct rota_host_text first = rota_host_text(supervisor->board, 0);

	if (card->rank_count != leader->rank_count)
		return rota_fail(err, ROTA_FAILED_PRECONDITION,
				 "it has %u of %u ranks, but %s has %u of %u",
				 card->rank_count / card->host_count, card->rank_count, first.text,
				 leader->rank_count / card->host_count, leader->rank_count);
	if (card->graph_count != leader->graph_count)
		return rota_fail(err, ROTA_FAILED_PRECONDITION, "it has %u graphs, but %s has %u",
				 card->graph_count, first.text, leader->graph_count);
	for (unsigned i = 0; i < supervisor->board->graph_count; i++)
		if (card->digests[i] != leader->digests[i])
			return rota_fail(
				err, ROTA_FAILED_PRECONDITION,
				"its graph '%s' differs from that of %s, or its number of workers",
				rota_plan_text(supervisor->plans[i], supervisor->plans[i]->name),
				first.text);
	return ROTA_OK;
}

/* The leader's card is judged first. */
static int judge(const struct rota_supervisor *supervisor, const union card *cards, unsigned host,
		 struct rota_error *err)
{
	const struct rota_board_hosts *hosts = &supervisor->board->hosts;
	const union card *card = &cards[host];

	if (strcmp(card->release, cards[hosts->index].release) != 0)
		return rota_fail(err, ROTA_FAILED_PRECONDITION, "it runs rota %s, but %s runs %s",
				 card->release,
				 rota_host_text(supervisor->board, hosts->index).text,
				 cards[hosts->index].release);
	if (card->failure.code)
		return rota_fail_as(err, &card->failure);
	if (card->host_index != host || card->host_count != hosts->count)
		return rota_fail(err, ROTA_FAILED_PRECONDITION,
				 "it takes itself for host %u of %u, in a job of %u",
				 card->host_index, card->host_count, hosts->count);
	return compare_work(supervisor, card, cards, err);
}

static int agree(struct rota_supervisor *supervisor, union card *cards, struct rota_error *err)
{
	struct rota_board *board = supervisor->board;
	int rc = ROTA_OK;

	for (union card *card = cards; card < cards + board->hosts.count; card++) {
		card->release[sizeof(card->release) - 1] = '\0';
		card->failure.message[sizeof(card->failure.message) - 1] = '\0';
		memcpy(board->host_names[card - cards], card->name, sizeof(card->name) - 1);
	}
	board->hosts.timeout_ns = cards->timeout_ns;
	memcpy(board->hosts.secret, cards->secret, sizeof(cards->secret));
	for (unsigned host = 0; !rc && host < board->hosts.count; host++) {
		rc = judge(supervisor, cards, host, err);
		if (!rc && host != board->hosts.index)
			rc = rota_hosts_connect(supervisor, host, &cards[host].address, err);
		if (rc)
			rota_error_prefix(err, "%s: ", rota_host_text(board, host).text);
	}
	return rc;
}

int rota_supervisor_meet(struct rota_supervisor *supervisor, struct rota_error *err)
{
	const unsigned count = supervisor->board->hosts.count;
	union card *cards = calloc(count, sizeof(*cards));
	int rc = cards ? fill_in(supervisor, cards, err) : rota_fail_memory(err);

	if (!rc)
		rc = rota_control_send_packed(supervisor->owner.fd, ROTA_PACKET_CARDS, cards,
					      sizeof(*cards), err);
	if (!rc)
		rc = receive_cards(supervisor->owner.fd, cards, count, err);
	if (!rc)
		rc = agree(supervisor, cards, err);
	free(cards);
	return rc ? rc : rota_hosts_start(supervisor, err);
}
