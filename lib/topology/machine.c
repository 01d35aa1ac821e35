#include "topology/machine.h"

#include <errno.h>
#include <hwloc/glibc-sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"

#define KERNEL_MAX_CPUS 8192

cpu_set_t rota_set_from_bitmap(hwloc_const_bitmap_t bitmap)
{
	cpu_set_t set;

	hwloc_cpuset_to_glibc_sched_affinity(NULL, bitmap, &set, sizeof(set));
	return set;
}

struct rota_set_text rota_set_text(const cpu_set_t *set)
{
	struct rota_set_text out = { 0 };
	char *next = out.text;

	for (int member = 0; member < CPU_SETSIZE; member++) {
		bool follows = member > 0 && CPU_ISSET(member - 1, set);

		if (!CPU_ISSET(member, set) || (follows && CPU_ISSET(member + 1, set)))
			continue;
		if (next != out.text)
			*next++ = follows ? '-' : ',';
		next += sprintf(next, "%d", member);
	}
	return out;
}

cpu_set_t rota_runnable_cpus(void)
{
	/* The kernel refuses a mask that is shorter than its own. */
	cpu_set_t mask[KERNEL_MAX_CPUS / CPU_SETSIZE];

	if (sched_getaffinity(0, sizeof(mask), mask) != 0)
		CPU_ZERO(mask);
	return mask[0];
}

/*
 * Opening hwloc's plug-ins takes three times as long as reading a small machine, and only the
 * environment can turn them off. Linux's PCI discovery and a reader for XML are built in.
 */
static int init_without_plugins(hwloc_topology_t *topology)
{
	static const char variable[] = "HWLOC_PLUGINS_PATH";
	bool ours = !getenv(variable) && setenv(variable, "", 0) == 0;
	int rc = hwloc_topology_init(topology);

	if (ours)
		unsetenv(variable);
	return rc;
}

static void choose_what_to_load(hwloc_topology_t topology, enum rota_machine_detail detail)
{
	/* x86 and pci slowly repeat what Linux has told; the rest start drivers or dial X11. */
	static const char *const unwanted[] = { "x86", "pci", "cuda", "opencl", "gl" };

	for (size_t i = 0; i < ROTA_COUNT(unwanted); i++)
		hwloc_topology_set_components(topology, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST,
					      unwanted[i]);
#if HWLOC_API_VERSION >= 0x00020800
	hwloc_topology_set_flags(topology,
				 HWLOC_TOPOLOGY_FLAG_NO_MEMATTRS | HWLOC_TOPOLOGY_FLAG_NO_CPUKINDS);
#endif
	hwloc_topology_set_cache_types_filter(topology, HWLOC_TYPE_FILTER_KEEP_NONE);
	hwloc_topology_set_type_filter(topology, HWLOC_OBJ_L3CACHE, HWLOC_TYPE_FILTER_KEEP_ALL);
	if (detail == ROTA_MACHINE_PCI)
		hwloc_topology_set_type_filter(topology, HWLOC_OBJ_PCI_DEVICE,
					       HWLOC_TYPE_FILTER_KEEP_IMPORTANT);
	if (detail == ROTA_MACHINE_LINKS)
		hwloc_topology_set_io_types_filter(topology, HWLOC_TYPE_FILTER_KEEP_IMPORTANT);
}

/* hwloc would read these variables itself, but pass over a bad value without a word. */
static int load_from_source(hwloc_topology_t topology, struct rota_error *err)
{
	const char *synthetic = getenv("HWLOC_SYNTHETIC");
	const char *file = getenv("HWLOC_XMLFILE");

	if (synthetic && synthetic[0]) {
		if (hwloc_topology_set_synthetic(topology, synthetic) ||
		    hwloc_topology_load(topology))
			return rota_fail(err, ROTA_INVALID_ARGUMENT,
					 "HWLOC_SYNTHETIC is '%s'; expected the likes of "
					 "'pack:2 numa:1 core:8 pu:2'",
					 synthetic);
	} else if (file && file[0]) {
		if (hwloc_topology_set_xml(topology, file) || hwloc_topology_load(topology))
			return rota_fail(
				err, ROTA_INVALID_ARGUMENT,
				"HWLOC_XMLFILE is '%s', which is missing or is not a topology "
				"that hwloc " HWLOC_VERSION " reads",
				file);
	} else if (hwloc_topology_load(topology) != 0) {
		return rota_fail_errno(err, errno, "load this host's topology");
	}
	return ROTA_OK;
}

static int load(struct rota_machine *machine, enum rota_machine_detail detail,
		struct rota_error *err)
{
	choose_what_to_load(machine->topology, detail);

	int rc = load_from_source(machine->topology, err);

	if (rc != ROTA_OK)
		return rc;
	machine->allowed =
		rota_set_from_bitmap(hwloc_topology_get_allowed_cpuset(machine->topology));
	if (CPU_COUNT(&machine->allowed) == 0)
		return rota_fail(err, ROTA_FAILED_PRECONDITION,
				 "no allowed CPU has a number below %d", CPU_SETSIZE);
	return ROTA_OK;
}

int rota_machine_load(enum rota_machine_detail detail, struct rota_machine *out,
		      struct rota_error *err)
{
	int rc = detail == ROTA_MACHINE_LINKS ? hwloc_topology_init(&out->topology)
					      : init_without_plugins(&out->topology);

	if (rc != 0)
		return rota_fail_errno(err, errno, "start hwloc");
	rc = load(out, detail, err);
	if (rc != ROTA_OK)
		rota_machine_unload(out);
	return rc;
}

void rota_machine_unload(struct rota_machine *machine)
{
	hwloc_topology_destroy(machine->topology);
}

int rota_machine_keep_runnable(struct rota_machine *machine, struct rota_error *err)
{
	cpu_set_t runnable = rota_runnable_cpus();

	CPU_AND(&runnable, &runnable, &machine->allowed);
	if (CPU_COUNT(&runnable) == 0)
		return rota_fail(err, ROTA_FAILED_PRECONDITION,
				 "this process may run on none of the topology's CPUs; "
				 "check its affinity mask, HWLOC_XMLFILE and HWLOC_SYNTHETIC");
	machine->allowed = runnable;
	return ROTA_OK;
}

hwloc_obj_t rota_machine_home_of(const struct rota_machine *machine, const char *pci_bus_id)
{
	hwloc_obj_t device = hwloc_get_pcidev_by_busidstring(machine->topology, pci_bus_id);

	return device ? hwloc_get_non_io_ancestor_obj(machine->topology, device)
		      : hwloc_get_root_obj(machine->topology);
}
