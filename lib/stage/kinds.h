/* The kinds of user code that a stage can be, each behind struct rota_stage_ops. */
#ifndef ROTA_STAGE_KINDS_H
#define ROTA_STAGE_KINDS_H

#include <rota/stage.h>

enum rota_stage_kind {
	ROTA_STAGE_PLUGIN,
	ROTA_STAGE_ONNX,
	ROTA_STAGE_PYTHON,
	ROTA_STAGE_KIND_END,
};

/* Loads whatever the kind needs for the stage of @config. That stays loaded. */
int rota_stage_find_ops(enum rota_stage_kind kind, const struct rota_stage_config *config,
			const struct rota_stage_ops **out, struct rota_error *err);

/* The file that @config's source names. Free it. NULL if memory ran out. */
char *rota_stage_path(const struct rota_stage_config *config);

/* Copies to the whole of an output, from memory of the same kind. On a GPU that is only queued. */
int rota_stage_fill(const struct rota_stage_config *config, const struct rota_tensor *output,
		    const void *from, struct rota_error *err);

#endif
