#include "executor/program.h"

#include <stdlib.h>

#include "base/spec.h"
#include "plan/neighbours.h"

const struct rota_plan_detail *rota_program_detail(const struct rota_program *program,
						   uint32_t node)
{
	return (const struct rota_plan_detail *)rota_plan_items(program->plan,
								program->partition->details) +
	       node;
}

const struct rota_clique *rota_program_clique(const struct rota_program *program, uint32_t node)
{
	const struct rota_plan_instance *instances =
		rota_plan_items(program->plan, program->plan->instances);

	return &program->cliques[instances[program->nodes[node].collective.instance].clique];
}

void rota_program_locate(const struct rota_program *program, uint32_t node, struct rota_error *err)
{
	const struct rota_plan *plan = program->plan;
	const struct rota_plan_detail *detail = rota_program_detail(program, node);
	const struct rota_device_id device = rota_partition_device(program->partition);

	rota_error_prefix(err, "%s '%s' on %s: ", rota_ops[program->nodes[node].op].name,
			  rota_plan_text(plan, detail->name), rota_device_text(device).text);
	if (detail->line)
		rota_error_prefix(err, "%s:%u: ", rota_plan_text(plan, plan->path), detail->line);
}

static bool is_small(const struct rota_spec *spec, size_t *size_bytes)
{
	return rota_spec_measure(spec, size_bytes) && *size_bytes > 0 &&
	       *size_bytes <= ROTA_INLINE_BYTES;
}

static bool is_only_input(const struct rota_program *program, uint32_t source, uint32_t target)
{
	const uint32_t *pending = rota_plan_items(program->plan, program->partition->pending);
	const struct rota_plan_node *node = &program->nodes[source];

	return pending[target] == 1 && node->edge_count == 1 &&
	       program->edges[node->first_edge].node == target;
}

static void bind_if_small(const struct rota_program *program, uint32_t index)
{
	const struct rota_plan_node *node = &program->nodes[index];
	const uint32_t *input_specs = rota_program_detail(program, index)->input_specs;
	struct rota_binding *binding = &program->bindings[index];
	size_t size_bytes;

	if (!(node->flags & ROTA_NODE_FIXED) || node->input_count > 2)
		return;
	for (unsigned i = 0; i < node->input_count; i++) {
		if (!is_small(&program->specs[input_specs[i]], &size_bytes))
			return;
		if (rota_ops[node->op].in_place && input_specs[i] == node->spec)
			binding->reusable |= (uint8_t)(1U << i);
	}
	if (!is_small(&program->specs[node->spec], &size_bytes))
		return;
	binding->small_bytes = (uint16_t)size_bytes;
	binding->action =
		node->input_count == 1 ? ROTA_ACTION_SMALL_UNARY : ROTA_ACTION_SMALL_BINARY;
	if (index && node->input_count == 1 && binding->reusable)
		binding[-1].feeds_next = is_only_input(program, index - 1, index);
}

static int bind_kernel(const struct rota_program *program, struct rota_device *device,
		       uint32_t index, struct rota_error *err)
{
	const struct rota_plan_node *node = &program->nodes[index];
	const struct rota_plan_detail *detail = rota_program_detail(program, index);
	struct rota_kernel_request request = {
		.op = node->op,
		.attributes = &detail->attributes,
		.output = &program->specs[node->spec],
	};

	for (unsigned i = 0; i < node->input_count; i++)
		request.inputs[i] = &program->specs[detail->input_specs[i]];
	program->bindings[index].action = ROTA_ACTION_KERNEL;
	if (node->allocation & ROTA_ALLOCATION_ON_HOST)
		device = program->host;
	if (device->ops->host_memory)
		bind_if_small(program, index);
	return device->ops->prepare(device, &request, &program->bindings[index].kernel, err);
}

/* The program's own reference keeps any kernel from writing over it. */
static int bind_constant(const struct rota_program *program, uint32_t index, struct rota_error *err)
{
	const struct rota_plan *plan = program->constants;
	const struct rota_plan_node *node = &program->nodes[index];
	const struct rota_plan_constant *constants = rota_plan_items(plan, plan->constants);
	const struct rota_plan_constant *constant = &constants[node->constant.index];
	struct rota_value *value = rota_value_new(program->store);

	if (!value)
		return rota_fail_memory(err);
	value->storage = ROTA_STORAGE_CONSTANT;
	value->tensor = (struct rota_tensor){ (char *)plan + constant->offset, constant->size_bytes,
					      program->specs[node->spec] };
	program->bindings[index].constant = value;
	return ROTA_OK;
}

static bool uses_second_output(const struct rota_program *program,
			       const struct rota_plan_node *node)
{
	for (uint32_t i = 0; i < node->edge_count; i++)
		if (program->edges[node->first_edge + i].output)
			return true;
	return false;
}

static int bind_node(struct rota_program *program, struct rota_device *device, uint32_t index,
		     struct rota_error *err)
{
	static const uint8_t actions[ROTA_OP_FIRST_KERNEL] = {
		[ROTA_OP_CONST] = ROTA_ACTION_CONST,
		[ROTA_OP_IDENTITY] = ROTA_ACTION_FORWARD,
		[ROTA_OP_NO_OP] = ROTA_ACTION_FORWARD,
		[ROTA_OP_SWITCH] = ROTA_ACTION_SWITCH,
		[ROTA_OP_MERGE] = ROTA_ACTION_MERGE,
		[ROTA_OP_ENTER] = ROTA_ACTION_ENTER,
		[ROTA_OP_EXIT] = ROTA_ACTION_EXIT,
		[ROTA_OP_NEXT_ITERATION] = ROTA_ACTION_NEXT_ITERATION,
		[ROTA_OP_LOOP_COND] = ROTA_ACTION_FORWARD,
		[ROTA_OP_CONTROL_TRIGGER] = ROTA_ACTION_TRIGGER,
		[ROTA_OP_EMIT] = ROTA_ACTION_EMIT,
		[ROTA_OP_STAGE] = ROTA_ACTION_STAGE,
		[ROTA_OP_RESULT] = ROTA_ACTION_FORWARD,
		[ROTA_OP_SEND] = ROTA_ACTION_SEND,
		[ROTA_OP_RECV] = ROTA_ACTION_RECV,
	};
	const struct rota_plan_node *node = &program->nodes[index];
	struct rota_binding *binding = &program->bindings[index];
	bool outside_loops = index < program->root.plan.node_count;

	if (node->op >= ROTA_OP_FIRST_KERNEL)
		return bind_kernel(program, device, index, err);
	binding->action =
		rota_op_is_collective(node->op) ? ROTA_ACTION_COLLECTIVE : actions[node->op];
	program->recv_count += outside_loops && node->op == ROTA_OP_RECV;
	program->send_count += outside_loops && node->op == ROTA_OP_SEND;
	if (node->op == ROTA_OP_MERGE)
		binding->yields_index = uses_second_output(program, node);
	return node->op == ROTA_OP_CONST ? bind_constant(program, index, err) : ROTA_OK;
}

static void connect_cliques(struct rota_program *program)
{
	const struct rota_plan *plan = program->plan;
	const struct rota_plan_clique *cliques = rota_plan_items(plan, plan->cliques);

	for (size_t i = 0; i < plan->cliques.count; i++) {
		const uint32_t *members = rota_plan_items(plan, cliques[i].partitions);

		for (unsigned rank = 0; rank < program->cliques[i].size; rank++)
			program->cliques[i].links[rank] = program->links[members[rank]];
	}
}

void rota_program_connect(struct rota_program *program, const struct rota_endpoint *endpoint)
{
	const struct rota_plan *plan = program->plan;
	bool talks[ROTA_MAX_DEVICES];

	rota_plan_neighbours(plan, (uint32_t)(program->partition - rota_plan_partition(plan, 0)),
			     talks);
	for (uint32_t i = 0; i < plan->partitions.count; i++)
		if (talks[i])
			program->links[i] = endpoint->by_seat[rota_board_find(
				endpoint->board, rota_plan_device(plan, i))];
	for (uint32_t i = 0; i < program->partition->nodes.count; i++) {
		const struct rota_plan_node *node = &program->nodes[i];

		if (node->op == ROTA_OP_SEND && node->send.partition != ROTA_PLAN_CLIENT)
			program->bindings[i].link = program->links[node->send.partition];
	}
	connect_cliques(program);
}

static void form_teams(struct rota_clique *clique, const struct rota_plan *plan,
		       const uint32_t *partitions)
{
	unsigned seats[ROTA_MAX_DEVICES];

	for (unsigned rank = 0; rank < clique->size; rank++)
		seats[rank] =
			rota_board_find(clique->board, rota_plan_device(plan, partitions[rank]));
	rota_clique_form_teams(clique, seats);
}

static bool bind_cliques(struct rota_program *program, const struct rota_board *board,
			 uint32_t partition)
{
	const struct rota_plan *plan = program->plan;
	const struct rota_plan_clique *cliques = rota_plan_items(plan, plan->cliques);

	for (size_t i = 0; i < plan->cliques.count; i++) {
		struct rota_clique *clique = &program->cliques[i];

		clique->rank = rota_plan_rank(plan, &cliques[i], partition);
		if (clique->rank == ROTA_PLAN_NONE)
			continue;
		clique->size = (unsigned)cliques[i].partitions.count;
		clique->store = program->store;
		clique->board = board;
		clique->seat = rota_board_find(board, rota_plan_device(plan, partition));
		form_teams(clique, plan, rota_plan_items(plan, cliques[i].partitions));
		clique->links = calloc(clique->size, sizeof(struct rota_link *));
		if (!clique->links)
			return false;
	}
	return true;
}

static bool bind_frames(struct rota_program *program)
{
	const uint32_t *pending = rota_plan_items(program->plan, program->partition->pending);
	const struct rota_plan_partition *partition = program->partition;
	const struct rota_plan_frame *frames = rota_plan_items(program->plan, partition->frames);

	program->root.plan.slot_count = partition->slot_count;
	program->root.plan.node_count =
		partition->frames.count ? frames[0].first_node : (uint32_t)partition->nodes.count;
	for (size_t i = 0; i < partition->frames.count; i++) {
		program->frames[i].plan = frames[i];
		for (uint32_t node = frames[i].first_node;
		     node < frames[i].first_node + frames[i].node_count; node++)
			if (!pending[node] && !rota_array_push(&program->frames[i].constants, node))
				return false;
	}
	return true;
}

static int bind(struct rota_program *program, const struct rota_endpoint *endpoint,
		struct rota_device *device, uint32_t partition, struct rota_error *err)
{
	const struct rota_plan *plan = program->plan;

	program->partition = rota_plan_partition(plan, partition);
	program->nodes = rota_plan_items(plan, program->partition->nodes);
	program->edges = rota_plan_items(plan, program->partition->edges);
	program->specs = rota_plan_items(plan, plan->specs);
	program->bindings = calloc(program->partition->nodes.count + 1, sizeof(*program->bindings));
	program->frames = calloc(program->partition->frames.count + 1, sizeof(*program->frames));
	program->cliques = calloc(plan->cliques.count + 1, sizeof(*program->cliques));
	if (!program->bindings || !program->frames || !program->cliques ||
	    !bind_cliques(program, endpoint->board, partition) || !bind_frames(program))
		return rota_fail_memory(err);
	for (uint32_t i = 0; i < program->partition->nodes.count; i++) {
		int rc = bind_node(program, device, i, err);

		if (rc) {
			rota_program_locate(program, i, err);
			return rc;
		}
	}
	return ROTA_OK;
}

int rota_program_prepare(struct rota_endpoint *endpoint, struct rota_device *device,
			 struct rota_device *host, unsigned number, struct rota_program **out,
			 struct rota_error *err)
{
	const struct rota_plan *plan = endpoint->plans[number];
	uint32_t partition = 0;

	*out = NULL;
	while (rota_board_find(endpoint->board, rota_plan_device(plan, partition)) !=
	       endpoint->self.seat)
		if (++partition == plan->partitions.count)
			return ROTA_OK;

	struct rota_program *program = calloc(1, sizeof(*program));

	if (!program)
		return rota_fail_memory(err);
	program->plan = plan;
	program->constants = endpoint->plans[number - plan->variant];
	program->number = (uint16_t)number;
	program->era = ROTA_NO_ERA;
	program->store = &endpoint->store;
	program->tracing = &endpoint->tracing;
	program->host = host;

	int rc = bind(program, endpoint, device, partition, err);

	if (rc)
		rota_program_free(program);
	else
		*out = program;
	return rc;
}

/* Its constants go with the store. */
void rota_program_free(struct rota_program *program)
{
	for (size_t i = 0; program->cliques && i < program->plan->cliques.count; i++)
		free(program->cliques[i].links);
	for (size_t i = 0; program->frames && i < program->partition->frames.count; i++)
		free(program->frames[i].constants.items);
	free(program->cliques);
	free(program->frames);
	free(program->bindings);
	free(program);
}
