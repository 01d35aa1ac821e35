/* The conformance graphs, random nests of loops and branches, with GPUs in place of their CPUs. */
#include <json.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "tests/cuda/jobs.h"

enum {
	MOST_INPUTS = 4
};

enum layout {
	ALL_ON_GPUS,
	EVEN_ON_GPUS,
};

static unsigned gpus_at_hand;
static struct json_object *cases_by_graph; /* an array of arrays of lines of cases.jsonl */

static const char *path_of(const char *name)
{
	static char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/conformance/graphs/%s", suite_shared_folder(), name);
	return path;
}

static const char *graph_name(const struct json_object *trial)
{
	return json_object_get_string(json_object_object_get(trial, "graph"));
}

static void read_cases(FILE *file)
{
	struct json_object *group = NULL;
	char line[1024];

	cases_by_graph = json_object_new_array();
	while (fgets(line, sizeof(line), file)) {
		struct json_object *trial = json_tokener_parse(line);

		if (!group || strcmp(graph_name(trial),
				     graph_name(json_object_array_get_idx(group, 0))) != 0) {
			group = json_object_new_array();
			json_object_array_add(cases_by_graph, group);
		}
		json_object_array_add(group, trial);
	}
}

/* Devices have one digit. Where GPUs are few, several devices fall on one. */
static struct test_job start_moved(const char *name, enum layout layout)
{
	struct json_object *graph = json_object_from_file(path_of(name));
	char *text = strdup(json_object_to_json_string_ext(graph, JSON_C_TO_STRING_NOSLASHESCAPE));

	require(graph && text);
	for (char *at = text; (at = strstr(at, "CPU:")); at++) {
		char *digit = at + strlen("CPU:");
		const unsigned index = (unsigned)(*digit - '0');

		if (layout == ALL_ON_GPUS || index % 2 == 0) {
			*at = 'G';
			*digit = (char)('0' + index % gpus_at_hand);
		}
	}

	struct test_job job = start_on_gpus(text);

	json_object_put(graph);
	free(text);
	return job;
}

/* An int32 scalar or vector. The caller frees its data. */
static struct rota_tensor tensor_of(const struct json_object *trial, const char *side,
				    const struct rota_port *port)
{
	const struct json_object *value =
		json_object_object_get(json_object_object_get(trial, side), port->name);
	const bool is_vector = json_object_is_type(value, json_type_array);
	const size_t count = is_vector ? json_object_array_length(value) : 1;
	struct rota_tensor tensor =
		rig_host_tensor(&(struct rota_spec){ ROTA_INT32, is_vector, { (int64_t)count } });

	require(value);
	for (size_t i = 0; i < count; i++)
		((int32_t *)tensor.data)[i] = json_object_get_int(
			is_vector ? json_object_array_get_idx(value, i) : value);
	return tensor;
}

static void check_case(struct rota_model *model, const struct json_object *trial)
{
	const struct rota_signature *signature = rota_model_signature(model);
	const unsigned input_count = signature->input_count;
	struct rota_tensor inputs[MOST_INPUTS];

	require(input_count <= MOST_INPUTS && signature->output_count > 0);
	for (unsigned i = 0; i < input_count; i++)
		inputs[i] = tensor_of(trial, "inputs", &signature->inputs[i]);

	struct rota_request *request = run_request(model, inputs);

	for (unsigned i = 0; i < signature->output_count; i++) {
		struct rota_tensor expected = tensor_of(trial, "outputs", &signature->outputs[i]);

		assert_output(request, i, expected);
		free(expected.data);
	}
	rota_request_free(request);
	for (unsigned i = 0; i < input_count; i++)
		free(inputs[i].data);
}

static void check_graph(size_t index, enum layout layout)
{
	const struct json_object *cases = json_object_array_get_idx(cases_by_graph, index);
	struct test_job job = start_moved(graph_name(json_object_array_get_idx(cases, 0)), layout);

	for (size_t i = 0; i < json_object_array_length(cases); i++)
		check_case(job.model, json_object_array_get_idx(cases, i));
	finish_job(&job);
}

START_TEST(test_gpus_give_tensorflows_answers)
{
	check_graph((size_t)_i, ALL_ON_GPUS);
}
END_TEST

START_TEST(test_a_mix_of_gpus_and_cpus_gives_tensorflows_answers)
{
	check_graph((size_t)_i, EVEN_ON_GPUS);
}
END_TEST

TCase *conformance_tests(unsigned gpu_count)
{
	FILE *file = suite_shared_folder() ? fopen(path_of("cases.jsonl"), "re") : NULL;

	if (!file)
		return NULL;
	gpus_at_hand = gpu_count;
	read_cases(file);
	fclose(file);

	const int graph_count = (int)json_object_array_length(cases_by_graph);
	TCase *tests = tcase_create("conformance");

	tcase_add_loop_test(tests, test_gpus_give_tensorflows_answers, 0, graph_count);
	tcase_add_loop_test(tests, test_a_mix_of_gpus_and_cpus_gives_tensorflows_answers, 0,
			    graph_count);
	return tests;
}
