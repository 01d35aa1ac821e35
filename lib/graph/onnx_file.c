/*
 * The graph that a model's file stands for. It is never batched: a first axis of any size does not
 * say that rows are independent, and even if they are, a kernel's rounding follows their number.
 */
#include "graph/onnx_file.h"

#include <json.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/nearest.h"
#include "graph/graph.h"
#include "stage/onnx/model.h"

#define SUFFIX ".onnx"

enum {
	NAME_BYTES = ROTA_GRAPH_MAX_NAME_BYTES + 1
};

bool rota_onnx_is_model(const char *path)
{
	return strcmp(strrchr(path, '.') ?: "", SUFFIX) == 0;
}

/* Models from TensorFlow have inputs such as "x:0", but in a graph the colon has a meaning. */
static int add_input(struct rota_graph *graph, struct rota_onnx_port *port, struct rota_error *err)
{
	for (char *colon = port->name; (colon = strchr(colon, ':'));)
		*colon = '_';
	return rota_graph_add_input(graph, port->name, &port->spec, err);
}

/* As the key 'outputs' takes them, so that the model need not be opened again to tell. */
static struct json_object *list_outputs(const struct rota_onnx_ports *ports)
{
	struct json_object *list = json_object_new_array();

	for (size_t i = 0; i < ports->count; i++) {
		const struct rota_onnx_port *port = &ports->items[i];
		struct json_object *item = json_object_new_object(),
				   *shape = json_object_new_array();

		for (uint32_t axis = 0; axis < port->spec.rank; axis++)
			json_object_array_add(shape, json_object_new_int64(port->spec.dims[axis]));
		json_object_object_add(item, "name", json_object_new_string(port->name));
		json_object_object_add(item, "dtype",
				       json_object_new_string(rota_dtype_name(port->spec.dtype)));
		json_object_object_add(item, "shape", shape);
		json_object_array_add(list, item);
	}
	return list;
}

static int add_stage(struct rota_graph *graph, const char *path, const char *const *inputs,
		     const struct rota_onnx_model *model, struct rota_error *err)
{
	const bool is_taken =
		rota_name_index("model", inputs, model->inputs.count) < model->inputs.count;
	struct json_object *outputs = list_outputs(&model->outputs);
	const struct rota_node_def stage = {
		.name = is_taken ? "the model" : "model",
		.op = "Stage",
		.inputs = inputs,
		.attributes = ROTA_LIST(
			"onnx", path, "outputs",
			json_object_to_json_string_ext(outputs, JSON_C_TO_STRING_NOSLASHESCAPE)),
	};
	int rc = rota_graph_add_node(graph, &stage, err);

	json_object_put(outputs);
	for (size_t i = 0; !rc && i < model->outputs.count; i++) {
		char source[NAME_BYTES];

		snprintf(source, sizeof(source), "%s:%zu", stage.name, i);
		rc = rota_graph_add_output(graph, model->outputs.items[i].name, source, err);
	}
	return rc;
}

static int fill(struct rota_graph *graph, const char *path, const struct rota_onnx_model *model,
		struct rota_error *err)
{
	const char **inputs = calloc(model->inputs.count + 1, sizeof(*inputs));
	int rc = inputs ? ROTA_OK : rota_fail_memory(err);

	for (size_t i = 0; !rc && i < model->inputs.count; i++) {
		inputs[i] = model->inputs.items[i].name;
		rc = add_input(graph, &model->inputs.items[i], err);
	}
	if (!rc)
		rc = add_stage(graph, path, inputs, model, err);
	free(inputs);
	return rc;
}

int rota_onnx_load_graph(const char *path, struct rota_graph **out, struct rota_error *err)
{
	const struct rota_stage_config config = { .source = path, .folder = "." };
	const char *file = basename(path);
	struct rota_graph *graph = NULL;
	struct rota_onnx_model model;
	char name[NAME_BYTES];
	int rc = rota_onnx_open(&config, ROTA_ONNX_TO_DESCRIBE, &model, err);

	snprintf(name, sizeof(name), "%.*s", (int)(strlen(file) - strlen(SUFFIX)), file);
	if (!rc)
		rc = rota_graph_new(name, &graph, err);
	if (!rc)
		rc = fill(graph, path, &model, err);
	rota_onnx_close(&model);
	if (rc)
		rota_graph_free(graph);
	else
		*out = graph;
	return rc;
}
