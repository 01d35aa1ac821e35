/* rota topo, for people. */
#include <stdio.h>

#include "tools/topo.h"

#define GIB (1024.0 * 1024 * 1024)

static struct rota_set_text bitmap_text(hwloc_const_bitmap_t bitmap)
{
	cpu_set_t set = rota_set_from_bitmap(bitmap);

	return rota_set_text(&set);
}

static void print_machine(const struct rota_survey *survey)
{
	hwloc_topology_t topology = survey->machine.topology;
	hwloc_obj_t object = NULL;

	printf("Machine%s\n", survey->this_host ? "" : " (not this host)");
	while ((object = hwloc_get_next_obj_by_type(topology, HWLOC_OBJ_PACKAGE, object))) {
		const char *model = hwloc_obj_get_info_by_name(object, "CPUModel");
		int cores = hwloc_get_nbobjs_inside_cpuset_by_type(topology, object->cpuset,
								   HWLOC_OBJ_CORE);

		printf("  package %u    CPUs %s  %d core%s%s%s\n", object->logical_index,
		       bitmap_text(object->cpuset).text, cores, cores == 1 ? "" : "s",
		       model ? "  " : "", model ? model : "");
	}
	while ((object = hwloc_get_next_obj_by_type(topology, HWLOC_OBJ_NUMANODE, object)))
		printf("  NUMA node %u  CPUs %s  %.1f GiB\n", object->os_index,
		       hwloc_bitmap_iszero(object->cpuset) ? "none"
							   : bitmap_text(object->cpuset).text,
		       (double)object->attr->numanode.local_memory / GIB);
	printf("  allowed      CPUs %s\n", rota_set_text(&survey->machine.allowed).text);
}

static void print_gpus(const struct rota_survey *survey)
{
	printf("\nGPUs\n");
	if (survey->gpus.count == 0)
		printf("  none: %s\n", survey->why_no_gpus.message);
	for (unsigned i = 0; i < survey->gpus.count; i++) {
		const struct rota_gpu *gpu = &survey->gpus.gpus[i];
		hwloc_obj_t home = rota_machine_home_of(&survey->machine, gpu->pci_bus_id);

		printf("  GPU:%-3u %s  NUMA node %s  %s", i, gpu->pci_bus_id,
		       bitmap_text(home->nodeset).text, gpu->name);
		if (gpu->memory_bytes)
			printf("  %.1f GiB", (double)gpu->memory_bytes / GIB);
		putchar('\n');
	}
}

static void print_link(struct rota_link link, const cpu_set_t *peers)
{
	static const char *const descriptions[] = {
		[ROTA_LINK_NVLINK] = "NVLink",
		[ROTA_LINK_PCIE_SWITCH] = "a PCIe switch",
		[ROTA_LINK_HOST_BRIDGE] = "a PCIe host bridge",
		[ROTA_LINK_SAME_NODE] = "PCIe within a NUMA node",
		[ROTA_LINK_ACROSS_NODES] = "PCIe across NUMA nodes",
		[ROTA_LINK_UNKNOWN] = "an unknown path",
	};

	printf("to %s by %s", rota_set_text(peers).text, descriptions[link.kind]);
	if (link.megabytes_per_second)
		printf(" at %g GB/s", (double)link.megabytes_per_second / 1000);
}

/* One line, on which peers with the same kind of link stand together. */
static void print_links_of(const struct rota_survey *survey, unsigned gpu)
{
	const struct rota_gpu *gpus = survey->gpus.gpus;
	struct rota_link links[ROTA_MAX_GPUS];
	cpu_set_t shown = { 0 };

	for (unsigned i = 0; i < survey->gpus.count; i++)
		links[i] = rota_link_between(&survey->machine, gpus[gpu].pci_bus_id,
					     gpus[i].pci_bus_id);
	printf("  GPU:%-3u ", gpu);
	for (unsigned first = 0; first < survey->gpus.count; first++) {
		cpu_set_t peers = { 0 };

		if (first == gpu || CPU_ISSET(first, &shown))
			continue;
		for (unsigned i = first; i < survey->gpus.count; i++)
			if (i != gpu && links[i].kind == links[first].kind &&
			    links[i].megabytes_per_second == links[first].megabytes_per_second)
				CPU_SET(i, &peers);
		fputs(CPU_COUNT(&shown) ? "; " : "", stdout);
		print_link(links[first], &peers);
		CPU_OR(&shown, &shown, &peers);
	}
	putchar('\n');
}

static void print_workers(const struct rota_survey *survey)
{
	printf("\nWorkers\n");
	for (unsigned i = 0; i < survey->worker_count; i++) {
		const struct rota_placement *placement = &survey->placements[i];

		printf("  %-7s NUMA node %s  %u thread%s  CPUs %s%s\n",
		       rota_device_text(survey->devices[i]).text,
		       rota_set_text(&placement->numa_nodes).text, placement->core_count,
		       placement->core_count == 1 ? " " : "s", rota_set_text(&placement->cpus).text,
		       placement->exclusive ? "" : " (shared)");
	}
}

void rota_survey_print_text(const struct rota_survey *survey)
{
	print_machine(survey);
	print_gpus(survey);
	if (survey->gpus.count > 1) {
		printf("\nLinks\n");
		for (unsigned i = 0; i < survey->gpus.count; i++)
			print_links_of(survey, i);
	}
	print_workers(survey);
	printf("\nReactor  %s\n", survey->reactor);
	printf("Waiting  %s: %s\n", survey->waiting, survey->waiting_reason);
}
