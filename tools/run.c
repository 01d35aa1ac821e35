/* rota run: starts a job for one graph, runs it as any client would, and prints its outputs. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <rota/rota.h>

#include "base/error.h"
#include "tools/command.h"
#include "tools/count.h"
#include "tools/inputs.h"
#include "tools/start.h"
#include "tools/tensor_json.h"
#include "tools/trace/trace.h"

static const char usage[] =
	"Usage: rota run GRAPH [--input NAME=JSON|@FILE.npy]... [--repeat N] [--cpu]\n"
	"                [--workers N] [--stuck-limit SECONDS] [--trace FILE]\n\n"
	"Starts a pinned worker for each device that GRAPH names, runs the graph, and prints its\n"
	"outputs as one JSON object. Each value from an Emit comes first, on a line of its own.\n\n"
	"  --input NAME=JSON       An input, as a number or nested lists: 'x=[[1, 2]]'\n"
	"  --input NAME=@FILE.npy  An input from a NumPy file of the input's type\n"
	"  --repeat N              Run N times, one after another, and print the last outputs\n"
	"  --trace FILE            Write a timeline for Perfetto, and show the critical path\n"
	"" ROTA_START_USAGE;

struct run_options {
	struct rota_start start;
	struct rota_inputs inputs;
	uint64_t repeat;
	const char *trace_path;
	bool help;
};

static int parse_options(int argc, char **argv, struct run_options *options)
{
	static const struct option known[] = {
		{ "input", required_argument, NULL, 'i' },
		{ "repeat", required_argument, NULL, 'r' },
		{ "trace", required_argument, NULL, 't' },
		ROTA_START_OPTIONS,
		{ "help", no_argument, NULL, 'h' },
		{ 0 },
	};
	int status = ROTA_EXIT_OK;

	for (int option; !status && (option = rota_command_option(argc, argv, "h", known)) != -1;) {
		if (option == 'i')
			status = rota_inputs_add(&options->inputs, optarg);
		else if (option == 'r')
			status =
				rota_command_count("--repeat", optarg, INT64_MAX, &options->repeat);
		else if (option == 't')
			options->trace_path = optarg;
		else if (option == 'h')
			options->help = true;
		else
			status = rota_start_take_option(&options->start, option);
	}
	if (status || options->help)
		return status;
	if (argc - optind != 1)
		return rota_command_misuse("expected one graph file, not %d", argc - optind);
	options->start.paths = argv + optind;
	options->start.path_count = 1;
	return ROTA_EXIT_OK;
}

static int set_input(struct rota_request *request, unsigned index, const struct rota_port *port,
		     const struct rota_inputs *inputs, struct rota_error *err)
{
	struct rota_tensor tensor;
	int rc = rota_inputs_read(inputs, port, &tensor, err);

	if (rc != ROTA_OK)
		return rc;
	rc = rota_request_copy_input(request, index, &tensor, err);
	free(tensor.data);
	return rc;
}

static int set_inputs(struct rota_request *request, const struct rota_signature *signature,
		      const struct run_options *options, struct rota_error *err)
{
	/* Names first: a misspelt input is also a missing one, but has the better message. */
	int rc = rota_inputs_check_names(&options->inputs, signature, err);

	for (unsigned i = 0; rc == ROTA_OK && i < signature->input_count; i++)
		rc = set_input(request, i, &signature->inputs[i], &options->inputs, err);
	return rc;
}

static void print_member(const char *name, const struct rota_tensor *tensor)
{
	rota_json_print_string(stdout, name, strlen(name));
	fputs(": ", stdout);
	rota_json_print_tensor(stdout, tensor);
}

/* Takes every value that the request emits, and returns its outcome. */
static int read_streams(struct rota_request *request, const struct rota_signature *signature,
			bool print, struct rota_error *err)
{
	struct rota_emission emission;
	int rc;

	while ((rc = rota_request_next(request, 0, &emission, err)) == ROTA_OK && emission.tensor) {
		if (print) {
			putchar('{');
			print_member(signature->streams[emission.stream].name, emission.tensor);
			puts("}");
		}
		rota_tensor_release(emission.tensor);
		/* A loop may emit for ever, so a full disk must end it. */
		if (print && fflush(stdout)) {
			clearerr(stdout); /* or main() would report it again */
			return rota_fail_errno(err, errno, "cannot write to standard output");
		}
	}
	return rc;
}

static int run_repeatedly(struct rota_request *request, const struct rota_signature *signature,
			  uint64_t count, struct rota_error *err)
{
	int rc = ROTA_OK;

	for (uint64_t i = 0; rc == ROTA_OK && i < count; i++) {
		rc = rota_request_submit(request, err);
		if (rc == ROTA_OK)
			rc = read_streams(request, signature, i + 1 == count, err);
	}
	return rc;
}

static void print_outputs(const struct rota_request *request,
			  const struct rota_signature *signature)
{
	putchar('{');
	for (unsigned i = 0; i < signature->output_count; i++) {
		fputs(i ? ", " : "", stdout);
		print_member(signature->outputs[i].name, rota_request_output(request, i));
	}
	puts("}");
}

/* Closing the client frees the request. */
static int run_as_client(struct rota_client *client, const struct run_options *options)
{
	struct rota_request *request;
	struct rota_model *model;
	struct rota_error err;

	if (rota_client_model(client, NULL, &model, &err) != ROTA_OK ||
	    rota_request_new(model, &request, &err) != ROTA_OK)
		return rota_command_report_as(ROTA_EXIT_FAILED, &err);
	if (set_inputs(request, rota_model_signature(model), options, &err) != ROTA_OK)
		return rota_command_report_as(ROTA_EXIT_USAGE, &err);
	if (run_repeatedly(request, rota_model_signature(model), options->repeat, &err) != ROTA_OK)
		return rota_command_report_as(ROTA_EXIT_FAILED, &err);
	print_outputs(request, rota_model_signature(model));
	return ROTA_EXIT_OK;
}

static int run_on(const struct rota_job *job, const struct run_options *options)
{
	struct rota_client *client;
	struct rota_error err;

	if (rota_client_open(rota_job_name(job), &client, &err) != ROTA_OK)
		return rota_command_report_as(ROTA_EXIT_FAILED, &err);

	const int status = run_as_client(client, options);

	rota_client_close(client);
	return status;
}

/* A run that fails is traced too. */
static int run_traced(const struct rota_job *job, const struct run_options *options)
{
	struct rota_trace trace;
	struct rota_error err;

	if (rota_trace_begin(&trace, rota_job_name(job), options->trace_path, 0, &err))
		return rota_command_report(&err);

	const int status = run_on(job, options);

	fflush(stdout);
	return rota_trace_finish(&trace, stderr, &err) ? rota_command_report(&err) : status;
}

/* There is no signal handler: however this process ends, the job ends with it. */
static int run(const struct run_options *options)
{
	struct rota_job *job = NULL;
	int status = rota_start_job(&options->start, &job);

	if (status != ROTA_EXIT_OK)
		return status;
	status = options->trace_path ? run_traced(job, options) : run_on(job, options);
	rota_job_stop(job);
	return status;
}

int rota_run_main(int argc, char **argv)
{
	struct run_options options = {
		.repeat = 1,
		.start.job.max_restarts = ROTA_NO_RESTARTS, /* its one request would have failed */
	};
	int status = parse_options(argc, argv, &options);

	if (status == ROTA_EXIT_OK && options.help)
		fputs(usage, stdout);
	else if (status == ROTA_EXIT_OK && !rota_start_follow(&options.start, &status))
		status = run(&options);
	free(options.inputs.items);
	return status;
}
