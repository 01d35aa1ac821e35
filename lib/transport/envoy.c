/* When the net is looked at, and by which thread. */
#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/thread.h"
#include "transport/span.h"

enum {
	ABSENCE_MS = 5, /* after which the courier stands in */
	FINISHING_NAP_MS = 10,
	/* A look at TCP is a system call, which a message within the host would wait behind. */
	LOOKS_UNTIL_QUIET = 256,
	POLLS_PER_QUIET_LOOK = 256,
};

/* For a process that exits without closing them. */
static struct {
	pthread_mutex_t lock;
	struct rota_list list;
} open_envoys = { .lock = PTHREAD_MUTEX_INITIALIZER };

static struct rota_span *span_at(struct rota_list *place)
{
	return rota_container_of(place, struct rota_span, place);
}

/* Says whether anything happened. */
static bool look(struct rota_envoy *envoy)
{
	const bool any = rota_net_progress(envoy->net);

	rota_outbox_flush(&envoy->outbox);
	if (!envoy->has_chores)
		return any;
	envoy->has_chores = false;
	rota_list_for_each(place, &envoy->spans)
		envoy->has_chores |= rota_span_do_chores(span_at(place));
	return any;
}

/* Afterwards there is nothing to do until the net's descriptor is readable. */
static void settle(struct rota_envoy *envoy)
{
	do
		look(envoy);
	while (!rota_net_arm(envoy->net));
}

void rota_envoy_enter(struct rota_envoy *envoy)
{
	pthread_mutex_lock(&envoy->lock);
	atomic_store_explicit(&envoy->visits,
			      atomic_load_explicit(&envoy->visits, memory_order_relaxed) + 1,
			      memory_order_relaxed);
	if (envoy->courier_stands_in)
		eventfd_write(envoy->bell_fd, 1);
	envoy->courier_stands_in = false;
}

/* Says whether anything happened. Another of the member's threads may be relying on the net. */
static bool look_and_unlock(struct rota_envoy *envoy)
{
	const bool any = look(envoy);

	if (envoy->member_sleeps)
		settle(envoy);
	pthread_mutex_unlock(&envoy->lock);
	return any;
}

void rota_envoy_leave(struct rota_envoy *envoy)
{
	look_and_unlock(envoy);
}

void rota_envoy_hurry(struct rota_envoy *envoy)
{
	envoy->quiet_looks = envoy->polls_to_skip = 0;
}

bool rota_envoy_poll(struct rota_envoy *envoy)
{
	/* A peer on this host sees a message unflushed, so its sender may be waiting already. */
	rota_outbox_flush(&envoy->endpoint->outbox);
	if (envoy->polls_to_skip) {
		envoy->polls_to_skip--;
		return false;
	}
	rota_envoy_enter(envoy);

	const bool any = look_and_unlock(envoy);

	if (any)
		envoy->quiet_looks = 0;
	else if (envoy->quiet_looks < LOOKS_UNTIL_QUIET)
		envoy->quiet_looks++;
	else
		envoy->polls_to_skip = POLLS_PER_QUIET_LOOK;
	return any;
}

/* That a callback has run is what ends the sleep. */
static void note_arrival(struct rota_watch *watch, uint32_t events)
{
	(void)watch;
	(void)events;
}

/* Only while it sleeps: a watch would cost a busy member a wake-up for each message. */
int rota_envoy_before_sleep(struct rota_envoy *envoy, struct rota_error *err)
{
	rota_envoy_enter(envoy);
	envoy->member_sleeps = true;
	rota_envoy_leave(envoy);
	return rota_reactor_watch(envoy->endpoint->reactor, &envoy->arrivals, err);
}

void rota_envoy_after_sleep(struct rota_envoy *envoy)
{
	rota_reactor_unwatch(envoy->endpoint->reactor, &envoy->arrivals);
	rota_envoy_enter(envoy);
	envoy->member_sleeps = false;
	if (look_and_unlock(envoy))
		rota_envoy_hurry(envoy);
}

static void nap(const struct rota_envoy *envoy, bool heeds_net, int timeout_ms)
{
	struct pollfd events[] = { { envoy->bell_fd, POLLIN, 0 },
				   { envoy->arrivals.fd, POLLIN, 0 } };

	if (poll(events, 1 + heeds_net, timeout_ms) > 0 && events[0].revents)
		eventfd_read(envoy->bell_fd, &(eventfd_t){ 0 });
}

/* A member that sleeps is woken by the net, so then the courier only waits for it to wake. */
static void stand_in(struct rota_envoy *envoy, uint32_t visits)
{
	pthread_mutex_lock(&envoy->lock);

	const bool is_away = atomic_load(&envoy->visits) == visits;
	const bool heeds_net = is_away && !envoy->member_sleeps;

	envoy->courier_stands_in = is_away;
	if (heeds_net)
		settle(envoy);
	pthread_mutex_unlock(&envoy->lock);
	if (is_away)
		nap(envoy, heeds_net, -1);
}

static void *run_courier(void *context)
{
	struct rota_envoy *envoy = context;

	while (!atomic_load(&envoy->is_closing)) {
		const uint32_t visits = atomic_load(&envoy->visits);

		nap(envoy, false, ABSENCE_MS);
		while (atomic_load(&envoy->visits) == visits && !atomic_load(&envoy->is_closing))
			stand_in(envoy, visits);
	}
	return NULL;
}

static bool awaits_an_answer(struct rota_envoy *envoy, uint64_t most_answers)
{
	const struct rota_board *board = envoy->endpoint->board;

	rota_list_for_each(place, &envoy->spans) {
		const struct rota_span *span = span_at(place);
		const struct rota_seat *seat = &board->seats[span->peer.number];

		if (span->channel &&
		    span->answers_heard < ROTA_LESSER(span->questions_asked, most_answers) &&
		    !atomic_load(&seat->left_ns) &&
		    atomic_load(&seat->oldest_alive) <= span->peer.incarnation)
			return !atomic_load(&board->failure_plus_one);
	}
	return false;
}

static void await_answers(struct rota_envoy *envoy, uint64_t most_answers)
{
	const int64_t patience_ns = envoy->endpoint->board->hosts.timeout_ns;
	struct pollfd arrivals = { .fd = envoy->arrivals.fd, .events = POLLIN };

	for (int64_t moved_ns = rota_now_ns(); rota_now_ns() - moved_ns < patience_ns;) {
		settle(envoy);
		if (!awaits_an_answer(envoy, most_answers))
			break;
		if (poll(&arrivals, 1, FINISHING_NAP_MS) > 0)
			moved_ns = rota_now_ns();
	}
}

void rota_envoy_await_contact(struct rota_envoy *envoy)
{
	rota_envoy_enter(envoy);
	await_answers(envoy, 1);
	rota_envoy_leave(envoy);
}

void rota_envoy_finish(struct rota_envoy *envoy)
{
	rota_envoy_enter(envoy);
	envoy->is_finishing = true;
	rota_list_for_each(place, &envoy->spans) {
		rota_span_drain(span_at(place));
		rota_span_ask_for_receipt(span_at(place));
	}
	await_answers(envoy, UINT64_MAX);
	rota_envoy_leave(envoy);
}

static void stop_courier(struct rota_envoy *envoy)
{
	if (!envoy->has_courier)
		return;
	atomic_store(&envoy->is_closing, true);
	eventfd_write(envoy->bell_fd, 1);
	pthread_join(envoy->courier, NULL);
	envoy->has_courier = false;
}

/* A signal's handler may have called exit() on the thread that has the lock. */
static bool can_enter(struct rota_envoy *envoy)
{
	const struct timespec deadline = { .tv_sec = rota_now_ns() / ROTA_SECOND + 2 };

	return !pthread_mutex_clocklock(&envoy->lock, CLOCK_MONOTONIC, &deadline) &&
	       !pthread_mutex_unlock(&envoy->lock);
}

/* Within a host, what a rank has sent outlives it. And UCX is about to be taken apart. */
static void finish_all(void)
{
	pthread_mutex_lock(&open_envoys.lock);
	rota_list_for_each(place, &open_envoys.list) {
		struct rota_envoy *envoy = rota_container_of(place, struct rota_envoy, place);

		if (!can_enter(envoy))
			continue;
		if (envoy->endpoint->board->has_ranks)
			rota_envoy_finish(envoy);
		stop_courier(envoy);
	}
	pthread_mutex_unlock(&open_envoys.lock);
}

static void forget_all(void)
{
	open_envoys.lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
	rota_list_init(&open_envoys.list);
}

/* Call it once UCX has been loaded, so as to come before that library's own handlers. */
static void watch_exit(void)
{
	rota_list_init(&open_envoys.list);
	pthread_atfork(NULL, NULL, forget_all);
	atexit(finish_all);
}

static void enlist(struct rota_envoy *envoy)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, watch_exit);
	pthread_mutex_lock(&open_envoys.lock);
	rota_list_append(&open_envoys.list, &envoy->place);
	pthread_mutex_unlock(&open_envoys.lock);
}

static void delist(struct rota_envoy *envoy)
{
	pthread_mutex_lock(&open_envoys.lock);
	rota_list_remove(&envoy->place);
	pthread_mutex_unlock(&open_envoys.lock);
}

static void collect(struct rota_store *store)
{
	rota_list_for_each(place, &rota_container_of(store, struct rota_envoy, store)->spans)
		rota_link_collect(span_at(place)->end);
}

static int start(struct rota_envoy *envoy, struct rota_error *err)
{
	const struct rota_endpoint *endpoint = envoy->endpoint;
	const struct rota_net_config config = {
		.self = { endpoint->self.seat, endpoint->self.incarnation },
		.number_count = ROTA_MAX_SEATS,
		.secret = endpoint->board->hosts.secret,
		.events = &rota_span_events,
		.context = envoy,
	};
	struct rota_net_address address;
	int rc = rota_net_open(&config, &envoy->net, &address, err);

	if (rc)
		return rc;
	envoy->arrivals = (struct rota_watch){ rota_net_descriptor(envoy->net), POLLIN,
					       .ready = note_arrival };
	rc = rota_thread_start(&envoy->courier, run_courier, envoy);
	if (rc)
		return rota_fail_errno(err, rc, "cannot start a thread for the network");
	envoy->has_courier = true;
	enlist(envoy);
	return rota_control_send_packed(endpoint->socket.fd, ROTA_PACKET_ADDRESS, &address,
					sizeof(address), err);
}

static bool has_far_peers(const struct rota_board *board, unsigned seat)
{
	for (unsigned other = 0; other < board->device_count; other++)
		if (rota_board_is_far(board, other) && rota_board_talks(board, seat, other))
			return true;
	return !board->has_ranks && rota_board_is_far(board, board->device_count);
}

int rota_envoy_open(struct rota_endpoint *endpoint, struct rota_error *err)
{
	static const struct rota_store_hooks hooks = { .collect = collect };

	if (!has_far_peers(endpoint->board, endpoint->self.seat))
		return ROTA_OK;

	struct rota_envoy *envoy = calloc(1, sizeof(*envoy));

	if (!envoy)
		return rota_fail_memory(err);
	endpoint->envoy = envoy;
	envoy->endpoint = endpoint;
	envoy->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
	envoy->memory_fd = rota_segment_create("rota-envoy");
	envoy->bell_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	rota_list_init(&envoy->place);
	rota_list_init(&envoy->spans);
	rota_store_init(&envoy->store, envoy->memory_fd, ROTA_ARENA_START, &hooks);
	if (envoy->memory_fd < 0 || envoy->bell_fd < 0)
		return rota_fail_errno(err, errno, "cannot make the descriptors for the network");
	return start(envoy, err);
}

void rota_envoy_close(struct rota_envoy *envoy)
{
	if (!envoy)
		return;
	delist(envoy);
	stop_courier(envoy);
	rota_net_close(envoy->net);
	rota_list_for_each(place, &envoy->spans)
		rota_span_free(span_at(place));
	rota_store_deinit(&envoy->store);
	if (envoy->memory_fd >= 0)
		close(envoy->memory_fd);
	if (envoy->bell_fd >= 0)
		close(envoy->bell_fd);
	free(envoy);
}
