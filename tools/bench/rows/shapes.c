#include "tools/bench/rows/shapes.h"

#include <stdio.h>

#include "base/compiler.h"

enum {
	KERNEL_FLOATS = 1 << 15
};

struct word {
	char text[32];
};

static struct word numbered(const char *stem, unsigned number)
{
	struct word word;

	snprintf(word.text, sizeof(word.text), "%s%u", stem, number);
	return word;
}

static struct word device(const struct bench_graph *shape, unsigned worker)
{
	if (shape->on_two_hosts)
		return numbered("/device:CPU:0/task:", worker);
	return numbered(shape->on_gpus ? "/device:GPU:" : "/device:CPU:", worker);
}

/* k0 is a constant, and k1 to kN each apply Gelu to the one before. */
static int add_kernels(struct rota_graph *graph, unsigned count, struct rota_error *err)
{
	static float zeros[KERNEL_FLOATS];
	const struct rota_tensor value = { zeros,
					   sizeof(zeros),
					   { ROTA_FLOAT32, 1, { KERNEL_FLOATS } } };
	int rc = rota_graph_add_node(
		graph, &(struct rota_node_def){ "k0", "Const", .value = &value }, err);

	for (unsigned i = 1; i <= count && !rc; i++) {
		const struct word name = numbered("k", i), input = numbered("k", i - 1);

		rc = rota_graph_add_node(graph,
					 &(struct rota_node_def){ name.text, "Gelu",
								  .inputs = ROTA_LIST(input.text) },
					 err);
	}
	return rc;
}

static int add_line(struct rota_graph *graph, const struct bench_graph *shape,
		    struct rota_error *err)
{
	const struct word kernel = numbered("^k", shape->kernels);
	int rc = shape->kernels ? add_kernels(graph, shape->kernels, err) : ROTA_OK;

	for (unsigned i = 0; i < shape->nodes && !rc; i++) {
		const struct word name = numbered("n", i), on = device(shape, i % shape->workers);
		const struct word input = numbered("n", shape->fan ? 0 : i - 1);
		const struct rota_node_def node = {
			.name = name.text,
			.op = shape->op,
			.inputs = ROTA_LIST(i ? input.text : "x",
					    !i && shape->kernels ? kernel.text : NULL),
			.device = on.text,
		};

		rc = rota_graph_add_node(graph, &node, err);
	}
	return rc ? rc
		  : rota_graph_add_output(graph, "y", numbered("n", shape->nodes - 1).text, err);
}

static int add_collectives(struct rota_graph *graph, const struct bench_graph *shape,
			   struct rota_error *err)
{
	const unsigned count = shape->nodes * shape->workers;
	int rc = ROTA_OK;

	for (unsigned i = 0; i < count && !rc; i++) {
		const struct word name = numbered("n", i), on = device(shape, i % shape->workers);
		const struct word input = numbered("n", i - shape->workers);
		const struct word instance = numbered("c", i / shape->workers);
		const struct rota_node_def node = {
			.name = name.text,
			.op = shape->op,
			.inputs = ROTA_LIST(i < shape->workers ? "x" : input.text),
			.device = on.text,
			.attributes = ROTA_LIST("instance", instance.text),
		};

		rc = rota_graph_add_node(graph, &node, err);
	}
	return rc ? rc : rota_graph_add_output(graph, "y", numbered("n", count - 1).text, err);
}

/* Node for node what tf.while_loop() builds, so that the peer does the same work. */
static int add_loop(struct rota_graph *graph, const struct bench_graph *shape,
		    struct rota_error *err)
{
	int32_t numbers[] = { 0, 1, (int32_t)shape->nodes };
	const struct rota_spec scalar = { .dtype = ROTA_INT32 };
	const struct rota_tensor zero = { &numbers[0], sizeof(int32_t), scalar };
	const struct rota_tensor one = { &numbers[1], sizeof(int32_t), scalar };
	const struct rota_tensor trips = { &numbers[2], sizeof(int32_t), scalar };
	const struct word first = device(shape, 0), last = device(shape, shape->workers - 1);
	struct rota_node_def nodes[] = {
		{ "zero", "Const", .value = &zero },
		{ "enter_i", "Enter", ROTA_LIST("zero"), .attributes = ROTA_LIST("frame", "loop") },
		{ "enter_v", "Enter", ROTA_LIST("x"), .attributes = ROTA_LIST("frame", "loop") },
		{ "merge_i", "Merge", .inputs = ROTA_LIST("enter_i", "next_i") },
		{ "merge_v", "Merge", .inputs = ROTA_LIST("enter_v", "next_v") },
		{ "trips", "Const", ROTA_LIST("^merge_i"), .value = &trips },
		{ "less", "Less", .inputs = ROTA_LIST("merge_i", "trips") },
		{ "cond", "LoopCond", .inputs = ROTA_LIST("less") },
		{ "switch_i", "Switch", .inputs = ROTA_LIST("merge_i", "cond") },
		{ "switch_v", "Switch", .inputs = ROTA_LIST("merge_v", "cond") },
		{ "i", "Identity", .inputs = ROTA_LIST("switch_i:1") },
		{ "v", "Identity", .inputs = ROTA_LIST("switch_v:1") },
		{ "one", "Const", ROTA_LIST("^i"), .value = &one },
		{ "add", "Add", .inputs = ROTA_LIST("i", "one") },
		{ "body", shape->op, ROTA_LIST("v"), .device = last.text },
		{ "next_i", "NextIteration", .inputs = ROTA_LIST("add") },
		{ "next_v", "NextIteration", .inputs = ROTA_LIST("body") },
		{ "exit_i", "Exit", .inputs = ROTA_LIST("switch_i") },
		{ "exit_v", "Exit", .inputs = ROTA_LIST("switch_v") },
	};
	int rc = ROTA_OK;

	for (size_t i = 0; i < ROTA_COUNT(nodes) && !rc; i++) {
		if (!nodes[i].device)
			nodes[i].device = first.text;
		rc = rota_graph_add_node(graph, &nodes[i], err);
	}
	return rc ? rc : rota_graph_add_output(graph, "y", "exit_v", err);
}

int bench_graph_build(const struct bench_graph *shape, const char *name, struct rota_graph **out,
		      struct rota_error *err)
{
	const struct rota_spec spec = { ROTA_FLOAT32,
					shape->floats != 1,
					{ shape->floats ? (int64_t)shape->floats
							: ROTA_ANY_SIZE } };
	int rc = rota_graph_new(name, out, err);

	if (!rc)
		rc = rota_graph_add_input(*out, "x", &spec, err);
	if (rc)
		return rc;
	if (shape->collective)
		return add_collectives(*out, shape, err);
	return (shape->loop ? add_loop : add_line)(*out, shape, err);
}
