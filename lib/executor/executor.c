#include "executor/executor.h"

#include <stdlib.h>

#include "executor/device_queue.h"
#include "executor/stage/shards.h"

bool rota_executor_run(struct rota_executor *executor)
{
	struct rota_turn *turn = rota_run_queue_next(&executor->queue);

	if (!turn)
		return false;
	if (turn->is_stage)
		turn = rota_stage_take_turn(rota_container_of(turn, struct rota_stage, turn));
	if (!turn)
		return true;

	struct rota_step *step = rota_container_of(turn, struct rota_step, turn);

	if (step->ready.count)
		rota_step_publish_position(step, step->ready.items[step->ready.count - 1].node);
	rota_pulse_set(executor->pulse, is_running_nodes, true);
	rota_step_run(step);
	rota_pulse_set(executor->pulse, is_running_nodes, false);
	return true;
}

bool rota_executor_add_turn(struct rota_executor *executor)
{
	struct rota_run_queue *queue = &executor->queue;

	if (!rota_array_reserve(&queue->heap, executor->turn_count + 1 - queue->heap.count))
		return false;
	executor->turn_count++;
	return true;
}

/* Every worker hears of it from the supervisor, so none need tell another. */
static void forget_client(struct rota_link *client)
{
	struct rota_guest *guest = rota_guest_of(client);

	if (!guest)
		return;
	for (size_t i = 0; i < guest->requests.count; i++)
		if (guest->requests.items[i].step)
			rota_step_forget(guest->requests.items[i].step);
	free(guest->requests.items);
	free(guest);
	client->context = NULL;
}

static void follow_era(struct rota_executor *executor, struct rota_program *program)
{
	if (!rota_endpoint_follow_era(executor->endpoint, program->number, &program->era))
		return;
	rota_list_for_each(place, &executor->steps) {
		struct rota_step *step = rota_container_of(place, struct rota_step, place);

		if (step->program == program)
			rota_step_forget(step);
	}
	if (executor->stages)
		rota_stages_end_era(executor->stages, program);
	if (program->era != ROTA_NO_ERA)
		rota_program_connect(program, executor->endpoint);
}

static void follow_eras(struct rota_executor *executor)
{
	for (unsigned i = 0; i < executor->endpoint->plan_count; i++)
		if (executor->programs[i])
			follow_era(executor, executor->programs[i]);
}

/* A worker's eras have ended before anyone is told that it has gone. */
static void peer_gone(struct rota_endpoint *endpoint, struct rota_link *link)
{
	struct rota_executor *executor = endpoint->context;

	if (rota_executor_is_client(executor, link->peer.seat)) {
		forget_client(link);
		return;
	}
	follow_eras(executor);
	rota_executor_lose_worker(executor, link->peer.seat);
}

static void attended(struct rota_endpoint *endpoint)
{
	struct rota_executor *executor = endpoint->context;

	if (executor->device_queue)
		rota_gpu_cliques_follow(&executor->device_queue->cliques);
	follow_eras(executor);
	rota_executor_route_early_messages(executor);
	rota_list_for_each(place, &executor->steps) {
		struct rota_step *step = rota_container_of(place, struct rota_step, place);

		if (rota_seat_cancelled(step->client->seat, step->envelope.step.request))
			rota_step_abort(step, NULL);
	}
}

const struct rota_endpoint_events rota_executor_events = { peer_gone, attended,
							   rota_executor_describe };

int rota_executor_init(struct rota_executor *executor, struct rota_endpoint *endpoint,
		       struct rota_device *device, struct rota_error *err)
{
	int rc = ROTA_OK;

	*executor = (struct rota_executor){
		.endpoint = endpoint,
		.pulse = &endpoint->board->workers[endpoint->self.seat].pulse,
		.device = device,
	};
	rota_list_init(&executor->steps);
	rota_sequencer_init(&executor->sequencer, endpoint);
	if (!device->ops->host_memory)
		rc = rota_cpu_ops.open(&(struct rota_device_config){ .core_count = 1 },
				       &executor->host, err);
	for (unsigned i = 0; !rc && i < endpoint->plan_count; i++)
		rc = rota_program_prepare(endpoint, device, executor->host, i,
					  &executor->programs[i], err);
	return rc;
}

void rota_executor_deinit(struct rota_executor *executor)
{
	for (unsigned seat = executor->endpoint->board->device_count; seat < ROTA_MAX_SEATS; seat++)
		if (executor->endpoint->by_seat[seat])
			forget_client(executor->endpoint->by_seat[seat]);
	rota_stages_unload(executor);
	rota_sequencer_deinit(&executor->sequencer);
	for (unsigned i = 0; i < ROTA_MAX_GRAPHS; i++) {
		if (!executor->programs[i])
			continue;
		rota_step_free_spares(executor->programs[i]);
		rota_program_free(executor->programs[i]);
	}
	free(executor->queue.heap.items);
	if (executor->host)
		rota_cpu_ops.close(executor->host);
}
