/*
 * Compiles random graphs, then plays each plan in a random order, by the rules in plan.h. Every
 * node must run once, after its inputs and on the right memory, and compute what the graph says.
 */
#include <stdio.h>
#include <stdlib.h>

#include "tests/graph/fixtures.h"
#include "topology/device_id.h"

#define require_of_seed(condition) \
	((condition) ? (void)0 : ck_abort_msg("seed %u: not %s", seed, #condition))

enum {
	SEEDS = 500,
	INPUTS = 2,
	OUTPUTS = 3,
	MAX_NODES = 48,
	MAX_CONTROLS = 2,
	DEVICES = 5,
	MAX_PLAN_NODES = 512, /* of one partition */
};

static const char *const devices[DEVICES] = { "CPU:0", "CPU:3", "CPU:10", "GPU:0", "GPU:1" };

/* Named by its index. Values are uint64 scalars. */
struct node {
	enum rota_op op;
	const char *device;
	unsigned sources[2 + MAX_CONTROLS]; /* data, then control */
	unsigned source_count;
	unsigned instance;
	uint64_t value;
	bool ran;
};

struct slot {
	uint64_t value;
	bool full;
	bool on_device;
};

struct worker {
	bool begun;
	uint32_t arrived[MAX_PLAN_NODES];
	bool ran[MAX_PLAN_NODES];
	struct slot slots[MAX_PLAN_NODES];
	uint32_t received_from[MAX_NODES]; /* a bit for a value, and one for a control edge */
};

struct task {
	uint32_t partition;
	uint32_t number;
	uint64_t value; /* for a Recv */
};

static unsigned seed;
static struct {
	uint64_t random;
	struct node nodes[MAX_NODES];
	unsigned node_count;
	unsigned outputs[OUTPUTS];
	const struct rota_plan *plan;
	struct worker workers[DEVICES];
	struct task ready[DEVICES * MAX_PLAN_NODES];
	unsigned ready_count;
	unsigned joined[MAX_NODES]; /* by instance */
	uint64_t sums[MAX_NODES];
	unsigned outputs_seen;
} game;

static unsigned pick(size_t bound)
{
	return random_below(&game.random, bound);
}

static unsigned pick_value(unsigned before)
{
	unsigned index = pick(before);

	while (game.nodes[index].op == ROTA_OP_NO_OP)
		index--;
	return index;
}

static uint64_t apply(enum rota_op op, uint64_t a, uint64_t b)
{
	return op == ROTA_OP_SUB ? a - b : op == ROTA_OP_MUL ? a * b : op == ROTA_OP_NEG ? -a : a;
}

/* Its inputs are among the first @before nodes. */
static struct node *invent_node(enum rota_op op, const char *device, unsigned before)
{
	struct node *node = &game.nodes[game.node_count++];

	*node = (struct node){ .op = op, .device = device, .instance = before };
	while (node->source_count < rota_ops[op].input_count)
		node->sources[node->source_count++] = pick_value(before);
	node->value = node->source_count ? apply(op, game.nodes[node->sources[0]].value,
						 game.nodes[node->sources[1]].value)
					 : pick(UINT32_MAX);
	for (unsigned i = 0; i < MAX_CONTROLS && !pick(4); i++)
		node->sources[node->source_count++] = pick(before);
	return node;
}

static void invent_instance(void)
{
	unsigned first = game.node_count;
	bool gpus = pick(2);
	uint64_t sum = 0;

	for (unsigned i = 0; i < DEVICES; i++)
		if ((devices[i][0] == 'G') == gpus && pick(4))
			sum += invent_node(ROTA_OP_ALL_REDUCE, devices[i], first)->value;
	for (unsigned i = first; i < game.node_count; i++)
		game.nodes[i].value = sum;
}

static void invent_graph(void)
{
	static const enum rota_op ops[] = { ROTA_OP_CONST, ROTA_OP_IDENTITY, ROTA_OP_NO_OP,
					    ROTA_OP_NEG,   ROTA_OP_SUB,	     ROTA_OP_MUL };
	unsigned wanted = pick(MAX_NODES - DEVICES);

	while (game.node_count < INPUTS)
		game.nodes[game.node_count++] =
			(struct node){ .op = ROTA_OP_RECV, .value = pick(UINT32_MAX), .ran = true };
	while (game.node_count < wanted) {
		enum rota_op op = ops[pick(ROTA_COUNT(ops))];

		if (pick(8))
			invent_node(op, pick(3) ? devices[pick(DEVICES)] : NULL, game.node_count);
		else
			invent_instance();
	}
	for (unsigned i = 0; i < OUTPUTS; i++)
		game.outputs[i] = pick_value(game.node_count);
}

static void state_node(struct rota_graph *graph, unsigned index)
{
	struct node *node = &game.nodes[index];
	struct rota_tensor value = { &node->value, sizeof(node->value), { .dtype = ROTA_UINT64 } };
	char texts[ROTA_COUNT(node->sources)][16];
	const char *inputs[ROTA_COUNT(node->sources) + 1] = { 0 };
	char instance[16];
	char name[16];
	struct rota_node_def def = {
		.name = name,
		.op = rota_ops[node->op].name,
		.inputs = inputs,
		.device = node->device,
		.value = node->op == ROTA_OP_CONST ? &value : NULL,
		.attributes =
			node->op == ROTA_OP_ALL_REDUCE ? ROTA_LIST("instance", instance) : NULL,
	};
	struct rota_error err;

	sprintf(name, "%u", index);
	sprintf(instance, "%u", node->instance);
	for (unsigned i = 0; i < node->source_count; i++) {
		sprintf(texts[i], "%s%u", i < rota_ops[node->op].input_count ? "" : "^",
			node->sources[i]);
		inputs[i] = texts[i];
	}
	assert_ok(rota_graph_add_node(graph, &def, &err));
}

static const struct rota_plan *compile_shuffled(void)
{
	unsigned order[MAX_NODES] = { 0 };
	const struct rota_plan *plan;
	struct rota_graph *graph;
	struct rota_error err;
	char source[16];
	char name[16];

	assert_ok(rota_graph_new("random", &graph, &err));
	for (unsigned i = 0; i < INPUTS; i++) {
		sprintf(name, "%u", i);
		assert_ok(rota_graph_add_input(graph, name,
					       &(struct rota_spec){ .dtype = ROTA_UINT64 }, &err));
	}
	for (unsigned i = 0; i < OUTPUTS; i++) {
		sprintf(name, "%u", i);
		sprintf(source, "%u", game.outputs[i]);
		assert_ok(rota_graph_add_output(graph, name, source, &err));
	}
	for (unsigned i = INPUTS; i < game.node_count; i++) {
		unsigned other = INPUTS + pick(i - INPUTS + 1);

		order[i] = order[other];
		order[other] = i;
	}
	for (unsigned i = INPUTS; i < game.node_count; i++)
		state_node(graph, order[i]);
	plan = plan_of_graph(graph);
	rota_graph_free(graph);
	return plan;
}

static void make_ready(uint32_t partition, uint32_t number, uint64_t value)
{
	game.ready[game.ready_count++] = (struct task){ partition, number, value };
}

static void begin(uint32_t index)
{
	const struct rota_plan_partition *partition = rota_plan_partition(game.plan, index);
	const uint32_t *roots = rota_plan_items(game.plan, partition->roots);

	for (uint32_t i = 0; !game.workers[index].begun && i < partition->roots.count; i++)
		make_ready(index, roots[i], 0);
	game.workers[index].begun = true;
}

/* The node of the graph that a node of the plan is, or carries the value of. */
static unsigned origin(struct found_node found)
{
	return (unsigned)strtoul(rota_plan_text(game.plan, found.detail->name), NULL, 10);
}

static void deliver(uint32_t from, uint32_t partition, uint32_t number, uint64_t value)
{
	struct found_node recv = node_at(game.plan, partition, number);
	uint32_t *received = &game.workers[partition].received_from[origin(recv)];
	uint32_t kind = recv.node->spec == ROTA_PLAN_NONE ? 2 : 1;

	require_of_seed(recv.node->op == ROTA_OP_RECV && recv.node->recv.partition == from);
	require_of_seed(from != partition && !(*received & kind));
	*received |= kind;
	begin(partition);
	make_ready(partition, number, value);
}

static void send_value(uint32_t partition, const struct rota_plan_node *node, uint64_t value)
{
	if (node->send.partition != ROTA_PLAN_CLIENT) {
		deliver(partition, node->send.partition, node->send.target, value);
		return;
	}
	require_of_seed(value == game.nodes[game.outputs[node->send.target]].value);
	game.outputs_seen += 1U << node->send.target;
}

static void finish(uint32_t partition, uint32_t number, uint64_t value)
{
	struct found_node found = node_at(game.plan, partition, number);
	struct worker *worker = &game.workers[partition];
	bool on_device = found.partition->device_type == ROTA_DEVICE_GPU &&
			 !(found.node->allocation & ROTA_ALLOCATION_ON_HOST);

	require_of_seed(found.node->spec == ROTA_PLAN_NONE ||
			value == game.nodes[origin(found)].value);
	game.nodes[origin(found)].ran = true;
	for (uint32_t i = 0; i < found.node->edge_count; i++) {
		struct rota_plan_edge edge = found.edges[i];
		struct found_node user = node_at(game.plan, partition, edge.node);

		if (edge.slot != ROTA_PLAN_NONE) {
			require_of_seed(edge.slot - user.node->first_slot < user.node->input_count);
			require_of_seed(edge.slot < found.partition->slot_count);
			require_of_seed(!worker->slots[edge.slot].full);
			require_of_seed(user.node->op != ROTA_OP_SEND ||
					found.node->allocation & ROTA_ALLOCATION_SHARED);
			worker->slots[edge.slot] = (struct slot){ value, true, on_device };
		}
		require_of_seed(worker->arrived[edge.node] < user.pending);
		if (++worker->arrived[edge.node] == user.pending)
			make_ready(partition, edge.node, 0);
	}
}

static void join(const struct rota_plan_node *node, uint64_t value)
{
	const struct rota_plan_instance *instances =
		rota_plan_items(game.plan, game.plan->instances);
	const struct rota_plan_clique *cliques = rota_plan_items(game.plan, game.plan->cliques);
	uint32_t index = node->collective.instance;
	const uint32_t *partitions =
		rota_plan_items(game.plan, cliques[instances[index].clique].partitions);
	const uint32_t *members = rota_plan_items(game.plan, instances[index].nodes);
	uint32_t rank = node->collective.rank;

	require_of_seed(node_at(game.plan, partitions[rank], members[rank]).node == node);
	game.sums[index] += value;
	if (++game.joined[index] == instances[index].nodes.count)
		for (rank = 0; rank < game.joined[index]; rank++)
			finish(partitions[rank], members[rank], game.sums[index]);
}

static bool needs_device_memory(struct found_node found)
{
	if (found.node->op == ROTA_OP_SEND || found.node->op == ROTA_OP_TO_DEVICE)
		return false;
	if (found.node->op == ROTA_OP_IDENTITY && found.node->allocation & ROTA_ALLOCATION_ON_HOST)
		return false;
	return found.partition->device_type == ROTA_DEVICE_GPU;
}

static void check_start(struct found_node found, const struct slot *inputs)
{
	const struct node *stated = &game.nodes[origin(found)];
	struct rota_device_id device = rota_partition_device(found.partition);

	for (uint32_t i = 0; i < found.node->input_count; i++)
		require_of_seed(inputs[i].full &&
				inputs[i].on_device == needs_device_memory(found));
	if (rota_ops[found.node->op].internal)
		return;
	require_of_seed(found.node->op == stated->op);
	for (unsigned i = 0; i < stated->source_count; i++)
		require_of_seed(game.nodes[stated->sources[i]].ran);
	/* Only a Const with no inputs may be stated again elsewhere. */
	if (stated->op != ROTA_OP_CONST || stated->source_count) {
		require_of_seed(!stated->ran);
		require_of_seed(!stated->device ||
				!strcmp(stated->device, rota_device_text(device).text));
	}
}

static void run(struct task task)
{
	const struct rota_plan_constant *constants =
		rota_plan_items(game.plan, game.plan->constants);
	struct found_node found = node_at(game.plan, task.partition, task.number);
	struct worker *worker = &game.workers[task.partition];
	const struct slot *inputs = &worker->slots[found.node->first_slot];
	uint64_t value = task.value;

	require_of_seed(!worker->ran[task.number]);
	worker->ran[task.number] = true;
	check_start(found, inputs);
	if (found.node->input_count)
		value = apply(found.node->op, inputs[0].value, inputs[1].value);
	if (found.node->op == ROTA_OP_CONST)
		memcpy(&value,
		       (const char *)game.plan + constants[found.node->constant.index].offset,
		       sizeof(value));
	if (found.node->op == ROTA_OP_SEND)
		send_value(task.partition, found.node, value);
	else if (found.node->op == ROTA_OP_ALL_REDUCE)
		join(found.node, value);
	else
		finish(task.partition, task.number, value);
}

static void play(void)
{
	const struct rota_plan_feed *feeds = rota_plan_items(game.plan, game.plan->feeds);

	for (uint32_t i = 0; i < game.plan->partitions.count; i++)
		if (rota_plan_partition(game.plan, i)->needs_start)
			begin(i);
	for (uint32_t i = 0; i < game.plan->feeds.count; i++)
		deliver(ROTA_PLAN_CLIENT, feeds[i].partition, feeds[i].node,
			game.nodes[feeds[i].input].value);
	while (game.ready_count) {
		struct task *chosen = &game.ready[pick(game.ready_count)];
		struct task task = *chosen;

		*chosen = game.ready[--game.ready_count];
		run(task);
	}
}

START_TEST(e2_e16_a_plan_computes_what_its_graph_says)
{
	for (seed = 0; seed < SEEDS; seed++) {
		memset(&game, 0, sizeof(game));
		game.random = seed;
		invent_graph();
		game.plan = compile_shuffled();
		play();
		require_of_seed(game.outputs_seen == (1U << OUTPUTS) - 1);
		for (unsigned i = 0; i < game.node_count; i++)
			require_of_seed(game.nodes[i].ran);
		for (uint32_t i = 0; i < game.plan->partitions.count; i++)
			require_of_seed(!memchr(game.workers[i].ran, false,
						rota_plan_partition(game.plan, i)->nodes.count));
		rota_segment_unmap_whole(game.plan);
	}
}
END_TEST

Suite *test_suite(void)
{
	Suite *suite = suite_create("random graphs");
	TCase *tests = tcase_create("all");

	tcase_add_test(tests, e2_e16_a_plan_computes_what_its_graph_says);
	suite_add_tcase(suite, tests);
	return suite;
}
