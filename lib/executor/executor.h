/* A worker's executor: it turns messages into steps, and runs their nodes on its device. */
#ifndef ROTA_EXECUTOR_EXECUTOR_H
#define ROTA_EXECUTOR_EXECUTOR_H

#include "base/list.h"
#include "collective/sequencer.h"
#include "device/device.h"
#include "executor/queue.h"
#include "transport/endpoint.h"

struct rota_guest_request {
	uint64_t sequence;	/* of the last step that began under this number */
	struct rota_step *step; /* NULL once that has ended */
};

/* What the executor knows of one client. It is the context of the client's link. */
struct rota_guest {
	ROTA_ARRAY(struct rota_guest_request) requests;
};

struct rota_executor {
	struct rota_endpoint *endpoint;
	struct rota_pulse *pulse;
	struct rota_run_queue queue;
	struct rota_list steps;
	size_t turn_count; /* that the queue has room for */
	bool was_heavy;	   /* the last slice ended with a kernel that may have taken long */
	struct rota_device *device;
	struct rota_device_queue *device_queue; /* NULL if the device has host memory */
	struct rota_device *host; /* likewise: a CPU, for loop counters and predicates */
	struct rota_value_queue
		early;		    /* messages about clients or eras that it has yet to hear of */
	struct rota_stages *stages; /* NULL if it has none */
	struct rota_sequencer sequencer;
	struct rota_program *programs[ROTA_MAX_GRAPHS];
};

/* For the endpoint, whose context is the executor. */
extern const struct rota_endpoint_events rota_executor_events;
void rota_executor_describe(struct rota_endpoint *endpoint, struct rota_edition *edition);

/* Prepares the device's part of every plan. Call rota_executor_deinit() even if it fails. */
int rota_executor_init(struct rota_executor *executor, struct rota_endpoint *endpoint,
		       struct rota_device *device, struct rota_error *err);
void rota_executor_deinit(struct rota_executor *executor);

/* Each does a bounded amount of work, and says whether there was any. */
bool rota_executor_receive(struct rota_executor *executor);
bool rota_executor_run(struct rota_executor *executor);

/* Makes room in the run queue for one more step or stage. False if memory ran out. */
bool rota_executor_add_turn(struct rota_executor *executor);

/* A value in the memory that @allocation calls for. Sets @err if it returns NULL. */
struct rota_value *rota_executor_make(struct rota_executor *executor, unsigned allocation,
				      const struct rota_spec *spec, size_t size_bytes,
				      struct rota_error *err);

/* verdicts.c */

/* Takes over a message to or from the sequencer, sent by @seat. Fails if it makes no sense. */
int rota_executor_hear(struct rota_executor *executor, uint32_t seat, struct rota_value *message,
		       struct rota_error *err);

/* Acts on what waits in the sequencer's inbox, as far as the first batch. */
void rota_executor_obey(struct rota_executor *executor);

/* After the steps that needed it have been forgotten. */
void rota_executor_lose_worker(struct rota_executor *executor, uint32_t seat);

/* Tries again those that came before the news of their client or era. */
void rota_executor_route_early_messages(struct rota_executor *executor);

static inline bool rota_executor_is_client(const struct rota_executor *executor, uint32_t seat)
{
	return seat >= executor->endpoint->board->device_count;
}

static inline struct rota_guest *rota_guest_of(const struct rota_link *client)
{
	return client->context;
}

#endif
