/*
 * Random programs give what their sequential code does, wherever their nodes are placed.
 * ROTA_TEST_ROUNDS and ROTA_TEST_FIRST_ROUND choose a longer run, or repeat a failed round.
 */
#include <stdlib.h>

#include "tests/flow/program.h"
#include "tests/graph/fixtures.h"
#include "tests/support/job.h"

enum {
	ROUNDS = 24,
	PROGRAMS = 6,		 /* in each round's job */
	REQUESTS = 4 * PROGRAMS, /* all in flight at once */
};

struct trial {
	struct rota_request *request;
	struct outcome expected;
	bool cancelled;
};

static struct trial begin_trial(const struct program *program, struct rota_model *model,
				uint64_t *random)
{
	const int64_t scalar = random_below(random, 1000);
	struct pair inputs[2] = { { { scalar, scalar } } };
	int64_t elements[MAX_WIDTH];
	const struct rota_tensor tensors[] = {
		SCALAR(ROTA_INT64, int64_t, scalar),
		{ elements,
		  program->width * sizeof(*elements),
		  { ROTA_INT64, 1, { program->width } } },
	};
	struct rota_error err;

	for (unsigned lane = 0; lane < 2; lane++)
		inputs[1].lanes[lane] = (int64_t)random_below(random, 200) - 100;
	for (unsigned i = 0; i < program->width; i++)
		elements[i] = inputs[1].lanes[i % 2];

	struct trial trial = { prepare_request(model, tensors), evaluate(program, inputs),
			       !random_below(random, 8) };

	rota_request_set_priority(trial.request, random_below(random, 4) == 0);
	assert_ok(rota_request_submit(trial.request, &err));
	return trial;
}

static struct pair pair_of(const struct rota_tensor *tensor)
{
	const int64_t *elements = tensor->data;
	const size_t count = tensor->size_bytes / sizeof(*elements);

	for (size_t i = 2; i < count; i++)
		if (elements[i] != elements[i % 2])
			ck_abort_msg("element %zu differs from element %zu", i, i % 2);
	return (struct pair){ { elements[0], elements[count > 1] } };
}

static void finish_trial(const struct trial *trial, const char *name)
{
	struct outcome found = { 0 };
	struct rota_emission emission;
	struct rota_error err;
	int rc;

	if (trial->cancelled)
		rota_request_cancel(trial->request);
	while (!(rc = rota_request_next(trial->request, PATIENCE_NS, &emission, &err)) &&
	       emission.tensor) {
		digest(&found.streams[emission.stream], pair_of(emission.tensor));
		rota_tensor_release(emission.tensor);
	}
	if (rc != ROTA_CANCELLED || !trial->cancelled) {
		ck_assert_msg(rc == ROTA_OK, "%s: %s", name, err.message);
		for (unsigned i = 0; i < 2; i++)
			found.outputs[i] = pair_of(rota_request_output(trial->request, i));
		ck_assert_msg(!memcmp(&found, &trial->expected, sizeof(found)),
			      "%s: wrong outputs or streams", name);
	}
	rota_request_free(trial->request);
}

START_TEST(random_programs_agree_with_sequential_evaluation)
{
	static const char *const ring_sizes[] = { "2", "4", "64" };
	struct program programs[PROGRAMS];
	const struct rota_graph *graphs[PROGRAMS];
	struct rota_model *models[PROGRAMS];
	struct trial trials[REQUESTS];
	uint64_t random = (uint64_t)_i;
	struct rota_error err;

	setenv("ROTA_RING_SLOTS", ring_sizes[_i % 3], 1);
	for (unsigned i = 0; i < PROGRAMS; i++) {
		programs[i] = invent_program((uint64_t)_i * PROGRAMS + i, 1 + (unsigned)_i % 5);
		graphs[i] = programs[i].graph;
	}

	struct test_job job = start_job_of(graphs, PROGRAMS);

	for (unsigned i = 0; i < PROGRAMS; i++)
		assert_ok(rota_client_model(job.client, programs[i].name, &models[i], &err));
	for (unsigned i = 0; i < REQUESTS; i++)
		trials[i] = begin_trial(&programs[i % PROGRAMS], models[i % PROGRAMS], &random);
	for (unsigned i = REQUESTS; i--;)
		finish_trial(&trials[i], programs[i % PROGRAMS].name);
	finish_job(&job);
	for (unsigned i = 0; i < PROGRAMS; i++)
		free_program(&programs[i]);
}
END_TEST

static bool on_host(const struct rota_plan_node *node)
{
	return node->allocation & ROTA_ALLOCATION_ON_HOST;
}

static bool wants_host_memory(const struct rota_plan_node *user, uint32_t position)
{
	if (user->op == ROTA_OP_SEND || user->op == ROTA_OP_TO_DEVICE || user->op == ROTA_OP_EMIT ||
	    user->op == ROTA_OP_LOOP_COND || (user->op == ROTA_OP_SWITCH && position == 1))
		return true;
	return user->op != ROTA_OP_TO_HOST && user->op != ROTA_OP_TO_PEER && on_host(user);
}

static void check_memory_of_edges(const struct rota_plan *plan, uint32_t partition, uint32_t number)
{
	const struct found_node from = node_at(plan, partition, number);

	for (uint32_t i = 0; i < from.node->edge_count; i++) {
		const struct rota_plan_edge edge = from.edges[i];
		const struct rota_plan_node *user = node_at(plan, partition, edge.node).node;
		const bool is_index = from.node->op == ROTA_OP_MERGE && edge.output;

		if (edge.slot != ROTA_PLAN_NONE &&
		    (is_index || on_host(from.node)) !=
			    wants_host_memory(user, edge.slot - user->first_slot))
			ck_abort_msg(
				"%s: node %u of partition %u is in the wrong memory for node %u",
				rota_plan_text(plan, plan->name), number, partition, edge.node);
	}
}

START_TEST(on_gpus_every_value_is_in_the_memory_that_its_consumer_needs)
{
	for (unsigned seed = 0; seed < 100; seed++) {
		struct program program = invent_program(seed, 1 + seed % 4);
		const struct rota_plan *plan = plan_of_graph(program.graph);

		for (uint32_t index = 0; index < plan->partitions.count; index++) {
			const struct rota_plan_partition *partition =
				rota_plan_partition(plan, index);

			for (uint32_t i = 0; partition->device_type == ROTA_DEVICE_GPU &&
					     i < partition->nodes.count;
			     i++)
				check_memory_of_edges(plan, index, i);
		}
		rota_segment_unmap_whole(plan);
		free_program(&program);
	}
}
END_TEST

static int setting(const char *name, int fallback)
{
	const char *text = getenv(name);

	return text ? (int)strtol(text, NULL, 10) : fallback;
}

Suite *test_suite(void)
{
	Suite *suite = suite_create("random programs");
	TCase *tests = tcase_create("all");
	const int first = setting("ROTA_TEST_FIRST_ROUND", 0);

	tcase_add_loop_test(tests, random_programs_agree_with_sequential_evaluation, first,
			    first + setting("ROTA_TEST_ROUNDS", ROUNDS));
	tcase_add_test(tests, on_gpus_every_value_is_in_the_memory_that_its_consumer_needs);
	suite_add_tcase(suite, tests);
	return suite;
}
