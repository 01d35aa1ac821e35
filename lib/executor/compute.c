/* Running a kernel of any size: working out its output's shape, and finding memory for it. */
#include "base/spec.h"
#include "executor/step.h"

enum {
	/* A kernel that touches more than this may run for as long as a wake-up takes. */
	HEAVY_BYTES = 4096
};

static bool is_on_device(const struct rota_executor *executor, unsigned allocation)
{
	return executor->device_queue && !(allocation & ROTA_ALLOCATION_ON_HOST);
}

static struct rota_heap *host_heap(struct rota_store *store, unsigned allocation)
{
	return allocation & ROTA_ALLOCATION_SHARED ? &store->arena.heap : &store->private_heap;
}

struct rota_heap *rota_output_heap(const struct rota_step *step, const struct rota_plan_node *node)
{
	struct rota_store *store = step->program->store;

	if (!is_on_device(step->executor, node->allocation))
		return host_heap(store, node->allocation);
	return node->allocation & ROTA_ALLOCATION_WINDOW ? store->window_heap
							 : step->program->device_heap;
}

struct rota_value *rota_executor_make(struct rota_executor *executor, unsigned allocation,
				      const struct rota_spec *spec, size_t size_bytes,
				      struct rota_error *err)
{
	struct rota_store *store = &executor->endpoint->store;

	if (is_on_device(executor, allocation))
		return rota_device_memory_make(executor->endpoint,
					       allocation & ROTA_ALLOCATION_WINDOW, spec,
					       size_bytes, err);
	return rota_value_make(store, host_heap(store, allocation), spec, size_bytes, err);
}

/* A loan holds a reference, so memory that a peer can still read is never reused. */
static bool can_reuse(const struct rota_value *input, const struct rota_heap *heap,
		      const struct rota_spec *spec)
{
	return input->references == 1 &&
	       (input->storage == ROTA_STORAGE_INLINE || rota_value_is_in(input, heap)) &&
	       rota_spec_matches(spec, &input->tensor.spec);
}

struct rota_value *rota_output_for(struct rota_step *step, const struct rota_plan_node *node,
				   struct rota_value *const *reusable, unsigned reusable_count,
				   const struct rota_spec *spec, struct rota_error *err)
{
	struct rota_heap *heap = rota_output_heap(step, node);
	size_t size_bytes;

	for (unsigned i = 0; i < reusable_count; i++) {
		if (can_reuse(reusable[i], heap, spec)) {
			reusable[i]->references++;
			return reusable[i];
		}
	}
	if (rota_spec_check(spec, &size_bytes, err))
		return NULL;
	return rota_executor_make(step->executor, node->allocation, spec, size_bytes, err);
}

static int launch(const struct rota_step *step, const struct rota_kernel *kernel,
		  const struct rota_tensor *const *inputs, struct rota_tensor *output,
		  struct rota_error *err)
{
	_Atomic bool *on_all_cores = &step->executor->endpoint->seat->on_all_cores;

	if (!kernel->multithreaded)
		return kernel->launch(kernel, inputs, output, err);
	atomic_store_explicit(on_all_cores, true, memory_order_relaxed);

	int rc = kernel->launch(kernel, inputs, output, err);

	atomic_store_explicit(on_all_cores, false, memory_order_relaxed);
	return rc;
}

int rota_step_compute(struct rota_step *step, uint32_t index, struct rota_value *const *inputs,
		      struct rota_value **out, bool *heavy, struct rota_error *err)
{
	const struct rota_program *program = step->program;
	const struct rota_plan_node *node = &program->nodes[index];
	const struct rota_op_def *op = &rota_ops[node->op];
	const struct rota_tensor *tensors[ROTA_OP_MAX_INPUTS];
	const struct rota_spec *specs[ROTA_OP_MAX_INPUTS];
	struct rota_spec spec = program->specs[node->spec];
	size_t touched_bytes = 0;

	for (unsigned i = 0; i < node->input_count; i++) {
		tensors[i] = &inputs[i]->tensor;
		specs[i] = &tensors[i]->spec;
		touched_bytes += tensors[i]->size_bytes;
	}
	if (!(node->flags & ROTA_NODE_FIXED) &&
	    op->infer(&rota_program_detail(program, index)->attributes, specs, &spec, err))
		return rota_never_ok(err->code);
	*out = rota_output_for(step, node, inputs, op->in_place ? node->input_count : 0, &spec,
			       err);
	if (!*out)
		return rota_never_ok(err->code);
	if (!(*out)->tensor.size_bytes)
		return ROTA_OK;
	*heavy = touched_bytes + (*out)->tensor.size_bytes > HEAVY_BYTES;
	if (*heavy)
		rota_outbox_flush(&step->executor->endpoint->outbox);
	rota_step_publish_position(step, index);
	return launch(step, &program->bindings[index].kernel, tensors, &(*out)->tensor, err);
}
