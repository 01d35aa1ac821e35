/* What the server says about itself and its models. */
#ifndef ROTA_TOOLS_SERVE_DESCRIBE_H
#define ROTA_TOOLS_SERVE_DESCRIBE_H

#include "base/spec.h"
#include "tools/serve/routes.h"

/* Indexed by dtype; the entry at 0 is empty. */
extern const char *const kserve_type_names[ROTA_DTYPE_END];

/* The members "name", "datatype" and "shape". */
void print_tensor_metadata(FILE *stream, const char *name, const struct rota_spec *spec);

/* What events call stream @index: the last part of its name, unless another has that too. */
const char *stream_name(const struct rota_signature *signature, unsigned index);

route_handler serve_metadata, serve_liveness, serve_readiness, serve_index;
route_handler serve_model_metadata, serve_config;

#endif
