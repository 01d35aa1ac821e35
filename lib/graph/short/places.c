/* The keys 'device' and 'devices'. */
#include <string.h>

#include <rota/job.h>

#include "graph/short/reader.h"

static int add_place(struct rota_syntax *syntax, uint32_t first_device, bool replicated,
		     uint32_t *out)
{
	struct rota_place place = { first_device, (uint32_t)syntax->devices.count - first_device,
				    replicated };

	*out = (uint32_t)syntax->places.count;
	return rota_array_push(&syntax->places, place) ? ROTA_OK
						       : rota_fail_memory(syntax->loader->err);
}

/* Adds nothing for a name that leaves the device open. */
static int add_device(struct rota_syntax *syntax, const struct rota_item *item)
{
	const struct rota_graph_node *node = &syntax->loader->draft.node;
	int rc = rota_loader_set(syntax->loader, ROTA_KEY_DEVICE, item);

	if (!rc && node->has_device && !rota_array_push(&syntax->devices, node->device))
		return rota_fail_memory(syntax->loader->err);
	return rc;
}

static int add_listed(struct rota_syntax *syntax, const struct rota_item *item, uint32_t first)
{
	size_t count = syntax->devices.count;
	int rc = add_device(syntax, item);

	if (rc)
		return rc;
	if (syntax->devices.count == count)
		return rota_loader_refuse(syntax->loader, item->line,
					  "devices: each must be one device, such as GPU:1");
	for (size_t i = first; i < count; i++)
		if (!memcmp(&syntax->devices.items[i], &syntax->devices.items[count],
			    sizeof(struct rota_device_id)))
			return rota_loader_refuse(syntax->loader, item->line,
						  "devices: %s is listed twice",
						  rota_device_text(syntax->devices.items[i]).text);
	return ROTA_OK;
}

static int read_list(struct rota_syntax *syntax, const struct rota_item *list, uint32_t *place)
{
	uint32_t first = (uint32_t)syntax->devices.count;
	int rc = ROTA_OK;

	if (!list->size || list->size > ROTA_MAX_DEVICES)
		return rota_loader_refuse(syntax->loader, list->line,
					  "devices: expected from 1 to %d, found %u",
					  ROTA_MAX_DEVICES, list->size);
	for (const struct rota_item *item = list + 1; !rc && item < rota_item_next(list);
	     item = rota_item_next(item))
		rc = add_listed(syntax, item, first);
	return rc ? rc : add_place(syntax, first, true, place);
}

static int add_workers(struct rota_syntax *syntax, enum rota_device_type type)
{
	uint32_t first = (uint32_t)syntax->devices.count;

	if (!rota_array_reserve(&syntax->devices, syntax->workers))
		return rota_fail_memory(syntax->loader->err);
	syntax->loader->graph->workers[type] = syntax->workers;
	for (uint32_t i = 0; i < syntax->workers; i++)
		syntax->devices.items[syntax->devices.count++] =
			(struct rota_device_id){ type, i, 0 };
	return add_place(syntax, first, true, &syntax->worker_places[type]);
}

static int read_type(struct rota_syntax *syntax, const struct rota_item *item, uint32_t *place)
{
	enum rota_device_type type;
	const char *text;
	int rc = rota_loader_text(syntax->loader, item, "devices", &text);

	if (rc)
		return rc;
	type = strcmp(text, "GPU") ? ROTA_DEVICE_CPU : ROTA_DEVICE_GPU;
	if (type == ROTA_DEVICE_CPU && strcmp(text, "CPU") != 0)
		return rota_loader_refuse(syntax->loader, item->line,
					  "devices: expected CPU, GPU or a list such as "
					  "[GPU:0, GPU:2]; found '%.100s'",
					  text);
	if (!syntax->workers)
		return rota_loader_refuse(
			syntax->loader, item->line,
			"devices: %s needs a count, such as 'workers: 2', at the top of the file",
			text);
	if (syntax->worker_places[type] == ROTA_PLACE_OPEN)
		rc = add_workers(syntax, type);
	*place = syntax->worker_places[type];
	return rc;
}

int rota_read_place(struct rota_syntax *syntax, const struct rota_item *device,
		    const struct rota_item *devices, uint32_t *place)
{
	uint32_t first = (uint32_t)syntax->devices.count;
	int rc;

	if (rota_item_present(device) && rota_item_present(devices))
		return rota_loader_refuse(syntax->loader, devices->line,
					  "give 'device' or 'devices', not both");
	if (rota_item_present(devices))
		return devices->kind == ROTA_ITEM_LIST ? read_list(syntax, devices, place)
						       : read_type(syntax, devices, place);
	if (!rota_item_present(device))
		return ROTA_OK;
	rc = add_device(syntax, device);
	return rc ? rc : add_place(syntax, first, false, place);
}
