/* One device of a job. */
#ifndef ROTA_TOPOLOGY_DEVICE_ID_H
#define ROTA_TOPOLOGY_DEVICE_ID_H

#include <stdbool.h>
#include <stdint.h>

enum rota_device_type {
	ROTA_DEVICE_CPU,
	ROTA_DEVICE_GPU,
	ROTA_DEVICE_SYSTEM, /* stands for its host; in a graph, but never in a plan */
};

#define ROTA_SYSTEM_TYPE "SYSTEM"

struct rota_device_id {
	uint32_t type;	/* enum rota_device_type */
	uint32_t index; /* on its host */
	uint32_t host;
};

struct rota_device_text {
	char text[48];
};

const char *rota_device_type_name(enum rota_device_type type);

/* By host, then CPUs before GPUs, then by index. */
int rota_device_compare(struct rota_device_id a, struct rota_device_id b);

static inline bool rota_devices_equal(struct rota_device_id a, struct rota_device_id b)
{
	return a.type == b.type && a.index == b.index && a.host == b.host;
}

/* Such as "GPU:1" on host 0, and "/task:2/device:GPU:1" on another. */
struct rota_device_text rota_device_text(struct rota_device_id device);

#endif
