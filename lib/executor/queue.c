#include "executor/queue.h"

#include "base/clock.h"

#define LONGEST_HOGGING_NS ROTA_MS

void rota_turn_init(struct rota_run_queue *queue, struct rota_turn *turn)
{
	*turn = (struct rota_turn){ .urgency.deadline_ns = ROTA_NEVER, .age = ++queue->ticks };
}

static bool goes_before(const struct rota_turn *a, const struct rota_turn *b)
{
	if (a->is_owed != b->is_owed)
		return a->is_owed;
	if (a->urgency.priority != b->urgency.priority)
		return a->urgency.priority > b->urgency.priority;
	if (a->urgency.deadline_ns != b->urgency.deadline_ns)
		return a->urgency.deadline_ns < b->urgency.deadline_ns;
	return a->age < b->age;
}

static void put(struct rota_run_queue *queue, size_t at, struct rota_turn *turn)
{
	queue->heap.items[at] = turn;
	turn->place_plus_one = (uint32_t)at + 1;
}

void rota_run_queue_sift(struct rota_run_queue *queue, struct rota_turn *turn)
{
	struct rota_turn **items = queue->heap.items;
	size_t at = turn->place_plus_one - 1;

	for (; at && goes_before(turn, items[(at - 1) / 2]); at = (at - 1) / 2)
		put(queue, at, items[(at - 1) / 2]);
	for (size_t child; (child = 2 * at + 1) < queue->heap.count; at = child) {
		child += child + 1 < queue->heap.count &&
			 goes_before(items[child + 1], items[child]);
		if (!goes_before(items[child], turn))
			break;
		put(queue, at, items[child]);
	}
	put(queue, at, turn);
}

void rota_run_queue_rate(struct rota_run_queue *queue, struct rota_turn *turn,
			 struct rota_urgency urgency)
{
	turn->urgency = urgency;
	if (turn->place_plus_one)
		rota_run_queue_sift(queue, turn);
}

/* To mark them all leaves their order as it is, unless a round is still going on. */
void rota_run_queue_begin_round(struct rota_run_queue *queue)
{
	if (queue->heap.count && queue->heap.items[0]->is_owed)
		return;
	for (size_t i = 0; i < queue->heap.count; i++)
		queue->heap.items[i]->is_owed = true;
}

/* NOLINTNEXTLINE(misc-no-recursion): no deeper than the heap */
static struct rota_turn *first_step_from(const struct rota_run_queue *queue, size_t at)
{
	if (at >= queue->heap.count)
		return NULL;
	if (!queue->heap.items[at]->is_stage)
		return queue->heap.items[at];

	struct rota_turn *left = first_step_from(queue, 2 * at + 1);
	struct rota_turn *right = first_step_from(queue, 2 * at + 2);

	return !left || (right && goes_before(right, left)) ? right : left;
}

struct rota_turn *rota_run_queue_first_step(const struct rota_run_queue *queue)
{
	return first_step_from(queue, 0);
}

static struct rota_turn *give_way(struct rota_run_queue *queue, struct rota_turn *hog)
{
	struct rota_turn *patient = hog;

	hog->hogged_ns = 0;
	hog->age = ++queue->ticks;
	rota_run_queue_sift(queue, hog);
	/* A lowly loop that has just had a slice must not pass it on ahead of its betters. */
	if (queue->heap.items[0]->urgency.priority > hog->urgency.priority)
		return queue->heap.items[0];
	for (size_t i = 0; i < queue->heap.count; i++)
		if (queue->heap.items[i]->waiting_since < patient->waiting_since)
			patient = queue->heap.items[i];
	return patient;
}

struct rota_turn *rota_run_queue_choose(struct rota_run_queue *queue)
{
	struct rota_turn *next = queue->heap.items[0];
	struct rota_turn *last = queue->timed;

	if (last || next->looping) {
		int64_t now_ns = rota_now_ns();

		if (last &&
		    (last->hogged_ns += now_ns - queue->timed_since_ns) > LONGEST_HOGGING_NS)
			next = give_way(queue, last);
		queue->timed = next->looping ? next : NULL;
		queue->timed_since_ns = now_ns;
	}
	next->waiting_since = ++queue->ticks;
	if (next->is_owed) {
		next->is_owed = false;
		rota_run_queue_sift(queue, next);
	}
	return next;
}
