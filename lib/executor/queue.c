#include "executor/queue.h"

#include "base/clock.h"

#define LONGEST_HOGGING_NS ROTA_MS

void rota_turn_init(struct rota_run_queue *queue, struct rota_turn *turn)
{
	*turn = (struct rota_turn){ .urgency.deadline_ns = ROTA_NEVER, .age = ++queue->ticks };
}

static bool goes_before(const struct rota_turn *a, const struct rota_turn *b)
{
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
	return next;
}
