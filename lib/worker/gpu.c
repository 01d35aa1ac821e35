/*
 * Forming a clique blocks until all its members do, so every worker takes its cliques one at a
 * time, in the order of the plans. Cliques with the same members are formed once.
 */
#include "worker/gpu.h"

#include <stdlib.h>

#include "base/intern.h"
#include "collective/roster.h"

struct opening {
	struct rota_task task;
	struct rota_device *device;
	struct rota_clique_offer offer;
	const struct rota_clique *clique;
	struct rota_device_clique *opened;
	struct rota_error error;
	bool finished;
};

struct formed {
	struct rota_intern members; /* struct rota_device_set */
	ROTA_ARRAY(struct rota_device_clique *) cliques;
};

/* One turn of a wait for the supervisor or the device. */
static int idle(struct rota_device_queue *queue, struct rota_wait *wait, struct rota_error *err)
{
	struct rota_endpoint *endpoint = queue->executor->endpoint;

	rota_endpoint_go_on(endpoint, wait, rota_reactor_poll(endpoint->reactor));
	rota_device_queue_poll(queue);
	return rota_endpoint_check(endpoint, err);
}

static int make_offer(struct rota_device_queue *queue, struct rota_clique_offer *offer,
		      struct rota_error *err)
{
	struct rota_packet packet = { .kind = ROTA_PACKET_CLIQUE };
	int rc = queue->device->ops->clique_id(queue->device, offer->id, err);

	if (rc)
		return rc;
	packet.offer = *offer;
	rc = rota_control_send(queue->executor->endpoint->socket.fd, &packet, NULL);
	return rc ? rota_control_fail(rc, err) : ROTA_OK;
}

static bool take_offer(struct rota_endpoint *endpoint, struct rota_clique_offer *wanted)
{
	for (size_t i = 0; i < endpoint->offers.count; i++) {
		struct rota_clique_offer *offer = &endpoint->offers.items[i];

		if (memcmp(&offer->members, &wanted->members, sizeof(offer->members)) == 0) {
			*wanted = *offer;
			*offer = endpoint->offers.items[--endpoint->offers.count];
			return true;
		}
	}
	return false;
}

static int await_offer(struct rota_device_queue *queue, struct rota_clique_offer *offer,
		       struct rota_error *err)
{
	struct rota_wait wait = ROTA_WAIT_UNTIL(ROTA_NEVER);
	int rc = ROTA_OK;

	while (!rc && !take_offer(queue->executor->endpoint, offer))
		rc = idle(queue, &wait, err);
	return rc;
}

static void open_clique(struct rota_task *task)
{
	struct opening *opening = rota_container_of(task, struct opening, task);

	opening->device->ops->clique_open(opening->device, opening->offer.id, opening->clique->rank,
					  opening->clique->size, &opening->opened, &opening->error);
}

static void note_opened(struct rota_task *task)
{
	rota_container_of(task, struct opening, task)->finished = true;
}

static int form(struct rota_device_queue *queue, const struct rota_device_set *members,
		struct rota_clique *clique, struct rota_error *err)
{
	struct rota_reactor *reactor = queue->executor->endpoint->reactor;
	struct opening opening = {
		.task = { open_clique, note_opened },
		.device = queue->device,
		.offer.members = *members,
		.clique = clique,
	};
	int rc = clique->rank == 0 ? make_offer(queue, &opening.offer, err)
				   : await_offer(queue, &opening.offer, err);

	if (!rc)
		rc = rota_reactor_offload(reactor, &opening.task, err);
	if (rc)
		return rc;
	/* The thread cannot be called back. If the job fails, the supervisor kills this worker. */
	while (!opening.finished)
		if (rota_reactor_wait(reactor, ROTA_NEVER, NULL))
			rota_reactor_poll(reactor);
	clique->on_device = opening.opened;
	return opening.opened ? ROTA_OK : rota_fail_as(err, &opening.error);
}

static int join_clique(struct rota_device_queue *queue, struct formed *formed,
		       const struct rota_program *program, size_t index, struct rota_error *err)
{
	struct rota_clique *clique = &program->cliques[index];
	struct rota_device_set members = { 0 };

	if (!clique->size || !rota_roster_add_clique(&members, clique->board, program->plan, index))
		return ROTA_OK;

	uint32_t number = rota_intern_add(&formed->members, &members, sizeof(members));

	if (number < formed->cliques.count) {
		clique->on_device = formed->cliques.items[number];
		return ROTA_OK;
	}

	int rc = number == ROTA_INTERN_NONE ? rota_fail_memory(err)
					    : form(queue, &members, clique, err);

	if (!rc && !rota_array_push(&formed->cliques, clique->on_device))
		return rota_fail_memory(err);
	return rc;
}

static int join_cliques(struct rota_device_queue *queue, struct rota_error *err)
{
	struct formed formed = { 0 };
	int rc = ROTA_OK;

	for (unsigned i = 0; i < ROTA_MAX_GRAPHS; i++) {
		const struct rota_program *program = queue->executor->programs[i];

		for (size_t index = 0; !rc && program && index < program->plan->cliques.count;
		     index++)
			rc = join_clique(queue, &formed, program, index, err);
	}
	rota_intern_free(&formed.members);
	free(formed.cliques.items);
	return rc;
}

int rota_worker_start_gpu(struct rota_device_queue *queue, struct rota_error *err)
{
	struct rota_wait wait = ROTA_WAIT_UNTIL(ROTA_NEVER);
	int rc = ROTA_OK;

	for (unsigned i = 0; !rc && i < ROTA_MAX_GRAPHS; i++)
		if (queue->executor->programs[i])
			rc = rota_device_queue_bind(queue, queue->executor->programs[i], err);
	if (rc)
		return rc;
	rota_device_queue_mark(queue);
	while (!rc && !rota_device_queue_is_idle(queue))
		rc = idle(queue, &wait, err);
	if (!rc)
		rc = rota_endpoint_check(queue->executor->endpoint, err);
	return rc ? rc : join_cliques(queue, err);
}
