/* ONNX models, as stages and as graphs. */
#ifndef ROTA_STAGE_ONNX_ONNX_H
#define ROTA_STAGE_ONNX_ONNX_H

#include <rota/graph.h>
#include <rota/stage.h>

extern const struct rota_stage_ops rota_onnx_stage_ops;

bool rota_onnx_is_model(const char *path);

/* A graph with the model at @path as its one stage, and the model's inputs and outputs. */
int rota_onnx_load_graph(const char *path, struct rota_graph **out, struct rota_error *err);

#endif
