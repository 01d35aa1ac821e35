/* Kernels, copies and constants on a device with memory of its own. */
#include <stdlib.h>

#include "base/spec.h"
#include "executor/device_queue.h"
#include "executor/spread.h"

/* Not from the pool, whose size classes would waste up to a fifth of the memory for weights. */
static int upload(struct rota_device_queue *queue, const struct rota_tensor *tensor, void **out,
		  struct rota_error *err)
{
	struct rota_device *device = queue->device;

	if (!rota_array_reserve(&queue->constants, 1))
		return rota_fail_memory(err);
	*out = device->ops->allocate(device, tensor->size_bytes);
	if (!*out)
		return rota_fail(err, ROTA_RESOURCE_EXHAUSTED,
				 "cannot reserve %zu bytes of device memory for %s",
				 tensor->size_bytes, rota_spec_text(&tensor->spec).text);
	queue->constants.items[queue->constants.count++] = *out;

	int rc = device->ops->copy(device, ROTA_COPY_TO_DEVICE, *out, tensor->data,
				   tensor->size_bytes, err);

	return rc ? rc : rota_device_queue_note_work(queue, NULL, err);
}

/* @uploaded has the device's copy, so far, of each constant of the plan. */
static int bind_constant(struct rota_device_queue *queue, struct rota_program *program,
			 uint32_t index, void **uploaded, struct rota_error *err)
{
	struct rota_tensor *tensor = &program->bindings[index].constant->tensor;
	void **copy = &uploaded[program->nodes[index].constant.index];
	int rc = *copy ? ROTA_OK : upload(queue, tensor, copy, err);

	if (!rc)
		tensor->data = *copy;
	return rc;
}

static int bind_collective(const struct rota_device_queue *queue, struct rota_program *program,
			   uint32_t index, struct rota_error *err)
{
	const struct rota_plan_node *node = &program->nodes[index];

	if (rota_ops[node->op].attributes & ROTA_ATTRIBUTE_REDUCTION &&
	    !queue->device->ops->can_reduce(program->specs[node->spec].dtype))
		return rota_fail(err, ROTA_INVALID_ARGUMENT,
				 "GPUs cannot reduce %s; Cast it to a wider type first",
				 rota_dtype_name(program->specs[node->spec].dtype));
	program->bindings[index].action = rota_program_clique(program, index)->size > 1
						  ? ROTA_ACTION_COLLECTIVE_ON_DEVICE
						  : ROTA_ACTION_FORWARD;
	return ROTA_OK;
}

static int bind_program(struct rota_device_queue *queue, struct rota_program *program,
			void **uploaded, struct rota_error *err)
{
	int rc = ROTA_OK;

	program->device_heap = &queue->executor->endpoint->device_memory.heap;
	for (uint32_t i = 0; !rc && i < program->partition->nodes.count; i++) {
		const struct rota_plan_node *node = &program->nodes[i];
		const bool on_host = node->allocation & ROTA_ALLOCATION_ON_HOST;

		if ((node->op >= ROTA_OP_FIRST_KERNEL && !on_host) ||
		    node->op == ROTA_OP_TO_DEVICE || node->op == ROTA_OP_TO_HOST ||
		    node->op == ROTA_OP_TO_PEER)
			program->bindings[i].action = ROTA_ACTION_ON_DEVICE;
		else if (rota_op_is_collective(node->op))
			rc = bind_collective(queue, program, i, err);
		else if (node->op == ROTA_OP_CONST && !on_host)
			rc = bind_constant(queue, program, i, uploaded, err);
		if (rc)
			rota_program_locate(program, i, err);
	}
	return rc;
}

/* The variants of a graph follow each other, and share its constants. */
int rota_device_queue_bind(struct rota_device_queue *queue, struct rota_error *err)
{
	const struct rota_endpoint *endpoint = queue->executor->endpoint;
	void **uploaded = NULL;
	int rc = ROTA_OK;

	for (unsigned i = 0; !rc && i < endpoint->plan_count; i++) {
		if (!endpoint->plans[i]->variant) {
			free(uploaded);
			uploaded =
				calloc(endpoint->plans[i]->constants.count + 1, sizeof(*uploaded));
		}
		if (!uploaded)
			rc = rota_fail_memory(err);
		else if (queue->executor->programs[i])
			rc = bind_program(queue, queue->executor->programs[i], uploaded, err);
	}
	free(uploaded);
	return rc;
}

static enum rota_copy way_in(struct rota_endpoint *endpoint, const struct rota_value *input)
{
	if (input->storage == ROTA_STORAGE_BORROWED_ON_DEVICE)
		return ROTA_COPY_ON_DEVICE;
	return rota_device_memory_pin(endpoint, input) ? ROTA_COPY_FROM_PINNED
						       : ROTA_COPY_TO_DEVICE;
}

/* The input is held until the copy is done, and so is its loan if it is a peer's. */
static int copy_to_device(struct rota_step *step, const struct rota_plan_node *node,
			  struct rota_value **input, struct rota_value **out,
			  struct rota_error *err)
{
	struct rota_device_queue *queue = step->executor->device_queue;
	const struct rota_tensor *from = &(*input)->tensor;
	const enum rota_copy direction = way_in(step->executor->endpoint, *input);

	*out = rota_output_for(step, node, NULL, 0, &from->spec, err);

	struct rota_device_wait *wait =
		*out ? rota_device_wait_new(queue, ROTA_WAIT_SOURCE, NULL, err) : NULL;

	if (!wait)
		return rota_never_ok(err->code);
	wait->input = rota_take_slot(input);
	return queue->device->ops->copy(queue->device, direction, (*out)->tensor.data, from->data,
					from->size_bytes, err);
}

/*
 * Pins the arena block of an output that the plan marks for DMA, so that the device writes where
 * the receiver reads.
 */
static bool try_to_pin(struct rota_step *step, const struct rota_plan_node *node,
		       const struct rota_value *value)
{
	struct rota_device *device = step->executor->device;

	if (!(node->allocation & ROTA_ALLOCATION_DMA) ||
	    value->tensor.size_bytes < ROTA_LEAST_PINNED_BYTES ||
	    !rota_value_is_in(value, &step->program->store->arena.heap))
		return false;
	if (!value->block->pinned)
		value->block->pinned =
			device->ops->pin(device, value->block->data, value->block->size_bytes);
	return value->block->pinned;
}

static int copy_to_host(struct rota_step *step, const struct rota_plan_node *node,
			const struct rota_tensor *from, struct rota_value **out,
			struct rota_error *err)
{
	struct rota_device *device = step->executor->device;

	*out = rota_value_make(step->program->store, rota_output_heap(step, node), &from->spec,
			       from->size_bytes, err);
	if (!*out)
		return rota_never_ok(err->code);
	return device->ops->copy(
		device, try_to_pin(step, node, *out) ? ROTA_COPY_TO_PINNED : ROTA_COPY_TO_HOST,
		(*out)->tensor.data, from->data, from->size_bytes, err);
}

/* The peer that would rather borrow the output of @node than have it in host memory, or NULL. */
static struct rota_link *borrower_of(const struct rota_step *step,
				     const struct rota_plan_node *node)
{
	const struct rota_program *program = step->program;
	const uint32_t next = program->edges[node->first_edge].node;
	const struct rota_plan_node *send = &program->nodes[next];

	if (node->op == ROTA_OP_TO_PEER)
		return program->bindings[next].link;
	if (node->edge_count > 1 || send->op != ROTA_OP_SEND ||
	    send->send.partition != ROTA_PLAN_CLIENT)
		return NULL;

	/* Relaxed: the client wrote it before it began the step. */
	const uint64_t kept = atomic_load_explicit(
		&step->client->seat->kept_on_gpu[program->number], memory_order_relaxed);

	return rota_is_kept_on_gpu(kept, send->send.target) ? step->client : NULL;
}

/* @input, or a block for a copy of it, where the peer on @link can read it. Else NULL. */
static struct rota_value *within_reach(struct rota_endpoint *endpoint, struct rota_link *link,
				       struct rota_value *input)
{
	struct rota_store *store = &endpoint->store;
	struct rota_value *value = input;

	if (rota_value_is_in(input, store->window_heap))
		input->references++;
	else
		value = rota_value_in_block(store, store->window_heap, &input->tensor.spec,
					    input->tensor.size_bytes, NULL);
	if (value && rota_device_memory_reaches(endpoint, link, value))
		return value;
	rota_drop_if_any(value);
	return NULL;
}

/* A ToHost or a ToPeer, which its mark completes: another process knows nothing of the queue. */
static int bring_out(struct rota_step *step, struct rota_firing firing, struct rota_value *input,
		     struct rota_error *err)
{
	struct rota_device_queue *queue = step->executor->device_queue;
	const struct rota_plan_node *node = &step->program->nodes[firing.node];
	struct rota_link *borrower = borrower_of(step, node);
	struct rota_device_wait *wait =
		rota_device_wait_new(queue, ROTA_WAIT_DESTINATION, step, err);
	int rc = ROTA_OK;

	if (!wait)
		return ROTA_RESOURCE_EXHAUSTED;
	wait->firing = firing;
	wait->output = borrower ? within_reach(step->executor->endpoint, borrower, input) : NULL;
	if (!wait->output)
		rc = copy_to_host(step, node, &input->tensor, &wait->output, err);
	else if (wait->output != input)
		rc = queue->device->ops->copy(queue->device, ROTA_COPY_ON_DEVICE,
					      wait->output->tensor.data, input->tensor.data,
					      input->tensor.size_bytes, err);
	if (!rc)
		rota_device_queue_mark(queue);
	return rc;
}

int rota_step_run_on_device(struct rota_step *step, struct rota_firing firing,
			    struct rota_error *err)
{
	struct rota_device_queue *queue = step->executor->device_queue;
	const struct rota_plan_node *node = &step->program->nodes[firing.node];
	struct rota_value **inputs = &firing.iteration->slots[node->first_slot];
	struct rota_value *output = NULL;
	bool heavy;
	int rc;

	/* The call may wait for a collective whose other members have not been woken. */
	rota_outbox_flush(&step->executor->endpoint->outbox);
	if (node->op == ROTA_OP_TO_HOST || node->op == ROTA_OP_TO_PEER)
		rc = bring_out(step, firing, inputs[0], err);
	else if (node->op == ROTA_OP_TO_DEVICE)
		rc = copy_to_device(step, node, inputs, &output, err);
	else
		rc = rota_step_compute(step, firing.node, inputs, &output, &heavy, err);
	if (!rc && output)
		rc = rota_device_queue_note_work(queue, step, err);
	for (unsigned i = 0; i < node->input_count; i++)
		rota_drop_if_any(rota_take_slot(&inputs[i]));
	if (rc) {
		rota_drop_if_any(output);
		return rota_device_queue_explain(queue, rc, err);
	}
	if (!output) /* its mark completes it */
		return ROTA_OK;
	step->awaited++;
	rota_step_complete(step, firing, output, false);
	return ROTA_OK;
}
