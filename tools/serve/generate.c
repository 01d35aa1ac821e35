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

static int read_list(struct call *call, unsigned index, const char *list, struct rota_error *err)
{
	const struct rota_spec *wanted = &call->model->signature->inputs[index].spec;
	struct rota_spec spec = { .dtype = wanted->dtype };
	int rc = list_measure(list, &spec, err);

	if (rc)
		return rc;
	if (spec.rank == 1)
		spec = shape_for(wanted, spec.dims[0]);
	return call_read_input(call, index, &spec, list, err);
}

static int read_scalar(struct call *call, unsigned index, const struct json_value *value,
		       struct rota_error *err)
{
	const struct rota_spec spec = shape_for(&call->model->signature->inputs[index].spec, 1);
	const bool is_text = value->kind == JSON_STRING;
	struct call_input *input = &call->inputs[index];

	if (rota_spec_count(&spec) != 1 || is_text != (spec.dtype == ROTA_BYTES) ||
	    value->kind > JSON_STRING)
		return rota_fail(err, ROTA_INVALID_ARGUMENT, "the graph takes %s, not %s",
				 rota_spec_text(&call->model->signature->inputs[index].spec).text,
				 json_kind_name(value->kind));

	int rc = call_make_input(
		call, index, &spec,
		is_text ? sizeof(uint32_t) + value->size_bytes : rota_dtype_bytes(spec.dtype), err);

	if (rc)
		return rc;
	return is_text ? append_string_element(&input->strings, value->text, value->size_bytes, err)
		       : rota_scalar_parse(value->text, spec.dtype, input->tensor.data, err);
}

/* As in Triton, an input may be among the parameters, and other members are ignored. */
static int read_request(struct call *call, const struct json_value *root, struct rota_error *err)
{
	const struct rota_signature *signature = call->model->signature;
	const struct json_value *parameters = NULL;
	int rc = json_get_object(root, "parameters", &parameters, err);

	if (!rc)
		rc = call_read_settings(call, root, parameters, err);
	for (unsigned i = 0; !rc && i < signature->input_count; i++) {
		const char *name = signature->inputs[i].name;
		const struct json_value *value =
			json_member(root, name) ?: json_member(parameters, name);

		if (value)
			rc = value->kind == JSON_LIST ? read_list(call, i, value->text, err)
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
