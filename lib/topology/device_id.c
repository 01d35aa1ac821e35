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

	snprintf(out.text, sizeof(out.text), "%s:%u", rota_device_type_name(device.type),
		 device.index);
	return out;
}
