#include "topology/device_id.h"

#include <stdio.h>

struct rota_device_text rota_device_text(struct rota_device_id device)
{
	struct rota_device_text out;

	snprintf(out.text, sizeof(out.text), "%s:%u",
		 device.type == ROTA_DEVICE_GPU ? "GPU" : "CPU", device.index);
	return out;
}
