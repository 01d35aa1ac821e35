/* An ONNX model that has been opened: its session, and its ports. */
#ifndef ROTA_STAGE_ONNX_MODEL_H
#define ROTA_STAGE_ONNX_MODEL_H

#include <rota/stage.h>

#include "stage/onnx/runtime.h"

struct rota_onnx_port {
	char *name;
	struct rota_spec spec;
	const char *symbols[ROTA_MAX_RANK]; /* the model's name for each size, or "" */
	ort_type *type;			    /* which owns those */
};

struct rota_onnx_ports {
	struct rota_onnx_port *items;
	size_t count;
};

struct rota_onnx_model {
	ort_session *session;
	struct rota_onnx_ports inputs;
	struct rota_onnx_ports outputs;
};

enum rota_onnx_purpose {
	ROTA_ONNX_TO_DESCRIBE, /* no threads, no GPU, and no time spent on optimising it */
	ROTA_ONNX_TO_RUN,
};

/* Close *@out even if this fails. */
int rota_onnx_open(const struct rota_stage_config *config, enum rota_onnx_purpose purpose,
		   struct rota_onnx_model *out, struct rota_error *err);
void rota_onnx_close(struct rota_onnx_model *model);

#endif
