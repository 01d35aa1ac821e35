/* What each collective op gives each rank, and how ranks that disagree fail. */
#include <stdio.h>

#include "base/spec.h"
#include "tests/cliques/trials.h"

static struct rota_error err;

/* The value of @node on each device, as "int32[2] 1 2 | int32[2] 3 4". */
struct example {
	const char *node;
	const char *results;
};

/* Rank r has x, with 10r added. */
#define X0 "[3, 3] 1 2 3 4 5 6 7 8 9"
#define X1 "[3, 3] 11 12 13 14 15 16 17 18 19"
#define X2 "[3, 3] 21 22 23 24 25 26 27 28 29"
#define SUM "[3, 3] 33 36 39 42 45 48 51 54 57"
#define ZEROS "[3, 3] 0 0 0 0 0 0 0 0 0"
#define EACH(a, b, c) a " | " b " | " c
#define ALL(result) EACH(result, result, result)
#define ROW "{ReduceScatter: x, reduction: min}"
#define COLUMN "{ReduceScatter: x, reduction: min, axis: 1}"

static const struct example examples[] = {
	{ "{AllReduce: x}", ALL(SUM) },
	{ "{AllReduce: x, reduction: mean}", ALL(X1) },
	{ "{AllReduce: x, reduction: max}", ALL(X2) },
	{ "{Reduce: x}", EACH(SUM, X1, X2) },
	{ "{Reduce: x, root: 2, reduction: min}", EACH(X0, X1, X0) },
	{ "{Reduce: " ROW ", root: 1, reduction: product}",
	  EACH("[1, 3] 1 2 3", "[1, 3] 28 80 162", "[1, 3] 7 8 9") },
	{ "{Broadcast: x, root: 1}", ALL(X1) },
	{ "{Broadcast: x, ring_order: [2, 0, 1]}", ALL(X2) },
	{ "{Broadcast: x, devices: [GPU:2, GPU:1, GPU:0]}", ALL(X2) },
	{ "{ReduceScatter: x}", EACH("[1, 3] 33 36 39", "[1, 3] 42 45 48", "[1, 3] 51 54 57") },
	{ "{ReduceScatter: x, axis: -1, reduction: mean}",
	  EACH("[3, 1] 11 14 17", "[3, 1] 12 15 18", "[3, 1] 13 16 19") },
	{ "{AllGather: " ROW "}", ALL(X0) },
	{ "{AllGather: " ROW ", axis: 1}", ALL("[1, 9] 1 2 3 4 5 6 7 8 9") },
	{ "{AllGather: " COLUMN "}", ALL("[9, 1] 1 4 7 2 5 8 3 6 9") },
	{ "{AllGather: " COLUMN ", axis: 1}", ALL(X0) },
	{ "{AllGather: " ROW ", ring_order: [1, 2, 0]}", ALL("[3, 3] 4 5 6 7 8 9 1 2 3") },
	{ "{AllToAll: x}", EACH("[3, 3] 1 2 3 11 12 13 21 22 23", "[3, 3] 4 5 6 14 15 16 24 25 26",
				"[3, 3] 7 8 9 17 18 19 27 28 29") },
	{ "{AllToAll: x, axis: 1}",
	  EACH("[3, 3] 1 11 21 4 14 24 7 17 27", "[3, 3] 2 12 22 5 15 25 8 18 28",
	       "[3, 3] 3 13 23 6 16 26 9 19 29") },
	{ "{AllToAll: " ROW ", gather_axis: 0, axis: 1}",
	  EACH("[3, 1] 1 4 7", "[3, 1] 2 5 8", "[3, 1] 3 6 9") },
	{ "{AllToAll: " COLUMN ", gather_axis: 1}",
	  EACH("[1, 3] 1 2 3", "[1, 3] 4 5 6", "[1, 3] 7 8 9") },
	{ "{Permute: x, shift: 1}", EACH(X2, X0, X1) },
	{ "{Permute: x, shift: -4}", EACH(X1, X2, X0) },
	{ "{Permute: x, destinations: [1, 2, null]}", EACH(ZEROS, X0, X1) },
	{ "{Permute: x, destinations: [0, null, null]}", EACH(X0, ZEROS, ZEROS) },
	/* Types that NCCL lacks can still be moved. */
	{ "{Cast: {AllGather: {Cast: " COLUMN ", dtype: int16}, axis: 1}, dtype: int32}", ALL(X0) },
	{ "{Cast: {Permute: {Less: [x, 3]}, shift: 1}, dtype: int32}",
	  EACH(ZEROS, "[3, 3] 1 1 0 0 0 0 0 0 0", ZEROS) },
};

static void print_outputs(struct rota_request *request, unsigned count, char *text)
{
	for (unsigned i = 0; i < count; i++) {
		const struct rota_tensor *output = rota_request_output(request, i);

		text += sprintf(text, "%s%s", i ? " | " : "",
				rota_spec_text(&output->spec).text + strlen("int32"));
		for (size_t at = 0; at < output->size_bytes / sizeof(int32_t); at++)
			text += sprintf(text, " %d", ((const int32_t *)output->data)[at]);
	}
}

static void assert_results(const char *graph, const char *results)
{
	struct test_job job = start_trial(graph);
	struct rota_request *request = run_request(job.model, NULL);
	char found[1024];

	print_outputs(request, rota_model_signature(job.model)->output_count, found);
	ck_assert_str_eq(found, results);
	rota_request_free(request);
	finish_job(&job);
}

START_TEST(each_op_gives_each_rank_its_result)
{
	char text[1024];

	snprintf(text, sizeof(text),
		 "workers: 3\ndevices: GPU\nnodes:\n"
		 "  first: {ReduceScatter: [[0, 10, 20]], reduction: max}\n"
		 "  x: {Cast: {Add: [[[1, 2, 3], [4, 5, 6], [7, 8, 9]], first]}, dtype: int32}\n"
		 "  y: %s\noutputs: {a: y@0, b: y@1, c: y@2}\n",
		 examples[_i].node);
	assert_results(text, examples[_i].results);
}
END_TEST

START_TEST(a_clique_of_one_passes_its_input_on)
{
	assert_results("workers: 1\ndevices: GPU\nnodes:\n"
		       "  a: {AllGather: {ReduceScatter: {value: [[1, 2], [3, 4]], dtype: int32}, "
		       "axis: 1}, axis: 1}\n"
		       "  b: {Barrier: ^a}\n"
		       "  c: {Permute: [{Broadcast: {Reduce: {AllToAll: a}, reduction: mean}}, "
		       "^b], shift: 1}\n"
		       "outputs: {y: c@0}\n",
		       "[2, 2] 1 2 3 4");
}
END_TEST

#define MEMBER(name, input, instance, rank, device)                                  \
	"- {name: " name ", op: AllGather, inputs: [" input "], instance: " instance \
	", rank: " #rank ", device: GPU:" #device "}\n"

START_TEST(k1_the_same_devices_in_another_order_are_another_clique)
{
	assert_results(
		"nodes:\n"
		"- {name: x, op: Const, dtype: int32, value: [5]}\n"
		"- {name: y, op: Const, dtype: int32, value: [7]}\n" MEMBER("a", "x", "i", 0, 0)
			MEMBER("b", "y", "i", 1, 1) MEMBER("c", "x", "j", 1, 0)
				MEMBER("d", "y", "j", 0, 1) "outputs: {a: a, b: b, c: c, d: d}\n",
		"[2] 5 7 | [2] 5 7 | [2] 7 5 | [2] 7 5");
}
END_TEST

/* Devices 0 and 2 are one replica, and 1 and 3 the other. */
static const struct example groupings[] = {
	{ "over: partitions", "[2] 0 2 | [2] 1 3 | [2] 0 2 | [2] 1 3" },
	{ "over: replicas, groups: [[1, 0]]", "[2] 1 0 | [2] 1 0 | [2] 3 2 | [2] 3 2" },
	{ "over: both", "[4] 0 2 1 3 | [4] 0 2 1 3 | [4] 0 2 1 3 | [4] 0 2 1 3" },
	{ "over: ids, groups: [[3, 0, 1], [2]]", "[3] 3 0 2 | [1] 1 | [3] 3 0 2 | [3] 3 0 2" },
};

START_TEST(k4_each_member_meets_its_own_group_in_the_order_listed)
{
	char text[1024];

	snprintf(text, sizeof(text),
		 "workers: 4\ndevices: GPU\nassignment: {replicas: 2, partitions: 2}\nnodes:\n"
		 "  id: {ReduceScatter: {value: [0, 1, 2, 3], dtype: int32}, reduction: max}\n"
		 "  y: {AllGather: id, %s}\noutputs: {a: y@0, b: y@1, c: y@2, d: y@3}\n",
		 groupings[_i].node);
	assert_results(text, groupings[_i].results);
}
END_TEST

static const struct {
	const char *op;
	const char *name;
} pairs[] = {
	{ "Reduce", "reduce (sum)" }, { "ReduceScatter, reduction: mean", "reduce-scatter (mean)" },
	{ "Broadcast", "broadcast" }, { "AllGather", "all-gather" },
	{ "AllToAll", "all-to-all" }, { "Permute, shift: 1", "permute" },
};

static void assert_both_sides(struct rota_model *model, const struct rota_tensor *inputs,
			      const char *one, const char *other)
{
	struct rota_request *request = submit_request(model, inputs);
	const int rc = rota_request_wait(request, PATIENCE_NS, &err);

	assert_fails(rc, ROTA_INVALID_ARGUMENT, one);
	assert_fails(rc, ROTA_INVALID_ARGUMENT, other);
	rota_request_free(request);
}

START_TEST(c12_a_mismatch_shows_both_sides_and_ends_only_its_own_step)
{
	const struct rota_tensor two = VECTOR(ROTA_INT32, int32_t, 1, 2);
	const struct rota_tensor four = VECTOR(ROTA_INT32, int32_t, 1, 2, 3, 4);
	char text[1024], sides[2][64];

	snprintf(text, sizeof(text),
		 "inputs: [{name: x, dtype: int32, shape: [-1]}, {name: y, dtype: int32, shape: "
		 "[-1]}]\nnodes:\n"
		 "- {name: a, op: %s, inputs: [x], instance: i, device: GPU:0}\n"
		 "- {name: b, op: %s, inputs: [y], instance: i, device: GPU:1}\n"
		 "outputs: {a: a, b: b}\n",
		 pairs[_i].op, pairs[_i].op);
	for (int i = 0; i < 2; i++)
		snprintf(sides[i], sizeof(sides[i]), "PU:%d has %s of int32[%d]", i, pairs[_i].name,
			 2 << i);

	struct test_job job = start_trial(text);
	struct rota_request *other = submit_request(job.model, (struct rota_tensor[]){ two, two });

	assert_both_sides(job.model, (struct rota_tensor[]){ two, four }, sides[0], sides[1]);
	assert_ok(rota_request_wait(other, PATIENCE_NS, &err));
	rota_request_free(other);
	rota_request_free(run_request(job.model, (struct rota_tensor[]){ four, four }));
	finish_job(&job);
}
END_TEST

START_TEST(a_size_that_cannot_be_shared_fails_the_request)
{
	char text[256];

	snprintf(text, sizeof(text),
		 "workers: 2\ndevices: GPU\ninputs: [{name: x, dtype: int32, shape: [-1, -1]}]\n"
		 "nodes: {y: {ReduceScatter: x, axis: %d}}\n",
		 _i);

	struct test_job job = start_trial(text);
	const struct rota_tensor x = { (int32_t[9]){ 0 },
				       sizeof(int32_t[9]),
				       { ROTA_INT32, 2, { 3, 3 } } };

	assert_both_sides(job.model, &x,
			  "g.yaml:4: ", "of int32[3, 3] cannot be shared equally among 2 ranks");
	finish_job(&job);
}
END_TEST

START_TEST(a_barrier_in_a_branch_that_only_some_take_shows_both_sides)
{
	struct test_job job =
		start_trial("inputs: [{name: p, dtype: bool, shape: []}, {name: q, dtype: bool, "
			    "shape: []}]\nnodes:\n"
			    "  a: {if: p, then: {Barrier: [], instance: i}, device: GPU:0}\n"
			    "  b: {if: q, then: {Barrier: [], instance: i}, device: GPU:1}\n");
	const struct rota_tensor no = SCALAR(ROTA_BOOL, uint8_t, 0),
				 yes = SCALAR(ROTA_BOOL, uint8_t, 1);

	assert_both_sides(job.model, (struct rota_tensor[]){ no, yes },
			  "PU:0 has barrier of a dead value", "PU:1 has barrier");
	rota_request_free(run_request(job.model, (struct rota_tensor[]){ no, no }));
	rota_request_free(run_request(job.model, (struct rota_tensor[]){ yes, yes }));
	finish_job(&job);
}
END_TEST

/* GPU:2 is no member of the AllReduce, but holds it up through the Barrier. */
START_TEST(c11_a_collective_waits_for_every_member_of_one_that_it_depends_on)
{
	struct test_job job = start_trial(
		"nodes:\n"
		"  all: {Barrier: [], devices: [GPU:0, GPU:1, GPU:2]}\n"
		"  sum: {AllReduce: [{value: 3, dtype: int32}, ^all], devices: [GPU:0, GPU:1]}\n"
		"  shown: {Emit: sum, device: GPU:1}\n");
	struct rota_emission emission;

	pause_worker(&job, 2);

	struct rota_request *request = submit_request(job.model, NULL);

	ck_assert_int_eq(rota_request_next(request, 50 * ROTA_MS, &emission, &err),
			 ROTA_DEADLINE_EXCEEDED);
	resume_worker(&job, 2);
	assert_ok(rota_request_next(request, PATIENCE_NS, &emission, &err));
	assert_same_tensor(emission.tensor, SCALAR(ROTA_INT32, int32_t, 6));
	rota_tensor_release(emission.tensor);
	assert_ok(rota_request_wait(request, PATIENCE_NS, &err));
	rota_request_free(request);
	finish_job(&job);
}
END_TEST

TCase *op_tests(void)
{
	TCase *tests = tcase_create("ops");

	tcase_add_loop_test(tests, each_op_gives_each_rank_its_result, 0, ROTA_COUNT(examples));
	tcase_add_test(tests, a_clique_of_one_passes_its_input_on);
	tcase_add_test(tests, k1_the_same_devices_in_another_order_are_another_clique);
	tcase_add_loop_test(tests, k4_each_member_meets_its_own_group_in_the_order_listed, 0,
			    ROTA_COUNT(groupings));
	tcase_add_loop_test(tests, c12_a_mismatch_shows_both_sides_and_ends_only_its_own_step, 0,
			    ROTA_COUNT(pairs));
	tcase_add_loop_test(tests, a_size_that_cannot_be_shared_fails_the_request, 0, 2);
	tcase_add_test(tests, a_barrier_in_a_branch_that_only_some_take_shows_both_sides);
	tcase_add_test(tests, c11_a_collective_waits_for_every_member_of_one_that_it_depends_on);
	return tests;
}
