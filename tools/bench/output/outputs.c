#include "tools/bench/output/outputs.h"

#include <errno.h>
#include <stdlib.h>

#include "base/array.h"
#include "base/error.h"
#include "tools/command.h"

int bench_outputs_open(struct bench_outputs *outputs, const struct bench_machine *machine,
		       struct rota_error *err)
{
	struct bench_output *const end = outputs->to + BENCH_DESTINATIONS;

	outputs->results.machine = *machine;
	for (struct bench_output *output = outputs->to; output < end; output++) {
		if (!output->format)
			continue;
		output->stream = output->path ? fopen(output->path, "we") : stdout;
		if (!output->stream)
			return rota_fail_errno(err, errno, "cannot write %s", output->path);
	}
	for (struct bench_output *output = outputs->to; output < end; output++)
		if (output->stream && output->format->begin)
			output->format->begin(output->stream, machine);
	fflush(NULL);
	return ROTA_OK;
}

int bench_outputs_add(struct bench_outputs *outputs, const struct bench_row *row,
		      struct rota_error *err)
{
	for (size_t i = 0; i < BENCH_DESTINATIONS; i++) {
		const struct bench_output *output = &outputs->to[i];

		if (output->stream && output->format->row)
			output->format->row(output->stream, &outputs->results.machine, row);
	}
	/* What was measured then outlasts a Ctrl-C. */
	fflush(NULL);
	return rota_array_push(&outputs->results, *row) ? ROTA_OK : rota_fail_memory(err);
}

static int close_file(const struct bench_output *output, struct rota_error *err)
{
	const bool failed_earlier = ferror(output->stream);

	errno = EIO;
	if (fclose(output->stream) != 0 || failed_earlier)
		return rota_fail_errno(err, errno, "cannot write %s", output->path);
	return ROTA_OK;
}

int bench_outputs_close(struct bench_outputs *outputs, int status)
{
	struct rota_error err;

	for (size_t i = 0; i < BENCH_DESTINATIONS; i++) {
		const struct bench_output *output = &outputs->to[i];

		if (output->stream && output->format->end)
			output->format->end(output->stream, &outputs->results);
		if (output->stream && output->path && close_file(output, &err)) {
			rota_command_report(&err);
			status = status ? status : ROTA_EXIT_FAILED;
		}
	}
	free(outputs->results.items);
	return status;
}
