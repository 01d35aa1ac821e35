/* AllReduce nodes on CPU workers. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/compiler.h"
#include "base/spec.h"
#include "tests/support/random.h"
#include "tests/support/relay.h"

static const size_t counts[] = { 0, RELAY_SMALL, 100, RELAY_LARGE, 100000 };
static struct rota_error err;

/* Every worker has x, so each instance multiplies it by its size. A clique is a set of bits. */
static struct test_job start_cliques(const unsigned *cliques, size_t count)
{
	char text[1 << 13], outputs[1 << 10] = "", *last = outputs;
	char *end = stpcpy(text, "inputs: [{name: x, dtype: int32, shape: [-1]}]\nnodes:\n");

	for (size_t i = 0; i < count; i++) {
		for (unsigned device = 0; cliques[i] >> device; device++) {
			if (!(cliques[i] >> device & 1))
				continue;
			end += sprintf(
				end,
				"- {name: s%zu%u, op: AllReduce, inputs: [x], instance: i%zu, "
				"device: CPU:%u}\n",
				i, device, i, device);
			last += sprintf(last, "y%zu%u: s%zu%u, ", i, device, i, device);
		}
	}
	sprintf(end, "outputs: {%s}\n", outputs);
	return start_job(text);
}

static void finish_cliques(struct rota_request *request, const unsigned *cliques,
			   size_t clique_count, int32_t first, size_t count)
{
	unsigned output = 0;

	assert_ok(rota_request_wait(request, 0, &err));
	for (size_t i = 0; i < clique_count; i++) {
		const int size = __builtin_popcount(cliques[i]);
		const struct rota_tensor sums = counting(first, count);

		for (size_t at = 0; at < count; at++)
			((int32_t *)sums.data)[at] *= size;
		for (int rank = 0; rank < size; rank++)
			assert_output(request, output++, sums);
	}
	rota_request_free(request);
}

START_TEST(one_to_eight_workers_reduce_any_size)
{
	const unsigned clique = (2U << _i) - 1;
	struct test_job job = start_cliques(&clique, 1);

	for (size_t i = 0; i < ROTA_COUNT(counts); i++)
		finish_cliques(submit_relay(&job, 1, counts[i]), &clique, 1, 1, counts[i]);
	finish_job(&job);
}
END_TEST

static const unsigned overlapping[] = { 0x3, 0x6, 0xd, 0xf, 0xf };

/* Priorities make workers reach the steps in different orders. Some are dropped halfway. */
static void keep_busy(const struct test_job *job, uint64_t seed)
{
	for (unsigned round = 0; round < 10; round++) {
		struct rota_request *requests[ROTA_COUNT(counts)];

		for (size_t i = 0; i < ROTA_COUNT(counts); i++) {
			const struct rota_tensor input = counting((int32_t)(round + i), counts[i]);

			requests[i] = prepare_request(job->model, &input);
			rota_request_set_priority(requests[i], (int)random_below(&seed, 3));
			assert_ok(rota_request_submit(requests[i], &err));
		}
		for (size_t i = 0; i < ROTA_COUNT(counts); i++)
			if (random_below(&seed, 4))
				finish_cliques(requests[i], overlapping, ROTA_COUNT(overlapping),
					       (int32_t)(round + i), counts[i]);
			else
				rota_request_free(requests[i]);
	}
}

START_TEST(overlapping_cliques_serve_several_clients_of_which_one_dies)
{
	setenv("ROTA_RING_SLOTS", _i ? "2" : "", 1);

	struct test_job job = start_cliques(overlapping, ROTA_COUNT(overlapping));
	pid_t children[3];

	for (size_t i = 0; i < ROTA_COUNT(children); i++) {
		children[i] = start_child();
		if (children[i])
			continue;

		struct test_job own = attach_to(&job);

		for (;;) {
			keep_busy(&own, i);
			if (i != 0)
				_exit(0);
		}
	}
	finish_child(children[1]);
	kill_child(children[0]);
	keep_busy(&job, 3);
	finish_child(children[2]);
	finish_job(&job);
}
END_TEST

START_TEST(sizes_that_disagree_show_both_sides_and_the_next_request_works)
{
	struct test_job job = start_job("inputs: [{name: x, dtype: int32, shape: [-1]}, {name: y, "
					"dtype: int32, shape: [-1]}]\n"
					"nodes:\n"
					"- {name: a, op: AllReduce, inputs: [x], instance: i, "
					"reduction: max, device: CPU:0}\n"
					"- {name: b, op: AllReduce, inputs: [y], instance: i, "
					"reduction: max, device: CPU:1}\n"
					"outputs: {a: a}\n");
	static int32_t zeros[100000];

	for (size_t i = 0; i < ROTA_COUNT(counts) * ROTA_COUNT(counts); i++) {
		const size_t mine = counts[i % ROTA_COUNT(counts)];
		struct rota_tensor inputs[2] = { counting(0, counts[i / ROTA_COUNT(counts)]),
						 counting(0, mine) };

		inputs[0].data = zeros;

		struct rota_request *request = submit_request(job.model, inputs);
		int rc = rota_request_wait(request, 0, &err);

		if (inputs[0].size_bytes == inputs[1].size_bytes)
			assert_output(request, 0, inputs[1]);
		for (unsigned side = 0; side < 2 && inputs[0].size_bytes != inputs[1].size_bytes;
		     side++)
			assert_fails(rc, ROTA_INVALID_ARGUMENT,
				     rota_spec_text(&inputs[side].spec).text);
		rota_request_free(request);
	}
	finish_job(&job);
}
END_TEST

Suite *test_suite(void)
{
	TCase *tests;
	Suite *suite = suite_with_case("cliques of CPUs", &tests);

	tcase_add_loop_test(tests, one_to_eight_workers_reduce_any_size, 0, 8);
	tcase_add_loop_test(tests, overlapping_cliques_serve_several_clients_of_which_one_dies, 0,
			    2);
	tcase_add_test(tests, sizes_that_disagree_show_both_sides_and_the_next_request_works);
	return suite;
}
