#include "executor/device_queue.h"

#include <stdlib.h>

#include "executor/spread.h"

/* A device that is lost may never ring. */
#define LONGEST_SLEEP_NS (10 * ROTA_MS)

/* A worker polls after each launch, so these keep it within 512 of the device. */
enum {
	MOST_POLLS_UNMARKED = 16,
	MOST_MARKS_AHEAD = 32,
};

static ROTA_COLD void lose_device(struct rota_device_queue *queue, struct rota_error *cause)
{
	struct rota_endpoint *endpoint = queue->executor->endpoint;

	rota_error_prefix(cause, "%s is lost: ",
			  rota_device_text(endpoint->board->devices[endpoint->self.seat]).text);
	cause->code = ROTA_UNAVAILABLE;
	rota_endpoint_fail(endpoint, cause);
}

static void before_sleep(struct rota_endpoint *endpoint, int64_t *wake_ns)
{
	struct rota_device_queue *queue = ((struct rota_executor *)endpoint->context)->device_queue;
	struct rota_error err;

	if (rota_device_queue_is_idle(queue))
		return;
	if (queue->wakes_at != queue->last_mark &&
	    queue->device->ops->wake_when_done(queue->device, endpoint->self.bell_fd, &err))
		lose_device(queue, &err);
	queue->wakes_at = queue->last_mark;

	const int64_t look_ns = rota_now_ns() + LONGEST_SLEEP_NS;

	*wake_ns = ROTA_LESSER(*wake_ns, look_ns);
}

static struct rota_device_span *span_after(struct rota_device_queue *queue, uint64_t mark)
{
	return &queue->spans[(mark + 1) % ROTA_DEVICE_SPANS];
}

static void publish_progress(struct rota_device_queue *queue, bool is_busy)
{
	const struct rota_device_span *span = span_after(queue, queue->reached);
	struct rota_pulse *pulse = queue->executor->pulse;

	rota_pulse_set(pulse, awaited_mark, is_busy ? queue->reached + 1 : 0);
	rota_pulse_set(pulse, device_position, span->last_node);
	rota_pulse_set(pulse, device_in_collective, span->has_collective);
}

static void read_mark(struct rota_device_queue *queue)
{
	struct rota_error err;

	if (queue->device->ops->poll(queue->device, &queue->reached, &err))
		lose_device(queue, &err);
	publish_progress(queue, queue->reached != queue->last_mark);
}

/* The device may be held up by a collective that only an abort can end. */
static void while_blocked(void *context)
{
	struct rota_device_queue *queue = context;

	read_mark(queue);
	publish_progress(queue, true);
	rota_pulse_beat(queue->executor->pulse);
	rota_gpu_cliques_check(&queue->cliques);
	rota_gpu_cliques_follow(&queue->cliques);
}

int rota_device_queue_init(struct rota_device_queue *queue, struct rota_executor *executor,
			   struct rota_error *err)
{
	*queue = (struct rota_device_queue){
		.executor = executor,
		.device = executor->device,
	};
	rota_device_memory_open(executor->endpoint, executor->device);
	rota_list_init(&queue->marked);
	rota_list_init(&queue->spare);
	executor->device_queue = queue;
	executor->endpoint->waiter.before_sleep = before_sleep;
	queue->device->while_blocked = while_blocked;
	queue->device->context = queue;
	return rota_gpu_cliques_init(&queue->cliques, executor, err);
}

/* The values that waits hold go with the store, which outlasts the device. */
void rota_device_queue_deinit(struct rota_device_queue *queue)
{
	queue->executor->endpoint->waiter.before_sleep = NULL;
	queue->executor->device_queue = NULL;
	queue->device->while_blocked = NULL;
	for (size_t i = 0; i < queue->waits.count; i++)
		free(queue->waits.items[i]);
	for (size_t i = 0; i < queue->constants.count; i++)
		queue->device->ops->free(queue->device, queue->constants.items[i]);
	free(queue->waits.items);
	free(queue->constants.items);
	rota_device_memory_close(queue->executor->endpoint);
}

static struct rota_device_wait *wait_at(struct rota_list *place)
{
	return rota_container_of(place, struct rota_device_wait, place);
}

static bool add_spare(struct rota_device_queue *queue)
{
	struct rota_device_wait *wait = calloc(1, sizeof(*wait));

	if (!wait || !rota_array_push(&queue->waits, wait)) {
		free(wait);
		return false;
	}
	wait->ticket = (uint32_t)queue->waits.count - 1;
	rota_list_init(&wait->in_step);
	rota_list_append(&queue->spare, &wait->place);
	return true;
}

static void await_next_mark(struct rota_device_queue *queue, struct rota_device_wait *wait)
{
	rota_list_remove(&wait->place);
	rota_list_append(&queue->marked, &wait->place);
	wait->mark = queue->last_mark + 1;
	queue->unmarked_polls += !queue->unmarked_polls;
}

struct rota_device_wait *rota_device_wait_new(struct rota_device_queue *queue,
					      enum rota_device_wait_kind kind,
					      struct rota_step *step, struct rota_error *err)
{
	if (rota_list_empty(&queue->spare) && !add_spare(queue)) {
		(void)rota_fail_memory(err);
		return NULL;
	}

	struct rota_device_wait *wait = wait_at(queue->spare.previous);

	wait->kind = kind;
	wait->step = step;
	wait->is_void = false;
	if (kind == ROTA_WAIT_VERDICT)
		rota_list_remove(&wait->place);
	else
		await_next_mark(queue, wait);
	if (step) {
		rota_list_append(&step->device_waits, &wait->in_step);
		step->awaited++;
		step->awaited_locally += kind != ROTA_WAIT_VERDICT;
	}
	return wait;
}

void rota_device_wait_end(struct rota_device_queue *queue, struct rota_device_wait *wait,
			  const struct rota_error *failure)
{
	struct rota_value *output = rota_take_slot(&wait->output);
	const enum rota_device_wait_kind kind = wait->kind;
	const bool dead = kind == ROTA_WAIT_VERDICT && wait->vote.flags & ROTA_FLAG_DEAD;
	const struct rota_firing firing = wait->firing;
	struct rota_step *step = wait->step;
	struct rota_error err;
	int rc = ROTA_OK;

	rota_drop_if_any(rota_take_slot(&wait->input));
	wait->kind = ROTA_WAIT_SPARE;
	rota_list_remove(&wait->in_step);
	rota_list_remove(&wait->place);
	rota_list_append(&queue->spare, &wait->place);
	if (!step || failure)
		rota_drop_if_any(output);
	if (!step)
		return;
	step->awaited_locally -= kind != ROTA_WAIT_VERDICT;
	if (failure) {
		rc = rota_fail_as(&err, failure);
	} else if (kind == ROTA_WAIT_FENCE) {
		step->fence = NULL;
		step->awaited--;
	} else {
		rota_step_complete(step, firing, output, dead);
	}
	if (rc) {
		rota_program_locate(step->program, firing.node, &err);
		rota_step_abort(step, &err);
	} else {
		rota_step_resume(step);
	}
}

void rota_step_leave_device(struct rota_step *step)
{
	rota_list_for_each(place, &step->device_waits) {
		struct rota_device_wait *wait =
			rota_container_of(place, struct rota_device_wait, in_step);

		rota_list_remove(place);
		wait->step = NULL;
		if (wait->kind == ROTA_WAIT_VERDICT)
			rota_sequencer_withdraw(&step->executor->sequencer, wait->vote);
	}
	step->fence = NULL;
}

int rota_device_queue_note_work(struct rota_device_queue *queue, struct rota_step *step,
				struct rota_error *err)
{
	queue->unmarked_polls += !queue->unmarked_polls;
	span_after(queue, queue->last_mark)->last_node =
		rota_pulse_get(queue->executor->pulse, position);
	if (!step)
		return ROTA_OK;
	if (step->fence)
		await_next_mark(queue, step->fence);
	else
		step->fence = rota_device_wait_new(queue, ROTA_WAIT_FENCE, step, err);
	return step->fence ? ROTA_OK : ROTA_RESOURCE_EXHAUSTED;
}

int rota_device_queue_launch(struct rota_device_queue *queue, const struct rota_clique *clique,
			     const struct rota_collective *call, struct rota_error *err)
{
	struct rota_endpoint *endpoint = queue->executor->endpoint;
	struct rota_device_clique *on_device = clique->on_device;

	if (!on_device)
		return rota_fail(err, ROTA_UNAVAILABLE, "its clique is being formed again");
	/* The call may wait for members that have not been woken. */
	rota_outbox_flush(&endpoint->outbox);

	int rc = queue->device->ops->collective(queue->device, on_device, call, err);

	if (!rc) {
		span_after(queue, queue->last_mark)->has_collective = true;
		return rota_device_queue_note_work(queue, NULL, err);
	}
	rc = rota_device_queue_explain(queue, rc, err);
	if (!endpoint->failure.code)
		rota_gpu_cliques_break(&queue->cliques, on_device, err);
	return rc;
}

int rota_device_queue_lend(struct rota_device_queue *queue, struct rota_error *err)
{
	void *stream;

	if (queue->unmarked_polls)
		rota_device_queue_mark(queue);
	return queue->device->ops->lend_queue(queue->device, &stream, err);
}

void rota_device_queue_mind(struct rota_device_queue *queue)
{
	queue->device->ops->adopt_thread(queue->device);
	read_mark(queue);
	rota_gpu_cliques_check(&queue->cliques);
}

void rota_device_queue_void_votes(struct rota_device_queue *queue, const struct rota_clique *clique)
{
	for (size_t i = 0; i < queue->waits.count; i++) {
		struct rota_device_wait *wait = queue->waits.items[i];

		if (wait->kind == ROTA_WAIT_VERDICT &&
		    rota_program_clique(wait->program, wait->firing.node) == clique)
			wait->is_void = true;
	}
}

void rota_device_queue_lose_sequencer(struct rota_device_queue *queue)
{
	for (size_t i = 0; i < queue->waits.count; i++)
		if (queue->waits.items[i]->kind == ROTA_WAIT_VERDICT)
			rota_device_wait_end(queue, queue->waits.items[i], NULL);
}

void rota_device_queue_mark(struct rota_device_queue *queue)
{
	struct rota_error err;

	queue->unmarked_polls = 0;
	if (queue->device->ops->mark(queue->device, &queue->last_mark, &err))
		lose_device(queue, &err);
	*span_after(queue, queue->last_mark) = (struct rota_device_span){ 0 };
}

int rota_device_queue_explain(struct rota_device_queue *queue, int rc, struct rota_error *err)
{
	const struct rota_error *failure = &queue->executor->endpoint->failure;

	rota_device_queue_mark(queue);
	read_mark(queue);
	return failure->code ? rota_fail_as(err, failure) : rc;
}

/* A mark costs as much as a launch, so none goes between the launches of a step that runs on. */
static bool mark_is_due(struct rota_device_queue *queue)
{
	const struct rota_step *latest =
		rota_list_empty(&queue->marked) ? NULL : wait_at(queue->marked.previous)->step;

	return !latest || !latest->turn.place_plus_one || !rota_device_queue_has_room(queue) ||
	       ++queue->unmarked_polls > MOST_POLLS_UNMARKED;
}

bool rota_device_queue_poll(struct rota_device_queue *queue)
{
	const uint64_t reached = queue->reached;
	bool progressed = false;

	if (queue->unmarked_polls && mark_is_due(queue))
		rota_device_queue_mark(queue);
	if (queue->reached != queue->last_mark)
		read_mark(queue);
	if (queue->reached != queue->last_mark && span_after(queue, queue->reached)->has_collective)
		rota_gpu_cliques_check(&queue->cliques);
	/* If a collective was aborted, that has been drawn by now, and its step must go first. */
	if (rota_endpoint_needs_attention(queue->executor->endpoint))
		return true;
	while (!rota_list_empty(&queue->marked) &&
	       wait_at(queue->marked.next)->mark <= queue->reached) {
		rota_device_wait_end(queue, wait_at(queue->marked.next), NULL);
		progressed = true;
	}
	return progressed || queue->reached != reached;
}

bool rota_device_queue_has_room(const struct rota_device_queue *queue)
{
	return queue->last_mark - queue->reached < MOST_MARKS_AHEAD;
}

bool rota_device_queue_is_idle(const struct rota_device_queue *queue)
{
	return queue->reached == queue->last_mark && !queue->unmarked_polls;
}
