/* Between rota's tensors and ONNX Runtime's values. */
#ifndef ROTA_STAGE_ONNX_VALUES_H
#define ROTA_STAGE_ONNX_VALUES_H

#include <rota/stage.h>

#include "stage/onnx/runtime.h"

/* A value over @tensor's own @memory; of strings, a copy. Release *@out even if this fails. */
int rota_onnx_wrap(const struct rota_tensor *tensor, const ort_memory *memory, ort_value **out,
		   struct rota_error *err);

/* Makes @value the row's output @index, by copying unless it was computed there. */
int rota_onnx_deliver(ort_value *value, const struct rota_stage_config *config,
		      struct rota_row *row, unsigned index, struct rota_error *err);

#endif
