#include "tools/launch/pinning.h"

#include <stdio.h>

#include "topology/gpus.h"
#include "topology/share.h"

/* Otherwise every core is as near to a GPU as any other, and CUDA need not be started to ask. */
static bool has_distances(const struct rota_machine *machine)
{
	return hwloc_get_nbobjs_by_type(machine->topology, HWLOC_OBJ_NUMANODE) > 1 ||
	       hwloc_get_nbobjs_by_type(machine->topology, HWLOC_OBJ_PACKAGE) > 1;
}

static int share(struct rota_machine *machine, const struct rota_gpu_list *gpus, unsigned count,
		 struct launch_pinning *out, struct rota_error *err)
{
	const char *pci_bus_ids[ROTA_MAX_DEVICES] = { 0 };
	int rc = rota_machine_keep_runnable(machine, err);

	for (unsigned rank = 0; out->is_near_gpus && rank < count; rank++)
		pci_bus_ids[rank] = gpus->gpus[rank].pci_bus_id;
	if (!rc)
		rc = rota_share_cores(machine, pci_bus_ids, count, rota_cpu_quota_cores(),
				      out->placements, err);
	rota_machine_unload(machine);
	return rc;
}

static void leave_unpinned(unsigned count, struct launch_pinning *out)
{
	const cpu_set_t cpus = rota_runnable_cpus();

	for (unsigned rank = 0; rank < count; rank++)
		out->placements[rank] = (struct rota_placement){ .cpus = cpus, .core_count = 1 };
}

int launch_pinning_choose(const struct launch_options *options, struct launch_pinning *out,
			  struct rota_error *err)
{
	struct rota_machine machine;
	struct rota_gpu_list gpus;

	if (options->flags.values[FLAG_NO_PIN]) {
		leave_unpinned(options->rank_count, out);
		return ROTA_OK;
	}

	int rc = rota_machine_load(ROTA_MACHINE_CPUS, &machine, err);

	if (rc)
		return rc;
	out->is_near_gpus = has_distances(&machine) && rota_gpus_list(&gpus, NULL) == ROTA_OK &&
			    gpus.count >= options->rank_count;
	if (out->is_near_gpus) {
		rota_machine_unload(&machine);
		rc = rota_machine_load(ROTA_MACHINE_PCI, &machine, err);
	}
	return rc ? rc : share(&machine, &gpus, options->rank_count, out, err);
}

void launch_pinning_show(const struct launch_options *options, const struct launch_pinning *pinning)
{
	for (unsigned rank = 0; rank < options->rank_count; rank++) {
		const struct rota_placement *placement = &pinning->placements[rank];
		const bool has_node = CPU_COUNT(&placement->numa_nodes);
		char gpu[32] = "";

		if (pinning->is_near_gpus)
			snprintf(gpu, sizeof(gpu), ", near GPU:%u", rank);
		fprintf(stderr, "rota launch: rank %u on CPUs %s%s%s%s%s\n",
			launch_first_rank(options) + rank, rota_set_text(&placement->cpus).text,
			placement->exclusive ? "" : " (shared)", has_node ? ", NUMA node " : "",
			rota_set_text(&placement->numa_nodes).text, gpu);
	}
}
