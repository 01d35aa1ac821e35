/* rota topo, for programs. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "tools/tensor_json.h"
#include "tools/topo.h"

static const char *comma_unless(bool first)
{
	return first ? "" : ", ";
}

/* Each of these prints a member that follows another. */
static void print_string(const char *key, const char *text)
{
	printf(", \"%s\": ", key);
	if (text && text[0])
		rota_json_print_string(stdout, text, strlen(text));
	else
		fputs("null", stdout);
}

static void print_amount(const char *key, uint64_t amount_if_known)
{
	if (amount_if_known)
		printf(", \"%s\": %" PRIu64, key, amount_if_known);
	else
		print_string(key, NULL);
}

static void print_set(const char *key, cpu_set_t set)
{
	unsigned printed = 0;

	printf(", \"%s\": [", key);
	for (int member = 0; member < CPU_SETSIZE; member++)
		if (CPU_ISSET(member, &set))
			printf("%s%d", comma_unless(printed++ == 0), member);
	putchar(']');
}

static void print_machine(hwloc_topology_t topology)
{
	hwloc_obj_t object = NULL;

	fputs(", \"packages\": [", stdout);
	while ((object = hwloc_get_next_obj_by_type(topology, HWLOC_OBJ_PACKAGE, object))) {
		printf("%s{\"index\": %u, \"cores\": %d", comma_unless(!object->prev_cousin),
		       object->logical_index,
		       hwloc_get_nbobjs_inside_cpuset_by_type(topology, object->cpuset,
							      HWLOC_OBJ_CORE));
		print_string("model", hwloc_obj_get_info_by_name(object, "CPUModel"));
		print_set("cpus", rota_set_from_bitmap(object->cpuset));
		putchar('}');
	}
	fputs("], \"numa_nodes\": [", stdout);
	while ((object = hwloc_get_next_obj_by_type(topology, HWLOC_OBJ_NUMANODE, object))) {
		printf("%s{\"index\": %u", comma_unless(!object->prev_cousin), object->os_index);
		print_amount("memory_bytes", object->attr->numanode.local_memory);
		print_set("cpus", rota_set_from_bitmap(object->cpuset));
		putchar('}');
	}
	putchar(']');
}

static void print_links(const struct rota_survey *survey, unsigned gpu)
{
	static const char *const kinds[] = {
		[ROTA_LINK_NVLINK] = "nvlink",
		[ROTA_LINK_PCIE_SWITCH] = "pcie_switch",
		[ROTA_LINK_HOST_BRIDGE] = "host_bridge",
		[ROTA_LINK_SAME_NODE] = "same_node",
		[ROTA_LINK_ACROSS_NODES] = "across_nodes",
		[ROTA_LINK_UNKNOWN] = "unknown",
	};
	const struct rota_gpu *gpus = survey->gpus.gpus;
	unsigned printed = 0;

	fputs(", \"links\": [", stdout);
	for (unsigned peer = 0; peer < survey->gpus.count; peer++) {
		if (peer == gpu)
			continue;

		struct rota_link link = rota_link_between(&survey->machine, gpus[gpu].pci_bus_id,
							  gpus[peer].pci_bus_id);

		printf("%s{\"to\": \"GPU:%u\"", comma_unless(printed++ == 0), peer);
		print_string("kind", kinds[link.kind]);
		print_amount("megabytes_per_second", link.megabytes_per_second);
		putchar('}');
	}
	putchar(']');
}

static void print_gpus(const struct rota_survey *survey)
{
	fputs(", \"gpus\": [", stdout);
	for (unsigned i = 0; i < survey->gpus.count; i++) {
		const struct rota_gpu *gpu = &survey->gpus.gpus[i];
		hwloc_obj_t home = rota_machine_home_of(&survey->machine, gpu->pci_bus_id);

		printf("%s{\"device\": \"GPU:%u\"", comma_unless(i == 0), i);
		print_string("name", gpu->name);
		print_string("uuid", gpu->uuid);
		print_string("pci_bus_id", gpu->pci_bus_id);
		print_amount("memory_bytes", gpu->memory_bytes);
		print_set("numa_nodes", rota_set_from_bitmap(home->nodeset));
		print_links(survey, i);
		putchar('}');
	}
	putchar(']');
	print_string("why_no_gpus", survey->gpus.count ? NULL : survey->why_no_gpus.message);
}

static void print_workers(const struct rota_survey *survey)
{
	fputs(", \"workers\": [", stdout);
	for (unsigned i = 0; i < survey->worker_count; i++) {
		const struct rota_placement *placement = &survey->placements[i];

		printf("%s{\"device\": \"%s\"", comma_unless(i == 0),
		       rota_device_text(survey->devices[i]).text);
		print_set("cpus", placement->cpus);
		print_set("numa_nodes", placement->numa_nodes);
		printf(", \"threads\": %u, \"exclusive\": %s}", placement->core_count,
		       placement->exclusive ? "true" : "false");
	}
	putchar(']');
}

void rota_survey_print_json(const struct rota_survey *survey)
{
	printf("{\"this_host\": %s", survey->this_host ? "true" : "false");
	print_machine(survey->machine.topology);
	print_set("allowed_cpus", survey->machine.allowed);
	print_gpus(survey);
	print_workers(survey);
	print_string("reactor", survey->reactor);
	if (survey->quota_cores > 0)
		printf(", \"quota_cores\": %g", survey->quota_cores);
	else
		print_string("quota_cores", NULL);
	print_string("waiting", survey->waiting);
	print_string("waiting_reason", survey->waiting_reason);
	puts("}");
}
