/* ONNX models, as stages. */
#ifndef ROTA_STAGE_ONNX_ONNX_H
#define ROTA_STAGE_ONNX_ONNX_H

#include <rota/stage.h>

extern const struct rota_stage_ops rota_onnx_stage_ops;

#endif
