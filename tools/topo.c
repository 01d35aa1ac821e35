/* rota topo: the machine as rota sees it, and where it would put each worker. */
#include "tools/topo.h"

#include <stdio.h>

#include "base/error.h"
#include "reactor/reactor.h"
#include "tools/command.h"
#include "tools/count.h"
#include "topology/share.h"
#include "transport/waiting.h"

static const char usage[] =
	"Usage: rota topo [--workers N] [--json]\n\n"
	"Shows devices, links, and where each worker would be pinned.\n\n"
	"  --workers N  Plan for N workers, the first ones on the GPUs. The default is one for\n"
	"               each GPU, or else for each NUMA node, and two if there are two cores\n"
	"  --json       Print one JSON object\n\n"
	"To plan for another machine, set HWLOC_XMLFILE to the file that `lstopo FILE.xml` wrote\n"
	"there.\n";

/* Objects of @type that have an allowed CPU. */
static unsigned count_allowed(const struct rota_machine *machine, hwloc_obj_type_t type)
{
	int depth = hwloc_get_type_or_below_depth(machine->topology, type);
	hwloc_obj_t object = NULL;
	unsigned count = 0;

	while ((object = hwloc_get_next_obj_by_depth(machine->topology, depth, object))) {
		cpu_set_t cpus = rota_set_from_bitmap(object->cpuset);

		CPU_AND(&cpus, &cpus, &machine->allowed);
		count += CPU_COUNT(&cpus) > 0;
	}
	return count;
}

static unsigned default_worker_count(const struct rota_survey *survey)
{
	unsigned nodes = count_allowed(&survey->machine, HWLOC_OBJ_NUMANODE);
	unsigned cores = count_allowed(&survey->machine, HWLOC_OBJ_CORE);

	if (survey->gpus.count > 0)
		return survey->gpus.count;
	return ROTA_LESSER(ROTA_GREATER(nodes, 2), ROTA_LESSER(cores, ROTA_MAX_DEVICES));
}

/* Another machine's plan owes nothing to this one's GPUs or affinity mask. */
static int find_devices(struct rota_survey *survey, struct rota_error *err)
{
	survey->this_host = hwloc_topology_is_thissystem(survey->machine.topology);
	if (survey->this_host)
		return rota_machine_keep_runnable(&survey->machine, err);
	rota_gpus_of_topology(&survey->machine, &survey->gpus);
	rota_error_set(&survey->why_no_gpus, ROTA_NOT_FOUND, "the topology has no NVIDIA GPU");
	return ROTA_OK;
}

static int place_workers(struct rota_survey *survey, struct rota_error *err)
{
	const char *pci_bus_ids[ROTA_MAX_DEVICES] = { 0 };
	unsigned gpu_count = survey->gpus.count;

	if (survey->worker_count == 0)
		survey->worker_count = default_worker_count(survey);
	for (unsigned i = 0; i < survey->worker_count; i++) {
		if (i < gpu_count) {
			survey->devices[i] = (struct rota_device_id){ ROTA_DEVICE_GPU, i, 0 };
			pci_bus_ids[i] = survey->gpus.gpus[i].pci_bus_id;
		} else {
			survey->devices[i] =
				(struct rota_device_id){ ROTA_DEVICE_CPU, i - gpu_count, 0 };
		}
	}
	survey->quota_cores = rota_cpu_quota_cores();
	return rota_share_cores(&survey->machine, pci_bus_ids, survey->worker_count,
				survey->quota_cores, survey->placements, err);
}

static int explain_waiting(struct rota_survey *survey, struct rota_error *err)
{
	char *reason = survey->waiting_reason;
	size_t size = sizeof(survey->waiting_reason);
	struct rota_spinning spinning;
	unsigned sharing = 0;
	int rc = rota_spinning_decide(survey->worker_count + 1, &spinning, err); /* and a client */

	for (unsigned i = 0; i < survey->worker_count; i++)
		sharing += !survey->placements[i].exclusive;
	if (!spinning.allowed) {
		survey->waiting = "sleep";
		snprintf(reason, size, "%s", spinning.reason);
	} else if (sharing > 0) {
		survey->waiting = "yield";
		snprintf(reason, size, "%u of %u workers share their CPUs", sharing,
			 survey->worker_count);
	} else {
		survey->waiting = "spin";
		snprintf(reason, size,
			 "each worker has CPUs of its own, and no quota is in the way");
	}
	return rc;
}

static int find_reactor(struct rota_survey *survey, struct rota_error *err)
{
	struct rota_reactor *reactor;
	int rc = rota_reactor_open(ROTA_REACTOR_DEFAULT, &reactor, err);

	if (rc != ROTA_OK)
		return rc;
	snprintf(survey->reactor, sizeof(survey->reactor), "%s", rota_reactor_describe(reactor));
	rota_reactor_close(reactor);
	return ROTA_OK;
}

static int survey_and_print(struct rota_survey *survey, bool json, struct rota_error *err)
{
	/* First, since it forks and hwloc's plug-ins may start threads. Having no GPU is no error.
	 */
	rota_gpus_list(&survey->gpus, &survey->why_no_gpus);

	int rc = rota_machine_load(ROTA_MACHINE_LINKS, &survey->machine, err);

	if (rc != ROTA_OK)
		return rc;
	rc = find_devices(survey, err);
	if (rc == ROTA_OK)
		rc = place_workers(survey, err);
	if (rc == ROTA_OK)
		rc = find_reactor(survey, err);
	if (rc == ROTA_OK)
		rc = explain_waiting(survey, err);
	if (rc == ROTA_OK)
		(json ? rota_survey_print_json : rota_survey_print_text)(survey);
	rota_machine_unload(&survey->machine);
	return rc;
}

int rota_topo_main(int argc, char **argv)
{
	static const struct option known[] = {
		{ "workers", required_argument, NULL, 'w' },
		{ "json", no_argument, NULL, 'j' },
		{ "help", no_argument, NULL, 'h' },
		{ 0 },
	};
	uint64_t workers = 0;
	bool json = false;

	for (int option; (option = rota_command_option(argc, argv, "h", known)) != -1;) {
		if (option == 'h') {
			fputs(usage, stdout);
			return ROTA_EXIT_OK;
		}
		if (option == 'j')
			json = true;
		else if (option != 'w' ||
			 rota_command_count("--workers", optarg, ROTA_MAX_DEVICES, &workers) != 0)
			return ROTA_EXIT_USAGE;
	}
	if (optind < argc)
		return rota_command_misuse("unexpected argument '%s'", argv[optind]);

	struct rota_survey survey = { .worker_count = (unsigned)workers };
	struct rota_error err;

	return survey_and_print(&survey, json, &err) == ROTA_OK ? ROTA_EXIT_OK
								: rota_command_report(&err);
}
