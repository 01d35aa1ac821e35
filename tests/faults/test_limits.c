/*
 * The manual's limits, under a cap on each process's memory and CPU time: at the limit all works,
 * and one past it is refused. Those that take seconds or gigabytes need ROTA_TEST_LIMITS=all.
 */
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/process.h"
#include "graph/compile.h"
#include "graph/document.h"
#include "tests/support/ranks.h"
#include "tests/support/relay.h"

#define MIB ((size_t)1 << 20)
#define X16(text) text text text text text text text text text text text text text text text text
#define X1024(text) X16(X16(text text text text))

enum {
	QUICK = 10 /* the cap on those that always run, in seconds */
};

struct cap {
	size_t memory_mib; /* private; a file that holds shared memory has no cap */
	unsigned seconds;
};

static struct rota_error err;

static void apply(struct cap cap)
{
#ifndef __SANITIZE_ADDRESS__ /* whose shadow counts */
	const rlim_t size_bytes = cap.memory_mib * MIB;

	require(setrlimit(RLIMIT_DATA, &(struct rlimit){ size_bytes, size_bytes }) == 0);
#endif
	require(setrlimit(RLIMIT_CPU, &(struct rlimit){ cap.seconds, cap.seconds }) == 0);
}

#define NO_OP "nodes:\n- {name: a, op: NoOp}\n"
#define INPUT "inputs: [{name: x, dtype: int8, shape: []}]\n"

/* The file is the head, so many items, the middle, so many closers and the tail. */
static const struct file_limit {
	size_t most;
	const char *refusal;
	struct cap cap;
	const char *head, *item, *middle, *closer, *tail; /* '@' in an item is its number */
} file_limits[] = {
	/* clang-format off */
	{ 62, "more than 64 levels", { 256, QUICK },
	  .head = INPUT "outputs: {y: ", "{Neg: ", "x", "}", "}" },
	{ 256, "limit of 256", { 256, QUICK },
	  .head = "nodes:\n", "- {name: n@, op: NoOp, device: 'CPU:@'}\n" },
	{ 200, "the limit is 200", { 256, QUICK },
	  .head = "nodes: {", "a", ": 1}" },
	{ 255, "the limit is 255", { 256, QUICK },
	  .head = "nodes: [{op: NoOp, name: ", "a", "}]" },
	{ 8, "the limit is 8", { 256, QUICK },
	  .head = "inputs: [{name: x, dtype: int8, shape: [", "1, ", "]}]" },
	{ 512 * MIB - (sizeof(NO_OP "#") - 1), "limit of 512 MiB", { 1200, 20 },
	  .head = NO_OP "#", "x" },
	{ 64 * MIB / (1024 + sizeof(struct rota_item)), "limit of 64 MiB", { 512, 20 },
	  .head = "nodes: [{name: a, op: Const, dtype: bytes, value: [&a " X1024("x"), ", *a", "]}]" },
	{ 1 << 22, "4194304 nodes", { 4096, 60 },
	  .head = "nodes:\n", "- {name: n@, op: NoOp}\n" },
	{ 1 << 14, "16777216 edges", { 4096, 60 },
	  .head = NO_OP, "- {name: n@, op: NoOp, inputs: [" X1024("^a,") "]}\n" },
	{ (1 << 22) - 1, "the limit is 4194303", { 1024, 20 },
	  .head = NO_OP "- {name: b, op: NoOp, inputs: [", "^a,", "]}\n" },
	/* clang-format on */
};

static void write_item(FILE *file, const char *item, size_t number)
{
	for (; *item; item++)
		if (*item == '@')
			fprintf(file, "%zu", number);
		else
			putc_unlocked(*item, file);
}

static int compile_file(const struct file_limit *limit, size_t count)
{
	FILE *file = tmpfile();
	struct rota_graph *graph;
	char path[32];
	int plan;

	require(file);
	fputs(limit->head, file);
	for (size_t i = 0; i < count; i++)
		write_item(file, limit->item, i);
	fputs(limit->middle ?: "", file);
	for (size_t i = 0; limit->closer && i < count; i++)
		fputs(limit->closer, file);
	require(fputs(limit->tail ?: "", file) >= 0 && fflush(file) == 0);
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fileno(file));

	int rc = rota_graph_load(path, &graph, &err);

	fclose(file);
	if (rc)
		return rc;
	rc = rota_plan_compile(graph, NULL, &plan, &err);
	rota_graph_free(graph);
	if (!rc)
		close(plan);
	return rc;
}

START_TEST(graph_files)
{
	const struct file_limit *limit = &file_limits[_i];

	apply(limit->cap);
	assert_ok(compile_file(limit, limit->most));
	assert_fails(compile_file(limit, limit->most + 1), ROTA_INVALID_ARGUMENT, limit->refusal);
}
END_TEST

START_TEST(a_file_that_never_ends)
{
	struct rota_graph *graph;

	apply((struct cap){ 1200, 20 });
	assert_fails(rota_graph_load("/dev/zero", &graph, &err), ROTA_INVALID_ARGUMENT,
		     "limit of 512 MiB");
}
END_TEST

static int compile_formatted(const char *before, size_t number, const char *after)
{
	char head[256];

	snprintf(head, sizeof(head), "%s%zu%s", before, number, after);
	return compile_file(&(struct file_limit){ .head = head }, 0);
}

static const struct {
	const char *before;
	size_t most;
	const char *after, *refusal;
} number_limits[] = {
	{ "inputs: [{name: x, dtype: int8, shape: [", (size_t)256 << 30, "]}]", "256 GiB" },
	{ "devices: CPU\nnodes: {a: 1}\nworkers: ", 256, "", "256" },
	{ INPUT "nodes: [{name: e, op: Enter, inputs: [x], frame: f, parallel_iterations: ", 4096,
	  "}]", "4096" },
};

START_TEST(numbers_in_graph_files)
{
	const char *before = number_limits[_i].before, *after = number_limits[_i].after;

	apply((struct cap){ 256, QUICK });
	assert_ok(compile_formatted(before, number_limits[_i].most, after));
	assert_fails(compile_formatted(before, number_limits[_i].most + 1, after),
		     ROTA_INVALID_ARGUMENT, number_limits[_i].refusal);
}
END_TEST

START_TEST(graphs_in_a_job)
{
	const char *texts[ROTA_MAX_GRAPHS + 1] = { 0 };
	char name[16];

	apply((struct cap){ 256, QUICK });
	for (unsigned i = 0; i < ROTA_MAX_GRAPHS; i++) {
		snprintf(name, sizeof(name), "g%u", i);
		texts[i] = strdup(negation_text(name, "CPU:0"));
	}

	struct test_job job = start_job_with(texts, OPTIONS(0));

	run_negation(model_of(&job, name), RELAY_LARGE);
	finish_job(&job);
	for (unsigned i = 0; i < ROTA_MAX_GRAPHS; i++)
		free((char *)texts[i]);
}
END_TEST

/* A wait that is refused leaves the request running, and loses none of its values. */
START_TEST(unread_emissions)
{
	const int32_t count = 2 * ROTA_MAX_UNREAD_EMISSIONS;
	struct rota_emission emission;

	apply((struct cap){ 256, QUICK });

	struct test_job job = start_job("inputs: [{name: n, dtype: int32, shape: []}]\nnodes:\n"
					" w: {init: {i: 0}, while: {Less: [i, n]},\n"
					"     next: {i: {Add: [{Emit: i}, 1]}}}\n");
	struct rota_request *request =
		submit_request(job.model, &SCALAR(ROTA_INT32, int32_t, count));

	rota_request_free(run_request(job.model,
				      &SCALAR(ROTA_INT32, int32_t, ROTA_MAX_UNREAD_EMISSIONS - 1)));
	assert_fails(rota_request_wait(request, 0, &err), ROTA_RESOURCE_EXHAUSTED, "are unread");
	for (int32_t i = 0; i < count; i++) {
		assert_ok(rota_request_next(request, 0, &emission, &err));
		assert_same_tensor(emission.tensor, SCALAR(ROTA_INT32, int32_t, i));
		rota_tensor_release(emission.tensor);
	}
	assert_ok(rota_request_wait(request, 0, &err));
	rota_request_free(request);
	finish_job(&job);
}
END_TEST

START_TEST(workers_in_a_job)
{
	apply((struct cap){ 256, 30 });
	rota_raise_descriptor_limit();

	struct test_job job = start_job(relay_text(ROTA_MAX_DEVICES));

	run_relays(&job, 2);
	stop_job(&job);
}
END_TEST

START_TEST(ranks_in_a_job)
{
	int32_t one = 1, sum = 0;

	apply((struct cap){ 256, 60 });
	rota_raise_descriptor_limit();

	struct rota_rank *rank = become_ranks(ROTA_MAX_DEVICES);

	assert_ok(
		rota_all_reduce(rota_rank_group(rank), &one, &sum, 1, ROTA_INT32, ROTA_SUM, &err));
	require(sum == ROTA_MAX_DEVICES);
	leave_together(rank);
}
END_TEST

START_TEST(works_of_a_rank)
{
	static struct rota_work *works[ROTA_MAX_WORKS + 1];
	const struct rota_collective barrier = { .kind = ROTA_BARRIER };

	apply((struct cap){ 512, 30 });

	struct rota_rank *rank = become_ranks(2);
	struct rota_group *all = rota_rank_group(rank);

	for (unsigned i = 0; i < ROTA_MAX_WORKS; i++)
		assert_ok(rota_collective_start(all, &barrier, &works[i], &err));
	assert_fails(rota_collective_start(all, &barrier, &works[ROTA_MAX_WORKS], &err),
		     ROTA_RESOURCE_EXHAUSTED, "65536 works");
	for (unsigned i = 0; i < ROTA_MAX_WORKS; i++)
		assert_ok(rota_work_wait(works[i], 0, &err));
	leave_together(rank);
}
END_TEST

START_TEST(unreleased_data)
{
	const struct rota_spec gib = { ROTA_INT8, 1, { 1 << 30 } };
	const struct rota_tensor more = counting(0, RELAY_LARGE);
	struct rota_tensor *tensor;

	apply((struct cap){ 256, 60 });

	struct rota_rank *rank = become_ranks(2);
	struct rota_key *key = open_key(rank, "x");

	for (unsigned i = 0; is_sender() && i < ROTA_MAX_UNRELEASED_GIB; i++) {
		assert_ok(rota_tensor_new(rank, &gib, &tensor, &err));
		assert_ok(rota_hand_over(key, tensor, NULL, &err));
	}
	if (is_sender()) {
		assert_fails(rota_send(key, &more, NULL, &err), ROTA_RESOURCE_EXHAUSTED, "8 GiB");
		send_number(open_key(rank, "done"), 1);
	} else {
		receive_number(open_key(rank, "done"));
	}
	leave_together(rank);
}
END_TEST

Suite *test_suite(void)
{
	const bool tries_all = strcmp(getenv("ROTA_TEST_LIMITS") ?: "", "all") == 0;
	TCase *tests;
	Suite *suite = suite_with_case("limits", &tests);

	for (int i = 0; i < (int)ROTA_COUNT(file_limits); i++)
		if (tries_all || file_limits[i].cap.seconds == QUICK)
			tcase_add_loop_test(tests, graph_files, i, i + 1);
	tcase_add_loop_test(tests, numbers_in_graph_files, 0, ROTA_COUNT(number_limits));
	tcase_add_test(tests, graphs_in_a_job);
	tcase_add_test(tests, unread_emissions);
	if (!tries_all)
		return suite;
	tcase_set_timeout(tests, 300);
	tcase_add_test(tests, a_file_that_never_ends);
	tcase_add_test(tests, workers_in_a_job);
	tcase_add_test(tests, ranks_in_a_job);
	tcase_add_test(tests, works_of_a_rank);
	tcase_add_test(tests, unreleased_data);
	return suite;
}
