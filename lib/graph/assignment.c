/* The file's 'assignment': {replicas: 2, partitions: 4}, or the devices of each replica. */
#include "base/scalar.h"
#include "graph/lists.h"
#include "graph/loader.h"

static int read_rows(struct rota_loader *loader, const struct rota_item *rows)
{
	struct rota_groups devices;
	int rc = rota_groups_read(&loader->document, rows, ROTA_LIST_OF_LISTS, &devices,
				  loader->err);

	if (rc) {
		rota_error_prefix(loader->err, "assignment: ");
		return rc;
	}

	const uint32_t partitions = rows->size ? rows[1].size : 0;

	for (const struct rota_item *row = rows + 1; row < rota_item_next(rows);
	     row = rota_item_next(row))
		if (row->size != partitions)
			return rota_loader_refuse(
				loader, row->line,
				"assignment: the first replica has %u partitions, but this has %u",
				partitions, row->size);
	return rota_graph_assign_devices(loader->graph, rows->size, partitions, devices.numbers,
					 loader->err);
}

/* Leaves *@out alone if there is no @item. */
static int read_count(struct rota_loader *loader, const struct rota_item *item, const char *name,
		      uint32_t *out)
{
	const char *text;

	if (!rota_item_present(item))
		return ROTA_OK;

	int rc = rota_loader_text(loader, item, name, &text);

	if (!rc && (rota_scalar_parse(text, ROTA_UINT32, out, NULL) || !*out))
		return rota_loader_refuse(loader, item->line,
					  "%s: expected a whole number from 1 up, found '%.100s'",
					  name, text);
	return rc;
}

static int read_counts(struct rota_loader *loader, const struct rota_item *mapping,
		       uint32_t workers)
{
	static const char *const names[] = { "replicas", "partitions" };
	const struct rota_item *fields[2] = { 0 };
	uint32_t counts[2] = { 0 };
	int rc = rota_loader_fields(loader, mapping, names, 2, fields);

	for (size_t i = 0; !rc && i < 2; i++)
		rc = read_count(loader, fields[i], names[i], &counts[i]);
	for (size_t i = 0; !rc && i < 2; i++) {
		if (counts[i])
			continue;
		if (!workers || !counts[!i])
			return rota_loader_refuse(loader, mapping->line,
						  "assignment: expected a count of '%s'", names[i]);
		if (workers % counts[!i])
			return rota_loader_refuse(loader, mapping->line,
						  "assignment: %u workers do not make %u equal %s",
						  workers, counts[!i], names[!i]);
		counts[i] = workers / counts[!i];
	}
	return rc ? rc
		  : rota_graph_assign_devices(loader->graph, counts[0], counts[1], NULL,
					      loader->err);
}

int rota_loader_assignment(struct rota_loader *loader, const struct rota_item *item,
			   uint32_t workers)
{
	if (!rota_item_present(item))
		return ROTA_OK;
	loader->line = item->line;
	return item->kind == ROTA_ITEM_MAPPING ? read_counts(loader, item, workers)
					       : read_rows(loader, item);
}
