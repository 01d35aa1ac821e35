/* One device of this host. */
#ifndef ROTA_TOPOLOGY_DEVICE_ID_H
#define ROTA_TOPOLOGY_DEVICE_ID_H

#include <stdint.h>

enum rota_device_type {
	ROTA_DEVICE_CPU,
	ROTA_DEVICE_GPU,
};

struct rota_device_id {
	uint32_t type; /* enum rota_device_type */
	uint32_t index;
};

struct rota_device_text {
	char text[16];
};

/* Such as "GPU:1". */
struct rota_device_text rota_device_text(struct rota_device_id device);

#endif
