#include "stage/python.h"

#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/scalar.h"
#include "stage/interpreter.h"

static const struct rota_stage_ops *hosted;

void rota_python_stage_host(const struct rota_stage_ops *ops)
{
	hosted = ops;
}

/* From "NAME DTYPE SIZE...". */
static int add_output(char *line, struct rota_stage_ports *ports, struct rota_error *err)
{
	const char *name = strsep(&line, " ");
	struct rota_spec spec = { 0 };
	int rc = rota_dtype_parse(strsep(&line, " ") ?: "", &spec.dtype, err);

	while (!rc && line && spec.rank < ROTA_MAX_RANK)
		rc = rota_scalar_parse(strsep(&line, " "), ROTA_INT64, &spec.dims[spec.rank++],
				       err);
	if (!rc && line)
		return rota_fail(err, ROTA_INVALID_ARGUMENT,
				 "output '%s' has more than %d dimensions", name, ROTA_MAX_RANK);
	return rc ?: ports->add_output(ports, name, &spec, err);
}

/* The first line is "error", before the message, or "outputs", before a line for each. */
static int read_answer(char *rest, struct rota_stage_ports *ports, struct rota_error *err)
{
	const char *verdict = strsep(&rest, "\n");
	int rc = ROTA_OK;

	if (rest && strcmp(verdict, "error") == 0)
		return rota_fail(err, ROTA_INVALID_ARGUMENT, "%s", rest);
	if (strcmp(verdict, "outputs") != 0) {
		struct rota_error cause = { ROTA_FAILED_PRECONDITION,
					    "Python has not described the stage" };

		rota_python_add_advice(&cause);
		return rota_fail_as(err, &cause);
	}
	while (!rc && rest && *rest)
		rc = add_output(strsep(&rest, "\n"), ports, err);
	return rc;
}

static int describe(const struct rota_stage_config *config, struct rota_stage_ports *ports,
		    struct rota_error *err)
{
	const char *const arguments[] = { "-Pm", "rota._describe", config->source, config->folder,
					  NULL };
	char *answer = NULL;
	int rc = rota_python_ask(arguments, &answer, err);

	if (!rc)
		rc = read_answer(answer, ports, err);
	free(answer);
	return rc;
}

static int refuse(const struct rota_stage_config *config, void **stage, struct rota_error *err)
{
	(void)stage;
	return rota_fail(err, ROTA_FAILED_PRECONDITION,
			 "%s needs a worker that is a Python with the rota package %s",
			 config->source, rota_version());
}

const struct rota_stage_ops *rota_python_stage_ops(void)
{
	static const struct rota_stage_ops elsewhere = {
		.abi = ROTA_STAGE_ABI,
		.describe = describe,
		.create = refuse,
	};

	return hosted ?: &elsewhere;
}
