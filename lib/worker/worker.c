#include "worker/worker.h"

#include "executor/device_queue.h"
#include "executor/stage/stages.h"

enum {
	TURNS_BETWEEN_REFRESHES = 1024 /* of the bulletin, unless they are long ones */
};

static void schedule(struct rota_executor *executor)
{
	struct rota_endpoint *endpoint = executor->endpoint;
	struct rota_device_queue *gpu = executor->device_queue;
	struct rota_wait wait = ROTA_WAIT_UNTIL(ROTA_NEVER);

	endpoint->waiter.may_move = true;
	while (rota_endpoint_check(endpoint, NULL) == ROTA_OK) {
		bool progressed = rota_executor_receive(executor);

		if (!gpu || rota_device_queue_has_room(gpu))
			progressed |= rota_executor_run(executor);
		if (executor->sequencer.inbox.first) {
			rota_executor_obey(executor);
			progressed = true;
		}
		if (executor->stages)
			progressed |= rota_stages_poll(executor->stages);
		if (gpu)
			progressed |= rota_device_queue_poll(gpu);
		progressed |= rota_reactor_poll(endpoint->reactor);
		rota_outbox_flush(&endpoint->outbox);
		rota_pulse_beat(executor->pulse);
		if (rota_unlikely(executor->was_heavy || rota_pulse_get(executor->pulse, turns) %
									 TURNS_BETWEEN_REFRESHES ==
								 0))
			rota_bulletin_refresh(endpoint);
		rota_endpoint_go_on(endpoint, &wait, progressed);
	}
}

/* Returns once they are on the device. */
static int upload_constants(struct rota_device_queue *queue, struct rota_error *err)
{
	struct rota_endpoint *endpoint = queue->executor->endpoint;
	struct rota_wait wait = ROTA_WAIT_UNTIL(ROTA_NEVER);
	int rc = rota_device_queue_bind(queue, err);

	if (rc)
		return rc;
	rota_device_queue_mark(queue);
	while (!(rc = rota_endpoint_check(endpoint, err)) && !rota_device_queue_is_idle(queue))
		rota_endpoint_go_on(endpoint, &wait, rota_device_queue_poll(queue));
	return rc;
}

static int serve(struct rota_executor *executor, struct rota_error *err)
{
	struct rota_endpoint *endpoint = executor->endpoint;
	struct rota_packet ready = { .kind = ROTA_PACKET_READY };
	int rc = rota_control_send(endpoint->socket.fd, &ready, NULL);

	if (rc)
		return rota_control_fail(rc, err);
	schedule(executor);
	/* The end of the job is not this worker's failure. */
	if (rota_board_failure(endpoint->board, NULL))
		return ROTA_OK;
	return rota_fail_as(err, &endpoint->failure);
}

static int run_on_device(struct rota_executor *executor, struct rota_endpoint *endpoint,
			 struct rota_device *device, struct rota_error *err)
{
	struct rota_device_queue gpu;
	int rc = rota_executor_init(executor, endpoint, device, err);

	if (!rc && !device->ops->host_memory) {
		rc = rota_device_queue_init(&gpu, executor, err);
		if (!rc)
			rc = upload_constants(&gpu, err);
	}
	if (!rc)
		rc = rota_stages_load(executor, err);
	if (!rc)
		rc = serve(executor, err);
	if (executor->device_queue) {
		/* Its peers must hear the cause before they meet the effects, and this may hang. */
		if (rc)
			rota_control_send_error(endpoint->socket.fd, ROTA_ANY_SEAT, 0, err);
		rota_gpu_cliques_deinit(&gpu.cliques);
	}
	rota_executor_deinit(executor);
	if (executor->device_queue)
		rota_device_queue_deinit(&gpu);
	return rc;
}

static int run_in_seat(struct rota_executor *executor, struct rota_endpoint *endpoint,
		       struct rota_error *err)
{
	const struct rota_device_id id = endpoint->board->devices[endpoint->self.seat];
	const struct rota_device_ops *ops =
		id.type == ROTA_DEVICE_GPU ? &rota_cuda_ops : &rota_cpu_ops;
	const struct rota_device_config config = {
		.index = id.index,
		.core_count = endpoint->board->placements[endpoint->self.seat].core_count,
		.spans_hosts = endpoint->board->hosts.count > 1,
	};
	struct rota_device *device;
	int rc = ops->open(&config, &device, err);

	if (rc)
		return rc;
	rc = run_on_device(executor, endpoint, device, err);
	ops->close(device);
	return rc;
}

static int run_on_lifeline(struct rota_executor *executor, struct rota_endpoint *endpoint,
			   struct rota_error *err)
{
	pthread_mutex_t *lifeline = &endpoint->board->workers[endpoint->self.seat].lifeline;
	int rc = pthread_mutex_lock(lifeline);

	if (rc)
		return rota_fail_errno(err, rc, "cannot take hold of its lifeline");
	rc = run_in_seat(executor, endpoint, err);
	pthread_mutex_unlock(lifeline);
	return rc;
}

int rota_worker_serve(int socket, struct rota_error *err)
{
	struct rota_executor executor;
	struct rota_endpoint *endpoint = NULL;
	const struct rota_endpoint_config config = {
		.socket = socket,
		.keeps_socket = true,
		.seat = ROTA_ANY_SEAT,
		.deadline_ns = ROTA_NEVER,
		.events = &rota_executor_events,
		.context = &executor,
	};
	int rc = rota_endpoint_open(&config, &endpoint, err);

	if (!rc)
		rc = run_on_lifeline(&executor, endpoint, err);
	if (rc)
		rota_control_send_error(socket, ROTA_ANY_SEAT, 0, err);
	rota_endpoint_close(endpoint);
	return rc;
}
