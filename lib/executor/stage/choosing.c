/* A stage's queue: when the stage has its turn, and which rows are then its batch. */
#include "executor/stage/shards.h"

enum {
	/* Only a loop can keep a stage for ever. So many of its batches, and others get a turn. */
	MOST_LOOP_BATCHES = 16,
	/* For each row that a batch takes, so that a long queue of misfits costs no more per row.
	 */
	MOST_PASSED_OVER = 64,
};

/* How much of a batch it fills. */
static size_t weight_of(const struct rota_stage_row *row)
{
	if (row->runs_alone || (row->stage->terms->stacks && row->size < 0))
		return row->stage->terms->max_batch;
	return (size_t)ROTA_GREATER(row->size, 1);
}

static bool goes_before(const struct rota_stage_row *a, const struct rota_stage_row *b)
{
	if (a->urgency.priority != b->urgency.priority)
		return a->urgency.priority > b->urgency.priority;
	if (a->urgency.deadline_ns != b->urgency.deadline_ns)
		return a->urgency.deadline_ns < b->urgency.deadline_ns;
	return a->queued_ns < b->queued_ns;
}

/* What @row goes before. It looks from both ends, since a row mostly belongs near one. */
static struct rota_list *place_for(struct rota_list *queue, const struct rota_stage_row *row)
{
	for (struct rota_list *front = queue->next, *back = queue->previous;;
	     front = front->next, back = back->previous) {
		if (back == queue || !goes_before(row, rota_row_at(back)))
			return back->next;
		if (goes_before(row, rota_row_at(front)))
			return front;
	}
}

void rota_stage_enqueue(struct rota_stage *stage, struct rota_stage_row *row)
{
	rota_list_append(stage->shard ? &stage->queue : place_for(&stage->queue, row), &row->place);
	rota_list_append(&stage->by_age, &row->by_age);
	row->state = ROTA_ROW_QUEUED;
	stage->queued_weight += weight_of(row);
	stage->has_changed = true;
}

void rota_stage_dequeue(struct rota_stage *stage, struct rota_stage_row *row)
{
	rota_list_remove(&row->place);
	rota_list_remove(&row->by_age);
	stage->queued_weight -= weight_of(row);
	stage->has_changed = true;
}

static bool is_full(const struct rota_stage *stage)
{
	return stage->queued_weight >= stage->terms->max_batch;
}

static struct rota_stage_row *longest_waiting(const struct rota_stage *stage)
{
	return rota_container_of(stage->by_age.next, struct rota_stage_row, by_age);
}

/* Without a timer, the batch goes early. */
static bool waits_for_more(struct rota_stage *stage)
{
	if (!stage->terms->delay_us || is_full(stage))
		return false;

	const int64_t due_ns = longest_waiting(stage)->queued_ns + stage->terms->delay_us * ROTA_US;

	return rota_now_ns() < due_ns &&
	       !rota_reactor_set_timer(stage->all->executor->endpoint->reactor, &stage->delay,
				       due_ns, NULL);
}

void rota_stage_schedule(struct rota_stage *stage)
{
	struct rota_run_queue *queue = &stage->all->executor->queue;

	if (rota_list_empty(&stage->queue) || (stage->shard && !rota_shard_may_propose(stage)) ||
	    waits_for_more(stage)) {
		rota_run_queue_remove(queue, &stage->turn);
		return;
	}
	if (!stage->turn.place_plus_one)
		stage->turn.age = ++queue->ticks;
	rota_run_queue_rate(queue, &stage->turn, rota_row_at(stage->queue.next)->urgency);
	rota_run_queue_add(queue, &stage->turn);
}

struct choice {
	const struct rota_stage_row *first;
	size_t room;
	uint64_t number;
};

static bool take(struct choice *choice, struct rota_stage_row *row)
{
	if (row != choice->first &&
	    (weight_of(row) > choice->room || row->stay->last_choice == choice->number ||
	     (row->stage->terms->stacks && !rota_rows_stack(choice->first, row))))
		return false;
	choice->room -= ROTA_LESSER(weight_of(row), choice->room);
	row->stay->last_choice = choice->number;
	return true;
}

static void run_next_batch(struct rota_stage *stage, struct choice choice)
{
	struct rota_stage_row *first = (struct rota_stage_row *)choice.first;
	struct rota_stage_batch *batch = rota_batch_new(stage);
	unsigned passed_over = 0;

	if (!batch)
		return;
	take(&choice, first);
	rota_batch_add(batch, first);
	rota_list_for_each(place, &stage->queue) {
		if (!choice.room || passed_over > MOST_PASSED_OVER * batch->count)
			break;
		if (take(&choice, rota_row_at(place)))
			rota_batch_add(batch, rota_row_at(place));
		else
			passed_over++;
	}
	rota_batch_run(batch);
}

/* The first so many rows, which are all wanted or all abandoned. */
static void propose_next_batch(struct rota_stage *stage, struct choice choice)
{
	const bool is_wanted = choice.first->stay->step != NULL;
	unsigned count = 0;

	rota_list_for_each(place, &stage->queue) {
		struct rota_stage_row *row = rota_row_at(place);

		if ((row->stay->step != NULL) != is_wanted || (is_wanted && !take(&choice, row)))
			break;
		count++;
	}
	rota_shard_propose(stage, count, is_wanted);
}

/* While its batch has room and is growing, the steps of its priority go first: a slice for each. */
static struct rota_turn *lend_slice(struct rota_stage *stage, const struct rota_run_queue *queue)
{
	if (stage->has_changed)
		stage->slices_to_lend = queue->heap.count - 1;
	stage->has_changed = false;
	if (!stage->slices_to_lend || is_full(stage))
		return NULL;

	struct rota_turn *step = rota_run_queue_first_step(queue);

	stage->slices_to_lend--;
	return step && step->urgency.priority == stage->turn.urgency.priority ? step : NULL;
}

struct rota_turn *rota_stage_take_turn(struct rota_stage *stage)
{
	struct rota_run_queue *queue = &stage->all->executor->queue;
	struct rota_turn *step = lend_slice(stage, queue);

	if (step)
		return step;

	const bool is_unfair = stage->loop_batches == MOST_LOOP_BATCHES;
	const struct choice choice = {
		is_unfair && !stage->shard ? longest_waiting(stage)
					   : rota_row_at(stage->queue.next),
		stage->terms->max_batch,
		++stage->all->choices,
	};

	stage->loop_batches = is_unfair ? 0 : stage->loop_batches + choice.first->is_in_loop;
	rota_run_queue_remove(queue, &stage->turn);
	(stage->shard ? propose_next_batch : run_next_batch)(stage, choice);
	if (stage->loop_batches == MOST_LOOP_BATCHES)
		rota_run_queue_begin_round(queue);
	rota_stage_schedule(stage);
	return NULL;
}
