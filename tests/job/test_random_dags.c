/* Random graphs, placed at random, against an evaluation of one node after another. */
#include <stdio.h>
#include <stdlib.h>

#include "base/compiler.h"
#include "tests/support/random.h"
#include "tests/support/relay.h"

enum {
	DEVICES = 4,
	GRAPHS = 12,
	NODES = 60,
	OUTPUTS = 4,
	REQUESTS = 8, /* of each graph, at once */
};

enum op {
	NEG,
	IDENTITY,
	ADD,
	SUB,
	MUL,
	ALL_REDUCE
};

/* Node 0 is the input. A node's inputs come before it; an AllReduce's may be its neighbour's. */
struct node {
	enum op op;
	unsigned a, b;
};

struct dag {
	struct node nodes[NODES];
	unsigned outputs[OUTPUTS];
	size_t count; /* of the input's elements, if that is fixed */
};

static unsigned earlier(uint64_t *seed, unsigned than)
{
	return than - 1 - random_below(seed, random_below(seed, 2) ? ROTA_LESSER(than, 3) : than);
}

static void print_node(FILE *out, uint64_t *seed, unsigned index, struct node node, unsigned device)
{
	static const char *const names[] = { "Neg", "Identity", "Add", "Sub", "Mul", "AllReduce" };

	fprintf(out, "- {name: n%u, op: %s, device: CPU:%u, inputs: [n%u", index, names[node.op],
		device, node.a);
	if (node.op >= ADD && node.op != ALL_REDUCE)
		fprintf(out, ", n%u", node.b);
	if (index > 1 && node.op != ALL_REDUCE && !random_below(seed, 5))
		fprintf(out, ", ^n%u", 1 + random_below(seed, index - 1));
	fputc(']', out);
}

static void print_nodes(FILE *out, uint64_t *seed, struct node *nodes)
{
	for (unsigned i = 1, device = 0; i < NODES; i++) {
		const unsigned first = i;

		nodes[i] = (struct node){ random_below(seed, ALL_REDUCE + (i + 1 < NODES)), 0, 0 };
		nodes[i].a = earlier(seed, i);
		nodes[i].b = earlier(seed, i);
		if (random_below(seed, 2))
			device = random_below(seed, DEVICES);
		print_node(out, seed, i, nodes[i], device);
		if (nodes[i].op == ALL_REDUCE) {
			fprintf(out, ", instance: i%u}\n", first);
			nodes[++i] = (struct node){ ALL_REDUCE, nodes[first].b, nodes[first].a };
			device = (device + 1 + random_below(seed, DEVICES - 1)) % DEVICES;
			print_node(out, seed, i, nodes[i], device);
			fprintf(out, ", instance: i%u", first);
		}
		fputs("}\n", out);
	}
}

static size_t random_count(uint64_t *seed)
{
	return (size_t[]){ 1, 64, 65, 1000, 5000 }[random_below(seed, 5)];
}

static struct rota_graph *make_graph(uint64_t *seed, unsigned number, struct dag *dag)
{
	static char text[NODES * 128];
	FILE *out = fmemopen(text, sizeof(text), "w");

	dag->count = number % 2 ? random_count(seed) : 0;
	fprintf(out, "name: g%u\ninputs: [{name: n0, dtype: int32, shape: [%d]}]\nnodes:\n", number,
		dag->count ? (int)dag->count : -1);
	print_nodes(out, seed, dag->nodes);
	fputs("outputs:\n", out);
	for (unsigned i = 0; i < OUTPUTS; i++) {
		dag->outputs[i] = earlier(seed, NODES);
		fprintf(out, "  y%u: n%u\n", i, dag->outputs[i]);
	}
	fclose(out);
	return graph_from(text);
}

static void check_outputs(const struct dag *dag, const struct rota_request *request, uint32_t first,
			  size_t count)
{
	for (size_t at = 0; at < count; at += 1 + at / 8) {
		uint32_t values[NODES] = { first + (uint32_t)at };

		for (unsigned i = 1; i < NODES; i++) {
			const uint32_t a = values[dag->nodes[i].a], b = values[dag->nodes[i].b];

			values[i] =
				(uint32_t[]){ -a, a, a + b, a - b, a * b, a + b }[dag->nodes[i].op];
		}
		for (unsigned i = 0; i < OUTPUTS; i++) {
			const struct rota_tensor *output = rota_request_output(request, i);

			require(output->size_bytes == count * sizeof(uint32_t));
			require(((const uint32_t *)output->data)[at] == values[dag->outputs[i]]);
		}
	}
}

static void run_all_at_once(const struct test_job *job, const struct dag *dags, uint64_t *seed)
{
	struct rota_request *requests[GRAPHS * REQUESTS];
	size_t counts[GRAPHS * REQUESTS];
	struct rota_error err;

	for (unsigned i = 0; i < ROTA_COUNT(requests); i++) {
		struct rota_model *model;
		char name[8];

		snprintf(name, sizeof(name), "g%u", i % GRAPHS);
		assert_ok(rota_client_model(job->client, name, &model, &err));
		counts[i] = dags[i % GRAPHS].count ?: random_count(seed);
		requests[i] = prepare_request(
			model, (struct rota_tensor[]){ counting((int32_t)i, counts[i]) });
		rota_request_set_priority(requests[i], (int)random_below(seed, 3) - 1);
		assert_ok(rota_request_submit(requests[i], &err));
	}
	for (unsigned i = 0; i < ROTA_COUNT(requests); i++) {
		if (random_below(seed, 8)) {
			assert_ok(rota_request_wait(requests[i], 0, &err));
			check_outputs(&dags[i % GRAPHS], requests[i], i, counts[i]);
		}
		rota_request_free(requests[i]);
	}
}

START_TEST(any_graph_on_any_workers_gives_the_sequential_result)
{
	uint64_t seed = (uint64_t)_i;
	struct rota_graph *graphs[GRAPHS];
	struct dag dags[GRAPHS];

	setenv("ROTA_RING_SLOTS", _i % 4 ? "2" : "", 1);
	for (unsigned i = 0; i < GRAPHS; i++)
		graphs[i] = make_graph(&seed, i, &dags[i]);

	struct test_job job = start_job_of((const struct rota_graph *const *)graphs, GRAPHS);

	for (unsigned i = 0; i < GRAPHS; i++)
		rota_graph_free(graphs[i]);
	for (unsigned round = 0; round < 3; round++)
		run_all_at_once(&job, dags, &seed);
	finish_job(&job);
}
END_TEST

Suite *test_suite(void)
{
	TCase *tests;
	Suite *suite = suite_with_case("random graphs, run", &tests);

	tcase_add_loop_test(tests, any_graph_on_any_workers_gives_the_sequential_result, 0, 8);
	return suite;
}
