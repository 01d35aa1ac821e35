#include "graph/lists.h"

#include <stdio.h>
#include <string.h>

#include <rota/collective.h>

#include "base/error.h"
#include "base/scalar.h"

static int read_number(const struct rota_document *document, const struct rota_item *item,
		       enum rota_list_form form, uint32_t *out, struct rota_error *err)
{
	const bool is_scalar = item->kind == ROTA_ITEM_SCALAR;
	const char *text =
		is_scalar ? rota_item_text(document, item) : rota_item_kind_name(item->kind);

	*out = ROTA_NO_RANK;
	if (item->kind == ROTA_ITEM_NULL && form == ROTA_LIST_WITH_GAPS)
		return ROTA_OK;
	if (is_scalar && !rota_scalar_parse(text, ROTA_UINT32, out, NULL) && *out != ROTA_NO_RANK)
		return ROTA_OK;
	return rota_fail(err, ROTA_INVALID_ARGUMENT, "expected a number from 0 up%s, found %.100s",
			 form == ROTA_LIST_WITH_GAPS ? " or null" : "", text);
}

static int read_group(const struct rota_document *document, const struct rota_item *list,
		      enum rota_list_form form, struct rota_groups *out, struct rota_error *err)
{
	const uint8_t group = out->count ? out->group_of[out->count - 1] + 1 : 0;
	int rc = ROTA_OK;

	if (list->kind != ROTA_ITEM_LIST || !list->size)
		return rota_fail(err, ROTA_INVALID_ARGUMENT, "expected %s, found %s",
				 form == ROTA_LIST_OF_LISTS
					 ? "lists in a list, such as [[0, 1], [2, 3]]"
					 : "a list, such as [1, 0]",
				 list->kind == ROTA_ITEM_LIST ? "an empty list"
							      : rota_item_kind_name(list->kind));
	if (list->size > ROTA_MAX_DEVICES - out->count)
		return rota_fail(err, ROTA_INVALID_ARGUMENT, "more numbers than the limit of %d",
				 ROTA_MAX_DEVICES);
	for (const struct rota_item *item = list + 1; !rc && item < rota_item_next(list);
	     item = rota_item_next(item)) {
		out->group_of[out->count] = group;
		rc = read_number(document, item, form, &out->numbers[out->count++], err);
	}
	return rc;
}

int rota_groups_read(const struct rota_document *document, const struct rota_item *item,
		     enum rota_list_form form, struct rota_groups *out, struct rota_error *err)
{
	int rc = ROTA_OK;

	*out = (struct rota_groups){ 0 };
	if (form != ROTA_LIST_OF_LISTS || item->kind != ROTA_ITEM_LIST)
		return read_group(document, item, form, out, err);
	for (const struct rota_item *list = item + 1; !rc && list < rota_item_next(item);
	     list = rota_item_next(list))
		rc = read_group(document, list, form, out, err);
	return rc;
}

struct rota_list_text rota_groups_text(const struct rota_groups *groups)
{
	struct rota_list_text out = { "none" };
	size_t length = 0;

	for (uint32_t i = 0; i < groups->count && length < sizeof(out.text); i++) {
		const bool opens = !i || groups->group_of[i] != groups->group_of[i - 1];
		char number[16] = "null";

		if (groups->numbers[i] != ROTA_NO_RANK)
			snprintf(number, sizeof(number), "%u", groups->numbers[i]);
		length += (size_t)snprintf(out.text + length, sizeof(out.text) - length, "%s%s%s",
					   !i	   ? "["
					   : opens ? "], ["
						   : ", ",
					   number, i + 1 == groups->count ? "]" : "");
	}
	if (length >= sizeof(out.text))
		memcpy(out.text + sizeof(out.text) - sizeof("..."), "...", sizeof("..."));
	return out;
}

int rota_graph_add_list(struct rota_graph *graph, const struct rota_groups *list, uint16_t *number,
			struct rota_error *err)
{
	*number = 0;
	if (!list->count)
		return ROTA_OK;

	const uint32_t found = rota_intern_add(&graph->lists, list, sizeof(*list));

	if (found == ROTA_INTERN_NONE)
		return rota_fail_memory(err);
	if (found >= UINT16_MAX)
		return rota_fail(err, ROTA_INVALID_ARGUMENT,
				 "the graph is past the limit of %d different lists", UINT16_MAX);
	*number = (uint16_t)(found + 1);
	return ROTA_OK;
}

void rota_graph_list(const struct rota_graph *graph, uint16_t number, struct rota_groups *out)
{
	out->count = 0;
	if (number)
		memcpy(out, rota_intern_text(&graph->lists, number - 1U), sizeof(*out));
}
