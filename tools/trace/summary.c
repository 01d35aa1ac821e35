/*
 * What a timeline comes to. For a request, that is its critical path: from its end back to its
 * submit, always by way of the last thing that was waited for. For ranks, it is who came last.
 */
#include <stdlib.h>

#include "base/error.h"
#include "base/intern.h"
#include "tools/trace/timeline.h"

enum {
	MOST_LINES = 20 /* of a path. The rest are summed, with all under a hundredth of it */
};

enum activity {
	RUNNING,
	TRANSFER,
	WAKING,
	TURN,
	QUEUED,
	AWAITING,
	ANSWER,
};

/* A path's time in one activity at one node, however often it passes there. */
struct leg {
	const struct rota_moment *moment;
	enum activity activity;
	size_t count;
	int64_t ns;
};

struct path {
	const struct rota_timeline *timeline;
	struct rota_intern keys;
	ROTA_ARRAY(struct leg) legs; /* from the end */
	bool lacks_memory;
};

static void add_leg(struct path *path, const struct rota_moment *moment, enum activity activity,
		    int64_t ns)
{
	const bool has_node = activity != TURN && activity != WAKING;
	const uint32_t key[] = { moment->lane, has_node ? moment->event.node : 0, activity };

	if (ns <= 0)
		return;

	const uint32_t number = rota_intern_add(&path->keys, key, sizeof(key));

	if (number == ROTA_INTERN_NONE ||
	    (number == path->legs.count &&
	     !rota_array_push(&path->legs, ((struct leg){ .activity = activity })))) {
		path->lacks_memory = true;
		return;
	}
	path->legs.items[number].moment = moment;
	path->legs.items[number].count++;
	path->legs.items[number].ns += ns;
}

static bool feeds(const struct rota_timeline *timeline, const struct rota_moment *source,
		  const struct rota_moment *target)
{
	const struct rota_plan_node *node = rota_moment_node(timeline, source);
	const struct rota_plan_edge *edges = rota_plan_items(
		rota_moment_plan(timeline, source), rota_moment_partition(timeline, source)->edges);

	if (source->event.tag != target->event.tag && node->op != ROTA_OP_ENTER &&
	    node->op != ROTA_OP_EXIT && node->op != ROTA_OP_NEXT_ITERATION)
		return false;
	for (uint32_t i = 0; i < node->edge_count; i++)
		if (edges[node->first_edge + i].node == target->event.node)
			return true;
	return false;
}

static bool is_awaited(const struct rota_timeline *timeline, const struct rota_moment *earlier,
		       const struct rota_moment *later)
{
	const struct rota_trace_event *a = &earlier->event, *b = &later->event;

	if (earlier - timeline->moments.items == later->cause && b->kind != ROTA_TRACE_FINISH)
		return true;
	if (a->kind > ROTA_TRACE_ROW || a->seat != b->seat || a->sequence != b->sequence)
		return false;
	if (b->kind == ROTA_TRACE_FINISH)
		return true;
	if (earlier->lane != later->lane)
		return false;
	return b->kind == ROTA_TRACE_NODE ? feeds(timeline, earlier, later)
					  : a->node == b->node && a->tag == b->tag;
}

static enum activity wait_before(const struct rota_timeline *timeline,
				 const struct rota_moment *moment)
{
	switch (moment->event.kind) {
	case ROTA_TRACE_FINISH:
		return ANSWER;
	case ROTA_TRACE_NODE:
		return TURN;
	case ROTA_TRACE_ROW:
		return QUEUED;
	default:
		return rota_moment_node(timeline, moment)->op == ROTA_OP_RECV ? TRANSFER : AWAITING;
	}
}

static bool only_queues(const struct rota_timeline *timeline, const struct rota_moment *moment)
{
	return moment->event.kind == ROTA_TRACE_NODE &&
	       rota_moment_node(timeline, moment)->op == ROTA_OP_STAGE;
}

static void walk_back(struct path *path, const struct rota_moment *finish)
{
	const struct rota_moment *submit = &path->timeline->moments.items[finish->opening];
	const struct rota_moment *later = finish;
	int64_t woken_ns = 0;

	for (const struct rota_moment *earlier = finish; earlier-- > submit;) {
		if (earlier->event.kind == ROTA_TRACE_WAKE && earlier->lane == later->lane &&
		    !woken_ns)
			woken_ns = earlier->ns;
		if (earlier != submit && !is_awaited(path->timeline, earlier, later))
			continue;

		const int64_t done_ns = ROTA_LESSER(earlier->end_ns, later->ns);

		woken_ns = ROTA_GREATER(woken_ns, done_ns);
		add_leg(path, later, wait_before(path->timeline, later), later->ns - woken_ns);
		add_leg(path, later, WAKING, woken_ns - done_ns);
		add_leg(path, earlier, only_queues(path->timeline, earlier) ? TURN : RUNNING,
			done_ns - earlier->ns);
		later = earlier;
		woken_ns = 0;
	}
}

struct duration_text {
	char text[24];
};

static struct duration_text duration_text(int64_t ns)
{
	static const char *const units[] = { "ns", "us", "ms", "s" };
	struct duration_text out;
	double amount = (double)ns;
	size_t unit = 0;

	for (; amount >= 999.5 && unit + 1 < ROTA_COUNT(units); unit++)
		amount /= 1000;
	snprintf(out.text, sizeof(out.text), "%.3g %s", amount, units[unit]);
	return out;
}

static void print_share(FILE *stream, int64_t ns, int64_t total_ns)
{
	fprintf(stream, "  %8s %3.0f%%  ", duration_text(ns).text,
		100 * (double)ns / (double)total_ns);
}

static void print_leg(const struct rota_timeline *timeline, FILE *stream, const struct leg *leg)
{
	static const char *const words[] = {
		[RUNNING] = "runs",
		[TRANSFER] = "gets",
		[WAKING] = "wakes up",
		[TURN] = "gets to it",
		[QUEUED] = "has it queued for",
		[AWAITING] = "waits at",
		[ANSWER] = "gets the answer",
	};
	const struct rota_plan_node *node = rota_moment_node(timeline, leg->moment);

	fprintf(stream, "%s %s", timeline->lanes.items[leg->moment->lane].name.text,
		words[leg->activity]);
	if (node && leg->activity != TURN && leg->activity != WAKING)
		fprintf(stream, " %s '%s'",
			leg->activity == TRANSFER ? "the value of" : rota_ops[node->op].name,
			rota_moment_name(timeline, leg->moment));
	if (leg->count > 1)
		fprintf(stream, ", %zu times", leg->count);
	fputc('\n', stream);
}

static int longest_first(const void *left, const void *right)
{
	const struct leg *a = left, *b = right;

	return (a->ns < b->ns) - (a->ns > b->ns);
}

/* Of two at one moment, a wait comes before the run. */
static int earliest_first(const void *left, const void *right)
{
	static const int places[] = { [WAKING] = -1, [RUNNING] = 1, [ANSWER] = 0 };
	const struct leg *a = left, *b = right;

	if (a->moment != b->moment)
		return a->moment < b->moment ? -1 : 1;
	return places[a->activity] - places[b->activity];
}

struct request {
	const struct rota_moment *finish;
	int64_t ns;
};

static bool print_path(const struct rota_timeline *timeline, FILE *stream, const char *title,
		       struct request request)
{
	struct path path = { .timeline = timeline };
	int64_t rest_ns = request.ns;
	size_t shown = 0;

	walk_back(&path, request.finish);
	fprintf(stream, "\nThe critical path of %s, %u.%u, which took %s:\n", title,
		request.finish->event.seat, request.finish->event.sequence,
		duration_text(request.ns).text);
	if (path.legs.count) {
		qsort(path.legs.items, path.legs.count, sizeof(struct leg), longest_first);
		while (shown < ROTA_LESSER(path.legs.count, MOST_LINES) &&
		       path.legs.items[shown].ns >= request.ns / 100)
			shown++;
		qsort(path.legs.items, shown, sizeof(struct leg), earliest_first);
	}
	for (size_t i = 0; i < shown; i++) {
		print_share(stream, path.legs.items[i].ns, request.ns);
		print_leg(timeline, stream, &path.legs.items[i]);
		rest_ns -= path.legs.items[i].ns;
	}
	if (shown < path.legs.count) {
		print_share(stream, rest_ns, request.ns);
		fputs("all that is shorter\n", stream);
	}
	rota_intern_free(&path.keys);
	free(path.legs.items);
	return !path.lacks_memory;
}

static int quickest_first(const void *left, const void *right)
{
	const struct request *a = left, *b = right;

	return (a->ns > b->ns) - (a->ns < b->ns);
}

static bool print_graph(const struct rota_timeline *timeline, FILE *stream, unsigned number)
{
	const struct rota_plan *plan = timeline->recording->plans[number];
	const struct rota_moment *moments = timeline->moments.items;
	ROTA_ARRAY(struct request) all = { 0 };
	bool has_memory = true;

	for (size_t i = 0; has_memory && i < timeline->moments.count; i++)
		if (moments[i].event.kind == ROTA_TRACE_FINISH &&
		    moments[i].opening != ROTA_NO_MOMENT &&
		    moments[i].event.plan - rota_moment_plan(timeline, &moments[i])->variant ==
			    number)
			has_memory = rota_array_push(
				&all, ((struct request){ &moments[i],
							 moments[i].ns -
								 moments[moments[i].opening].ns }));
	fprintf(stream, "\nGraph '%s': %zu whole request%s\n", rota_plan_text(plan, plan->name),
		all.count, all.count == 1 ? "" : "s");
	if (has_memory && all.count) {
		qsort(all.items, all.count, sizeof(*all.items), quickest_first);
		has_memory =
			(all.count == 1 || print_path(timeline, stream, "the median one",
						      all.items[(all.count - 1) / 2])) &&
			print_path(timeline, stream, all.count == 1 ? "the request" : "the slowest",
				   all.items[all.count - 1]);
	}
	free(all.items);
	return has_memory;
}

struct tally {
	size_t calls;
	size_t last;
	size_t sends;
	int64_t ns;
};

static bool print_ranks(const struct rota_timeline *timeline, FILE *stream)
{
	const struct rota_moment *moments = timeline->moments.items;
	struct tally *tallies = calloc(ROTA_MAX_SEATS, sizeof(*tallies));

	if (!tallies)
		return false;
	for (size_t i = 0; i < timeline->moments.count; i++) {
		struct tally *tally = &tallies[timeline->lanes.items[moments[i].lane].seat];

		tally->sends += moments[i].event.kind == ROTA_TRACE_SEND;
		if (moments[i].event.kind != ROTA_TRACE_RETURN ||
		    moments[i].opening == ROTA_NO_MOMENT)
			continue;
		tally->calls++;
		tally->last += moments[i].cause == moments[i].opening;
		tally->ns += moments[i].ns - moments[moments[i].opening].ns;
	}
	fprintf(stream, "\n%5s %12s %12s %12s %12s\n", "RANK", "COLLECTIVES", "CAME LAST",
		"TIME IN THEM", "SENDS");
	for (unsigned seat = 0; seat < ROTA_MAX_SEATS; seat++)
		if (tallies[seat].calls || tallies[seat].sends)
			fprintf(stream, "%5u %12zu %12zu %12s %12zu\n", seat, tallies[seat].calls,
				tallies[seat].last, duration_text(tallies[seat].ns).text,
				tallies[seat].sends);
	free(tallies);
	return true;
}

int rota_timeline_print_summary(const struct rota_timeline *timeline, FILE *stream,
				struct rota_error *err)
{
	const struct rota_recording *recording = timeline->recording;
	bool has_memory = true;

	fprintf(stream, "%zu events from %zu process%s, in %s%s\n", timeline->moments.count,
		timeline->lanes.count, timeline->lanes.count == 1 ? "" : "es",
		duration_text(recording->ended.ns - recording->began.ns).text,
		atomic_load(&recording->head->has_full_lane) ? "; one ran out of room" : "");
	if (recording->board->has_ranks)
		has_memory = print_ranks(timeline, stream);
	for (unsigned i = 0; has_memory && i < ROTA_MAX_GRAPHS && recording->plans[i]; i++)
		if (!recording->plans[i]->variant)
			has_memory = print_graph(timeline, stream, i);
	return has_memory ? ROTA_OK : rota_fail_memory(err);
}
