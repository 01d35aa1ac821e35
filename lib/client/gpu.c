/*
 * Inputs and outputs in device memory. Each is lent where the other side has mapped its window.
 * Otherwise it travels in host memory, and the client makes the copy to or from its GPU.
 */
#include "client/client.h"

static struct rota_device *gpu_of(const struct rota_client *client)
{
	return client->endpoint->device_memory.device;
}

int rota_client_use_gpu(struct rota_client *client, unsigned index, struct rota_error *err)
{
	struct rota_device *device;
	int rc = rota_endpoint_check(client->endpoint, err);

	if (rc || (client->uses_gpu && client->gpu_index == index))
		return rc;
	if (client->uses_gpu)
		return rota_fail(err, ROTA_FAILED_PRECONDITION,
				 "this client uses GPU:%u; open another for GPU:%u",
				 client->gpu_index, index);
	rc = rota_cuda_guest_ops.open(&(struct rota_device_config){ .index = index }, &device, err);
	if (rc)
		return rc;
	rota_device_memory_open(client->endpoint, device);
	client->uses_gpu = true;
	client->gpu_index = index;
	return ROTA_OK;
}

int rota_client_check_gpu(const struct rota_client *client, struct rota_error *err)
{
	if (!client->uses_gpu)
		return rota_fail(err, ROTA_FAILED_PRECONDITION,
				 "the client has no GPU; call rota_client_use_gpu() first");
	return ROTA_OK;
}

/* Whether the worker does nothing with the input but copy it to its device. */
static bool goes_to_device(const struct rota_plan *plan, const struct rota_plan_feed *feed)
{
	const struct rota_plan_partition *partition = rota_plan_partition(plan, feed->partition);
	const struct rota_plan_node *nodes = rota_plan_items(plan, partition->nodes);
	const struct rota_plan_edge *edges = rota_plan_items(plan, partition->edges);
	const struct rota_plan_node *recv = &nodes[feed->node];

	for (uint32_t i = recv->first_edge; i < recv->first_edge + recv->edge_count; i++)
		if (edges[i].slot != ROTA_PLAN_NONE && nodes[edges[i].node].op != ROTA_OP_TO_DEVICE)
			return false;
	return partition->device_type == ROTA_DEVICE_GPU;
}

/* Once true, it stays so until the client next attends. */
static bool can_lend(const struct rota_request *request, const struct rota_plan_feed *feed)
{
	const struct rota_model *model = request->model;

	return goes_to_device(model->plan, feed) &&
	       rota_device_memory_reaches(model->client->endpoint, model->links[feed->partition],
					  request->inputs[feed->input]);
}

static int download(struct rota_request *request, uint32_t input, struct rota_error *err)
{
	struct rota_device *gpu = gpu_of(request->model->client);
	struct rota_store *store = &request->model->client->endpoint->store;
	const struct rota_tensor *from = &request->inputs[input]->tensor;
	struct rota_value *copy =
		rota_value_make(store, &store->arena.heap, &from->spec, from->size_bytes, err);

	request->downloads[input] = copy;
	if (!copy)
		return ROTA_RESOURCE_EXHAUSTED;
	return gpu->ops->copy(gpu, ROTA_COPY_TO_HOST, copy->tensor.data, from->data,
			      from->size_bytes, err);
}

int rota_request_download_inputs(struct rota_request *request, struct rota_error *err)
{
	const struct rota_model *model = request->model;
	const struct rota_plan_feed *feeds = rota_plan_items(model->plan, model->plan->feeds);

	for (size_t i = 0; i < model->plan->feeds.count; i++) {
		const uint32_t input = feeds[i].input;

		if (!rota_device_memory_holds(model->client->endpoint, request->inputs[input]) ||
		    can_lend(request, &feeds[i]) || request->downloads[input])
			continue;

		int rc = download(request, input, err);

		if (rc) {
			rota_request_drop_downloads(request);
			rota_error_prefix(err, "input '%s': ", model->signature.inputs[input].name);
			return rc;
		}
	}
	return ROTA_OK;
}

int rota_request_feed(const struct rota_request *request, const struct rota_plan_feed *feed,
		      const struct rota_envelope *envelope, struct rota_error *err)
{
	struct rota_link *link = request->model->links[feed->partition];
	struct rota_value *input = request->inputs[feed->input];
	struct rota_value *copy = request->downloads[feed->input];

	if (can_lend(request, feed))
		return rota_link_lend_on_device(link, envelope, input, err);
	return rota_link_send(link, envelope, copy ? copy : input, err);
}

void rota_request_drop_downloads(struct rota_request *request)
{
	for (unsigned i = 0; i < request->model->signature.input_count; i++) {
		if (request->downloads[i])
			rota_value_drop(request->downloads[i]);
		request->downloads[i] = NULL;
	}
}

int rota_model_keep_on_gpu(struct rota_model *model, unsigned index, struct rota_error *err)
{
	const struct rota_signature *signature = &model->signature;
	struct rota_endpoint *endpoint = model->client->endpoint;
	int rc = rota_endpoint_check(endpoint, err);

	if (!rc)
		rc = rota_client_check_gpu(model->client, err);
	if (rc)
		return rc;
	if (index >= signature->output_count)
		return rota_fail(err, ROTA_INVALID_ARGUMENT,
				 "graph '%s' has %u outputs, so none is %u", signature->name,
				 signature->output_count, index);
	if (index >= ROTA_MAX_GPU_OUTPUTS)
		return rota_fail(err, ROTA_INVALID_ARGUMENT,
				 "only a graph's first %d outputs can be kept on a GPU",
				 ROTA_MAX_GPU_OUTPUTS);
	if (signature->outputs[index].spec.dtype == ROTA_BYTES)
		return rota_fail(err, ROTA_INVALID_ARGUMENT,
				 "output '%s': bytes cannot be kept on a GPU",
				 signature->outputs[index].name);
	for (struct rota_model *variant = model; variant < model + model->variant_count;
	     variant++) {
		variant->kept_on_gpu |= UINT64_C(1) << index;
		atomic_store(&endpoint->seat->kept_on_gpu[variant->number], variant->kept_on_gpu);
	}
	return ROTA_OK;
}

/* Replaces *@value, which is in host memory, unless it fails. */
static int upload(struct rota_client *client, struct rota_value **value, struct rota_error *err)
{
	struct rota_device *gpu = gpu_of(client);
	const struct rota_tensor *from = &(*value)->tensor;
	struct rota_value *copy = rota_device_memory_make(client->endpoint, false, &from->spec,
							  from->size_bytes, err);

	if (!copy)
		return ROTA_RESOURCE_EXHAUSTED;

	int rc = gpu->ops->copy(gpu, ROTA_COPY_TO_DEVICE, copy->tensor.data, from->data,
				from->size_bytes, err);

	rota_value_drop(rc ? copy : *value);
	if (!rc)
		*value = copy;
	return rc;
}

int rota_request_take_gpu_output(struct rota_request *request, unsigned index,
				 const struct rota_tensor **out, struct rota_error *err)
{
	struct rota_model *model = request->model;
	struct rota_value **place = rota_request_output_place(request, index);

	if (rota_endpoint_is_inherited(model->client->endpoint))
		return rota_endpoint_check(model->client->endpoint, err);
	if (!rota_is_kept_on_gpu(model->kept_on_gpu, index))
		return rota_fail(err, ROTA_FAILED_PRECONDITION,
				 "output %u is not on a GPU; call rota_model_keep_on_gpu() first",
				 index);
	if (!place)
		return rota_fail(err, ROTA_FAILED_PRECONDITION,
				 "output '%s' has been taken, or the request has not succeeded",
				 model->signature.outputs[index].name);

	int rc = (*place)->storage == ROTA_STORAGE_BORROWED_ON_DEVICE
			 ? ROTA_OK
			 : upload(model->client, place, err);

	if (rc) {
		rota_error_prefix(err, "output '%s': ", model->signature.outputs[index].name);
		return rc;
	}
	*out = rota_value_hand_out(*place);
	*place = NULL;
	return ROTA_OK;
}
