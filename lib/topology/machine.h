/* What hwloc knows of this host, or of the one that $HWLOC_XMLFILE or $HWLOC_SYNTHETIC gives. */
#ifndef ROTA_TOPOLOGY_MACHINE_H
#define ROTA_TOPOLOGY_MACHINE_H

#include <hwloc.h>
#include <sched.h>

#include <rota/status.h>

/* Each includes the one before, and takes several times as long to load. */
enum rota_machine_detail {
	ROTA_MACHINE_CPUS,  /* packages, NUMA nodes, L3 caches, cores */
	ROTA_MACHINE_PCI,   /* where each GPU is attached */
	ROTA_MACHINE_LINKS, /* bridges, device names, NVLink */
};

struct rota_machine {
	hwloc_topology_t topology;
	cpu_set_t allowed; /* the CPUs that workers may have; never empty */
};

/*
 * All of the topology's CPUs start as allowed; hwloc has left out those beyond the cgroup's cpuset.
 * The caller must have no other threads.
 */
int rota_machine_load(enum rota_machine_detail detail, struct rota_machine *out,
		      struct rota_error *err);
void rota_machine_unload(struct rota_machine *machine);

/* Allows only the CPUs that the caller may run on: real ones, whatever the topology says. */
int rota_machine_keep_runnable(struct rota_machine *machine, struct rota_error *err);

/* The part of the machine that a PCI device is attached to; the whole if that is unknown. */
hwloc_obj_t rota_machine_home_of(const struct rota_machine *machine, const char *pci_bus_id);

/* The caller's affinity mask, up to CPU_SETSIZE; empty if the kernel will not tell. */
cpu_set_t rota_runnable_cpus(void);

cpu_set_t rota_set_from_bitmap(hwloc_const_bitmap_t bitmap);

struct rota_set_text {
	char text[CPU_SETSIZE * 5];
};

/* Such as "0-3,8", as taskset reads it. */
struct rota_set_text rota_set_text(const cpu_set_t *set);

#endif
