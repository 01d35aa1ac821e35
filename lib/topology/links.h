/* GPUs as hwloc sees them, and what joins them. The machine needs ROTA_MACHINE_LINKS. */
#ifndef ROTA_TOPOLOGY_LINKS_H
#define ROTA_TOPOLOGY_LINKS_H

#include "topology/gpus.h"
#include "topology/machine.h"

/* Nearest first. */
enum rota_link_kind {
	ROTA_LINK_NVLINK,
	ROTA_LINK_PCIE_SWITCH,
	ROTA_LINK_HOST_BRIDGE,
	ROTA_LINK_SAME_NODE,
	ROTA_LINK_ACROSS_NODES,
	ROTA_LINK_UNKNOWN,
};

struct rota_link {
	enum rota_link_kind kind;
	uint64_t megabytes_per_second; /* each way; known only for NVLink */
};

struct rota_link rota_link_between(const struct rota_machine *machine, const char *pci_bus_id,
				   const char *other_pci_bus_id);

/* The topology's own NVIDIA GPUs, in bus order: all that a recorded machine has to go by. */
void rota_gpus_of_topology(const struct rota_machine *machine, struct rota_gpu_list *out);

#endif
