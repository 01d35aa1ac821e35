/* An ONNX model in place of a graph file. */
#ifndef ROTA_GRAPH_ONNX_FILE_H
#define ROTA_GRAPH_ONNX_FILE_H

#include <stdbool.h>

#include <rota/graph.h>

bool rota_onnx_is_model(const char *path);

/* A graph with the model at @path as its one stage, and the model's inputs and outputs. */
int rota_onnx_load_graph(const char *path, struct rota_graph **out, struct rota_error *err);

#endif
