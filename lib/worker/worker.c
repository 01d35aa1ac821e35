#include "worker/worker.h"

#include "executor/executor.h"
#include "worker/gpu.h"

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
		if (gpu)
			progressed |= rota_device_queue_poll(gpu);
		progressed |= rota_reactor_poll(endpoint->reactor);
		rota_outbox_flush(&endpoint->outbox);
		rota_endpoint_go_on(endpoint, &wait, progressed);
	}
}

static int run_on_device(struct rota_executor *executor, struct rota_endpoint *endpoint,
			 struct rota_device *device, struct rota_error *err)
{
	struct rota_packet ready = { .kind = ROTA_PACKET_READY };
	struct rota_device_queue gpu;
	int rc = rota_executor_init(executor, endpoint, device, err);

	if (!rc && !device->ops->host_memory) {
		rota_device_queue_init(&gpu, executor);
		rc = rota_worker_start_gpu(&gpu, err);
	}
	if (!rc) {
		int sent = rota_control_send(endpoint->socket.fd, &ready, NULL);

		rc = sent ? rota_control_fail(sent, err) : ROTA_OK;
	}
	if (!rc)
		schedule(executor);
	/* The end of the job is not this worker's failure. */
	if (!rc && rota_board_failure(endpoint->board, NULL) == ROTA_OK)
		rc = rota_fail_as(err, &endpoint->failure);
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
	};
	struct rota_device *device;
	int rc = ops->open(&config, &device, err);

	if (rc)
		return rc;
	rc = run_on_device(executor, endpoint, device, err);
	/* Closing a GPU breaks its cliques, and the job must hear the cause before the effects. */
	if (rc && !ops->host_memory)
		rota_control_send_error(endpoint->socket.fd, ROTA_ANY_SEAT, 0, err);
	ops->close(device);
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
		rc = run_in_seat(&executor, endpoint, err);
	if (rc)
		rota_control_send_error(socket, ROTA_ANY_SEAT, 0, err);
	rota_endpoint_close(endpoint);
	return rc;
}
