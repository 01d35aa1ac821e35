/* Tensors as JSON, in the dialect that Python's json module reads: NaN and Infinity are numbers. */
#ifndef ROTA_TOOLS_TENSOR_JSON_H
#define ROTA_TOOLS_TENSOR_JSON_H

#include <stdio.h>

#include <rota/tensor.h>

/* A byte that is not UTF-8 becomes \udcXX, which Python's "surrogateescape" turns back. */
void rota_json_print_string(FILE *stream, const char *text, size_t length);

/* One element, or nested lists of them. @tensor is one that rota_tensor_check() accepts. */
void rota_json_print_tensor(FILE *stream, const struct rota_tensor *tensor);

#endif
