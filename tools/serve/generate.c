/* Triton's generate extension: inputs and outputs are plain members, with no types or shapes. */
#include <string.h>

#include "base/scalar.h"
#include "base/spec.h"
#include "tools/serve/call.h"
#include "tools/serve/lists.h"
#include "tools/tensor_json.h"

/* The graph's shape, where the last axis of any size takes what @count elements leave for it. */
static struct rota_spec shape_for(const struct rota_spec *wanted, int64_t count)
{
	struct rota_spec spec = *wanted;
	int64_t *open = NULL;

	for (uint32_t i = 0; i < spec.rank; i++) {
		if (spec.dims[i] == ROTA_ANY_SIZE) {
			open = &spec.dims[i];
			*open = 1;
		}
	}

	const int64_t others = (int64_t)rota_spec_count(&spec);

	if (open && others)
		*open = (count + others - 1) / others;
	return spec;
}

static int read_list(struct call *call, unsigned index, const struct json_document *document,
		     const char *list, struct rota_error *err)
{
	const struct rota_spec *wanted = &call->model->signature->inputs[index].spec;
	struct rota_spec spec = { .dtype = wanted->dtype };
	int rc = list_measure(list, &spec, err);

	if (rc)
		return rc;
	if (spec.rank == 1)
		spec = shape_for(wanted, spec.dims[0]);
	return call_read_input(call, index, &spec, document, list, err);
}

static int read_scalar(struct call *call, unsigned index, struct json_object *value,
		       struct rota_error *err)
{
	const struct rota_spec spec = shape_for(&call->model->signature->inputs[index].spec, 1);
	const bool is_text = json_object_is_type(value, json_type_string);
	const size_t text_bytes = (size_t)json_object_get_string_len(value);
	struct call_input *input = &call->inputs[index];

	if (rota_spec_count(&spec) != 1 || is_text != (spec.dtype == ROTA_BYTES) ||
	    json_object_is_type(value, json_type_array) ||
	    json_object_is_type(value, json_type_object))
		return rota_fail(err, ROTA_INVALID_ARGUMENT, "the graph takes %s, not a JSON %s",
				 rota_spec_text(&call->model->signature->inputs[index].spec).text,
				 json_type_to_name(json_object_get_type(value)));

	int rc = call_make_input(
		call, index, &spec,
		is_text ? sizeof(uint32_t) + text_bytes : rota_dtype_bytes(spec.dtype), err);

	if (rc)
		return rc;
	return is_text ? append_string_element(&input->strings, json_object_get_string(value),
					       text_bytes, err)
		       : rota_scalar_parse(json_object_get_string(value), spec.dtype,
					   input->tensor.data, err);
}

/* As in Triton, an input may be among the parameters, and other members are ignored. */
static int read_request(struct call *call, const struct json_document *document,
			struct rota_error *err)
{
	const struct rota_signature *signature = call->model->signature;
	struct json_object *parameters = NULL;
	int rc = json_get_object(document->root, "parameters", &parameters, err);

	if (!rc)
		rc = call_read_settings(call, document->root, parameters, err);
	for (unsigned i = 0; !rc && i < signature->input_count; i++) {
		const char *name = signature->inputs[i].name;
		struct json_object *value = json_object_object_get(document->root, name)
						    ?: json_object_object_get(parameters, name);
		const char *list = json_list(document, value);

		if (value)
			rc = list ? read_list(call, i, document, list, err)
				  : read_scalar(call, i, value, err);
		if (rc)
			rota_error_prefix(err, "input '%s': ", name);
	}
	call_ask_for_all_outputs(call, OUTPUT_JSON);
	return rc;
}

/* One element stands alone. */
static void print_tensor(FILE *stream, const char *name, const struct rota_tensor *tensor,
			 const struct call_output *output)
{
	(void)output;
	json_print_text(stream, "", name);
	fputs(": ", stream);
	if (rota_spec_count(&tensor->spec) == 1)
		rota_json_print_tensor(stream,
				       &(struct rota_tensor){ tensor->data,
							      tensor->size_bytes,
							      { .dtype = tensor->spec.dtype } });
	else
		list_print_flat(stream, tensor);
}

static const struct dialect generate = {
	.read = read_request,
	.before_tensors = ", ",
	.no_tensors = "",
	.after_tensors = "",
	.print_tensor = print_tensor,
};

void serve_generate(const struct visit *visit)
{
	call_begin(visit, &generate, false);
}

void serve_generate_stream(const struct visit *visit)
{
	call_begin(visit, &generate, true);
}
