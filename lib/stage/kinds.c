#include "stage/kinds.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "stage/onnx/onnx.h"
#include "stage/python.h"
#ifdef HAVE_CUDA
#include "device/cuda/driver.h"
#endif

char *rota_stage_path(const struct rota_stage_config *config)
{
	const bool is_relative = *config->source != '/';
	char *path;

	return asprintf(&path, "%s%s%s", is_relative ? config->folder : "", is_relative ? "/" : "",
			config->source) < 0
		       ? NULL
		       : path;
}

int rota_stage_fill(const struct rota_stage_config *config, const struct rota_tensor *output,
		    const void *from, struct rota_error *err)
{
	if (!output->size_bytes)
		return ROTA_OK;
	if (!config->on_device || output->spec.dtype == ROTA_BYTES) {
		memcpy(output->data, from, output->size_bytes);
		return ROTA_OK;
	}
#ifdef HAVE_CUDA
	return rota_cuda_call(err, cuMemcpyDtoDAsync, (CUdeviceptr)output->data, (CUdeviceptr)from,
			      output->size_bytes, config->stream);
#else
	return rota_fail(err, ROTA_UNIMPLEMENTED, "this rota was built without CUDA");
#endif
}

static int open_plugin(const char *path, const struct rota_stage_ops **out, struct rota_error *err)
{
	void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);

	if (!library)
		return rota_fail(err, ROTA_INVALID_ARGUMENT, "cannot load the plug-in: %s",
				 dlerror());

	const struct rota_stage_ops *ops = dlsym(library, "rota_stage");

	if (!ops)
		return rota_fail(err, ROTA_INVALID_ARGUMENT, "%s does not define rota_stage", path);
	if (ops->abi != ROTA_STAGE_ABI)
		return rota_fail(err, ROTA_INVALID_ARGUMENT,
				 "%s has the stage ABI %u, but this rota has %d; build it again",
				 path, ops->abi, ROTA_STAGE_ABI);
	if (!ops->run)
		return rota_fail(err, ROTA_INVALID_ARGUMENT, "the rota_stage of %s has no run",
				 path);
	*out = ops;
	return ROTA_OK;
}

int rota_stage_find_ops(enum rota_stage_kind kind, const struct rota_stage_config *config,
			const struct rota_stage_ops **out, struct rota_error *err)
{
	if (kind != ROTA_STAGE_PLUGIN) {
		*out = kind == ROTA_STAGE_ONNX ? &rota_onnx_stage_ops : rota_python_stage_ops();
		return ROTA_OK;
	}

	char *path = rota_stage_path(config);
	int rc = path ? open_plugin(path, out, err) : rota_fail_memory(err);

	free(path);
	return rc;
}
