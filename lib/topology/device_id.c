#include "topology/device_id.h"

#include <stdio.h>

const char *rota_device_type_name(enum rota_device_type type)
{
	if (type == ROTA_DEVICE_SYSTEM)
		return ROTA_SYSTEM_TYPE;
	return type == ROTA_DEVICE_GPU ? "GPU" : "CPU";
}

struct rota_device_text rota_device_text(struct rota_device_id device)
{
	struct rota_device_text out;
	char host[25] = "";

	if (device.host)
		snprintf(host, sizeof(host), "/task:%u/device:", device.host);
	snprintf(out.text, sizeof(out.text), "%s%s:%u", host, rota_device_type_name(device.type),
		 device.index);
	return out;
}

int rota_device_compare(struct rota_device_id a, struct rota_device_id b)
{
	if (a.host != b.host)
		return a.host < b.host ? -1 : 1;
	if (a.type != b.type)
		return a.type < b.type ? -1 : 1;
	return (a.index > b.index) - (a.index < b.index);
}
