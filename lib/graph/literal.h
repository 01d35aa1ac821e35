/* Tensors written as text: a number, or nested lists of them, in JSON or YAML. */
#ifndef ROTA_GRAPH_LITERAL_H
#define ROTA_GRAPH_LITERAL_H

#include <rota/tensor.h>

#include "graph/document.h"

/*
 * Parses @text as a tensor of @expected's type and shape, in which ROTA_ANY_SIZE matches any size.
 * Integers are exact, and a value that the type cannot hold is refused. The locale plays no part.
 * The caller frees @out->data.
 */
int rota_literal_parse(const char *text, const struct rota_spec *expected, struct rota_tensor *out,
		       struct rota_error *err);

/* The same for an item of a document, with whatever shape it has. A failure sets *@line. */
int rota_literal_read(const struct rota_document *document, const struct rota_item *item,
		      enum rota_dtype dtype, struct rota_tensor *out, uint32_t *line,
		      struct rota_error *err);

#endif
