/* How a step begins and ends. Its memory is pooled, so a busy worker allocates none. */
#include <stdlib.h>

#include "executor/loop.h"
#include "executor/spread.h"
#include "executor/stage/stages.h"

struct rota_iteration *rota_iteration_new(struct rota_step *step, struct rota_frame *frame)
{
	const struct rota_program *program = step->program;
	const struct rota_plan_frame *plan = &frame->plan;
	const uint32_t *counts = rota_plan_items(program->plan, program->partition->pending);
	struct rota_iteration *iteration = frame->spare_iterations;

	if (!rota_array_reserve(&step->ready,
				step->ready_bound + plan->node_count - step->ready.count))
		return NULL;
	if (iteration)
		frame->spare_iterations = iteration->next;
	else
		iteration = calloc(1, sizeof(*iteration) +
					      plan->slot_count * sizeof(struct rota_value *) +
					      plan->node_count * sizeof(*counts));
	if (!iteration)
		return NULL;

	struct rota_value **slots = (void *)(iteration + 1);

	*iteration = (struct rota_iteration){
		.slots = slots,
		.pending = (void *)(slots + plan->slot_count),
		.first_node = plan->first_node,
	};
	memcpy(iteration->pending, counts + plan->first_node, plan->node_count * sizeof(*counts));
	step->ready_bound += plan->node_count;
	return iteration;
}

static void recycle_iteration(struct rota_step *step, struct rota_frame *frame,
			      struct rota_iteration *iteration)
{
	step->ready_bound -= frame->plan.node_count;
	iteration->next = frame->spare_iterations;
	frame->spare_iterations = iteration;
}

void rota_iteration_free(struct rota_step *step, struct rota_frame *frame,
			 struct rota_iteration *iteration)
{
	struct rota_value **slot = iteration->slots;

	for (struct rota_value **end = slot + frame->plan.slot_count; slot < end; slot++)
		if (rota_unlikely(*slot))
			rota_value_drop(rota_take_slot(slot));
	recycle_iteration(step, frame, iteration);
}

static void expire(struct rota_timer *timer)
{
	struct rota_step *step = rota_container_of(timer, struct rota_step, expiry);
	struct rota_error err;

	rota_error_set(&err, ROTA_DEADLINE_EXCEEDED, "the request's deadline has passed");
	rota_step_abort(step, &err);
}

static struct rota_step *spare_step(struct rota_executor *executor, struct rota_program *program)
{
	if (program->spare_steps)
		return program->spare_steps;
	if (!rota_executor_add_turn(executor))
		return NULL;

	struct rota_step *step = calloc(1, sizeof(*step));

	if (!step)
		return NULL;
	step->program = program;
	step->executor = executor;
	step->envelope.kind = ROTA_MESSAGE_EDGE;
	step->envelope.plan = program->number;
	step->expiry.expired = expire;
	rota_list_init(&step->device_waits);
	rota_list_init(&step->stays);
	program->spare_steps = step;
	return step;
}

struct rota_step *rota_step_begin(struct rota_executor *executor, struct rota_program *program,
				  struct rota_link *client, struct rota_step_id id)
{
	const uint32_t *roots = rota_plan_items(program->plan, program->partition->roots);
	struct rota_step *step = spare_step(executor, program);
	struct rota_iteration *root = step ? rota_iteration_new(step, &program->root) : NULL;

	if (!root)
		return NULL;
	program->spare_steps = step->next_spare;
	step->root = root;
	step->client = client;
	step->envelope.step = id;
	step->awaited = program->recv_count;
	step->unsent = program->send_count;
	step->reported = false;
	step->stream_credit = ROTA_STREAM_WINDOW;
	rota_turn_init(&executor->queue, &step->turn);
	rota_list_append(&executor->steps, &step->place);
	for (size_t i = 0; i < program->partition->roots.count; i++)
		rota_step_push(step, root, roots[i]);
	return step;
}

static void clear_table(struct rota_step *step)
{
	for (struct rota_entry *entry = step->table.entries; step->table.count; entry++) {
		if (entry->kind == ROTA_ENTRY_VALUE)
			rota_value_drop(entry->item);
		else if (entry->kind == ROTA_ENTRY_GATHERING)
			rota_gathering_free(step->program, entry->item);
		step->table.count -= entry->kind != 0;
		entry->kind = 0;
	}
}

/* Its root iteration has been freed. */
static void recycle(struct rota_step *step)
{
	struct rota_executor *executor = step->executor;

	if (!rota_list_empty(&step->stays))
		rota_step_leave_stages(step);
	rota_run_queue_remove(&executor->queue, &step->turn);
	if (step->turn.urgency.deadline_ns != ROTA_NEVER)
		rota_reactor_cancel_timer(executor->endpoint->reactor, &step->expiry);
	rota_guest_of(step->client)->requests.items[step->envelope.step.request].step = NULL;
	rota_list_remove(&step->place);
	step->next_spare = step->program->spare_steps;
	step->program->spare_steps = step;
}

void rota_step_forget(struct rota_step *step)
{
	if (!rota_list_empty(&step->device_waits))
		rota_step_leave_device(step);
	rota_loops_discard(step, step->root);
	rota_iteration_free(step, &step->program->root, step->root);
	clear_table(step);
	step->ready.count = 0;
	step->due_loops = NULL;
	step->held.count = 0;
	step->awaited_locally = 0;
	recycle(step);
}

/* With no memory even for this, someone would wait for ever, so the link is given up. */
static void tell(struct rota_executor *executor, struct rota_link *link,
		 const struct rota_envelope *envelope, const struct rota_error *cause)
{
	struct rota_error err;

	if (cause ? rota_link_send_error(link, *envelope, cause, &err)
		  : rota_link_send(link, envelope, NULL, &err))
		rota_endpoint_blame(executor->endpoint, link, &err);
}

/* Each neighbour tells its own, so the news reaches every worker that could be kept waiting. */
void rota_step_refuse(struct rota_executor *executor, const struct rota_program *program,
		      struct rota_link *client, struct rota_step_id id,
		      const struct rota_error *cause)
{
	struct rota_envelope envelope = { ROTA_MESSAGE_REPORT, ROTA_FLAG_LAST | ROTA_FLAG_FAILED,
					  program->number, .step = id };

	tell(executor, client, &envelope, cause);
	envelope.kind = ROTA_MESSAGE_ABORT;
	for (size_t i = 0; i < program->plan->partitions.count; i++)
		if (program->links[i])
			tell(executor, program->links[i], &envelope, NULL);
}

void rota_step_abort(struct rota_step *step, const struct rota_error *cause)
{
	rota_step_forget(step);
	rota_step_refuse(step->executor, step->program, step->client, step->envelope.step, cause);
}

static ROTA_COLD void abort_unsent(struct rota_step *step)
{
	const struct rota_program *program = step->program;
	const struct rota_plan_port *outputs =
		rota_plan_items(program->plan, program->plan->outputs);
	struct rota_error err;
	uint32_t index = 0;

	while (program->nodes[index].op != ROTA_OP_SEND ||
	       !(step->root->pending[index] & ROTA_PENDING_COUNT))
		index++;
	rota_error_set(&err, ROTA_INVALID_ARGUMENT,
		       "the step can never finish: nothing is left to run, and it has no value");
	if (program->nodes[index].send.partition == ROTA_PLAN_CLIENT)
		rota_error_prefix(&err, "output '%s': ",
				  rota_plan_text(program->plan,
						 outputs[program->nodes[index].send.target].name));
	rota_program_locate(program, index, &err);
	rota_step_abort(step, &err);
}

static void finish(struct rota_step *step)
{
	if (!step->reported) {
		struct rota_envelope envelope = step->envelope;

		envelope.kind = ROTA_MESSAGE_REPORT;
		envelope.flags = ROTA_FLAG_LAST;
		tell(step->executor, step->client, &envelope, NULL);
	}
	if (step->program->partition->control_flow) {
		rota_step_forget(step);
		return;
	}
	/* Every node has run, so every slot is empty. */
	recycle_iteration(step, &step->program->root, step->root);
	recycle(step);
}

void rota_step_rest(struct rota_step *step)
{
	struct rota_error err;

	if (step->awaited) {
		rota_run_queue_remove(&step->executor->queue, &step->turn);
		if (step->local_loops && !step->awaited_locally && step->stream_credit &&
		    rota_loops_check_stuck(step, step->root, &err))
			rota_step_abort(step, &err);
	} else if (rota_unlikely(step->unsent)) {
		abort_unsent(step);
	} else {
		finish(step);
	}
}

static void free_frame_spares(struct rota_frame *frame)
{
	while (frame->spare_iterations) {
		struct rota_iteration *iteration = frame->spare_iterations;

		frame->spare_iterations = iteration->next;
		free(iteration);
	}
	while (frame->spare_loops) {
		struct rota_loop *loop = frame->spare_loops;

		frame->spare_loops = loop->next;
		free(loop);
	}
}

void rota_step_free_spares(struct rota_program *program)
{
	while (program->spare_steps) {
		struct rota_step *step = program->spare_steps;

		program->spare_steps = step->next_spare;
		free(step->ready.items);
		free(step->held.items);
		free(step->table.entries);
		free(step);
	}
	free_frame_spares(&program->root);
	for (size_t i = 0; i < program->partition->frames.count; i++)
		free_frame_spares(&program->frames[i]);
	rota_gathering_free_spares(program);
}
