#include "topology/placement.h"

#include <errno.h>
#include <linux/mempolicy.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <rota/job.h>

#include "base/error.h"
#include "topology/cgroup.h"
#include "topology/gpus.h"
#include "topology/share.h"

static int fail_missing_gpu(struct rota_device_id device, const char *cause, struct rota_error *err)
{
	return rota_fail(err, ROTA_FAILED_PRECONDITION,
			 "%s is not available: %s; pass --cpu to run GPU:n as CPU:n",
			 rota_device_text(device).text, cause);
}

/* Fills @gpus, which starts empty, only if a device needs it. @pci_bus_ids point into it. */
static int find_gpus(const struct rota_device_id *devices, unsigned count,
		     struct rota_gpu_list *gpus, const char **pci_bus_ids, struct rota_error *err)
{
	struct rota_error cause;

	for (unsigned i = 0; i < count; i++) {
		if (devices[i].type != ROTA_DEVICE_GPU)
			continue;
		if (gpus->count == 0 && rota_gpus_list(gpus, &cause) != ROTA_OK)
			return fail_missing_gpu(devices[i], cause.message, err);
		if (devices[i].index >= gpus->count) {
			rota_error_set(&cause, ROTA_NOT_FOUND, "CUDA shows %u GPU%s", gpus->count,
				       gpus->count == 1 ? "" : "s");
			return fail_missing_gpu(devices[i], cause.message, err);
		}
		pci_bus_ids[i] = gpus->gpus[devices[i].index].pci_bus_id;
	}
	return ROTA_OK;
}

int rota_place_workers(const struct rota_device_id *devices, unsigned count,
		       struct rota_placement *out, struct rota_error *err)
{
	const char *pci_bus_ids[ROTA_MAX_DEVICES] = { 0 };
	struct rota_gpu_list gpus = { 0 };
	struct rota_machine machine;

	if (count > ROTA_MAX_DEVICES)
		return rota_fail(err, ROTA_INVALID_ARGUMENT, "%u workers; the limit is %d", count,
				 ROTA_MAX_DEVICES);

	int rc = find_gpus(devices, count, &gpus, pci_bus_ids, err);

	if (rc != ROTA_OK)
		return rc;
	rc = rota_machine_load(gpus.count ? ROTA_MACHINE_PCI : ROTA_MACHINE_CPUS, &machine, err);
	if (rc != ROTA_OK)
		return rc;
	rc = rota_machine_keep_runnable(&machine, err);
	if (rc == ROTA_OK)
		rc = rota_share_cores(&machine, pci_bus_ids, count, rota_cpu_quota_cores(), out,
				      err);
	rota_machine_unload(&machine);
	return rc;
}

/*
 * Only a preference, so a full node spills over, and containers that refuse the calls lose little:
 * pages then go to the node of the core that first touches them.
 */
static void prefer_memory(const cpu_set_t *numa_nodes)
{
	int mode = MPOL_DEFAULT;

	syscall(SYS_get_mempolicy, &mode, NULL, 0UL, NULL, 0UL);
	mode &= ~MPOL_MODE_FLAGS;
	if (mode == MPOL_BIND || mode == MPOL_INTERLEAVE)
		return; /* the user has chosen, with numactl or the like */
	if (CPU_COUNT(numa_nodes) == 1)
		syscall(SYS_set_mempolicy, MPOL_PREFERRED, numa_nodes, (unsigned long)CPU_SETSIZE);
	else
		syscall(SYS_set_mempolicy, MPOL_LOCAL, NULL, 0UL);
}

int rota_placement_apply(const struct rota_placement *placement, struct rota_error *err)
{
	if (sched_setaffinity(0, sizeof(placement->cpus), &placement->cpus) == 0) {
		prefer_memory(&placement->numa_nodes);
		return ROTA_OK;
	}

	int cause = errno;
	struct rota_set_text cpus = rota_set_text(&placement->cpus);

	if (cause == EINVAL)
		return rota_fail(err, ROTA_FAILED_PRECONDITION,
				 "bind to CPUs %s: this process may no longer run on any of them",
				 cpus.text);
	return rota_fail_errno(err, cause, "bind to CPUs %s", cpus.text);
}

double rota_cpu_quota_cores(void)
{
	const char *root = getenv("ROTA_CGROUP_ROOT");

	return rota_cgroup_quota_cores(root && root[0] ? root : "/sys/fs/cgroup",
				       "/proc/self/cgroup");
}

bool rota_quota_forbids_spinning(double quota_cores, unsigned process_count)
{
	if (quota_cores <= 0 || quota_cores >= process_count)
		return false;

	cpu_set_t runnable = rota_runnable_cpus();

	return quota_cores < CPU_COUNT(&runnable);
}
