#include "graph/loader.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/nearest.h"
#include "base/scalar.h"
#include "graph/literal.h"

int rota_loader_expect(struct rota_loader *loader, const struct rota_item *item,
		       enum rota_item_kind kind, const char *what)
{
	loader->line = item->line;
	if (item->kind == kind)
		return ROTA_OK;
	return rota_fail(loader->err, ROTA_INVALID_ARGUMENT, "%s: expected %s, found %s", what,
			 rota_item_kind_name(kind), rota_item_kind_name(item->kind));
}

int rota_loader_text(struct rota_loader *loader, const struct rota_item *item, const char *what,
		     const char **out)
{
	int rc = rota_loader_expect(loader, item, ROTA_ITEM_SCALAR, what);

	if (rc)
		return rc;
	*out = rota_item_text(&loader->document, item);
	if (strlen(*out) != item->size)
		return rota_fail(loader->err, ROTA_INVALID_ARGUMENT, "%s: holds a NUL", what);
	return ROTA_OK;
}

int rota_loader_key(struct rota_loader *loader, const struct rota_item *key, const char **out)
{
	int rc = rota_loader_text(loader, key, "key", out);

	if (!rc && !strcmp(*out, "<<"))
		return rota_fail(loader->err, ROTA_INVALID_ARGUMENT,
				 "YAML's merge key, <<, is not supported; write the keys out");
	/* Between braces, YAML reads a:b as one key with no value. */
	if (!rc && !rota_item_present(rota_item_next(key)) && isalpha((unsigned char)**out) &&
	    strchr(*out, ':'))
		return rota_fail(loader->err, ROTA_INVALID_ARGUMENT,
				 "'%.100s' needs a space after its key's ':'", *out);
	return rc;
}

int rota_loader_each(struct rota_loader *loader, const struct rota_item *list, const char *what,
		     rota_read_fn *read)
{
	int rc = rota_loader_expect(loader, list, ROTA_ITEM_LIST, what);

	for (const struct rota_item *item = list + 1; !rc && item < rota_item_next(list);
	     item = rota_item_next(item))
		rc = read(loader, item);
	return rc;
}

int rota_loader_fields(struct rota_loader *loader, const struct rota_item *mapping,
		       const char *const *names, size_t count, const struct rota_item **values)
{
	for (const struct rota_item *key = mapping + 1; key < rota_item_next(mapping);
	     key = rota_item_next_key(key)) {
		const char *text;
		size_t index;
		int rc = rota_loader_key(loader, key, &text);

		if (rc)
			return rc;
		index = rota_name_index(text, names, count);
		if (index == count)
			return rota_fail(loader->err, ROTA_INVALID_ARGUMENT,
					 "unknown key '%.100s'%s", text,
					 rota_nearest_among(text, names, count).text);
		if (values[index])
			return rota_fail(loader->err, ROTA_INVALID_ARGUMENT, "duplicate key '%s'",
					 text);
		values[index] = rota_item_next(key);
	}
	return ROTA_OK;
}

static int read_size(struct rota_loader *loader, const struct rota_item *item, int64_t *out)
{
	const char *text = "null";
	int rc = rota_item_present(item) ? rota_loader_text(loader, item, "shape", &text) : ROTA_OK;

	if (!rc && rota_scalar_parse(text, ROTA_INT64, out, NULL))
		return rota_fail(loader->err, ROTA_INVALID_ARGUMENT,
				 "shape: expected a size, or -1 for any size; found '%.100s'",
				 text);
	return rc;
}

int rota_loader_shape(struct rota_loader *loader, const struct rota_item *shape,
		      struct rota_spec *spec)
{
	int rc = rota_loader_expect(loader, shape, ROTA_ITEM_LIST, "shape");

	if (!rc && shape->size > ROTA_MAX_RANK)
		return rota_fail(loader->err, ROTA_INVALID_ARGUMENT,
				 "shape: %u dimensions; the limit is %d", shape->size,
				 ROTA_MAX_RANK);
	for (; !rc && spec->rank < shape->size; spec->rank++)
		rc = read_size(loader, &shape[1 + spec->rank], &spec->dims[spec->rank]);
	return rc;
}

int rota_loader_port(struct rota_loader *loader, const struct rota_item *item, const char *list,
		     struct rota_port *out)
{
	enum {
		NAME,
		DTYPE,
		SHAPE,
		FIELDS
	};
	static const char *const names[FIELDS] = { "name", "dtype", "shape" };
	const struct rota_item *fields[FIELDS] = { 0 };
	const char *dtype;
	int rc = rota_loader_expect(loader, item, ROTA_ITEM_MAPPING, list);

	*out = (struct rota_port){ 0 };
	if (!rc)
		rc = rota_loader_fields(loader, item, names, FIELDS, fields);
	if (!rc && rota_item_present(fields[NAME]))
		rc = rota_loader_text(loader, fields[NAME], "name", &out->name);
	for (size_t i = 0; !rc && i < FIELDS; i++)
		if (!rota_item_present(fields[i]))
			rc = rota_loader_refuse(loader, item->line, "an %.*s needs a '%s'",
						(int)strlen(list) - 1, list, names[i]);
	if (!rc)
		rc = rota_loader_text(loader, fields[DTYPE], "dtype", &dtype);
	if (!rc)
		rc = rota_dtype_parse(dtype, &out->spec.dtype, loader->err);
	if (!rc)
		rc = rota_loader_shape(loader, fields[SHAPE], &out->spec);
	if (!rc)
		loader->line = item->line;
	return rc;
}

int rota_loader_set(struct rota_loader *loader, enum rota_key key, const struct rota_item *item)
{
	const char *text;
	int rc = rota_loader_text(loader, item, rota_key_names[key], &text);

	return rc ? rc : rota_draft_set(&loader->draft, key, text, item->line, loader->err);
}

static int read_edge(struct rota_loader *loader, const struct rota_item *item)
{
	return rota_loader_set(loader, ROTA_KEY_INPUTS, item);
}

static int read_bounds(struct rota_loader *loader, const struct rota_item *item)
{
	return rota_loader_set(loader, ROTA_KEY_SLICE, item);
}

int rota_loader_node_key(struct rota_loader *loader, const struct rota_item *item,
			 const struct rota_item **literal)
{
	const struct rota_item *value = rota_item_next(item);
	enum rota_key key;
	const char *text;
	int rc = rota_loader_key(loader, item, &text);

	if (!rc)
		rc = rota_draft_claim(&loader->draft, text, &key, loader->err);
	if (rc || !rota_item_present(value) || key == ROTA_KEY_NAME || key == ROTA_KEY_OP)
		return rc;
	if (key == ROTA_KEY_VALUE) {
		*literal = value;
		return ROTA_OK;
	}
	if (key == ROTA_KEY_INPUTS)
		return rota_loader_each(loader, value, text, read_edge);
	if (key == ROTA_KEY_SLICE && value->kind == ROTA_ITEM_LIST)
		return rota_loader_each(loader, value, text, read_bounds);
	if (key >= ROTA_KEY_SHAPE && key <= ROTA_KEY_REPLICAS)
		return rota_draft_read_stage(&loader->draft, key, loader, value);
	if (key >= ROTA_KEY_GROUPS)
		return rota_draft_set_list(&loader->draft, key, &loader->document, value,
					   loader->err);
	return rota_loader_set(loader, key, value);
}

int rota_loader_finish_node(struct rota_loader *loader, const struct rota_item *literal,
			    rota_finish_fn *finish)
{
	struct rota_draft *draft = &loader->draft;
	struct rota_tensor value = { 0 };
	int rc = ROTA_OK;

	loader->line = draft->node.line;
	if (literal && !draft->node.attributes.dtype)
		return rota_fail(loader->err, ROTA_INVALID_ARGUMENT, "a 'value' needs a 'dtype'");
	if (literal)
		rc = rota_literal_read(&loader->document, literal, draft->node.attributes.dtype,
				       &value, &loader->line, loader->err);
	if (rc)
		return rc;
	loader->line = draft->node.line;
	rc = finish(draft, literal ? &value : NULL, loader->err);
	free(value.data);
	return rc;
}
