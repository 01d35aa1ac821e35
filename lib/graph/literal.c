#include "graph/literal.h"

#include <endian.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/scalar.h"
#include "base/spec.h"
#include "graph/printable.h"

struct literal {
	const struct rota_document *document;
	struct rota_spec spec;
	ROTA_ARRAY(char) data;
	struct rota_error *err;
};

/* The first element at each depth sets the shape, which all the others must have. */
static int find_shape(struct literal *literal, const struct rota_item *item)
{
	for (; item->kind == ROTA_ITEM_LIST; item++) {
		if (literal->spec.rank == ROTA_MAX_RANK)
			return rota_fail(literal->err, ROTA_INVALID_ARGUMENT,
					 "more dimensions than the limit of %d", ROTA_MAX_RANK);
		literal->spec.dims[literal->spec.rank++] = item->size;
		if (!item->size)
			break;
	}
	return ROTA_OK;
}

static int add_element(struct literal *literal, const struct rota_item *item)
{
	enum rota_dtype dtype = literal->spec.dtype;
	const char *text = rota_item_text(literal->document, item);
	uint32_t length = htole32(item->size);
	size_t size_bytes =
		dtype == ROTA_BYTES ? sizeof(length) + item->size : rota_dtype_sizes[dtype];
	char *out;

	if (!rota_array_reserve(&literal->data, size_bytes))
		return rota_fail_memory(literal->err);
	out = literal->data.items + literal->data.count;
	literal->data.count += size_bytes;
	if (dtype == ROTA_BYTES) {
		memcpy(mempcpy(out, &length, sizeof(length)), text, item->size);
		return ROTA_OK;
	}
	if (strlen(text) != item->size)
		return rota_fail(literal->err, ROTA_INVALID_ARGUMENT, "a value holds a NUL");
	return rota_scalar_parse(text, dtype, out, literal->err);
}

static int check_item(const struct literal *literal, const struct rota_item *item, uint32_t depth)
{
	enum rota_item_kind kind = depth < literal->spec.rank ? ROTA_ITEM_LIST : ROTA_ITEM_SCALAR;

	if (item->kind == ROTA_ITEM_NULL || item->kind == ROTA_ITEM_MAPPING)
		return rota_fail(literal->err, ROTA_INVALID_ARGUMENT, "expected %s, found %s",
				 rota_item_kind_name(kind), rota_item_kind_name(item->kind));
	if (item->kind != kind)
		return rota_fail(literal->err, ROTA_INVALID_ARGUMENT,
				 "ragged lists: found %s where the first had %s",
				 rota_item_kind_name(item->kind), rota_item_kind_name(kind));
	if (kind == ROTA_ITEM_LIST && item->size != literal->spec.dims[depth])
		return rota_fail(literal->err, ROTA_INVALID_ARGUMENT,
				 "ragged lists: found a list of %u where the first had %" PRId64,
				 item->size, literal->spec.dims[depth]);
	return ROTA_OK;
}

static int add_elements(struct literal *literal, const struct rota_item *item, uint32_t *line)
{
	const struct rota_item *ends[ROTA_MAX_RANK]; /* of the lists around the item */
	uint32_t depth = 0;

	do {
		int rc = check_item(literal, item, depth);

		if (!rc && item->kind == ROTA_ITEM_SCALAR)
			rc = add_element(literal, item);
		if (rc) {
			*line = item->line;
			return rc;
		}
		if (item->kind == ROTA_ITEM_LIST)
			ends[depth++] = rota_item_next(item);
		for (item++; depth && item == ends[depth - 1];)
			depth--;
	} while (depth);
	return ROTA_OK;
}

int rota_literal_read(const struct rota_document *document, const struct rota_item *item,
		      enum rota_dtype dtype, struct rota_tensor *out, uint32_t *line,
		      struct rota_error *err)
{
	struct literal literal = { .document = document, .spec.dtype = dtype, .err = err };
	int rc;

	*line = item->line;
	/* Even an empty tensor's data is not NULL. */
	if (!rota_array_reserve(&literal.data, 1))
		return rota_fail_memory(err);
	rc = find_shape(&literal, item);
	if (!rc)
		rc = add_elements(&literal, item, line);
	if (rc) {
		free(literal.data.items);
		return rc;
	}
	*out = (struct rota_tensor){ literal.data.items, literal.data.count, literal.spec };
	return ROTA_OK;
}

/* Nothing inside an empty list can show the later dimensions: [] will do for [-1, 2]. */
static void complete_empty(struct rota_spec *spec, const struct rota_spec *expected)
{
	if (!rota_spec_count(spec))
		for (; spec->rank < expected->rank; spec->rank++)
			spec->dims[spec->rank] = ROTA_GREATER(expected->dims[spec->rank], 0);
}

int rota_literal_parse(const char *text, const struct rota_spec *expected, struct rota_tensor *out,
		       struct rota_error *err)
{
	struct rota_document document;
	struct rota_tensor tensor;
	uint32_t line;
	int rc = rota_document_parse(text, strlen(text), &document, &line, err);

	if (!rc)
		rc = rota_literal_read(&document, document.items.items, expected->dtype, &tensor,
				       &line, err);
	rota_document_free(&document);
	if (rc) {
		rota_error_make_printable(err);
		return rc;
	}
	complete_empty(&tensor.spec, expected);
	if (!rota_spec_matches(expected, &tensor.spec)) {
		free(tensor.data);
		return rota_fail(err, ROTA_INVALID_ARGUMENT, "expected %s, found %s",
				 rota_spec_text(expected).text, rota_spec_text(&tensor.spec).text);
	}
	*out = tensor;
	return ROTA_OK;
}
