/*
 * The steps that have a node ready, and whose turn it is: by priority, then deadline, then age.
 *
 * Only a loop can keep a worker for ever. One that has kept others waiting for a millisecond
 * becomes the youngest, and the step that has waited longest gets one slice, however lowly.
 */
#ifndef ROTA_EXECUTOR_QUEUE_H
#define ROTA_EXECUTOR_QUEUE_H

#include "base/array.h"
#include "transport/message.h"

/* A step's place in the queue. */
struct rota_turn {
	struct rota_urgency urgency;
	uint64_t age; /* like the next, in ticks of the queue; less is older */
	uint64_t waiting_since;
	int64_t hogged_ns;
	uint32_t place_plus_one; /* 0 while it is not queued */
	bool looping;
	bool is_stage; /* it is a stage's, not a step's */
	bool is_owed;  /* a slice, ahead of all who are not */
};

/* A zeroed queue is empty. Reserve room in the heap for every step there is. */
struct rota_run_queue {
	ROTA_ARRAY(struct rota_turn *) heap;
	uint64_t ticks;
	struct rota_turn *timed; /* the loop that had the last slice, while others waited */
	int64_t timed_since_ns;
};

void rota_turn_init(struct rota_run_queue *queue, struct rota_turn *turn);

/* For the inline functions. */
void rota_run_queue_sift(struct rota_run_queue *queue, struct rota_turn *turn);
struct rota_turn *rota_run_queue_choose(struct rota_run_queue *queue);

/* Does nothing if it is queued. */
static inline void rota_run_queue_add(struct rota_run_queue *queue, struct rota_turn *turn)
{
	if (turn->place_plus_one)
		return;
	queue->heap.items[queue->heap.count++] = turn;
	turn->place_plus_one = (uint32_t)queue->heap.count;
	turn->waiting_since = ++queue->ticks;
	if (queue->heap.count > 1)
		rota_run_queue_sift(queue, turn);
}

/* Does nothing if it is not. */
static inline void rota_run_queue_remove(struct rota_run_queue *queue, struct rota_turn *turn)
{
	uint32_t place_plus_one = turn->place_plus_one;

	if (!place_plus_one)
		return;

	struct rota_turn *last = queue->heap.items[--queue->heap.count];

	turn->place_plus_one = 0;
	turn->is_owed = false;
	if (queue->timed == turn)
		queue->timed = NULL;
	if (last != turn) {
		last->place_plus_one = place_plus_one;
		rota_run_queue_sift(queue, last);
	}
}

/* Whose slice is next; NULL if the queue is empty. It stays queued. */
static inline struct rota_turn *rota_run_queue_next(struct rota_run_queue *queue)
{
	if (queue->heap.count > 1)
		return rota_run_queue_choose(queue);
	queue->timed = NULL;
	return queue->heap.count ? queue->heap.items[0] : NULL;
}

void rota_run_queue_rate(struct rota_run_queue *queue, struct rota_turn *turn,
			 struct rota_urgency urgency);

/* Gives each turn that is queued now one slice, before any other or a second. */
void rota_run_queue_begin_round(struct rota_run_queue *queue);

/* The first that is a step's; NULL if there is none. */
struct rota_turn *rota_run_queue_first_step(const struct rota_run_queue *queue);

#endif
