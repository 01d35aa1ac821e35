/*
 * An ONNX model as a stage. It reads its inputs where they lie, and computes an output in place if
 * the shape is known beforehand: from the graph, or from sizes that the model names alike in an
 * input and the output. Exporters sometimes give one name to sizes that differ. A run that fails
 * for that reason is repeated, and the names are believed no longer.
 */
#include <stdlib.h>
#include <string.h>

#include "base/nearest.h"
#include "base/spec.h"
#include "stage/onnx/model.h"
#include "stage/onnx/onnx.h"
#include "stage/onnx/values.h"

/* Where a size of an output can be read off. */
struct origin {
	unsigned input;
	unsigned axis;
};

struct output {
	const struct rota_onnx_port *port;
	bool is_foreseeable;
	struct origin origins[ROTA_MAX_RANK]; /* of those sizes that vary */
};

struct stage {
	const struct rota_stage_config *config;
	struct rota_onnx_model model;
	ort_binding *binding;
	ort_run *run;
	ort_memory *host;
	ort_memory *memory; /* where numbers are */
	bool believes_names;
	struct output outputs[];
};

static int describe(const struct rota_stage_config *config, struct rota_stage_ports *ports,
		    struct rota_error *err)
{
	struct rota_onnx_model model;
	int rc = rota_onnx_open(config, ROTA_ONNX_TO_DESCRIBE, &model, err);

	for (size_t i = 0; !rc && i < model.inputs.count; i++)
		rc = ports->add_input(ports, model.inputs.items[i].name,
				      &model.inputs.items[i].spec, err);
	for (size_t i = 0; !rc && i < model.outputs.count; i++)
		rc = ports->add_output(ports, model.outputs.items[i].name,
				       &model.outputs.items[i].spec, err);
	rota_onnx_close(&model);
	return rc;
}

static int check_port(const struct stage *stage, const struct rota_onnx_port *port,
		      const struct rota_spec *stated, struct rota_error *err)
{
	const struct rota_spec *spec = &port->spec;
	/* A model that states no shape at all looks like one that states a scalar's. */
	bool agrees = spec->dtype == stated->dtype && (spec->rank == stated->rank || !spec->rank);

	for (uint32_t i = 0; agrees && i < spec->rank; i++)
		agrees = spec->dims[i] == stated->dims[i] || spec->dims[i] < 0 ||
			 stated->dims[i] < 0;
	if (!agrees)
		return rota_fail(err, ROTA_INVALID_ARGUMENT,
				 "the model's '%s' is %s, but the graph has %s", port->name,
				 rota_spec_text(spec).text, rota_spec_text(stated).text);
	if (stage->config->stacks && spec->rank && spec->dims[0] >= 0)
		return rota_fail(err, ROTA_INVALID_ARGUMENT,
				 "the model's '%s' is %s, so it cannot take a 'batch' of any size",
				 port->name, rota_spec_text(spec).text);
	return ROTA_OK;
}

static int match_inputs(const struct stage *stage, struct rota_error *err)
{
	const struct rota_onnx_ports *ports = &stage->model.inputs;
	int rc = ROTA_OK;

	if (ports->count != stage->config->input_count)
		return rota_fail(err, ROTA_INVALID_ARGUMENT,
				 "the model has %zu inputs, but the stage is given %u",
				 ports->count, stage->config->input_count);
	for (size_t i = 0; !rc && i < ports->count; i++)
		rc = check_port(stage, &ports->items[i], &stage->config->inputs[i], err);
	return rc;
}

static bool find_origin(const struct rota_onnx_ports *inputs, const char *symbol,
			struct origin *out)
{
	for (out->input = 0; *symbol && out->input < inputs->count; out->input++) {
		const struct rota_onnx_port *port = &inputs->items[out->input];

		out->axis = (unsigned)rota_name_index(symbol, port->symbols, port->spec.rank);
		if (out->axis < port->spec.rank)
			return true;
	}
	return false;
}

static void trace_sizes(const struct stage *stage, struct output *output,
			const struct rota_spec *stated)
{
	const struct rota_onnx_port *port = output->port;

	output->is_foreseeable = port->spec.dtype != ROTA_BYTES && port->spec.rank == stated->rank;
	for (uint32_t i = 0; i < port->spec.rank; i++)
		if (port->spec.dims[i] < 0)
			output->is_foreseeable &= find_origin(
				&stage->model.inputs, port->symbols[i], &output->origins[i]);
}

/* By name, unless both have just one. */
static int match_output(struct stage *stage, unsigned index, struct rota_error *err)
{
	const struct rota_port *stated = &stage->config->outputs[index];
	const struct rota_onnx_ports *ports = &stage->model.outputs;
	const bool is_sole = ports->count == 1 && stage->config->output_count == 1;
	struct rota_nearest search = { .word = stated->name };

	for (const struct rota_onnx_port *port = ports->items; port < ports->items + ports->count;
	     port++) {
		if (is_sole || strcmp(port->name, stated->name) == 0) {
			stage->outputs[index].port = port;
			trace_sizes(stage, &stage->outputs[index], &stated->spec);
			return check_port(stage, port, &stated->spec, err);
		}
		rota_nearest_consider(&search, port->name);
	}
	return rota_fail(err, ROTA_INVALID_ARGUMENT, "the model has no output '%s'%s", stated->name,
			 rota_nearest_hint(&search).text);
}

static int describe_memory(int gpu, ort_memory **out, struct rota_error *err)
{
	return rota_ort_call(err, CreateMemoryInfo, gpu < 0 ? "Cpu" : "Cuda",
			     ROTA_ORT_DEVICE_ALLOCATOR, gpu < 0 ? 0 : gpu, ROTA_ORT_DEFAULT_MEMORY,
			     out);
}

static int set_up(struct stage *stage, struct rota_error *err)
{
	const struct rota_stage_config *config = stage->config;
	int rc = rota_onnx_open(config, ROTA_ONNX_TO_RUN, &stage->model, err);

	if (!rc)
		rc = match_inputs(stage, err);
	for (unsigned i = 0; !rc && i < config->output_count; i++)
		rc = match_output(stage, i, err);
	if (!rc)
		rc = describe_memory(-1, &stage->host, err);
	if (!rc)
		rc = describe_memory(config->on_device ? config->gpu : -1, &stage->memory, err);
	if (!rc)
		rc = rota_ort_call(err, CreateRunOptions, &stage->run);
	return rc ?: rota_ort_call(err, CreateIoBinding, stage->model.session, &stage->binding);
}

static void destroy(void *item)
{
	struct stage *stage = item;

	if (stage->model.session) {
		rota_ort.ReleaseIoBinding(stage->binding);
		rota_ort.ReleaseRunOptions(stage->run);
		rota_ort.ReleaseMemoryInfo(stage->memory);
		rota_ort.ReleaseMemoryInfo(stage->host);
	}
	rota_onnx_close(&stage->model);
	free(stage);
}

static int create(const struct rota_stage_config *config, void **out, struct rota_error *err)
{
	struct stage *stage =
		calloc(1, sizeof(*stage) + config->output_count * sizeof(*stage->outputs));

	if (!stage)
		return rota_fail_memory(err);
	stage->config = config;
	stage->believes_names = true;

	int rc = set_up(stage, err);

	if (rc)
		destroy(stage);
	else
		*out = stage;
	return rc;
}

/* Makes the outputs whose shapes follow from the inputs'. Says whether there were any. */
static bool foresee_outputs(const struct stage *stage, struct rota_row *row)
{
	bool any = false;

	for (unsigned index = 0; index < stage->config->output_count; index++) {
		const struct output *output = &stage->outputs[index];
		struct rota_spec spec = output->port->spec;

		if (row->outputs[index] || !output->is_foreseeable)
			continue;
		for (uint32_t i = 0; i < spec.rank; i++)
			if (spec.dims[i] < 0)
				spec.dims[i] = row->inputs[output->origins[i].input]
						       ->spec.dims[output->origins[i].axis];
		any |= rota_row_output(row, index, &spec, 0, NULL) == ROTA_OK;
	}
	return any;
}

static int bind(const struct stage *stage, __typeof__(rota_ort.BindInput) function,
		const char *name, const struct rota_tensor *tensor, struct rota_error *err)
{
	ort_value *value;
	int rc = rota_onnx_wrap(tensor, stage->memory, &value, err);

	if (!rc)
		rc = rota_ort_check(err, function(stage->binding, name, value));
	rota_ort.ReleaseValue(value);
	return rc;
}

static int bind_output(const struct stage *stage, const struct rota_onnx_port *port,
		       const struct rota_tensor *room, struct rota_error *err)
{
	const bool is_text = port->spec.dtype == ROTA_BYTES;

	if (room && !is_text)
		return bind(stage, rota_ort.BindOutput, port->name, room, err);
	return rota_ort_call(err, BindOutputToDevice, stage->binding, port->name,
			     is_text ? stage->host : stage->memory);
}

static int collect_outputs(const struct stage *stage, struct rota_row *row, struct rota_error *err)
{
	ort_value **values = NULL;
	size_t count = 0;
	int rc = rota_ort_call(err, GetBoundOutputValues, stage->binding, rota_ort.allocator,
			       &values, &count);

	for (unsigned i = 0; i < count; i++) {
		if (!rc)
			rc = rota_onnx_deliver(values[i], stage->config, row, i, err);
		rota_ort.ReleaseValue(values[i]);
	}
	rota_ort_free(values);
	return rc;
}

static int infer(const struct stage *stage, struct rota_row *row, bool in_place,
		 struct rota_error *err)
{
	int rc = ROTA_OK;

	for (unsigned i = 0; !rc && i < stage->config->input_count; i++)
		rc = bind(stage, rota_ort.BindInput, stage->model.inputs.items[i].name,
			  row->inputs[i], err);
	for (unsigned i = 0; !rc && i < stage->config->output_count; i++)
		rc = bind_output(stage, stage->outputs[i].port, in_place ? row->outputs[i] : NULL,
				 err);
	if (!rc)
		rc = rota_ort_call(err, RunWithBinding, stage->model.session, stage->run,
				   stage->binding);
	if (!rc)
		rc = collect_outputs(stage, row, err);
	rota_ort.ClearBoundInputs(stage->binding);
	rota_ort.ClearBoundOutputs(stage->binding);
	return rc;
}

static int run_row(struct stage *stage, struct rota_row *row, struct rota_error *err)
{
	const bool has_guessed = stage->believes_names && foresee_outputs(stage, row);
	int rc = infer(stage, row, true, err);

	if (rc && has_guessed && (rc = infer(stage, row, false, err)) == ROTA_OK)
		stage->believes_names = false;
	return rc;
}

static int run(void *stage, struct rota_batch *batch, struct rota_error *err)
{
	if (batch->row_count == 1)
		return run_row(stage, batch->rows[0], err);
	for (unsigned i = 0; i < batch->row_count; i++)
		if (run_row(stage, batch->rows[i], err))
			rota_row_fail(batch->rows[i], err);
	return ROTA_OK;
}

const struct rota_stage_ops rota_onnx_stage_ops = {
	.abi = ROTA_STAGE_ABI,
	.describe = describe,
	.create = create,
	.run = run,
	.destroy = destroy,
};
