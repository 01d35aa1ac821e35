/* What the client's files share. */
#ifndef ROTA_CLIENT_CLIENT_H
#define ROTA_CLIENT_CLIENT_H

#include <rota/client.h>

#include "base/list.h"
#include "transport/endpoint.h"

struct rota_model {
	struct rota_client *client;
	const struct rota_plan *plan;
	uint16_t number;
	uint32_t era;
	struct rota_link **links; /* by partition; for this era only */
	struct rota_device_set workers;
	struct rota_port *ports;
	struct rota_signature signature;
	uint64_t kept_on_gpu; /* a bit for each output, as in the client's seat */
	/* The variants of a graph follow each other. The user has only the first. */
	struct rota_model *first;
	unsigned variant_count; /* the first's, like the next */
	unsigned last_variant;
	unsigned running; /* requests */
	struct rota_stage_record **stages;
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
	int64_t give_up_ns; /* on workers that have not answered */
	struct rota_device_set unanswered;
	struct rota_value_queue emitted;
	size_t emitted_count;
	size_t emitted_bytes;
	bool owes_credit;
	bool stopped_early; /* on some worker */
	bool watched;
	struct rota_list watch_place; /* in one of the client's lists, while it is watched */
	void *watch_tag;
	struct rota_request *next_spare;
	struct rota_value **downloads; /* while it is submitted: of inputs that are on the GPU */
	struct rota_error error;
};

struct rota_arrears {
	unsigned count;
	size_t size_bytes;
};

struct rota_client {
	struct rota_endpoint *endpoint;
	uint64_t steps_begun;
	ROTA_ARRAY(struct rota_request *) requests; /* by number */
	struct rota_request *spare_requests;
	unsigned most_inputs; /* of any model, so that any request can serve any of them */
	unsigned most_outputs;
	bool has_arrears;   /* or has ever had */
	bool has_spare_cpu; /* beyond one for itself and one for each worker; see loop.h */
	bool has_backlog;   /* as in its seat */
	bool uses_gpu;
	unsigned gpu_index;
	pthread_mutex_t
		links_lock;	  /* held to change a model's links, or use them from any thread */
	struct rota_list awaited; /* watched requests that are not ready */
	struct rota_list ready;	  /* and those that are */
	int64_t awaited_until_ns; /* no awaited request is given up before this */
	struct rota_guard guard;
	struct rota_model models[ROTA_MAX_GRAPHS];
	struct rota_device_set silent; /* workers whose arrears are past a limit */
	struct rota_arrears arrears[ROTA_MAX_DEVICES];
};

/* For the endpoint, whose context is the client. */
extern const struct rota_endpoint_events rota_client_events;
void rota_client_describe(struct rota_endpoint *endpoint, struct rota_edition *edition);

/* Takes in what the workers have sent, and says whether there was anything. */
bool rota_client_receive(struct rota_client *client);

/* Ends a request that is running, without waiting for its workers. An earlier error stands. */
void rota_request_give_up(struct rota_request *request, const struct rota_error *cause);

/* One look for news of a running request. It may end the request, or grant it credit. */
void rota_request_look(struct rota_request *request);

/* A watched request has finished, or has a value to read. */
void rota_request_announce(struct rota_request *request);
void rota_request_unwatch(struct rota_request *request);

/* Drops its outputs and emitted values. */
void rota_request_clear_results(struct rota_request *request);

/* Makes the request spare. Its inputs have been dropped. */
void rota_request_recycle(struct rota_request *request);

/* Where output @index is, if the request has succeeded and still has it. Else NULL. */
struct rota_value **rota_request_output_place(const struct rota_request *request, unsigned index);

/* arrears.c */

/* For a request that is given up while some workers have yet to answer. */
void rota_request_note_arrears(const struct rota_request *request);

/* The worker in @seat has answered such a request, or will never have to. */
void rota_client_forgive(struct rota_client *client, unsigned seat);

/* Fails if one of its workers may be sent no more. */
int rota_model_check_arrears(const struct rota_model *variant, struct rota_error *err);

/* replicas.c */

/* In the order of the plans. False if memory ran out. */
bool rota_model_bind_stages(struct rota_model *model);

/* Makes its model the variant with the least to do, if any is up. */
void rota_request_choose_variant(struct rota_request *request);

/* gpu.c: all but the first are for a client that uses a GPU. */

int rota_client_check_gpu(const struct rota_client *client, struct rota_error *err);

/* Before a step is sent: copies to the host the inputs that some worker cannot borrow. */
int rota_request_download_inputs(struct rota_request *request, struct rota_error *err);

/* Sends one worker one input, wherever that is. */
int rota_request_feed(const struct rota_request *request, const struct rota_plan_feed *feed,
		      const struct rota_envelope *envelope, struct rota_error *err);

void rota_request_drop_downloads(struct rota_request *request);

#endif
