/* Graphs from text, questions about their plans, and files to read. A failure ends the test. */
#ifndef ROTA_TESTS_GRAPH_FIXTURES_H
#define ROTA_TESTS_GRAPH_FIXTURES_H

#include "base/compiler.h"
#include "base/spec.h"
#include "graph/compile.h"
#include "plan/plan.h"
#include "tests/support/random.h"
#include "tests/support/suite.h"

/* Lines 1 and 2 of many graphs: nodes follow. */
#define INPUT_X "inputs: [{name: x, dtype: float32, shape: [2]}]\nnodes:\n"

/* Loads @text as the file g.yaml, and compiles it. Sets *@out, unless that is NULL. */
int compile_text(const char *text, size_t size_bytes, const struct rota_compile_options *options,
		 const struct rota_plan **out, struct rota_error *err);

/* Plans and files last until the test's process ends, unless it unmaps or closes them. */
const struct rota_plan *plan_of(const char *text);
const struct rota_plan *plan_of_graph(const struct rota_graph *graph);

struct mistake {
	const char *text;
	const char *message;
};

/* Asserts that @text is refused as the user's mistake, with exactly @message. */
void assert_refused(const char *text, const char *message);

/* Compares two plans byte for byte. */
void assert_same_plan(const struct rota_plan *a, const struct rota_plan *b);

struct found_node {
	const struct rota_plan_partition *partition;
	const struct rota_plan_node *node;
	const struct rota_plan_detail *detail;
	const struct rota_plan_edge *edges;
	uint32_t number;
	uint32_t pending;
};

struct found_node node_at(const struct rota_plan *plan, uint32_t partition, uint32_t number);

/* Nodes are described as "CPU:1 Recv a". This counts those whose description holds @part. */
unsigned count_nodes(const struct rota_plan *plan, const char *part);

/* The only node whose description holds @part. */
struct found_node find_node(const struct rota_plan *plan, const char *part);

/* The value of the Const that find_node() finds. */
struct rota_tensor find_constant(const struct rota_plan *plan, const char *part);

/* Compares the spec, as text, and the data with the array @values. */
#define assert_tensor(tensor, spec, values) assert_tensor_is(tensor, spec, values, sizeof(values))
void assert_tensor_is(struct rota_tensor tensor, const char *spec, const void *data,
		      size_t size_bytes);

/* The contents of a small file. */
struct bytes {
	size_t size;
	char data[1024];
};

struct bytes npy_bytes(unsigned version, const char *header, const void *data, size_t size_bytes);
struct bytes safetensors_bytes(const char *header, const void *data, size_t size_bytes);

/* A file that has no name in any folder, so that nothing needs cleaning up. */
struct scratch_file {
	int fd;
	char path[32];
};

struct scratch_file scratch_file(struct bytes bytes);

#endif
