/* JSON lists as tensors. Each @list is an opening bracket, in text that ends with a zero. */
#ifndef ROTA_TOOLS_SERVE_LISTS_H
#define ROTA_TOOLS_SERVE_LISTS_H

#include <rota/tensor.h>

#include "tools/serve/http/http.h"

/* Sets the rank and dimensions of @spec by the first list at each depth. */
int list_measure(const char *list, struct rota_spec *spec, struct rota_error *err);

/*
 * Reads the elements of @spec, which are flat or nested as it says. Numbers are rounded once, and
 * one that the type cannot hold is refused. @data has room for them all.
 */
int list_read_numbers(const char *list, const struct rota_spec *spec, void *data,
		      struct rota_error *err);

/* Likewise, appending strings as a tensor of bytes holds them. */
int list_read_strings(const char *list, const struct rota_spec *spec, http_bytes *out,
		      struct rota_error *err);

int append_string_element(http_bytes *out, const char *text, size_t size_bytes,
			  struct rota_error *err);

void list_print_flat(FILE *stream, const struct rota_tensor *tensor);

#endif
