#include "tools/bench/machine.h"

#include <stdio.h>
#include <string.h>
#include <sys/utsname.h>
#include <time.h>
#ifdef __x86_64__
#include <cpuid.h>
#endif

#include "base/compiler.h"
#include "topology/machine.h"

#define GIB (1024.0 * 1024 * 1024)
#define STATE(machine, fact, ...) \
	snprintf((machine)->facts[fact], sizeof((machine)->facts[fact]), __VA_ARGS__)

/* False where the CPU does not say. */
static bool is_virtual(void)
{
#ifdef __x86_64__
	unsigned eax, ebx, ecx, edx;

	return __get_cpuid(1, &eax, &ebx, &ecx, &edx) && ecx >> 31;
#else
	return false;
#endif
}

static void describe_cpu(hwloc_topology_t topology, struct bench_machine *out)
{
	hwloc_obj_t package = hwloc_get_obj_by_type(topology, HWLOC_OBJ_PACKAGE, 0);
	const char *model = package ? hwloc_obj_get_info_by_name(package, "CPUModel") : NULL;
	int length = model ? (int)strlen(model) : 0;

	while (length > 0 && model[length - 1] == ' ')
		length--;
	STATE(out, BENCH_CPU, "%.*s%s%s", length, length ? model : "", length ? "" : "Unknown CPU",
	      is_virtual() ? ", in a virtual machine" : "");
}

static void describe_topology(hwloc_topology_t topology, struct bench_machine *out)
{
	static const struct {
		hwloc_obj_type_t type;
		const char *noun;
	} levels[] = {
		{ HWLOC_OBJ_PACKAGE, "package" },  { HWLOC_OBJ_NUMANODE, "NUMA node" },
		{ HWLOC_OBJ_L3CACHE, "L3 cache" }, { HWLOC_OBJ_CORE, "core" },
		{ HWLOC_OBJ_PU, "CPU" },
	};
	char text[128];
	int length = 0;

	for (size_t i = 0; i < ROTA_COUNT(levels); i++) {
		const int count = hwloc_get_nbobjs_by_type(topology, levels[i].type);

		length += sprintf(text + length, "%d %s%s, ", count, levels[i].noun,
				  count == 1 ? "" : "s");
	}
	STATE(out, BENCH_TOPOLOGY, "%s%.1f GiB", text,
	      (double)hwloc_get_root_obj(topology)->total_memory / GIB);
}

/* The smallest part of the machine that has all of @cpus. */
static const char *shared_by(hwloc_topology_t topology, const cpu_set_t *cpus)
{
	hwloc_obj_t part = NULL;

	for (unsigned cpu = 0; cpu < CPU_SETSIZE; cpu++) {
		hwloc_obj_t pu =
			CPU_ISSET(cpu, cpus) ? hwloc_get_pu_obj_by_os_index(topology, cpu) : NULL;

		if (pu)
			part = part ? hwloc_get_common_ancestor_obj(topology, part, pu) : pu;
	}
	for (; part; part = part->parent) {
		if (part->type == HWLOC_OBJ_CORE)
			return "on one core";
		if (part->type == HWLOC_OBJ_L3CACHE)
			return "under one L3 cache";
		if (part->type == HWLOC_OBJ_PACKAGE)
			return "in one package";
	}
	return "across packages";
}

int bench_describe_machine(struct bench_machine *out, struct rota_error *err)
{
	const cpu_set_t cpus = rota_runnable_cpus();
	const time_t now = time(NULL);
	struct utsname system = { 0 };
	struct rota_machine machine;
	struct tm date;
	int rc = rota_machine_load(ROTA_MACHINE_CPUS, &machine, err);

	if (rc)
		return rc;
	describe_cpu(machine.topology, out);
	describe_topology(machine.topology, out);
	STATE(out, BENCH_CPUS_USED, "CPUs %.100s, %s", rota_set_text(&cpus).text,
	      shared_by(machine.topology, &cpus));
	rota_machine_unload(&machine);
	uname(&system);
	STATE(out, BENCH_SYSTEM, "Linux %s, %s", system.release, system.machine);
	STATE(out, BENCH_RELEASE, "rota %s", PACKAGE_VERSION);
	strftime(out->facts[BENCH_DATE], sizeof(out->facts[BENCH_DATE]), "%F %R UTC",
		 gmtime_r(&now, &date));
	return ROTA_OK;
}
