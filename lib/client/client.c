/* Attaching to a job, and finding its models. */
#include "client/client.h"

#include <sched.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/nearest.h"
#include "client/loop.h"

static const struct rota_port *add_ports(const struct rota_plan *plan, struct rota_plan_array array,
					 struct rota_port **next)
{
	const struct rota_plan_port *ports = rota_plan_items(plan, array);
	struct rota_port *first = *next;

	for (size_t i = 0; i < array.count; i++)
		*(*next)++ = (struct rota_port){ rota_plan_text(plan, ports[i].name),
						 *rota_plan_spec(plan, ports[i].spec) };
	return first;
}

static int bind_model(struct rota_client *client, unsigned number, struct rota_error *err)
{
	const struct rota_endpoint *endpoint = client->endpoint;
	const struct rota_plan *plan = endpoint->plans[number];
	struct rota_model *model = &client->models[number];
	struct rota_signature *signature = &model->signature;
	struct rota_port *next = calloc(
		plan->inputs.count + plan->outputs.count + plan->streams.count + 1, sizeof(*next));

	*model = (struct rota_model){ client, plan, (uint16_t)number, ROTA_NO_ERA, .ports = next };
	model->links = calloc(plan->partitions.count, sizeof(struct rota_link *));
	if (!model->links || !next || !rota_model_bind_stages(model))
		return rota_fail_memory(err);
	for (uint32_t i = 0; i < plan->partitions.count; i++)
		rota_device_set_add(&model->workers,
				    rota_board_find(endpoint->board, rota_plan_device(plan, i)));
	signature->name = rota_plan_text(plan, plan->name);
	signature->inputs = add_ports(plan, plan->inputs, &next);
	signature->outputs = add_ports(plan, plan->outputs, &next);
	signature->streams = add_ports(plan, plan->streams, &next);
	signature->input_count = (unsigned)plan->inputs.count;
	signature->output_count = (unsigned)plan->outputs.count;
	signature->stream_count = (unsigned)plan->streams.count;
	client->most_inputs = ROTA_GREATER(client->most_inputs, signature->input_count);
	client->most_outputs = ROTA_GREATER(client->most_outputs, signature->output_count);
	return ROTA_OK;
}

static int attach(const char *job, enum rota_reactor_kind reactor, struct rota_client **out,
		  struct rota_error *err)
{
	struct rota_client *client = calloc(1, sizeof(*client));
	struct rota_endpoint_config config = {
		.seat = ROTA_ANY_SEAT,
		.reactor = reactor,
		.deadline_ns = ROTA_NEVER,
		.events = &rota_client_events,
		.context = client,
	};

	if (!client)
		return rota_fail_memory(err);
	client->links_lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
	rota_guard_init(&client->guard);
	rota_list_init(&client->awaited);
	rota_list_init(&client->ready);
	client->awaited_until_ns = ROTA_NEVER;

	int rc = rota_control_connect(job, &config.socket, err);

	if (!rc)
		rc = rota_endpoint_open(&config, &client->endpoint, err);
	for (unsigned i = 0; !rc && i < client->endpoint->plan_count; i++)
		rc = bind_model(client, i, err);
	if (rc)
		rota_client_close(client);
	else
		*out = client;
	return rc;
}

/* Only epoll lets the client pass from thread to thread. */
int rota_client_open(const char *job, struct rota_client **out, struct rota_error *err)
{
	return attach(job, ROTA_REACTOR_EPOLL, out, err);
}

int rota_client_open_for_loop(const char *job, struct rota_client **out,
			      struct rota_reactor **reactor, struct rota_error *err)
{
	cpu_set_t cpus;
	int rc = attach(job, ROTA_REACTOR_DEFAULT, out, err);

	if (rc)
		return rc;
	*reactor = (*out)->endpoint->reactor;
	(*out)->endpoint->waiter.has_callers = true;
	(*out)->has_spare_cpu =
		sched_getaffinity(0, sizeof(cpus), &cpus) ||
		(unsigned)CPU_COUNT(&cpus) > (*out)->endpoint->board->device_count + 1;
	return ROTA_OK;
}

void rota_client_close(struct rota_client *client)
{
	if (!client)
		return;
	for (size_t i = 0; i < client->requests.count; i++) {
		/* The workers would not hear that it has gone while the user holds a tensor. */
		rota_request_free(client->requests.items[i]);
		if (!rota_endpoint_is_inherited(client->endpoint))
			rota_request_clear_results(client->requests.items[i]);
		free(client->requests.items[i]);
	}
	for (unsigned i = 0; i < ROTA_MAX_GRAPHS; i++) {
		free(client->models[i].links);
		free(client->models[i].ports);
		free(client->models[i].stages);
	}
	rota_endpoint_close(client->endpoint);
	free(client->requests.items);
	free(client);
}

static unsigned count_graphs(const struct rota_client *client)
{
	unsigned count = 0;

	for (unsigned i = 0; i < client->endpoint->plan_count; i++)
		count += client->models[i].variant_count != 0;
	return count;
}

int rota_client_model(struct rota_client *client, const char *name, struct rota_model **out,
		      struct rota_error *err)
{
	unsigned count = client->endpoint->plan_count;
	struct rota_nearest search = { .word = name };

	if (!name && (!count || client->models[0].variant_count != count))
		return rota_fail(err, ROTA_NOT_FOUND, "the job has %u graphs; name one",
				 count_graphs(client));
	for (struct rota_model *model = client->models; model < client->models + count; model++) {
		if (!name || strcmp(name, model->signature.name) == 0) {
			*out = model;
			return ROTA_OK;
		}
		rota_nearest_consider(&search, model->signature.name);
	}
	return rota_fail(err, ROTA_NOT_FOUND, "the job has no graph called '%s'%s", name,
			 rota_nearest_hint(&search).text);
}

struct rota_model *rota_client_model_at(struct rota_client *client, unsigned index)
{
	for (unsigned i = 0; i < client->endpoint->plan_count; i++)
		if (client->models[i].variant_count && index-- == 0)
			return &client->models[i];
	return NULL;
}

const struct rota_signature *rota_model_signature(const struct rota_model *model)
{
	return &model->signature;
}

bool rota_client_holds_more_than(struct rota_client *client, size_t size_bytes)
{
	const struct rota_heap *heap = &client->endpoint->store.arena.heap;

	if (heap->held_bytes > size_bytes)
		rota_endpoint_settle(client->endpoint);
	return heap->held_bytes > size_bytes;
}
