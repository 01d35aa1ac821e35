/* One device of this host. */
#ifndef ROTA_TOPOLOGY_DEVICE_ID_H
#define ROTA_TOPOLOGY_DEVICE_ID_H

#include <stdint.h>

enum rota_device_type {
	ROTA_DEVICE_CPU,
	ROTA_DEVICE_GPU,
	ROTA_DEVICE_SYSTEM, /* the host whose task is the index; in a graph, but never in a plan */
};

#define ROTA_SYSTEM_TYPE "SYSTEM"

struct rota_device_id {
	uint32_t type; /* enum rota_device_type */
	uint32_t index;
};

struct rota_device_text {
	char text[20];
};

const char *rota_device_type_name(enum rota_device_type type);

/* Such as "GPU:1". */
struct rota_device_text rota_device_text(struct rota_device_id device);

#endif
