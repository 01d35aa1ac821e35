/* Lists of devices, to and from text. */
#ifndef ROTA_TESTS_TOPOLOGY_DEVICE_LIST_H
#define ROTA_TESTS_TOPOLOGY_DEVICE_LIST_H

#include "tests/support/suite.h"
#include "topology/hosts.h"

#define ON(job, replica, task, device) \
	"/job:" #job "/replica:" #replica "/task:" #task "/device:" device " "
#define HOST(job, replica, task) ON(job, replica, task, "SYSTEM:0")

/* Each name in @text ends with a space. The list lasts until the next call. */
static inline const rota_device_list *device_list(const char *text)
{
	static struct rota_device_name names[32];
	static rota_device_list list;
	struct rota_error err;

	list = (rota_device_list){ .items = names };
	for (const char *end; (end = strchr(text, ' ')); text = end + 1)
		assert_ok(rota_device_name_parse(text, (size_t)(end - text), &names[list.count++],
						 &err));
	return &list;
}

static inline void assert_devices(const rota_device_list *list, const char *expected)
{
	char text[2048] = "";
	char *end = text;

	for (size_t i = 0; i < list->count; i++)
		end = stpcpy(stpcpy(end, rota_device_name_text(&list->items[i]).text), " ");
	ck_assert_str_eq(text, expected);
}

#endif
