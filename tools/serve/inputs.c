/* Setting a call's inputs and parameters, in either dialect. */
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/nearest.h"
#include "base/scalar.h"
#include "base/spec.h"
#include "tools/serve/call.h"
#include "tools/serve/lists.h"

enum {
	MOST_ID_BYTES = 1024
};

static int read_id(struct call *call, const struct json_value *root, struct rota_error *err)
{
	const char *id = NULL;
	int rc = json_get_text(root, "id", &id, err);

	if (rc || !id)
		return rc;
	if (strlen(id) > MOST_ID_BYTES)
		return rota_fail(err, ROTA_INVALID_ARGUMENT, "'id' is over %d bytes",
				 MOST_ID_BYTES);
	call->id = strdup(id);
	return call->id ? ROTA_OK : rota_fail_memory(err);
}

/* In Triton's priorities 1 is the highest, and 0 is none. Its timeout is in microseconds. */
int call_read_settings(struct call *call, const struct json_value *root,
		       const struct json_value *parameters, struct rota_error *err)
{
	uint64_t priority = 0, timeout_us = 0;
	int rc = read_id(call, root, err);

	if (!rc)
		rc = json_get_count(parameters, "priority", &priority, err);
	if (!rc)
		rc = json_get_count(parameters, "timeout", &timeout_us, err);
	if (rc)
		return rc;
	if (json_is_set(parameters, "sequence_id"))
		return rota_fail(err, ROTA_UNIMPLEMENTED,
				 "there are no sequences: no state is kept between requests");
	if (priority)
		rota_request_set_priority(call->request,
					  INT_MAX - (int)ROTA_LESSER(priority, INT_MAX) + 1);
	rota_request_set_time_limit(
		call->request, (int64_t)ROTA_LESSER(timeout_us, INT64_MAX / ROTA_US) * ROTA_US);
	return ROTA_OK;
}

int find_port(const struct rota_port *ports, unsigned count, const char *kind, const char *name,
	      unsigned *index, struct rota_error *err)
{
	struct rota_nearest nearest = { .word = name };

	if (!name)
		return rota_fail(err, ROTA_INVALID_ARGUMENT, "an %s has no 'name'", kind);
	for (*index = 0; *index < count; ++*index)
		if (strcmp(ports[*index].name, name) == 0)
			return ROTA_OK;
	for (unsigned i = 0; i < count; i++)
		rota_nearest_consider(&nearest, ports[i].name);
	return rota_fail(err, ROTA_INVALID_ARGUMENT, "the graph has no %s '%.200s'%s", kind, name,
			 rota_nearest_hint(&nearest).text);
}

/* Nothing is allocated for an input until it is known to suit the graph. */
static int claim(struct call *call, unsigned index, const struct rota_spec *spec,
		 struct rota_error *err)
{
	const struct rota_spec *wanted = &call->model->signature->inputs[index].spec;
	struct call_input *input = &call->inputs[index];

	if (input->given)
		return rota_fail(err, ROTA_INVALID_ARGUMENT, "it is given twice");
	if (!rota_spec_matches(wanted, spec))
		return rota_fail(err, ROTA_INVALID_ARGUMENT, "the graph takes %s, not %s",
				 rota_spec_text(wanted).text, rota_spec_text(spec).text);
	input->given = true;
	input->tensor.spec = *spec;
	return rota_spec_check(spec, &input->tensor.size_bytes, err);
}

static int allocate(struct call *call, unsigned index, struct rota_error *err)
{
	struct call_input *input = &call->inputs[index];
	struct rota_tensor *tensor = &input->tensor;
	int rc = call_charge(call, tensor->size_bytes, err);

	if (rc)
		return rc;
	if (tensor->spec.dtype != ROTA_BYTES)
		return rota_request_input(call->request, index, &tensor->spec, &tensor->data, err);
	if (!rota_array_reserve(&input->strings, tensor->size_bytes))
		return rota_fail_memory(err);
	tensor->data = input->strings.items;
	return ROTA_OK;
}

int call_make_input(struct call *call, unsigned index, const struct rota_spec *spec,
		    uint64_t size_bytes, struct rota_error *err)
{
	struct rota_tensor *tensor = &call->inputs[index].tensor;
	int rc = claim(call, index, spec, err);

	if (rc)
		return rc;
	if (spec->dtype != ROTA_BYTES && size_bytes != tensor->size_bytes)
		return rota_fail(err, ROTA_INVALID_ARGUMENT, "%s takes %zu bytes, not %" PRIu64,
				 rota_spec_text(spec).text, tensor->size_bytes, size_bytes);
	tensor->size_bytes = size_bytes;
	return allocate(call, index, err);
}

int call_read_input(struct call *call, unsigned index, const struct rota_spec *spec,
		    const char *list, struct rota_error *err)
{
	struct call_input *input = &call->inputs[index];
	int rc = claim(call, index, spec, err);

	if (rc)
		return rc;
	if (rota_spec_count(spec) > call->body.json_bytes / 2)
		return rota_fail(err, ROTA_INVALID_ARGUMENT,
				 "the request is too short to hold all of %s",
				 rota_spec_text(spec).text);
	if (spec->dtype != ROTA_BYTES) {
		rc = allocate(call, index, err);
		return rc ? rc : list_read_numbers(list, spec, input->tensor.data, err);
	}
	rc = list_read_strings(list, spec, &input->strings, err);
	input->tensor.data = input->strings.items;
	input->tensor.size_bytes = input->strings.count;
	return rc ? rc : call_charge(call, input->strings.count, err);
}

int call_finish_inputs(struct call *call, struct rota_error *err)
{
	const struct rota_signature *signature = call->model->signature;
	int rc = ROTA_OK;

	for (unsigned i = 0; !rc && i < signature->input_count; i++) {
		struct call_input *input = &call->inputs[i];

		if (!input->given)
			return rota_fail(err, ROTA_INVALID_ARGUMENT,
					 "input '%s' is missing; the graph takes %s",
					 signature->inputs[i].name,
					 rota_spec_text(&signature->inputs[i].spec).text);
		rota_tensor_tidy_bools(&input->tensor);
		if (input->tensor.spec.dtype == ROTA_BYTES)
			rc = rota_request_copy_input(call->request, i, &input->tensor, err);
		free(input->strings.items);
		input->strings = (http_bytes){ 0 };
	}
	return rc;
}
