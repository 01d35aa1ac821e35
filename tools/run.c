/* rota run: starts a job for one graph, runs it as any client would, and prints its outputs. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <rota/rota.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/nearest.h"
#include "base/spec.h"
#include "graph/literal.h"
#include "graph/npy.h"
#include "tools/command.h"
#include "tools/count.h"
#include "tools/tensor_json.h"

static const char usage[] =
	"Usage: rota run GRAPH [--input NAME=JSON|@FILE.npy]... [--repeat N] [--cpu]\n"
	"                [--workers N] [--stuck-limit SECONDS]\n\n"
	"Starts a pinned worker for each device that GRAPH names, runs the graph, and prints its\n"
	"outputs as one JSON object. Each value from an Emit comes first, on a line of its own.\n\n"
	"  --input NAME=JSON       An input, as a number or nested lists: 'x=[[1, 2]]'\n"
	"  --input NAME=@FILE.npy  An input from a NumPy file of the input's type\n"
	"  --repeat N              Run N times, one after another, and print the last outputs\n"
	"  --cpu                   Run GPU:n as CPU:n\n"
	"  --workers N             Use N in place of the graph's own 'workers'\n"
	"  --stuck-limit SECONDS   Fail if a worker is stopped, or in one kernel, for this long\n"
	"                          (default 60)\n";

enum {
	SECONDS_IN_A_YEAR = 365 * 24 * 3600
};

struct input {
	const char *name;
	const char *value;
};

struct run_options {
	const char *graph_path;
	struct input *inputs;
	unsigned input_count;
	uint64_t repeat;
	uint64_t workers;
	uint64_t stuck_limit_seconds;
	bool cpu;
	bool help;
};

/* The stage that failed decides the exit status: a node's bad argument is not the user's. */
static int report_as(int status, const struct rota_error *err)
{
	rota_command_report(err);
	return status;
}

static const char *value_given_for(const struct run_options *options, const char *name)
{
	for (unsigned i = 0; i < options->input_count; i++)
		if (strcmp(options->inputs[i].name, name) == 0)
			return options->inputs[i].value;
	return NULL;
}

static int add_input(struct run_options *options, char *argument)
{
	const char *name = strsep(&argument, "=");

	if (!argument || !name[0])
		return rota_command_misuse("--input takes NAME=JSON or NAME=@FILE.npy, not '%.80s'",
					   name[0] ? name : "=...");
	if (value_given_for(options, name))
		return rota_command_misuse("input '%s' is given twice", name);
	options->inputs[options->input_count++] = (struct input){ name, argument };
	return ROTA_EXIT_OK;
}

static int parse_options(int argc, char **argv, struct run_options *options)
{
	static const struct option known[] = {
		{ "input", required_argument, NULL, 'i' },
		{ "repeat", required_argument, NULL, 'r' },
		{ "workers", required_argument, NULL, 'w' },
		{ "stuck-limit", required_argument, NULL, 's' },
		{ "cpu", no_argument, NULL, 'c' },
		{ "help", no_argument, NULL, 'h' },
		{ 0 },
	};
	int status = ROTA_EXIT_OK;

	for (int option; !status && (option = rota_command_option(argc, argv, "h", known)) != -1;) {
		if (option == 'i')
			status = add_input(options, optarg);
		else if (option == 'r')
			status =
				rota_command_count("--repeat", optarg, INT64_MAX, &options->repeat);
		else if (option == 'w')
			status = rota_command_count("--workers", optarg, ROTA_MAX_DEVICES,
						    &options->workers);
		else if (option == 's')
			status = rota_command_count("--stuck-limit", optarg, SECONDS_IN_A_YEAR,
						    &options->stuck_limit_seconds);
		else if (option == 'c')
			options->cpu = true;
		else if (option == 'h')
			options->help = true;
		else
			status = ROTA_EXIT_USAGE;
	}
	if (status || options->help)
		return status;
	if (argc - optind != 1)
		return rota_command_misuse("expected one graph file, not %d", argc - optind);
	options->graph_path = argv[optind];
	return ROTA_EXIT_OK;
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

/* The caller frees @out->data. */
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

static int set_input(struct rota_request *request, unsigned index, const struct rota_port *port,
		     const char *value, struct rota_error *err)
{
	struct rota_tensor tensor;

	if (!value)
		return rota_fail(err, ROTA_INVALID_ARGUMENT,
				 "input '%s' is missing; give its %s with --input %s=JSON or "
				 "--input %s=@FILE.npy",
				 port->name, rota_spec_text(&port->spec).text, port->name,
				 port->name);

	int rc = read_value(value, &port->spec, &tensor, err);

	if (rc != ROTA_OK) {
		rota_error_prefix(err, "input '%s': ", port->name);
		return rc;
	}
	rc = rota_request_copy_input(request, index, &tensor, err);
	free(tensor.data);
	return rc;
}

static int set_inputs(struct rota_request *request, const struct rota_signature *signature,
		      const struct run_options *options, struct rota_error *err)
{
	int rc = ROTA_OK;

	/* Names first: a misspelt input is also a missing one, but has the better message. */
	for (unsigned i = 0; rc == ROTA_OK && i < options->input_count; i++)
		rc = check_input_name(signature, options->inputs[i].name, err);
	for (unsigned i = 0; rc == ROTA_OK && i < signature->input_count; i++)
		rc = set_input(request, i, &signature->inputs[i],
			       value_given_for(options, signature->inputs[i].name), err);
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
		return report_as(ROTA_EXIT_FAILED, &err);
	if (set_inputs(request, rota_model_signature(model), options, &err) != ROTA_OK)
		return report_as(ROTA_EXIT_USAGE, &err);
	if (run_repeatedly(request, rota_model_signature(model), options->repeat, &err) != ROTA_OK)
		return report_as(ROTA_EXIT_FAILED, &err);
	print_outputs(request, rota_model_signature(model));
	return ROTA_EXIT_OK;
}

static int start_job(const struct run_options *options, struct rota_job **out)
{
	struct rota_graph *graph;
	struct rota_error err;

	if (rota_graph_load_for_workers(options->graph_path, options->workers, &graph, &err) !=
	    ROTA_OK)
		return report_as(ROTA_EXIT_USAGE, &err);

	struct rota_job_options job_options = {
		.size = sizeof(job_options),
		.graphs = (const struct rota_graph *[]){ graph },
		.graph_count = 1,
		.cpu = options->cpu,
		.max_restarts = ROTA_NO_RESTARTS, /* its one request would have failed */
		.stuck_limit_ns = (int64_t)options->stuck_limit_seconds * ROTA_SECOND,
	};
	int rc = rota_job_start(&job_options, out, &err);

	rota_graph_free(graph);
	if (rc == ROTA_FAILED_PRECONDITION) /* the graph names a device that is not here */
		return report_as(ROTA_EXIT_USAGE, &err);
	return rc == ROTA_OK ? ROTA_EXIT_OK : rota_command_report(&err);
}

/* There is no signal handler: however this process ends, the job ends with it. */
static int run(const struct run_options *options)
{
	struct rota_job *job = NULL;
	struct rota_client *client;
	struct rota_error err;
	int status = start_job(options, &job);

	if (status != ROTA_EXIT_OK)
		return status;
	if (rota_client_open(rota_job_name(job), &client, &err) == ROTA_OK) {
		status = run_as_client(client, options);
		rota_client_close(client);
	} else {
		status = report_as(ROTA_EXIT_FAILED, &err);
	}
	rota_job_stop(job);
	return status;
}

int rota_run_main(int argc, char **argv)
{
	struct input *inputs = calloc((size_t)argc, sizeof(*inputs));
	struct run_options options = { .inputs = inputs, .repeat = 1 };
	struct rota_error err;

	if (!inputs) {
		(void)rota_fail_memory(&err);
		return rota_command_report(&err);
	}

	int status = parse_options(argc, argv, &options);

	if (status == ROTA_EXIT_OK && options.help)
		fputs(usage, stdout);
	else if (status == ROTA_EXIT_OK)
		status = run(&options);
	free(inputs);
	return status;
}
