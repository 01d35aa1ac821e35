#include "transport/bulletin.h"

#include "transport/endpoint.h"

#define REFRESH_NS (ROTA_BULLETIN_REFRESH_MS * ROTA_MS)
/* Less than this is lost in the cost of sleeping. */
#define SLOW_EDITION_NS (10 * ROTA_US)

enum {
	REST_PER_WORK = 100, /* so that slow editions take a hundredth of the time */
	READ_TRIES = 64,
};

int rota_bulletin_open(struct rota_endpoint *endpoint, struct rota_error *err)
{
	const struct rota_identity *self = &endpoint->self;
	const uint64_t offset = rota_bulletin_offset(self->seat);
	struct rota_bulletin **bulletin = &endpoint->publisher.bulletin;
	int rc = rota_segment_reserve(self->memory_fd, offset, sizeof(**bulletin));

	if (!rc)
		rc = rota_segment_map(self->memory_fd, offset, sizeof(**bulletin), true,
				      (void **)bulletin);
	if (rc)
		return rota_fail_errno(err, -rc, "cannot reserve %zu bytes of shared memory",
				       sizeof(**bulletin));
	atomic_store(&(*bulletin)->incarnation, self->incarnation);
	return ROTA_OK;
}

struct rota_wait_record *rota_edition_add(struct rota_edition *edition, enum rota_wait_kind kind,
					  uint64_t number)
{
	const uint32_t count = edition->wait_count;

	if (count >= ROTA_BULLETIN_WAITS) {
		edition->has_more_waits = true;
		return NULL;
	}
	edition->wait_count = count + 1;
	edition->waits[count] = (struct rota_wait_record){ .kind = kind, .number = number };
	return &edition->waits[count];
}

/* A rank's call lies where the step does. */
static bool is_same_wait(const struct rota_wait_record *a, const struct rota_wait_record *b)
{
	return a->kind == b->kind && a->number == b->number && a->envelope.tag == b->envelope.tag &&
	       memcmp(&a->envelope.step, &b->envelope.step, sizeof(a->envelope.step)) == 0;
}

/* The hot path reads no clock, so a wait is as old as the first edition that had it. */
static int64_t first_seen_ns(const struct rota_wait_record *wait, const struct rota_edition *last,
			     int64_t now_ns)
{
	for (uint32_t i = 0; i < last->wait_count && i < ROTA_BULLETIN_WAITS; i++) {
		const struct rota_wait_record *old = &last->waits[i];

		if (is_same_wait(old, wait))
			return old->since_ns;
	}
	return now_ns;
}

static void write_tallies(const struct rota_endpoint *endpoint)
{
	for (size_t i = 0; i < endpoint->links.count; i++) {
		const struct rota_link *link = endpoint->links.items[i];
		struct rota_tally *tally = &endpoint->publisher.bulletin->tallies[link->peer.seat];

		atomic_store_explicit(&tally->written, link->out.position, memory_order_relaxed);
		atomic_store_explicit(&tally->read, link->in.position, memory_order_relaxed);
		/* Last, so that the positions are never taken for those of an earlier peer. */
		atomic_store_explicit(&tally->peer_incarnation, link->peer.incarnation,
				      memory_order_release);
	}
}

static void write_edition(struct rota_endpoint *endpoint, int64_t now_ns)
{
	struct rota_publisher *publisher = &endpoint->publisher;
	struct rota_bulletin *bulletin = publisher->bulletin;
	const uint32_t count = atomic_load_explicit(&bulletin->edition_count, memory_order_relaxed);
	struct rota_edition *edition = &bulletin->editions[(count + 1) % 2];

	/* A reader that sees any of the new edition then sees that the count has moved on. */
	atomic_thread_fence(memory_order_release);
	memset(edition, 0, offsetof(struct rota_edition, waits));
	edition->written_ns = now_ns;
	if (endpoint->events->describe)
		endpoint->events->describe(endpoint, edition);
	for (uint32_t i = 0; i < edition->wait_count && i < ROTA_BULLETIN_WAITS; i++)
		edition->waits[i].since_ns =
			first_seen_ns(&edition->waits[i], &bulletin->editions[count % 2], now_ns);
	write_tallies(endpoint);
	atomic_store_explicit(&bulletin->edition_count, count + 1, memory_order_release);

	const int64_t took_ns = rota_now_ns() - now_ns;

	publisher->written_ns = now_ns;
	if (took_ns > SLOW_EDITION_NS)
		publisher->rests_until_ns =
			now_ns + ROTA_LESSER(REST_PER_WORK * took_ns, REFRESH_NS);
}

void rota_bulletin_before_sleep(struct rota_endpoint *endpoint, int64_t *wake_ns)
{
	struct rota_publisher *publisher = &endpoint->publisher;
	const int64_t now_ns = rota_now_ns();

	if (now_ns < publisher->rests_until_ns) {
		*wake_ns = ROTA_LESSER(*wake_ns, publisher->rests_until_ns);
		return;
	}
	write_edition(endpoint, now_ns);
	atomic_store_explicit(&publisher->bulletin->is_current, true, memory_order_release);
}

void rota_bulletin_after_sleep(struct rota_endpoint *endpoint)
{
	atomic_store_explicit(&endpoint->publisher.bulletin->is_current, false,
			      memory_order_relaxed);
}

void rota_bulletin_refresh(struct rota_endpoint *endpoint)
{
	const int64_t now_ns = rota_now_ns();

	if (now_ns - endpoint->publisher.written_ns < REFRESH_NS ||
	    rota_endpoint_is_inherited(endpoint))
		return;
	rota_endpoint_publish_usage(endpoint);
	write_edition(endpoint, now_ns);
}

bool rota_bulletin_read(const struct rota_bulletin *bulletin, struct rota_edition *out,
			bool *is_current)
{
	for (unsigned tries = 0; tries < READ_TRIES; tries++) {
		const uint32_t count = atomic_load(&bulletin->edition_count);

		*out = bulletin->editions[count % 2];
		*is_current = atomic_load(&bulletin->is_current);
		atomic_thread_fence(memory_order_acquire);
		if (atomic_load(&bulletin->edition_count) == count)
			return true;
	}
	return false;
}
