/* Overlapping cliques, in loops and untaken branches, for several clients at once. */
#include <stdlib.h>
#include <unistd.h>

#include "tests/cliques/program.h"
#include "tests/cliques/trials.h"
#include "tests/support/random.h"

enum {
	SEEDS = 3,
	CLIENTS = 3,
	IN_FLIGHT = 3,
};

static const struct {
	unsigned replicas;
	unsigned partitions;
} layouts[] = { { 1, 2 }, { 3, 1 }, { 2, 2 }, { 2, 3 }, { 2, 4 }, { 1, 9 }, { 2, 5 } };

struct flight {
	struct rota_request *request;
	struct rota_tensor expected;
};

/* The sizes reach each of the methods: relayed, inline, lent, and split. */
static struct flight take_off(const struct test_job *job, const struct program *program,
			      uint64_t *seed)
{
	static const size_t widths[] = { 0, 1, 1, 3, 24 };
	const size_t workers = (size_t)program->replicas * program->partitions;
	const struct arguments arguments = {
		.columns = workers * widths[random_below(seed, ROTA_COUNT(widths))],
		.flag = random_below(seed, 2),
		.trips = (int32_t)random_below(seed, 3),
	};
	const size_t count = workers * workers * arguments.columns;
	int32_t *x = calloc(count + 1, sizeof(*x));
	struct rota_error err;

	require(x);
	for (size_t i = 0; i < count; i++)
		x[i] = (int32_t)random_below(seed, 2001) - 1000;

	const struct rota_tensor inputs[] = {
		{ x,
		  count * sizeof(*x),
		  { ROTA_INT32, 2, { (int64_t)(workers * workers), (int64_t)arguments.columns } } },
		SCALAR(ROTA_BOOL, uint8_t, arguments.flag),
		SCALAR(ROTA_INT32, int32_t, arguments.trips),
	};
	struct flight flight = { prepare_request(job->model, inputs), inputs[0] };

	flight.expected.data = evaluate_program(program, &arguments, x);
	rota_request_set_priority(flight.request, (int)random_below(seed, 3));
	assert_ok(rota_request_submit(flight.request, &err));
	free(x);
	return flight;
}

/* Priorities make workers reach the steps in different orders. Some are dropped halfway. */
static void be_a_client(const struct test_job *job, const struct program *program, uint64_t seed)
{
	struct flight flights[IN_FLIGHT];
	struct rota_error err;

	for (size_t i = 0; i < IN_FLIGHT; i++)
		flights[i] = take_off(job, program, &seed);
	for (size_t i = 0; i < IN_FLIGHT; i++) {
		if (i || random_below(&seed, 2)) {
			assert_ok(rota_request_wait(flights[i].request, PATIENCE_NS, &err));
			assert_output(flights[i].request, 0, flights[i].expected);
		}
		rota_request_free(flights[i].request);
		free(flights[i].expected.data);
	}
}

START_TEST(random_programs_give_the_reference_to_every_client)
{
	const size_t layout = (size_t)_i % ROTA_COUNT(layouts);
	pid_t children[CLIENTS - 1];
	struct program program;

	setenv("ROTA_RING_SLOTS", _i % 4 ? "" : "2", 1);
	invent_program(&program, layouts[layout].replicas, layouts[layout].partitions,
		       (uint64_t)_i);

	char *text = program_text(&program);
	struct test_job job = start_trial(text);

	free(text);
	for (size_t i = 0; i < ROTA_COUNT(children); i++) {
		children[i] = start_child();
		if (children[i])
			continue;

		struct test_job own = attach_to(&job);

		be_a_client(&own, &program, (uint64_t)_i * CLIENTS + i + 1);
		_exit(0);
	}
	be_a_client(&job, &program, (uint64_t)_i * CLIENTS);
	for (size_t i = 0; i < ROTA_COUNT(children); i++)
		finish_child(children[i]);
	finish_job(&job);
}
END_TEST

TCase *program_tests(void)
{
	TCase *tests = tcase_create("programs");

	tcase_add_loop_test(tests, random_programs_give_the_reference_to_every_client, 0,
			    SEEDS * ROTA_COUNT(layouts));
	return tests;
}
