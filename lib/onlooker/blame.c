/*
 * A step awaits all its Recvs from the start, so even in a healthy one workers wait for each other.
 * A cycle is therefore a deadlock only if no member that is halted or busy can be reached at all.
 */
#include "onlooker/blame.h"

#include "base/compiler.h"

#define NO_SEAT UINT16_MAX

enum guilt {
	INNOCENT,
	AWAKE,	   /* or in a GPU collective, which may be waiting for another GPU */
	COMPUTING, /* in a kernel */
	HALTED,
};

/* A breadth-first search from one wait, so that the chain is the shortest. */
struct search {
	const struct rota_snapshot *snapshot;
	const struct rota_wait_view *origin;
	unsigned first; /* the seat whose wait that is */
	unsigned count;
	uint16_t reached[ROTA_MAX_SEATS];
	uint16_t waiter_of[ROTA_MAX_SEATS];
};

struct awaited {
	struct rota_device_set devices;
	unsigned client; /* its seat, or NO_SEAT */
};

/* It is asleep only between two pieces of work. */
static bool is_moving(const struct rota_member_view *member)
{
	for (size_t i = 0; i < member->waits.count; i++)
		if (!member->waits.items[i].record.in_background &&
		    member->waits.items[i].lasted_ns < ROTA_LONG_WAIT_NS)
			return true;
	return member->unread > 0;
}

static enum guilt guilt_of(const struct rota_member_view *member)
{
	if (rota_member_is_halted(member))
		return HALTED;
	if (member->node.op || (member->gpu_node.op && !member->gpu_in_collective))
		return COMPUTING;
	if (member->state != ROTA_MEMBER_ASLEEP || member->gpu_node.op || is_moving(member))
		return AWAKE;
	return INNOCENT;
}

/* Who keeps @member, and so the search's origin, waiting. */
static struct awaited awaited_by(const struct search *search, const struct rota_member_view *member)
{
	const bool is_worker = rota_seat_is_worker(search->snapshot, member->seat);
	struct awaited out = { .client = NO_SEAT };
	bool is_in_step = false;

	for (size_t i = 0; i < member->waits.count; i++) {
		const struct rota_wait_view *wait = &member->waits.items[i];

		if (wait->record.in_background ||
		    (is_worker && !rota_waits_share_step(wait, search->origin)))
			continue;
		is_in_step = true;
		rota_device_set_unite(&out.devices, &wait->record.awaited);
		if (wait->record.awaits_client)
			out.client = wait->record.envelope.step.seat;
	}
	/* A step begins with its first message, which must be due from a neighbour. */
	if (is_worker && !is_in_step && member->state == ROTA_MEMBER_ASLEEP)
		for (size_t i = 0; i < ROTA_COUNT(out.devices.words); i++)
			out.devices.words[i] =
				member->talks.words[i] & search->origin->graph->workers.words[i];
	return out;
}

static bool includes(const struct awaited *awaited, unsigned seat)
{
	return seat == awaited->client ||
	       (seat < ROTA_MAX_DEVICES && rota_device_set_has(&awaited->devices, seat));
}

static void explore(struct search *search)
{
	const struct rota_snapshot *snapshot = search->snapshot;

	memset(search->waiter_of, 0xff, sizeof(search->waiter_of));
	search->waiter_of[search->first] = (uint16_t)search->first;
	search->reached[0] = (uint16_t)search->first;
	search->count = 1;
	for (unsigned next = 0; next < search->count; next++) {
		const struct rota_member_view *member = &snapshot->members[search->reached[next]];
		const struct awaited awaited = awaited_by(search, member);

		for (unsigned seat = 0;
		     !rota_member_is_halted(member) && seat < snapshot->seat_count; seat++) {
			if (search->waiter_of[seat] != NO_SEAT || !includes(&awaited, seat))
				continue;
			search->waiter_of[seat] = (uint16_t)member->seat;
			search->reached[search->count++] = (uint16_t)seat;
		}
	}
}

static void trace_back(const struct search *search, unsigned culprit, struct rota_blame *out)
{
	out->length = 1;
	for (unsigned seat = culprit; seat != search->first; seat = search->waiter_of[seat])
		out->length++;
	for (unsigned seat = culprit, i = out->length; i--; seat = search->waiter_of[seat])
		out->chain[i] = (uint16_t)seat;
}

/* Everyone is asleep, so any way forward leads into a cycle, unless the snapshot is torn. */
static void find_cycle(const struct search *search, struct rota_blame *out)
{
	const struct rota_snapshot *snapshot = search->snapshot;
	bool is_in_chain[ROTA_MAX_SEATS] = { false };

	for (unsigned seat = search->first; seat < snapshot->seat_count;) {
		const struct awaited awaited = awaited_by(search, &snapshot->members[seat]);

		out->chain[out->length++] = (uint16_t)seat;
		if (is_in_chain[seat]) {
			out->kind = ROTA_BLAME_DEADLOCK;
			return;
		}
		is_in_chain[seat] = true;
		for (seat = 0; seat < snapshot->seat_count && !includes(&awaited, seat);)
			seat++;
	}
	out->length = 0;
}

/* Of those that are as guilty, the farthest: the nearer may only be waiting for it. */
static void follow(struct search *search, struct rota_blame *out)
{
	enum guilt worst = INNOCENT;
	unsigned culprit = search->first;

	explore(search);
	/* The first is waiting, so unless it is for its own GPU, its being awake is no reason. */
	for (unsigned i = !search->snapshot->members[search->first].gpu_node.op; i < search->count;
	     i++) {
		const enum guilt guilt = guilt_of(&search->snapshot->members[search->reached[i]]);

		if (guilt > worst || (guilt == worst && guilt != HALTED)) {
			worst = guilt;
			culprit = search->reached[i];
		}
	}
	*out = (struct rota_blame){ .lasted_ns = search->origin->lasted_ns };
	if (worst != HALTED && out->lasted_ns < ROTA_LONG_WAIT_NS)
		return;
	/* A request may be long and healthy. If it is not, one of its workers has a long wait. */
	if (worst == AWAKE && search->origin->record.kind == ROTA_AWAITS_ANSWER)
		return;
	if (worst == INNOCENT) {
		find_cycle(search, out);
		return;
	}
	out->kind = worst == HALTED ? ROTA_BLAME_HALTED : ROTA_BLAME_BUSY;
	trace_back(search, culprit, out);
}

static const struct rota_wait_view *longest_wait(const struct rota_member_view *member)
{
	const struct rota_wait_view *longest = NULL;

	for (size_t i = 0; !rota_member_is_halted(member) && i < member->waits.count; i++) {
		const struct rota_wait_view *wait = &member->waits.items[i];

		if (!wait->record.in_background &&
		    (!longest || wait->lasted_ns > longest->lasted_ns))
			longest = wait;
	}
	return longest;
}

static unsigned gravity_of(const struct rota_blame *blame)
{
	static const unsigned gravities[] = {
		[ROTA_BLAME_BUSY] = 1, [ROTA_BLAME_DEADLOCK] = 2, [ROTA_BLAME_HALTED] = 3
	};

	return gravities[blame->kind];
}

static bool is_graver(const struct rota_blame *a, const struct rota_blame *b)
{
	if (a->kind != b->kind)
		return gravity_of(a) > gravity_of(b);
	return a->kind != ROTA_BLAME_NOBODY && a->lasted_ns > b->lasted_ns;
}

void rota_snapshot_blame(const struct rota_snapshot *snapshot, struct rota_blame *out)
{
	struct search search = { .snapshot = snapshot };
	struct rota_blame found;

	*out = (struct rota_blame){ 0 };
	for (search.first = 0; search.first < snapshot->seat_count; search.first++) {
		search.origin = longest_wait(&snapshot->members[search.first]);
		if (!search.origin)
			continue;
		follow(&search, &found);
		if (is_graver(&found, out))
			*out = found;
	}
	for (unsigned seat = 0; out->kind != ROTA_BLAME_HALTED && seat < snapshot->device_count;
	     seat++)
		if (snapshot->members[seat].state >= ROTA_MEMBER_ABSENT)
			*out = (struct rota_blame){ ROTA_BLAME_HALTED, .length = 1,
						    .chain = { (uint16_t)seat } };
}
