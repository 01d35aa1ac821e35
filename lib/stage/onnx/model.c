#include "stage/onnx/model.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/scalar.h"
#include "stage/interpreter.h"
#include "stage/kinds.h"

#define HUB "hf://"

/* From the cache if it is there, so that a restart needs no network. The '*' takes its weights. */
#define FETCH_FROM_HUB                                                                  \
	"import contextlib, os, sys\n"                                                  \
	"from huggingface_hub import snapshot_download\n"                               \
	"owner, name, file = sys.argv[1].split('/', 2)\n"                               \
	"def find(**how):\n"                                                            \
	"    folder = snapshot_download(f'{owner}/{name}', allow_patterns=file + '*', " \
	"**how)\n"                                                                      \
	"    if os.path.exists(f'{folder}/{file}'):\n"                                  \
	"        sys.exit(print(f'{folder}/{file}', end=''))\n"                         \
	"with contextlib.suppress(Exception):\n"                                        \
	"    find(local_files_only=True)\n"                                             \
	"find()"

enum {
	MAX_THREADS = 1024
};

static int fetch(const char *source, char **path, struct rota_error *err)
{
	const char *const arguments[] = { "-c", FETCH_FROM_HUB, source + strlen(HUB), NULL };
	int rc = rota_python_ask(arguments, path, err);

	if (!rc && !**path)
		return rota_fail(err, ROTA_NOT_FOUND,
				 "cannot fetch %s; that takes " HUB "OWNER/MODEL/FILE, a network, "
				 "and `pip install huggingface_hub`",
				 source);
	return rc;
}

/* Free *@path even if this fails. */
static int find_file(const struct rota_stage_config *config, char **path, struct rota_error *err)
{
	if (strncmp(config->source, HUB, strlen(HUB)) == 0)
		return fetch(config->source, path, err);
	if (!(*path = rota_stage_path(config)))
		return rota_fail_memory(err);
	return access(*path, R_OK) ? rota_fail_errno(err, errno, "%s", *path) : ROTA_OK;
}

static int set_option(ort_options *options, const struct rota_stage_option *option,
		      struct rota_error *err)
{
	int32_t threads;

	if (strchr(option->key, '.'))
		return rota_ort_call(err, AddSessionConfigEntry, options, option->key,
				     option->value);
	if (strcmp(option->key, "threads") != 0)
		return rota_fail(
			err, ROTA_INVALID_ARGUMENT,
			"unknown option '%s'; expected 'threads', or a session key of ONNX "
			"Runtime's such as 'session.disable_prepacking'",
			option->key);
	if (rota_scalar_parse(option->value, ROTA_INT32, &threads, NULL) || threads < 1 ||
	    threads > MAX_THREADS)
		return rota_fail(err, ROTA_INVALID_ARGUMENT,
				 "threads: expected 1 to %d; found '%s'", MAX_THREADS,
				 option->value);
	return rota_ort_call(err, SetIntraOpNumThreads, options, threads);
}

static int use_cuda(ort_options *options, const struct rota_stage_config *config,
		    struct rota_error *err)
{
	char gpu[16];
	ort_cuda *cuda = NULL;
	int rc = rota_ort_call(err, CreateCUDAProviderOptions, &cuda);

	snprintf(gpu, sizeof(gpu), "%d", config->gpu);
	if (!rc)
		rc = rota_ort_call(err, UpdateCUDAProviderOptions, cuda,
				   (const char *[]){ "device_id" }, (const char *[]){ gpu }, 1);
	if (!rc)
		rc = rota_ort_call(err, UpdateCUDAProviderOptionsWithValue, cuda,
				   "user_compute_stream", config->stream);
	if (!rc)
		rc = rota_ort_call(err, SessionOptionsAppendExecutionProvider_CUDA_V2, options,
				   cuda);
	if (cuda)
		rota_ort.ReleaseCUDAProviderOptions(cuda);
	if (rc)
		rota_error_prefix(err, "a GPU worker needs ONNX Runtime's CUDA provider, as in "
				       "`pip install onnxruntime-gpu`: ");
	return rc;
}

/* Its threads inherit the worker's cores. They spin between a run's operators, but not after. */
static int prepare_to_run(ort_options *options, const struct rota_stage_config *config,
			  struct rota_error *err)
{
	int rc = rota_ort_call(err, SetIntraOpNumThreads, options, (int)config->core_count);

	if (!rc)
		rc = rota_ort_call(err, AddSessionConfigEntry, options,
				   "session.force_spinning_stop", "1");
	for (unsigned i = 0; !rc && i < config->option_count; i++)
		rc = set_option(options, &config->options[i], err);
	return rc || config->gpu < 0 ? rc : use_cuda(options, config, err);
}

static int prepare_to_describe(ort_options *options, struct rota_error *err)
{
	int rc = rota_ort_call(err, SetIntraOpNumThreads, options, 1);

	if (!rc)
		rc = rota_ort_call(err, AddSessionConfigEntry, options,
				   "session.disable_prepacking", "1");
	return rc
		       ?: rota_ort_call(err, SetSessionGraphOptimizationLevel, options,
					ROTA_ORT_NO_OPTIMIZATION);
}

static int start_session(const char *path, const struct rota_stage_config *config,
			 enum rota_onnx_purpose purpose, ort_session **out, struct rota_error *err)
{
	ort_options *options;
	int rc = rota_ort_call(err, CreateSessionOptions, &options);

	if (rc)
		return rc;
	/* Its errors go to the requests that they belong to. */
	rc = rota_ort_call(err, SetSessionLogSeverityLevel, options, ROTA_ORT_LOG_FATAL);
	if (!rc)
		rc = purpose == ROTA_ONNX_TO_RUN ? prepare_to_run(options, config, err)
						 : prepare_to_describe(options, err);
	if (!rc)
		rc = rota_ort_call(err, CreateSession, rota_ort.env, path, options, out);
	rota_ort.ReleaseSessionOptions(options);
	return rc;
}

static int read_type(struct rota_onnx_port *port, struct rota_error *err)
{
	const ort_shape *shape;
	int rc = rota_ort_call(err, CastTypeInfoToTensorInfo, port->type, &shape);

	if (!rc && !shape)
		rc = rota_fail(err, ROTA_INVALID_ARGUMENT, "rota takes only tensors");
	if (!rc)
		rc = rota_ort_read_spec(shape, &port->spec, err);
	if (!rc)
		rc = rota_ort_call(err, GetSymbolicDimensions, shape, port->symbols,
				   port->spec.rank);
	if (rc)
		rota_error_prefix(err, "the model's '%s': ", port->name);
	return rc;
}

static int read_ports(const ort_session *session, bool inputs, struct rota_onnx_ports *out,
		      struct rota_error *err)
{
	const __auto_type get_count =
		inputs ? rota_ort.SessionGetInputCount : rota_ort.SessionGetOutputCount;
	const __auto_type get_name =
		inputs ? rota_ort.SessionGetInputName : rota_ort.SessionGetOutputName;
	const __auto_type get_type =
		inputs ? rota_ort.SessionGetInputTypeInfo : rota_ort.SessionGetOutputTypeInfo;
	size_t count;
	int rc = rota_ort_check(err, get_count(session, &count));

	if (!rc && !(out->items = calloc(count + 1, sizeof(*out->items))))
		return rota_fail_memory(err);
	for (; !rc && out->count < count; out->count++) {
		struct rota_onnx_port *port = &out->items[out->count];

		rc = rota_ort_check(err,
				    get_name(session, out->count, rota_ort.allocator, &port->name));
		if (!rc)
			rc = rota_ort_check(err, get_type(session, out->count, &port->type));
		if (!rc)
			rc = read_type(port, err);
	}
	return rc;
}

int rota_onnx_open(const struct rota_stage_config *config, enum rota_onnx_purpose purpose,
		   struct rota_onnx_model *out, struct rota_error *err)
{
	char *path = NULL;
	int rc = find_file(config, &path, err);

	*out = (struct rota_onnx_model){ 0 };
	if (!rc)
		rc = rota_ort_load(err);
	if (!rc)
		rc = start_session(path, config, purpose, &out->session, err);
	free(path);
	if (!rc)
		rc = read_ports(out->session, true, &out->inputs, err);
	return rc ?: read_ports(out->session, false, &out->outputs, err);
}

static void free_ports(const struct rota_onnx_ports *ports)
{
	for (size_t i = 0; i < ports->count; i++) {
		rota_ort_free(ports->items[i].name);
		rota_ort.ReleaseTypeInfo(ports->items[i].type);
	}
	free(ports->items);
}

void rota_onnx_close(struct rota_onnx_model *model)
{
	if (!model->session)
		return;
	free_ports(&model->inputs);
	free_ports(&model->outputs);
	rota_ort.ReleaseSession(model->session);
}
