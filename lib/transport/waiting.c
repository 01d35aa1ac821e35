#include "transport/waiting.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/interrupt.h"
#include "transport/endpoint.h"

/* The least budget outlasts a peer's wake-up, or two members could take turns to sleep for ever. */
#define LEAST_BUDGET_NS (60 * ROTA_US)
#define MOST_BUDGET_NS (2 * ROTA_MS)
/* Being kept off the CPU for this long means that another task has had a whole time slice. */
#define LONG_ABSENCE_NS (500 * ROTA_US)
#define LEAST_CONTENTION_NS (20 * ROTA_MS)
#define MOST_CONTENTION_NS (320 * ROTA_MS)
#define BETWEEN_MOVES_NS (2 * ROTA_MS)
#define LONGEST_SILENCE_NS (50 * ROTA_MS)

enum {
	POLLS_BETWEEN_PAUSES = 1024, /* about a microsecond */
	SEATS_PER_LOOK = 16,
	MOST_WARMED_BYTES = 128 << 10,
	WARMED_BYTES_PER_POLL = 1024,
};

enum company {
	ALONE,
	SHARING,    /* with a member that is awake */
	IN_THE_WAY, /* of a backlog, or of a kernel with a thread for each of its worker's cores */
};

int rota_spinning_decide(unsigned process_count, struct rota_spinning *out, struct rota_error *err)
{
	const char *choice = getenv("ROTA_WAIT");
	double quota_cores = rota_cpu_quota_cores();

	*out = (struct rota_spinning){ 0 };
	if (choice && strcmp(choice, "sleep") == 0)
		snprintf(out->reason, sizeof(out->reason), "ROTA_WAIT says so");
	else if (choice && *choice && strcmp(choice, "auto") != 0)
		return rota_fail(err, ROTA_INVALID_ARGUMENT,
				 "ROTA_WAIT is '%s'; expected auto or sleep", choice);
	else if (rota_quota_forbids_spinning(quota_cores, process_count))
		snprintf(out->reason, sizeof(out->reason),
			 "spinning would use up the cgroup's CPU quota of %g cores", quota_cores);
	else
		out->allowed = true;
	return ROTA_OK;
}

void rota_waiter_init(struct rota_waiter *waiter)
{
	*waiter = (struct rota_waiter){ .budget_ns = LEAST_BUDGET_NS };
}

static bool has_backlog(const struct rota_seat *seat)
{
	return atomic_load_explicit(&seat->has_backlog, memory_order_relaxed);
}

static enum company company_of(const struct rota_board *board, unsigned index, uint32_t cpu)
{
	const struct rota_seat *seat = &board->seats[index];

	if (index < ROTA_MAX_DEVICES &&
	    atomic_load_explicit(&seat->on_all_cores, memory_order_relaxed) &&
	    CPU_ISSET(cpu, &board->placements[index].cpus))
		return IN_THE_WAY;
	if (has_backlog(seat) && !rota_doorbell_armed(&seat->bell))
		return IN_THE_WAY;
	if (atomic_load_explicit(&seat->cpu_plus_one, memory_order_relaxed) == cpu + 1 &&
	    !rota_doorbell_armed(&seat->bell))
		return SHARING;
	return ALONE;
}

/* Only a hint, so all is relaxed. A large job is looked over a few seats at a time. */
static enum company look_for_company(struct rota_endpoint *endpoint)
{
	struct rota_waiter *waiter = &endpoint->waiter;
	uint32_t used = atomic_load_explicit(&endpoint->board->seats_used, memory_order_relaxed);
	uint32_t cpu = (uint32_t)sched_getcpu();

	if (atomic_load_explicit(&endpoint->seat->cpu_plus_one, memory_order_relaxed) != cpu + 1)
		atomic_store_explicit(&endpoint->seat->cpu_plus_one, cpu + 1, memory_order_relaxed);
	for (unsigned left = ROTA_LESSER(used, SEATS_PER_LOOK); left--; waiter->next_seat++) {
		if (waiter->next_seat >= ROTA_LESSER(used, ROTA_MAX_SEATS))
			waiter->next_seat = 0;
		if (waiter->next_seat == endpoint->self.seat)
			continue;

		enum company company = company_of(endpoint->board, waiter->next_seat, cpu);

		if (company != ALONE)
			return company;
	}
	return ALONE;
}

/* The kernel tends to wake a worker on its waker's CPU, and takes milliseconds to part them. */
static bool move_to_free_cpu(struct rota_endpoint *endpoint, int64_t now_ns)
{
	const struct rota_board *board = endpoint->board;
	cpu_set_t allowed, free = board->placements[endpoint->self.seat].cpus;

	endpoint->waiter.settled_until_ns = now_ns + BETWEEN_MOVES_NS;
	for (uint32_t i = 0; i < ROTA_LESSER(atomic_load(&board->seats_used), ROTA_MAX_SEATS); i++)
		if (!rota_doorbell_armed(&board->seats[i].bell))
			CPU_CLR(atomic_load(&board->seats[i].cpu_plus_one) - 1, &free);
	if (!CPU_COUNT(&free) || sched_getaffinity(0, sizeof(allowed), &allowed))
		return false;
	CPU_AND(&free, &free, &allowed);
	atomic_store(&endpoint->seat->cpu_plus_one, 0);
	return !sched_setaffinity(0, sizeof(free), &free) &&
	       !sched_setaffinity(0, sizeof(allowed), &allowed);
}

/*
 * The block that is lent next was last read by a peer, whose cache must give up each line before
 * it can be written. That is most of the cost of a message of some kilobytes, so do it while idle.
 */
void rota_endpoint_warm(struct rota_endpoint *endpoint)
{
	struct rota_waiter *waiter = &endpoint->waiter;
	struct rota_store *store = &endpoint->store;

	if (endpoint->outbox.lent_bytes) {
		store->hooks->collect(store);

		const struct rota_block *next =
			store->arena.heap.idle[rota_heap_class(endpoint->outbox.lent_bytes)];

		endpoint->outbox.lent_bytes = 0;
		waiter->cold = next ? next->data : NULL;
		waiter->cold_bytes = next ? ROTA_LESSER(next->size_bytes, MOST_WARMED_BYTES) : 0;
	}

	size_t size_bytes = ROTA_LESSER(waiter->cold_bytes, WARMED_BYTES_PER_POLL);

	if (!size_bytes)
		return;
	rota_prefetch_to_write(waiter->cold, size_bytes);
	waiter->cold += size_bytes;
	waiter->cold_bytes -= size_bytes;
}

static void let_go(struct rota_guard *guard)
{
	if (guard)
		pthread_mutex_unlock(&guard->lock);
}

static void take_hold(struct rota_guard *guard)
{
	if (guard)
		pthread_mutex_lock(&guard->lock);
}

static bool has_work(struct rota_endpoint *endpoint)
{
	for (size_t i = 0; i < endpoint->links.count; i++)
		if (rota_link_peek(endpoint->links.items[i]))
			return true;
	return rota_endpoint_needs_attention(endpoint);
}

static void sleep_on_doorbell(struct rota_endpoint *endpoint, int64_t wake_ns)
{
	struct rota_waiter *waiter = &endpoint->waiter;
	struct rota_guard *guard = waiter->guard;
	struct rota_error err;
	int rc = ROTA_OK;

	rota_endpoint_settle(endpoint);
	atomic_store_explicit(&endpoint->seat->usage.sleeps, ++waiter->sleeps,
			      memory_order_relaxed);
	if (endpoint->envoy)
		rc = rota_envoy_before_sleep(endpoint->envoy, &err);
	rota_doorbell_arm(&endpoint->seat->bell, endpoint->self.incarnation, waiter->sleeps);
	if (!has_work(endpoint) && !rc) {
		if (guard)
			guard->has_sleeper = true;
		rota_trace(&endpoint->tracing, .kind = ROTA_TRACE_SLEEP);
		let_go(guard);
		rc = rota_reactor_wait(endpoint->reactor, wake_ns, &err);
		take_hold(guard);
		rota_trace(&endpoint->tracing, .kind = ROTA_TRACE_WAKE);
	}
	rota_doorbell_disarm(&endpoint->seat->bell);
	if (endpoint->envoy)
		rota_envoy_after_sleep(endpoint->envoy);
	if (guard) {
		guard->has_sleeper = false;
		pthread_cond_broadcast(&guard->woken);
	}
	if (rc)
		rota_endpoint_fail(endpoint, &err);
}

static void go_to_sleep(struct rota_endpoint *endpoint, const struct rota_wait *wait,
			int64_t wake_ns)
{
	struct rota_waiter *waiter = &endpoint->waiter;
	struct rota_guard *guard = waiter->guard;

	if (waiter->before_sleep)
		waiter->before_sleep(endpoint, &wake_ns);
	rota_bulletin_before_sleep(endpoint, &wake_ns);

	const struct timespec wake = { wake_ns / ROTA_SECOND, wake_ns % ROTA_SECOND };

	if (guard && guard->has_sleeper)
		pthread_cond_timedwait(&guard->woken, &guard->lock, &wake);
	else
		sleep_on_doorbell(endpoint, wake_ns);
	rota_bulletin_after_sleep(endpoint);

	int64_t waited_ns = rota_now_ns() - wait->began_ns;
	int64_t budget_ns = waited_ns < MOST_BUDGET_NS
				    ? ROTA_GREATER(2 * waited_ns, waiter->budget_ns)
				    : waiter->budget_ns / 2;

	waiter->budget_ns = ROTA_GREATER(ROTA_LESSER(budget_ns, MOST_BUDGET_NS), LEAST_BUDGET_NS);
}

/* Finding that it has not ended costs another time slice, so that is tried less and less often. */
static void note_contention(struct rota_waiter *waiter, int64_t now_ns)
{
	if (now_ns > waiter->contended_until_ns + LEAST_CONTENTION_NS)
		waiter->contention_ns = LEAST_CONTENTION_NS;
	else if (now_ns >= waiter->contended_until_ns)
		waiter->contention_ns = ROTA_LESSER(2 * waiter->contention_ns, MOST_CONTENTION_NS);
	waiter->contended_until_ns = now_ns + waiter->contention_ns;
}

static void yield(struct rota_waiter *waiter, int64_t now_ns)
{
	if (waiter->guard && rota_guard_give_way(waiter->guard))
		return;
	let_go(waiter->guard);
	sched_yield();
	take_hold(waiter->guard);
	/* A sleeper is let back on as soon as it is woken; one that yields waits for its turn. */
	if (rota_now_ns() - now_ns > LONG_ABSENCE_NS)
		note_contention(waiter, now_ns);
}

static ROTA_COLD bool is_interrupted(const struct rota_waiter *waiter, struct rota_wait *wait)
{
	let_go(waiter->guard);
	if (rota_interrupt_ask())
		wait->deadline_ns = 0;
	take_hold(waiter->guard); /* which the check may have brought about */
	return !wait->deadline_ns;
}

void rota_endpoint_note_silence(struct rota_endpoint *endpoint, int64_t now_ns)
{
	struct rota_waiter *waiter = &endpoint->waiter;

	if (!waiter->silent_since_ns)
		waiter->silent_since_ns = now_ns;
	if (now_ns - waiter->silent_since_ns < LONGEST_SILENCE_NS)
		return;
	waiter->silent_since_ns = now_ns;
	rota_seat_draw_attention(endpoint->seat);
}

bool rota_endpoint_pause(struct rota_endpoint *endpoint, struct rota_wait *wait)
{
	struct rota_waiter *waiter = &endpoint->waiter;
	int64_t now_ns = rota_now_ns();

	rota_outbox_flush(&endpoint->outbox);
	if (now_ns >= wait->deadline_ns) {
		rota_endpoint_note_silence(endpoint, now_ns);
		return false;
	}
	if (!wait->began_ns)
		wait->began_ns = now_ns;
	if (wait->paused_ns && now_ns - wait->paused_ns > LONG_ABSENCE_NS)
		note_contention(waiter, now_ns);
	wait->polled = 0;
	wait->paused_ns = 0;

	const int64_t ask_ns = rota_interrupt_due_ns(now_ns);

	if (now_ns >= ask_ns)
		return !is_interrupted(waiter, wait);

	enum company company = endpoint->board->never_spin || has_backlog(endpoint->seat)
				       ? IN_THE_WAY
				       : look_for_company(endpoint);
	bool contended = now_ns < waiter->contended_until_ns;
	/* Each turn that it takes on a shared CPU delays the other, which may have the answer. */
	int64_t budget_ns = contended || company != ALONE ? LEAST_BUDGET_NS : waiter->budget_ns;
	bool spent = now_ns - wait->began_ns > budget_ns;

	if (company == SHARING && waiter->may_move && !contended &&
	    now_ns > waiter->settled_until_ns && move_to_free_cpu(endpoint, now_ns))
		return true;
	waiter->polls_between_pauses = company == ALONE ? POLLS_BETWEEN_PAUSES : 0;

	const bool gives_way = company == SHARING || waiter->has_callers;

	if (spent || company == IN_THE_WAY || (gives_way && contended))
		go_to_sleep(endpoint, wait, ROTA_LESSER(wait->deadline_ns, ask_ns));
	else if (gives_way || waiter->guard /* for its lock */)
		yield(waiter, now_ns);
	else
		wait->paused_ns = now_ns;
	return true;
}

void rota_endpoint_stir(struct rota_endpoint *endpoint)
{
	const struct rota_guard *guard = endpoint->waiter.guard;

	if (guard && guard->has_sleeper)
		rota_doorbell_ring(&endpoint->seat->bell, endpoint->self.incarnation,
				   endpoint->self.bell_fd);
}
