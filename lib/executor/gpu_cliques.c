#include "executor/gpu_cliques.h"

#include <stdlib.h>

#include "collective/roster.h"
#include "executor/device_queue.h"

#define CHECK_INTERVAL_NS ROTA_MS

struct rota_gpu_clique {
	struct rota_gpu_cliques *owner;
	const struct rota_clique_record *record;
	unsigned number; /* on the board */
	bool has_task;	 /* which then has the next three to itself */
	struct rota_device_clique *on_device;
	struct rota_clique_request request;
	struct rota_error error;
	struct rota_task task;
	bool has_offered;
	bool is_broken;
};

static struct rota_gpu_clique *clique_of(struct rota_task *task)
{
	return rota_container_of(task, struct rota_gpu_clique, task);
}

static void tell_supervisor(const struct rota_gpu_clique *clique, struct rota_packet *packet)
{
	struct rota_endpoint *endpoint = clique->owner->executor->endpoint;
	struct rota_error err;

	packet->seat = clique->number;
	packet->incarnation = clique->request.incarnation;

	int rc = rota_control_send(endpoint->socket.fd, packet, NULL);

	if (rc && rota_control_fail(rc, &err))
		rota_endpoint_fail(endpoint, &err);
}

/* Gives the programs that use it @on_device to launch on, which may be NULL. */
static void bind(const struct rota_gpu_clique *clique, struct rota_device_clique *on_device)
{
	const struct rota_executor *executor = clique->owner->executor;

	for (unsigned i = 0; i < ROTA_MAX_GRAPHS; i++) {
		const struct rota_program *program = executor->programs[i];

		for (size_t index = 0; program && index < program->plan->cliques.count; index++) {
			if (rota_roster_find(executor->endpoint->board, program->plan, index) !=
			    clique->number)
				continue;
			program->cliques[index].on_device = on_device;
			rota_device_queue_void_votes(executor->device_queue,
						     &program->cliques[index]);
		}
	}
}

static void report_broken(struct rota_gpu_clique *clique, const struct rota_error *cause)
{
	clique->is_broken = true;
	bind(clique, NULL);
	tell_supervisor(clique, &(struct rota_packet){ .kind = ROTA_PACKET_CLIQUE_BROKEN,
						       .error = *cause });
}

static bool start_task(struct rota_gpu_clique *clique, struct rota_task task)
{
	struct rota_endpoint *endpoint = clique->owner->executor->endpoint;
	struct rota_error err;

	clique->task = task;
	if (rota_reactor_offload(endpoint->reactor, &clique->task, &err)) {
		rota_endpoint_fail(endpoint, &err);
		return false;
	}
	clique->has_task = true;
	clique->owner->tasks++;
	return true;
}

static void end_task(struct rota_gpu_clique *clique)
{
	clique->has_task = false;
	clique->owner->tasks--;
	rota_gpu_cliques_follow(clique->owner);
}

static void form(struct rota_task *task)
{
	struct rota_gpu_clique *clique = clique_of(task);
	struct rota_device *device = clique->owner->executor->device;

	clique->error.code = ROTA_OK;
	device->ops->clique_open(device, &clique->request, &clique->on_device, &clique->error);
}

static void note_formed(struct rota_task *task)
{
	struct rota_gpu_clique *clique = clique_of(task);

	if (!clique->error.code) {
		bind(clique, clique->on_device);
		tell_supervisor(clique, &(struct rota_packet){ .kind = ROTA_PACKET_CLIQUE_FORMED });
	} else {
		report_broken(clique, &clique->error);
	}
	end_task(clique);
}

static void publish_aborts(const struct rota_gpu_cliques *cliques)
{
	rota_pulse_set(cliques->executor->pulse, awaited_abort,
		       cliques->aborts_ended == cliques->aborts_begun ? 0
								      : cliques->aborts_ended + 1);
}

static void abort_clique(struct rota_task *task)
{
	struct rota_gpu_clique *clique = clique_of(task);
	struct rota_device *device = clique->owner->executor->device;

	device->ops->clique_close(device, clique->on_device);
	clique->on_device = NULL;
}

static void note_aborted(struct rota_task *task)
{
	struct rota_gpu_clique *clique = clique_of(task);

	clique->owner->aborts_ended++;
	publish_aborts(clique->owner);
	end_task(clique);
}

static void leave_if_outdated(struct rota_gpu_clique *clique)
{
	const uint32_t wanted =
		clique->owner->is_closing ? 0 : atomic_load(&clique->record->incarnation);

	if (clique->has_task || clique->request.incarnation == wanted)
		return;
	if (clique->on_device) {
		bind(clique, NULL);
		clique->owner->aborts_begun += start_task(
			clique, (struct rota_task){ .work = abort_clique, .done = note_aborted });
		publish_aborts(clique->owner);
		return;
	}
	clique->request.incarnation = wanted;
	clique->has_offered = false;
	clique->is_broken = false;
}

static void offer_id(struct rota_gpu_clique *clique)
{
	struct rota_device *device = clique->owner->executor->device;
	struct rota_packet offer = { .kind = ROTA_PACKET_CLIQUE_ID };

	clique->has_offered = true;
	if (device->ops->clique_id(device, offer.clique_id, &clique->error))
		report_broken(clique, &clique->error);
	else
		tell_supervisor(clique, &offer);
}

/* The supervisor writes another id only after it has withdrawn this incarnation. */
static bool take_id(struct rota_gpu_clique *clique)
{
	if (atomic_load(&clique->record->offered) != clique->request.incarnation)
		return false;
	memcpy(clique->request.id, clique->record->id, sizeof(clique->request.id));
	atomic_thread_fence(memory_order_acquire);
	return rota_clique_is_wanted(&clique->request);
}

static void join_if_wanted(struct rota_gpu_clique *clique)
{
	if (clique->owner->tasks || !clique->request.incarnation || clique->on_device ||
	    clique->is_broken)
		return;
	if (clique->request.rank == 0 && !clique->has_offered)
		offer_id(clique);
	else if (take_id(clique))
		start_task(clique, (struct rota_task){ .work = form, .done = note_formed });
}

/* All aborts start together: each waits for the stream, which the others' kernels may hold. */
void rota_gpu_cliques_follow(struct rota_gpu_cliques *cliques)
{
	for (unsigned i = 0; i < cliques->count; i++)
		leave_if_outdated(&cliques->items[i]);
	for (unsigned i = 0; i < cliques->count; i++)
		join_if_wanted(&cliques->items[i]);
}

static bool is_in_use(const struct rota_gpu_clique *clique)
{
	return !clique->has_task && clique->on_device && !clique->is_broken;
}

void rota_gpu_cliques_check(struct rota_gpu_cliques *cliques)
{
	struct rota_device *device = cliques->executor->device;
	const int64_t now_ns = rota_now_ns();

	if (now_ns < cliques->next_check_ns)
		return;
	cliques->next_check_ns = now_ns + CHECK_INTERVAL_NS;
	for (unsigned i = 0; i < cliques->count; i++) {
		struct rota_gpu_clique *clique = &cliques->items[i];

		if (is_in_use(clique) &&
		    device->ops->clique_check(device, clique->on_device, &clique->error))
			report_broken(clique, &clique->error);
	}
}

void rota_gpu_cliques_break(struct rota_gpu_cliques *cliques,
			    const struct rota_device_clique *on_device,
			    const struct rota_error *cause)
{
	for (unsigned i = 0; i < cliques->count; i++)
		if (is_in_use(&cliques->items[i]) && cliques->items[i].on_device == on_device)
			report_broken(&cliques->items[i], cause);
}

static void add_clique(struct rota_gpu_cliques *cliques, unsigned number)
{
	const struct rota_endpoint *endpoint = cliques->executor->endpoint;
	const struct rota_clique_record *record = &endpoint->board->cliques[number];
	struct rota_gpu_clique *clique = &cliques->items[cliques->count++];

	*clique = (struct rota_gpu_clique){ cliques, record, number,
					    .request.wanted = &record->incarnation };
	clique->request.rank = rota_clique_key_find(&record->key, endpoint->self.seat);
	clique->request.size = record->key.size;
}

int rota_gpu_cliques_init(struct rota_gpu_cliques *cliques, struct rota_executor *executor,
			  struct rota_error *err)
{
	const struct rota_endpoint *endpoint = executor->endpoint;

	*cliques = (struct rota_gpu_cliques){ .executor = executor };
	cliques->items = calloc(endpoint->board->clique_count + 1, sizeof(*cliques->items));
	if (!cliques->items)
		return rota_fail_memory(err);
	for (unsigned number = 0; number < endpoint->board->clique_count; number++)
		if (rota_device_set_has(&endpoint->board->cliques[number].members,
					endpoint->self.seat))
			add_clique(cliques, number);
	return ROTA_OK;
}

/* A thread cannot be called back. If one never ends, the supervisor kills this worker. */
void rota_gpu_cliques_deinit(struct rota_gpu_cliques *cliques)
{
	struct rota_reactor *reactor = cliques->executor->endpoint->reactor;

	cliques->is_closing = true;
	rota_gpu_cliques_follow(cliques);
	while (cliques->tasks)
		if (rota_reactor_wait(reactor, ROTA_NEVER, NULL))
			rota_reactor_poll(reactor);
	free(cliques->items);
	cliques->items = NULL;
	cliques->count = 0;
}
