/* The configuration rewrite, the Configure op and the device SYSTEM:0. */
#include <stdio.h>

#include "base/error.h"
#include "graph/configure.h"
#include "graph/rewrite.h"
#include "tests/graph/fixtures.h"
#include "tests/support/job.h"
#include "tests/topology/device_list.h"

#define TWO_HOSTS HOST(w, 0, 10) HOST(w, 0, 2)
#define TWO_NODES                                                \
	INPUT_X "- {name: a, op: Configure, inputs: [^x, ^b]}\n" \
		"- {name: sum, op: Add, inputs: [x, a, ^a]}\n"   \
		"- {name: b, op: Configure}\n"                   \
		"outputs: {y: sum}"

static const struct rota_graph_node *node_called(const struct rota_graph *graph, const char *name)
{
	uint32_t number = rota_intern_find(&graph->names, name, strlen(name));
	uint32_t index =
		number == ROTA_INTERN_NONE ? ROTA_GRAPH_NONE : graph->meanings.items[number].node;

	return index == ROTA_GRAPH_NONE ? NULL : &graph->nodes.items[index];
}

/* Writes down what it is told, and puts another Configure under the same name. */
static int describe(struct rota_rewrite *rewrite)
{
	const struct rota_graph *graph = rewrite->graph;
	const char *name = rota_graph_text(graph, rewrite->node.name);
	FILE *log = rewrite->context;
	int rc;

	ck_assert_ptr_null(node_called(graph, name));
	assert_devices(&(rota_device_list){ &rewrite->system, 1, 1 }, HOST(w, 0, 2));
	assert_devices(&rewrite->hosts, HOST(w, 0, 2) HOST(w, 0, 10));
	fprintf(log, "%s after", name);
	for (size_t i = 0; i < rewrite->predecessors.count; i++)
		fprintf(log, " %s", rota_graph_text(graph, rewrite->predecessors.items[i].source));
	rc = rota_graph_append(rewrite->graph, rewrite->node, rewrite->predecessors.items,
			       rewrite->err);
	for (size_t i = 0; !rc && i < rewrite->uses.count; i++) {
		struct rota_rewrite_use use = rewrite->uses.items[i];

		fprintf(log, ", %s %s:%u", use.output == ROTA_GRAPH_CONTROL ? "before" : "feeds",
			rota_graph_text(graph, graph->nodes.items[use.consumer].name),
			use.position);
		rc = rota_rewrite_connect(rewrite, use, rewrite->node.name, 0);
	}
	fputs("; ", log);
	return rc;
}

static int rewrite_all(struct rota_graph *graph, enum rota_op op, rota_rewrite_fn *action,
		       void *context, struct rota_error *err)
{
	return rota_graph_rewrite(graph, op, device_list(TWO_HOSTS), action, context, err);
}

START_TEST(d8_the_action_gets_each_removed_node_and_its_edges_once)
{
	struct rota_graph *graph = graph_from(TWO_NODES);
	char text[256] = "";
	FILE *log = fmemopen(text, sizeof(text), "w");
	struct rota_error err;

	assert_ok(rewrite_all(graph, ROTA_OP_CONFIGURE, describe, log, &err));
	fclose(log);
	ck_assert_str_eq(text, "a after x b, feeds sum:1, before sum:2; b after, before a:1; ");
	ck_assert_uint_eq(graph->nodes.count, 5);
	ck_assert_uint_eq(graph->edges.count, 6);
	ck_assert_uint_eq(graph->nodes.items[graph->outputs.items[0]].op, ROTA_OP_SEND);
	ck_assert_uint_eq(node_called(graph, "a")->input_count, 2);
	rota_graph_free(graph);
}
END_TEST

static int do_nothing(struct rota_rewrite *rewrite)
{
	(void)rewrite;
	return ROTA_OK;
}

START_TEST(d8_the_action_must_reconnect)
{
	struct rota_graph *graph = graph_from(TWO_NODES);
	struct rota_error err;

	assert_fails(rewrite_all(graph, ROTA_OP_CONFIGURE, do_nothing, NULL, &err), ROTA_INTERNAL,
		     "g.yaml:3: node 'a': its rewrite left 'sum' unconnected");
	rota_graph_free(graph);
}
END_TEST

static int refuse(struct rota_rewrite *rewrite)
{
	return rota_fail(rewrite->err, ROTA_UNAVAILABLE, "not today");
}

START_TEST(d9_no_match_succeeds_and_an_error_stops_without_rollback)
{
	struct rota_graph *graph = graph_from(TWO_NODES);
	struct rota_error err;

	assert_ok(rewrite_all(graph, ROTA_OP_NO_OP, refuse, NULL, &err));
	assert_fails(rewrite_all(graph, ROTA_OP_CONFIGURE, refuse, NULL, &err), ROTA_UNAVAILABLE,
		     "node 'a': not today");
	ck_assert_ptr_null(node_called(graph, "a"));
	ck_assert_ptr_nonnull(node_called(graph, "b"));
	rota_graph_free(graph);
}
END_TEST

START_TEST(d9_a_data_input_is_refused)
{
	struct rota_graph *graph = graph_from(TWO_NODES);
	struct rota_error err;

	assert_fails(rewrite_all(graph, ROTA_OP_ADD, refuse, NULL, &err), ROTA_INVALID_ARGUMENT,
		     "g.yaml:4: node 'sum': a configuration node takes only control inputs");
	rota_graph_free(graph);
	assert_refused(INPUT_X "- {name: t, op: Configure, inputs: [x]}",
		       "g.yaml:3: node 't': Configure takes 0 inputs, but has 1");
}
END_TEST

START_TEST(d5_a_device_that_is_no_host_is_not_replaced)
{
	assert_refused(
		"nodes: [{name: t, op: Configure, device: GPU:1}]",
		"g.yaml:1: node 't': '/device:GPU:1' is not a host; write SYSTEM:0, or leave "
		"the device out");
	assert_refused("nodes: [{name: t, op: Configure, device: SYSTEM:1}]",
		       "g.yaml:1: node 't': device '/device:SYSTEM:1': a host has only SYSTEM:0");
	assert_refused("nodes: [{name: t, op: Configure, device: foobar}]",
		       "g.yaml:1: node 't': device: expected a type and a number, such as GPU:0; "
		       "found 'foobar'");
}
END_TEST

static struct rota_tensor first_output(struct test_job *job)
{
	return *rota_request_output(run_request(job->model, NULL), 0);
}

START_TEST(configure_expands_to_a_node_on_each_host)
{
	struct rota_graph *graph = graph_from(
		"nodes: [{name: t, op: Configure, inputs: [^t/host2]}, {name: t/host2, op: NoOp}]\n"
		"outputs: {t: t}");
	const rota_device_list *devices =
		device_list(TWO_HOSTS HOST(w, 0, 3) ON(w, 0, 2, "GPU:0") ON(w, 0, 2, "GPU:1")
				    ON(w, 0, 3, "GPU:4") ON(w, 0, 3, "GPU:6") ON(w, 0, 10, "GPU:0")
					    ON(w, 0, 10, "GPU:1") ON(w, 0, 2, "CPU:0"));
	struct rota_error err;
	struct test_job job;

	assert_ok(rota_graph_expand_configure(graph, devices, &err));
	ck_assert_uint_eq(node_called(graph, "t")->device.host, 2);
	ck_assert_uint_eq(node_called(graph, "t/host3")->device.host, 3);
	ck_assert_uint_eq(node_called(graph, "t/host10")->device.host, 10);
	ck_assert_uint_eq(node_called(graph, "t/host10")->input_count, 1);
	/* This host stands in for all three. */
	for (size_t i = 0; i < graph->nodes.count; i++)
		graph->nodes.items[i].device.host = 0;
	job = start_job_of((const struct rota_graph *[]){ graph }, 1);
	assert_tensor(first_output(&job), "int32[3, 2]", ((int32_t[]){ 0, 1, 2, 3, 4, 5 }));
	stop_job(&job);
	rota_graph_free(graph);
}
END_TEST

START_TEST(configure_counts_the_devices_of_the_whole_job)
{
	struct rota_graph *graphs[] = {
		graph_from("name: a\ndevice: CPU:4\nnodes: {}\noutputs: {t: {Add: [{Configure: "
			   "[]}, 10]}}"),
		graph_from("name: b\ndevices: [CPU:4, CPU:2, CPU:7]\nnodes: {a: {Neg: 1}}"),
	};
	struct test_job job = start_job_of((const struct rota_graph *const *)graphs, 2);

	assert_tensor(first_output(&job), "int32[1, 3]", ((int32_t[]){ 10, 11, 12 }));
	stop_job(&job);
	rota_graph_free(graphs[0]);
	rota_graph_free(graphs[1]);
}
END_TEST

START_TEST(a_node_on_the_system_device_runs_on_the_first_worker)
{
	const struct rota_plan *plan = plan_of(
		INPUT_X "- {name: a, op: Neg, inputs: [x], device: GPU:5}\n"
			"- {name: b, op: Neg, inputs: [a], device: /task:0/device:SYSTEM:0}\n"
			"- {name: c, op: Neg, inputs: [x], device: GPU:3}\n");

	ck_assert_uint_eq(plan->partitions.count, 2);
	ck_assert_uint_eq(count_nodes(plan, "GPU:3 Neg b"), 1);
	ck_assert_uint_eq(
		count_nodes(plan_of("nodes: {t: {Configure: []}}"), "CPU:0 Const t/host0"), 1);
}
END_TEST

Suite *test_suite(void)
{
	Suite *suite = suite_create("configure");
	TCase *tests = tcase_create("all");

	tcase_add_test(tests, d5_a_device_that_is_no_host_is_not_replaced);
	tcase_add_test(tests, d8_the_action_gets_each_removed_node_and_its_edges_once);
	tcase_add_test(tests, d8_the_action_must_reconnect);
	tcase_add_test(tests, d9_no_match_succeeds_and_an_error_stops_without_rollback);
	tcase_add_test(tests, d9_a_data_input_is_refused);
	tcase_add_test(tests, configure_expands_to_a_node_on_each_host);
	tcase_add_test(tests, configure_counts_the_devices_of_the_whole_job);
	tcase_add_test(tests, a_node_on_the_system_device_runs_on_the_first_worker);
	suite_add_tcase(suite, tests);
	return suite;
}
