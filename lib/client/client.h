/* What the client's files share. */
#ifndef ROTA_CLIENT_CLIENT_H
#define ROTA_CLIENT_CLIENT_H

#include <rota/client.h>

#include "transport/endpoint.h"

struct rota_model {
	struct rota_client *client;
	const struct rota_plan *plan;
	uint16_t number;
	struct rota_link **links; /* by partition */
	struct rota_port *ports;
	struct rota_signature signature;
};

enum rota_request_state {
	ROTA_REQUEST_NEW,
	ROTA_REQUEST_RUNNING,
	ROTA_REQUEST_FINISHED,
	ROTA_REQUEST_ABANDONED, /* freed while running; its number is taken until it finishes */
};

struct rota_request {
	struct rota_model *model;
	struct rota_value **inputs; /* these lie after it */
	struct rota_value **outputs;
	uint8_t *uncredited; /* by seat: emitted values for which the worker has had no credit */
	enum rota_request_state state;
	uint32_t workers_left;
	struct rota_step_id id;
	int priority;
	int64_t time_limit_ns;
	struct rota_value_queue emitted;
	size_t emitted_count;
	size_t emitted_bytes;
	bool owes_credit;
	bool stopped_early; /* on some worker */
	struct rota_request *next_spare;
	struct rota_error error;
};

struct rota_client {
	struct rota_endpoint *endpoint;
	uint64_t steps_begun;
	ROTA_ARRAY(struct rota_request *) requests; /* by number */
	struct rota_request *spare_requests;
	unsigned most_inputs; /* of any model, so that any request can serve any of them */
	unsigned most_outputs;
	int64_t looked_ns; /* when polling last asked the kernel for news */
	struct rota_model models[ROTA_MAX_GRAPHS];
};

/* Takes in what the workers have sent, and says whether there was anything. */
bool rota_client_receive(struct rota_client *client);

/* Drops its outputs and emitted values. */
void rota_request_clear_results(struct rota_request *request);

/* Makes the request spare. Its inputs have been dropped. */
void rota_request_recycle(struct rota_request *request);

#endif
