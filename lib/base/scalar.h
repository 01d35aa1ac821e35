/* Single values from text, exactly and in any locale. */
#ifndef ROTA_BASE_SCALAR_H
#define ROTA_BASE_SCALAR_H

#include <rota/tensor.h>

/* Stores one element of @dtype, a number or bool, at @out, which needs no alignment. */
int rota_scalar_parse(const char *text, enum rota_dtype dtype, void *out, struct rota_error *err);

int rota_dtype_parse(const char *text, enum rota_dtype *out, struct rota_error *err);

/* Makes each byte of a bool tensor 0 or 1. Leaves other types alone. */
void rota_tensor_tidy_bools(const struct rota_tensor *tensor);

#endif
