#include "topology/hosts.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"

struct rota_device_name rota_device_on_host(const struct rota_device_name *host, const char *type,
					    uint32_t id)
{
	struct rota_device_name name = *host;

	snprintf(name.type, sizeof(name.type), "%s", type);
	name.id = (struct rota_device_number){ true, id };
	return name;
}

static int compare_numbers(struct rota_device_number a, struct rota_device_number b)
{
	return (a.value > b.value) - (a.value < b.value);
}

static int compare_names(const void *first, const void *second)
{
	const struct rota_device_name *a = first, *b = second;
	int order = compare_numbers(a->replica, b->replica);

	if (!order)
		order = compare_numbers(a->task, b->task);
	return order ? order : compare_numbers(a->id, b->id);
}

/* Appends the devices that match @pattern to @out, in numerical order. */
static int append_matches(const rota_device_list *devices, const struct rota_device_name *pattern,
			  rota_device_list *out, struct rota_error *err)
{
	size_t first = out->count;

	for (size_t i = 0; i < devices->count; i++)
		if (rota_device_name_matches(pattern, &devices->items[i]) &&
		    !rota_array_push(out, devices->items[i]))
			return rota_fail_memory(err);
	if (out->count > first)
		qsort(out->items + first, out->count - first, sizeof(*out->items), compare_names);
	return ROTA_OK;
}

static int fail_ambiguous(const struct rota_device_name *pattern, const char *field,
			  const struct rota_device_name *a, const struct rota_device_name *b,
			  struct rota_error *err)
{
	return rota_fail(err, ROTA_INVALID_ARGUMENT, "'%s' matches in several %s: '%s' and '%s'",
			 rota_device_name_text(pattern).text, field, rota_device_name_text(a).text,
			 rota_device_name_text(b).text);
}

static int find_in_one_job(const rota_device_list *devices, const struct rota_device_name *pattern,
			   rota_device_list *out, struct rota_error *err)
{
	int rc = append_matches(devices, pattern, out, err);

	if (!rc && !out->count)
		return rota_fail(err, ROTA_INVALID_ARGUMENT, "no host matches '%s'",
				 rota_device_name_text(pattern).text);
	for (size_t i = 1; !rc && i < out->count; i++)
		if (strcmp(out->items[i].job, out->items[0].job) != 0)
			return fail_ambiguous(pattern, "jobs", &out->items[0], &out->items[i], err);
	return rc;
}

int rota_find_system_device(const rota_device_list *devices, struct rota_device_name *spec,
			    struct rota_error *err)
{
	struct rota_device_name pattern =
		rota_device_on_host(spec, ROTA_SYSTEM_TYPE, spec->id.value);
	rota_device_list matches = { 0 };
	int rc;

	if (spec->type[0] && strcmp(spec->type, ROTA_SYSTEM_TYPE) != 0)
		return rota_fail(err, ROTA_INVALID_ARGUMENT,
				 "'%s' is not a host; write SYSTEM:0, or leave the device out",
				 rota_device_name_text(spec).text);
	rc = find_in_one_job(devices, &pattern, &matches, err);
	if (!rc)
		*spec = matches.items[0];
	free(matches.items);
	return rc;
}

int rota_find_hosts(const rota_device_list *devices, const struct rota_device_name *spec,
		    rota_device_list *hosts, struct rota_error *err)
{
	struct rota_device_name pattern = rota_device_on_host(spec, ROTA_SYSTEM_TYPE, 0);
	int rc;

	pattern.replica = pattern.task = (struct rota_device_number){ 0 };
	rc = find_in_one_job(devices, &pattern, hosts, err);
	if (rc)
		return rc;

	const struct rota_device_name *first = hosts->items, *last = &first[hosts->count - 1];

	return compare_numbers(first->replica, last->replica)
		       ? fail_ambiguous(&pattern, "replicas", first, last, err)
		       : ROTA_OK;
}

int rota_find_host_devices(const rota_device_list *devices, const rota_device_list *hosts,
			   const char *type, rota_device_list *table, struct rota_error *err)
{
	for (size_t i = 0; i < hosts->count; i++) {
		struct rota_device_name pattern = rota_device_on_host(&hosts->items[i], type, 0);
		size_t before = table->count;
		int rc;

		pattern.id.set = false;
		rc = append_matches(devices, &pattern, table, err);
		if (rc)
			return rc;
		if (i && table->count - before != before / i)
			return rota_fail(
				err, ROTA_INVALID_ARGUMENT,
				"hosts need equal numbers of %s devices, but task %u has %zu "
				"and task %u has %zu",
				type, hosts->items[0].task.value, before / i,
				hosts->items[i].task.value, table->count - before);
	}
	return ROTA_OK;
}
