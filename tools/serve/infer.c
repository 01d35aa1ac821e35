/* KServe's inference request and response, with the binary and shared memory extensions. */
#include "base/nearest.h"
#include "tools/serve/call.h"
#include "tools/serve/describe.h"
#include "tools/serve/lists.h"

#define NO_SIZE UINT64_MAX

static int read_type(const struct json_value *input, struct rota_spec *spec, struct rota_error *err)
{
	const char *name = "";
	int rc = json_get_text(input, "datatype", &name, err);

	spec->dtype = (enum rota_dtype)rota_name_index(name, kserve_type_names, ROTA_DTYPE_END);
	if (rc || rota_dtype_valid(spec->dtype))
		return rc;
	return rota_fail(err, ROTA_INVALID_ARGUMENT, "'datatype' is '%.40s'%s", name,
			 *name ? rota_nearest_among(name, kserve_type_names, ROTA_DTYPE_END).text
			       : "; expected one such as FP32");
}

/* Triton has no scalars, so its clients give one the shape [1]. */
static int read_shape(const char *list, bool is_scalar, struct rota_spec *spec,
		      struct rota_error *err)
{
	struct rota_spec shape = { .dtype = ROTA_INT64 };

	if (!list || list_measure(list, &shape, NULL) || shape.rank != 1 ||
	    shape.dims[0] > ROTA_MAX_RANK || list_read_numbers(list, &shape, spec->dims, NULL))
		return rota_fail(err, ROTA_INVALID_ARGUMENT,
				 "'shape' must be a list of up to %d whole numbers", ROTA_MAX_RANK);
	spec->rank = (uint32_t)shape.dims[0];
	if (is_scalar && spec->rank == 1 && spec->dims[0] == 1)
		*spec = (struct rota_spec){ .dtype = spec->dtype };
	return ROTA_OK;
}

static int read_binary(struct call *call, unsigned index, const struct rota_spec *spec,
		       uint64_t size_bytes, struct rota_error *err)
{
	int rc = call_check_size(call, "'binary_data_size'", size_bytes, err);

	if (!rc)
		rc = call_make_input(call, index, spec, size_bytes, err);
	return rc ? rc : body_expect(&call->body, call->inputs[index].tensor.data, size_bytes, err);
}

static int read_shared(struct call *call, unsigned index, const struct rota_spec *spec,
		       const struct region_slice *slice, struct rota_error *err)
{
	int rc = call_make_input(call, index, spec, slice->size_bytes, err);

	return rc ? rc : region_read(slice, call->inputs[index].tensor.data, err);
}

static int read_data(struct call *call, unsigned index, const struct rota_spec *spec,
		     const struct json_value *input, struct rota_error *err)
{
	const char *list = json_list(input, "data");
	const struct json_value *parameters = NULL;
	struct region_slice slice = { 0 };
	uint64_t binary_bytes = NO_SIZE;
	int rc = json_get_object(input, "parameters", &parameters, err);

	if (!rc)
		rc = json_get_count(parameters, "binary_data_size", &binary_bytes, err);
	if (!rc)
		rc = region_find_slice(call->server, parameters, &slice, err);
	if (rc)
		return rc;
	if (!!list + (binary_bytes != NO_SIZE) + !!slice.region != 1)
		rc = rota_fail(err, ROTA_INVALID_ARGUMENT,
			       "it needs just one of: a list as its 'data', the parameter "
			       "'binary_data_size', and a shared memory region");
	else if (list)
		rc = call_read_input(call, index, spec, list, err);
	else if (slice.region)
		rc = read_shared(call, index, spec, &slice, err);
	else
		rc = read_binary(call, index, spec, binary_bytes, err);
	region_release(slice.region);
	return rc;
}

static int read_input(struct call *call, const struct json_value *input, struct rota_error *err)
{
	const struct rota_signature *signature = call->model->signature;
	struct rota_spec spec = { 0 };
	const char *name = NULL;
	unsigned index;
	int rc = json_get_text(input, "name", &name, err);

	if (!rc)
		rc = find_port(signature->inputs, signature->input_count, "input", name, &index,
			       err);
	if (rc)
		return rc;
	rc = read_type(input, &spec, err);
	if (!rc)
		rc = read_shape(json_list(input, "shape"), !signature->inputs[index].spec.rank,
				&spec, err);
	if (!rc)
		rc = read_data(call, index, &spec, input, err);
	if (rc)
		rota_error_prefix(err, "input '%s': ", name);
	return rc;
}

/* Events are text. */
static enum output_form inline_form(const struct call *call, bool binary)
{
	return binary && !call->streams ? OUTPUT_BINARY : OUTPUT_JSON;
}

static int read_form(struct call *call, struct call_output *output, const struct json_value *object,
		     bool binary, struct rota_error *err)
{
	const struct json_value *parameters = NULL;
	int rc = json_get_object(object, "parameters", &parameters, err);

	if (!rc)
		rc = json_get_bool(parameters, "binary_data", &binary, err);
	if (!rc && json_is_set(parameters, "classification"))
		return rota_fail(err, ROTA_UNIMPLEMENTED, "there is no classification extension");
	if (!rc)
		rc = region_find_slice(call->server, parameters, &output->slice, err);
	output->form = output->slice.region ? OUTPUT_SHARED : inline_form(call, binary);
	return rc;
}

static int read_output(struct call *call, const struct json_value *object, bool binary,
		       struct rota_error *err)
{
	const struct rota_signature *signature = call->model->signature;
	const char *name = NULL;
	unsigned index;
	int rc = json_get_text(object, "name", &name, err);

	if (!rc)
		rc = find_port(signature->outputs, signature->output_count, "output", name, &index,
			       err);
	if (rc)
		return rc;
	for (unsigned i = 0; i < call->output_count; i++)
		if (call->outputs[i].index == index)
			return rota_fail(err, ROTA_INVALID_ARGUMENT,
					 "output '%s' is asked for twice", name);
	call->outputs[call->output_count].index = index;
	rc = read_form(call, &call->outputs[call->output_count++], object, binary, err);
	if (rc)
		rota_error_prefix(err, "output '%s': ", name);
	return rc;
}

static int read_outputs(struct call *call, const struct json_value *root,
			const struct json_value *parameters, struct rota_error *err)
{
	const struct json_value *outputs;
	bool binary = false;
	int rc = json_get_objects(root, "outputs", &outputs, err);

	if (!rc)
		rc = json_get_bool(parameters, "binary_data_output", &binary, err);
	if (!outputs->inner_count)
		call_ask_for_all_outputs(call, inline_form(call, binary));
	json_for_each(output, outputs)
		rc = rc ?: read_output(call, output, binary, err);
	return rc;
}

static int read_inputs(struct call *call, const struct json_value *root, struct rota_error *err)
{
	const struct json_value *inputs;
	int rc = json_get_objects(root, "inputs", &inputs, err);

	json_for_each(input, inputs)
		rc = rc ?: read_input(call, input, err);
	return rc;
}

static int read_request(struct call *call, const struct json_value *root, struct rota_error *err)
{
	const struct json_value *parameters = NULL;
	int rc = json_get_object(root, "parameters", &parameters, err);

	if (!rc)
		rc = call_read_settings(call, root, parameters, err);
	if (!rc)
		rc = read_outputs(call, root, parameters, err);
	return rc ? rc : read_inputs(call, root, err);
}

/* Triton's C++ client would take the parameters of a shared output for a binary one's. */
static void print_tensor(FILE *stream, const char *name, const struct rota_tensor *tensor,
			 const struct call_output *output)
{
	putc('{', stream);
	print_tensor_metadata(stream, name, &tensor->spec);
	if (output->form == OUTPUT_JSON) {
		fputs(", \"data\": ", stream);
		list_print_flat(stream, tensor);
	} else if (output->form == OUTPUT_BINARY) {
		fprintf(stream, ", \"parameters\": {\"binary_data_size\": %zu}",
			tensor->size_bytes);
	}
	putc('}', stream);
}

static const struct dialect kserve = {
	.read = read_request,
	.before_tensors = ", \"outputs\": [",
	.no_tensors = ", \"outputs\": [",
	.after_tensors = "]",
	.print_tensor = print_tensor,
};

void serve_infer(const struct visit *visit)
{
	call_begin(visit, &kserve, false);
}

void serve_infer_stream(const struct visit *visit)
{
	call_begin(visit, &kserve, true);
}
