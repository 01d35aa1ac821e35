#include "tools/inputs.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/error.h"
#include "base/nearest.h"
#include "base/spec.h"
#include "graph/literal.h"
#include "graph/npy.h"
#include "tools/command.h"

const char *rota_inputs_find(const struct rota_inputs *inputs, const char *name)
{
	for (size_t i = 0; i < inputs->count; i++)
		if (strcmp(inputs->items[i].name, name) == 0)
			return inputs->items[i].value;
	return NULL;
}

int rota_inputs_add(struct rota_inputs *inputs, char *argument)
{
	const char *name = strsep(&argument, "=");
	struct rota_error err;

	if (!argument || !name[0])
		return rota_command_misuse("--input takes NAME=JSON or NAME=@FILE.npy, not '%.80s'",
					   name[0] ? name : "=...");
	if (rota_inputs_find(inputs, name))
		return rota_command_misuse("input '%s' is given twice", name);
	if (rota_array_push(inputs, ((struct rota_input){ name, argument })))
		return ROTA_EXIT_OK;
	(void)rota_fail_memory(&err);
	return rota_command_report(&err);
}

static int check_input_name(const struct rota_signature *signature, const char *name,
			    struct rota_error *err)
{
	struct rota_nearest nearest = { .word = name };

	for (unsigned i = 0; i < signature->input_count; i++) {
		if (strcmp(signature->inputs[i].name, name) == 0)
			return ROTA_OK;
		rota_nearest_consider(&nearest, signature->inputs[i].name);
	}
	return rota_fail(err, ROTA_INVALID_ARGUMENT, "the graph has no input '%s'%s", name,
			 rota_nearest_hint(&nearest).text);
}

int rota_inputs_check_names(const struct rota_inputs *inputs,
			    const struct rota_signature *signature, struct rota_error *err)
{
	int rc = ROTA_OK;

	for (size_t i = 0; rc == ROTA_OK && i < inputs->count; i++)
		rc = check_input_name(signature, inputs->items[i].name, err);
	return rc;
}

static int refuse_array(const char *path, const struct rota_spec *found,
			const struct rota_spec *expected, struct rota_error *err)
{
	const char *dtype = rota_dtype_name(expected->dtype);
	char advice[80] = "";

	if (expected->dtype == ROTA_BFLOAT16 || expected->dtype == ROTA_BYTES)
		snprintf(advice, sizeof(advice),
			 "; .npy files have no such type, so give it as JSON");
	else if (found->dtype != expected->dtype)
		snprintf(advice, sizeof(advice), "; save it with array.astype('%s')", dtype);
	return rota_fail(err, ROTA_INVALID_ARGUMENT, "%s holds %s, but the graph takes %s%s", path,
			 rota_spec_text(found).text, rota_spec_text(expected).text, advice);
}

static int read_value(const char *value, const struct rota_spec *expected, struct rota_tensor *out,
		      struct rota_error *err)
{
	if (value[0] != '@')
		return rota_literal_parse(value, expected, out, err);

	int rc = rota_npy_read(value + 1, out, err);

	if (rc != ROTA_OK || rota_spec_matches(expected, &out->spec))
		return rc;
	free(out->data);
	return refuse_array(value + 1, &out->spec, expected, err);
}

int rota_inputs_read(const struct rota_inputs *inputs, const struct rota_port *port,
		     struct rota_tensor *out, struct rota_error *err)
{
	const char *value = rota_inputs_find(inputs, port->name);

	if (!value)
		return rota_fail(err, ROTA_INVALID_ARGUMENT,
				 "input '%s' is missing; give its %s with --input %s=JSON or "
				 "--input %s=@FILE.npy",
				 port->name, rota_spec_text(&port->spec).text, port->name,
				 port->name);

	int rc = read_value(value, &port->spec, out, err);

	if (rc != ROTA_OK)
		rota_error_prefix(err, "input '%s': ", port->name);
	return rc;
}
