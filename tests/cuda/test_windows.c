/* Tensors that pass from GPU to GPU, on the doubles, which end a process that uses the host. */
#include <stdlib.h>

#include "tests/cuda/doubles/refusal.h"
#include "tests/cuda/jobs.h"

/* Every graph makes a square from a row and a column, and gives a column. Only squares are large.
 */
#define SQUARE                                        \
	"inputs:\n"                                   \
	"- {name: x, dtype: int32, shape: [-1]}\n"    \
	"- {name: y, dtype: int32, shape: [-1, 1]}\n" \
	"- {name: count, dtype: int32, shape: []}\n"  \
	"outputs: {out: out}\n"                       \
	"nodes:\n"                                    \
	"- {name: square, op: Add, inputs: [x, y], device: GPU:0}\n"
#define SIDE 64
#define SIDE_BYTES "256"

static const char there_and_back[] =
	SQUARE "- {name: there, op: Neg, inputs: [square], device: GPU:1}\n"
	       "- {name: back, op: Mul, inputs: [there, square], device: GPU:0}\n"
	       "- {name: out, op: MatMul, inputs: [back, y], device: GPU:0}\n";

/* In the last iteration, dead values go both ways. */
static const char loop[] =
	SQUARE "- {name: n_in, op: Enter, inputs: [count], frame: f, device: GPU:0}\n"
	       "- {name: v_in, op: Enter, inputs: [square], frame: f, device: GPU:0}\n" COUNT_DOWN
	       "- {name: there, op: Add, inputs: ['v_fork:1', tick], device: GPU:1}\n"
	       "- {name: back, op: Neg, inputs: [there], device: GPU:0}\n"
	       "- {name: n_next, op: NextIteration, inputs: [fewer]}\n"
	       "- {name: v_next, op: NextIteration, inputs: [back]}\n"
	       "- {name: result, op: Exit, inputs: ['v_fork:0']}\n"
	       "- {name: out, op: MatMul, inputs: [result, y], device: GPU:0}\n";

static const char *const graphs[] = { there_and_back, loop };

static struct rota_error err;
static int most_host_bytes, holds_copies;

static struct twins start(const char *text)
{
	most_host_bytes = make_switch("ROTA_DOUBLE_MOST_HOST_BYTES");
	holds_copies = make_switch("ROTA_DOUBLE_HOLDS_COPIES");
	return start_twins(text);
}

static struct rota_request *submit(const struct test_job *job, int64_t side, int32_t seed,
				   int32_t count)
{
	struct rota_tensor row = ramp(side, seed), column = row;

	column.spec = (struct rota_spec){ ROTA_INT32, 2, { side, 1 } };

	struct rota_request *request =
		submit_request(job->model, INPUTS(row, column, SCALAR(ROTA_INT32, int32_t, count)));

	free(row.data);
	return request;
}

/* Waits for @found, which was submitted with the same arguments, and frees it. */
static void check(const struct twins *twins, struct rota_request *found, int64_t side, int32_t seed,
		  int32_t count)
{
	struct rota_request *expected = submit(&twins->on_cpus, side, seed, count);

	assert_ok(rota_request_wait(found, PATIENCE_NS, &err));
	assert_ok(rota_request_wait(expected, PATIENCE_NS, &err));
	assert_output(found, 0, *rota_request_output(expected, 0));
	rota_request_free(found);
	rota_request_free(expected);
}

static void run(const struct twins *twins, int64_t side, int32_t seed, int32_t count)
{
	check(twins, submit(&twins->on_gpus, side, seed, count), side, seed, count);
}

/* Each worker then has a window of its own and one of the other's, and may not use the host. */
static void warm_up(const struct twins *twins)
{
	set_switch(most_host_bytes, "");
	run(twins, SIDE, 0, 1);
	for (unsigned seat = 0; seat < 2; seat++) {
		await(count_windows(worker_pid(&twins->on_gpus, seat)) == 2);
		await_quiet(&twins->on_gpus, seat);
	}
	set_switch(most_host_bytes, SIDE_BYTES);
}

static void finish(struct twins *twins, unsigned restarts)
{
	ck_assert_uint_eq(restarts_of(&twins->on_gpus, 0) + restarts_of(&twins->on_gpus, 1),
			  restarts);
	finish_twins(twins);
}

/* Far more passes than a window holds, so its blocks must come back. */
START_TEST(test_nothing_large_goes_through_the_host)
{
	struct twins twins = start(graphs[_i]);

	warm_up(&twins);
	for (int32_t i = 0; i < 150; i++)
		run(&twins, SIDE - i % 3 * 20, i, i % 4);
	run(&twins, 0, 0, 2);
	run(&twins, 2, 0, 2);
	ck_assert_uint_eq(count_windows(worker_pid(&twins.on_gpus, 0)), 2);
	finish(&twins, 0);
}
END_TEST

/* That the test above could fail. */
START_TEST(test_doubles_notice_a_trip_through_the_host)
{
	struct twins twins = start(there_and_back);

	set_switch(most_host_bytes, SIDE_BYTES);

	struct rota_request *request = submit(&twins.on_gpus, SIDE, 0, 0);

	assert_fails(rota_request_wait(request, PATIENCE_NS, &err), ROTA_UNAVAILABLE, "SIGABRT");
	stop_job(&twins.on_gpus);
	stop_job(&twins.on_cpus);
}
END_TEST

#define FIVE(item) item ", " item ", " item ", " item ", " item
#define HUNDRED(item) FIVE(FIVE(item ", " item ", " item ", " item))

START_TEST(test_constant_is_copied_into_a_window)
{
	struct twins twins = start(
		"inputs: [{name: x, dtype: int32, shape: [1]}]\n"
		"nodes:\n"
		"- {name: n, op: Neg, inputs: [x], device: GPU:0}\n"
		"- {name: a, op: Const, dtype: int32, inputs: [^n], device: GPU:0, "
		"value: [[" HUNDRED("3") "]]}\n"
					 "- {name: b, op: Const, dtype: int32, value: [" HUNDRED(
						 "[2]") "]}\n"
							"- {name: out, op: MatMul, inputs: [a, b], "
							"device: GPU:1}\n"
							"outputs: {out: out}\n");

	assert_twins_agree(&twins, INPUTS(INTS(1)));
	await(count_windows(worker_pid(&twins.on_gpus, 1)) == 1);
	await_quiet(&twins.on_gpus, 1);
	set_switch(most_host_bytes, SIDE_BYTES);
	assert_twins_agree(&twins, INPUTS(INTS(1)));
	finish(&twins, 0);
}
END_TEST

START_TEST(test_refusal_falls_back_to_the_host)
{
	setenv("ROTA_DOUBLE_REFUSES_TO_SHARE", (char[]){ (char)('0' + _i), 0 }, true);

	struct twins twins = start(loop);

	for (int32_t i = 0; i < 20; i++)
		run(&twins, SIDE, i, i % 4);
	await(count_windows(worker_pid(&twins.on_gpus, 1)) == (_i >= DOUBLE_REFUSES_IMPORT));
	finish(&twins, 0);
}
END_TEST

/* The borrower's stream lags, so the owner runs out of windows: 4 MiB, for 6 MiB of squares. */
START_TEST(test_block_is_lent_until_it_has_been_copied)
{
	struct rota_request *requests[24];

	setenv("ROTA_DOUBLE_MEMORY_MIB", "32", true);

	struct twins twins = start(there_and_back);

	warm_up(&twins);
	set_switch(most_host_bytes, "");
	set_switch(holds_copies, "1");
	for (int32_t i = 0; i < (int32_t)ROTA_COUNT(requests); i++)
		requests[i] = submit(&twins.on_gpus, 256, i, 0);
	await(count_descriptors(worker_pid(&twins.on_gpus, 0), "double-window") == 2);
	await_quiet(&twins.on_gpus, 0);
	set_switch(holds_copies, "");
	for (int32_t i = 0; i < (int32_t)ROTA_COUNT(requests); i++)
		check(&twins, requests[i], 256, i, 0);
	await(count_descriptors(worker_pid(&twins.on_gpus, 0), "double-window") == 2);
	finish(&twins, 0);
}
END_TEST

START_TEST(test_cancelled_loops_return_their_loans)
{
	struct twins twins = start(loop);
	struct rota_request *endless[4];

	warm_up(&twins);
	for (int32_t round = 0; round < 20; round++) {
		for (size_t i = 0; i < ROTA_COUNT(endless); i++)
			endless[i] = submit(&twins.on_gpus, SIDE, round, INT32_MAX);
		run(&twins, SIDE, round, 3);
		for (size_t i = 0; i < ROTA_COUNT(endless); i++) {
			rota_request_cancel(endless[i]);
			assert_fails(rota_request_wait(endless[i], PATIENCE_NS, &err),
				     ROTA_CANCELLED, "cancelled");
			rota_request_free(endless[i]);
		}
	}
	finish(&twins, 0);
}
END_TEST

/* The owner or the borrower dies while the copy is on the borrower's stream. */
START_TEST(test_death_during_a_copy)
{
	struct twins twins = start(there_and_back);
	const struct test_job *job = &twins.on_gpus;

	for (int32_t round = 0; round < 2; round++) {
		warm_up(&twins);
		set_switch(holds_copies, "1");

		struct rota_request *request = submit(job, SIDE, round, 0);

		await(job->board->seats[0].usage.lent_bytes >= sizeof(int32_t) * SIDE * SIDE);
		await_quiet(job, 1);
		kill_worker(job, _i);
		assert_fails(rota_request_wait(request, PATIENCE_NS, &err), ROTA_UNAVAILABLE,
			     "SIGKILL");
		rota_request_free(request);
		assert_ok(rota_model_wait_ready(job->model, PATIENCE_NS, &err));
		set_switch(holds_copies, "");
		audit_buffers(job);
		await(count_windows(worker_pid(job, !_i)) == 1);
	}
	warm_up(&twins);
	run(&twins, SIDE, 7, 0);
	finish(&twins, 2);
}
END_TEST

Suite *test_suite(void)
{
	Suite *suite;
	TCase *tests;

	rig_use_doubles(2);
	suite = suite_create("cuda windows");
	tests = tcase_create("doubles");
	tcase_add_loop_test(tests, test_nothing_large_goes_through_the_host, 0, ROTA_COUNT(graphs));
	tcase_add_test(tests, test_doubles_notice_a_trip_through_the_host);
	tcase_add_test(tests, test_constant_is_copied_into_a_window);
	tcase_add_loop_test(tests, test_refusal_falls_back_to_the_host, DOUBLE_REFUSES_CREATION,
			    DOUBLE_REFUSES_PEER_ACCESS + 1);
	tcase_add_test(tests, test_block_is_lent_until_it_has_been_copied);
	tcase_add_test(tests, test_cancelled_loops_return_their_loans);
	tcase_add_loop_test(tests, test_death_during_a_copy, 0, 2);
	suite_add_tcase(suite, tests);
	return suite;
}
