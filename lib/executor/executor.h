/* A worker's executor: it turns messages into steps, and runs their nodes on its device. */
#ifndef ROTA_EXECUTOR_EXECUTOR_H
#define ROTA_EXECUTOR_EXECUTOR_H

#include "base/list.h"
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
	size_t steps_made;
	bool was_heavy; /* the last slice ended with a kernel that may have taken long */
	struct rota_device *device;
	struct rota_device_queue *device_queue; /* NULL if the device has host memory */
	struct rota_device *host; /* likewise: a CPU, for loop counters and predicates */
	struct rota_value_queue
		early; /* messages about clients or eras that it has yet to hear of */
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

static inline struct rota_guest *rota_guest_of(const struct rota_link *client)
{
	return client->context;
}

#endif
