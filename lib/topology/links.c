#include "topology/links.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/compiler.h"

#define PCI_VENDOR_NVIDIA 0x10de
#define PCI_BASE_CLASS_DISPLAY 0x03

static int index_in(const struct hwloc_distances_s *matrix, hwloc_obj_t pci_device)
{
	for (unsigned i = 0; i < matrix->nbobjs; i++)
		if (matrix->objs[i] == pci_device || matrix->objs[i]->parent == pci_device)
			return (int)i;
	return -1;
}

static uint64_t bandwidth(const struct hwloc_distances_s *matrix, int from, int to)
{
	return matrix->values[from * (int)matrix->nbobjs + to];
}

static uint64_t bandwidth_to_switches(const struct hwloc_distances_s *matrix, int from)
{
	uint64_t total = 0;

	for (int i = 0; i < (int)matrix->nbobjs; i++)
		if (matrix->objs[i]->subtype && strcmp(matrix->objs[i]->subtype, "NVSwitch") == 0)
			total += bandwidth(matrix, from, i);
	return total;
}

/* Direct links, plus what both have to the NVSwitches, which form one fabric. */
static uint64_t nvlink_bandwidth(hwloc_topology_t topology, hwloc_obj_t a, hwloc_obj_t b)
{
	struct hwloc_distances_s *matrix;
	unsigned count = 1;
	uint64_t total = 0;

	if (hwloc_distances_get_by_name(topology, "NVLinkBandwidth", &count, &matrix, 0) != 0 ||
	    count == 0)
		return 0;

	int from = index_in(matrix, a);
	int to = index_in(matrix, b);

	if (from >= 0 && to >= 0)
		total = bandwidth(matrix, from, to) +
			ROTA_LESSER(bandwidth_to_switches(matrix, from),
				    bandwidth_to_switches(matrix, to));
	hwloc_distances_release(topology, matrix);
	return total;
}

/* hwloc_get_common_ancestor_obj() does not take I/O objects. */
static hwloc_obj_t common_bridge(hwloc_obj_t a, hwloc_obj_t b)
{
	for (a = a->parent; a->type == HWLOC_OBJ_BRIDGE; a = a->parent)
		for (hwloc_obj_t above = b->parent; above; above = above->parent)
			if (above == a)
				return a;
	return NULL;
}

static enum rota_link_kind pcie_path(hwloc_topology_t topology, hwloc_obj_t a, hwloc_obj_t b)
{
	hwloc_obj_t bridge = common_bridge(a, b);

	if (bridge)
		return bridge->attr->bridge.upstream_type == HWLOC_OBJ_BRIDGE_HOST
			       ? ROTA_LINK_HOST_BRIDGE
			       : ROTA_LINK_PCIE_SWITCH;
	return hwloc_bitmap_isequal(hwloc_get_non_io_ancestor_obj(topology, a)->nodeset,
				    hwloc_get_non_io_ancestor_obj(topology, b)->nodeset)
		       ? ROTA_LINK_SAME_NODE
		       : ROTA_LINK_ACROSS_NODES;
}

struct rota_link rota_link_between(const struct rota_machine *machine, const char *pci_bus_id,
				   const char *other_pci_bus_id)
{
	hwloc_obj_t a = hwloc_get_pcidev_by_busidstring(machine->topology, pci_bus_id);
	hwloc_obj_t b = hwloc_get_pcidev_by_busidstring(machine->topology, other_pci_bus_id);

	if (!a || !b)
		return (struct rota_link){ .kind = ROTA_LINK_UNKNOWN };

	uint64_t speed = nvlink_bandwidth(machine->topology, a, b);

	return (struct rota_link){
		.kind = speed ? ROTA_LINK_NVLINK : pcie_path(machine->topology, a, b),
		.megabytes_per_second = speed,
	};
}

/* From the device, or from what CUDA, NVML or OpenCL recorded under it. */
static const char *info_of(hwloc_obj_t pci_device, const char *key, const char *otherwise)
{
	const char *value = hwloc_obj_get_info_by_name(pci_device, key);

	for (hwloc_obj_t child = pci_device->io_first_child; child && !value;
	     child = child->next_sibling)
		value = hwloc_obj_get_info_by_name(child, key);
	return value ? value : otherwise;
}

static void describe_gpu(hwloc_obj_t device, struct rota_gpu *gpu)
{
	const struct hwloc_pcidev_attr_s *pci = &device->attr->pcidev;

	snprintf(gpu->name, sizeof(gpu->name), "%s",
		 info_of(device, "GPUModel", info_of(device, "PCIDevice", "NVIDIA GPU")));
	snprintf(gpu->uuid, sizeof(gpu->uuid), "%s", info_of(device, "NVIDIAUUID", ""));
	snprintf(gpu->pci_bus_id, sizeof(gpu->pci_bus_id), "%04X:%02X:%02X.%X", pci->domain,
		 pci->bus, pci->dev, pci->func);
	gpu->memory_bytes = strtoull(info_of(device, "CUDAGlobalMemorySize", "0"), NULL, 10) * 1024;
}

static int compare_bus_ids(const void *a, const void *b)
{
	return strcmp(((const struct rota_gpu *)a)->pci_bus_id,
		      ((const struct rota_gpu *)b)->pci_bus_id);
}

void rota_gpus_of_topology(const struct rota_machine *machine, struct rota_gpu_list *out)
{
	hwloc_obj_t device = NULL;

	out->count = 0;
	while (out->count < ROTA_MAX_GPUS &&
	       (device = hwloc_get_next_pcidev(machine->topology, device)))
		if (device->attr->pcidev.vendor_id == PCI_VENDOR_NVIDIA &&
		    device->attr->pcidev.class_id >> 8 == PCI_BASE_CLASS_DISPLAY)
			describe_gpu(device, &out->gpus[out->count++]);
	qsort(out->gpus, out->count, sizeof(*out->gpus), compare_bus_ids);
}
