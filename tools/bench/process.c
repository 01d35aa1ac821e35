#include "tools/bench/process.h"

#include <dirent.h>
#include <errno.h>
#include <hwloc.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/process.h"

/* The first allowed CPU of each core in turn, or if @type is the PU, each allowed CPU. */
static void choose_two(hwloc_topology_t topology, hwloc_obj_type_t type, const cpu_set_t *allowed,
		       cpu_set_t *chosen)
{
	hwloc_obj_t object = NULL;

	CPU_ZERO(chosen);
	while (CPU_COUNT(chosen) < 2 &&
	       (object = hwloc_get_next_obj_by_type(topology, type, object))) {
		int cpu = hwloc_bitmap_first(object->cpuset);

		while (cpu >= 0 && !CPU_ISSET(cpu, allowed))
			cpu = hwloc_bitmap_next(object->cpuset, cpu);
		if (cpu >= 0)
			CPU_SET(cpu, chosen);
	}
}

static int confine(hwloc_topology_t topology, struct rota_error *err)
{
	cpu_set_t allowed, chosen;

	if (hwloc_topology_load(topology) != 0 ||
	    sched_getaffinity(0, sizeof(allowed), &allowed) != 0)
		return rota_fail_errno(err, errno, "list the allowed CPUs");
	choose_two(topology, HWLOC_OBJ_CORE, &allowed, &chosen);
	if (CPU_COUNT(&chosen) < 2)
		choose_two(topology, HWLOC_OBJ_PU, &allowed, &chosen);
	if (CPU_COUNT(&chosen) < 2)
		return rota_fail(err, ROTA_FAILED_PRECONDITION, "needs two CPUs, and may use one");
	if (sched_setaffinity(0, sizeof(chosen), &chosen) != 0)
		return rota_fail_errno(err, errno, "bind to two CPUs");
	return ROTA_OK;
}

int bench_confine(struct rota_error *err)
{
	hwloc_topology_t topology;
	int rc;

	if (hwloc_topology_init(&topology) != 0)
		return rota_fail_memory(err);
	rc = confine(topology, err);
	hwloc_topology_destroy(topology);
	return rc;
}

pid_t bench_fork(int death_signal)
{
	pid_t parent = getpid(), child;

	fflush(stdout);
	child = fork();
	if (child == 0 && (prctl(PR_SET_PDEATHSIG, death_signal) != 0 || getppid() != parent))
		_exit(EXIT_FAILURE);
	return child;
}

int bench_serve_pair(int (*serve)(struct bench_server *server), bench_work *work, void *context)
{
	struct bench_server server = { .work = work, .context = context };
	pid_t child;
	int status;

	server.pair = mmap(NULL, sizeof(*server.pair), PROT_READ | PROT_WRITE,
			   MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (server.pair == MAP_FAILED)
		return bench_give_up("cannot map shared memory");
	bench_pair_init(server.pair);
	child = bench_fork(SIGKILL);
	server.side = child == 0;
	status = child < 0 ? bench_give_up("cannot fork") : serve(&server);
	if (child == 0)
		_exit(status);
	if (status == EXIT_SUCCESS)
		waitpid(child, NULL, 0);
	munmap(server.pair, sizeof(*server.pair));
	return status;
}

/* Returns 0 if the process has gone. */
static pid_t parent_of(pid_t pid)
{
	char stat[256];

	rota_process_read(pid, "stat", stat, sizeof(stat));
	return (pid_t)strtol(rota_stat_field(stat, 4), NULL, 10);
}

static bool descends_from(pid_t pid, pid_t ancestor)
{
	do
		pid = parent_of(pid);
	while (pid > 0 && pid != ancestor);
	return pid == ancestor;
}

void bench_list_descendants(pid_t ancestor, struct bench_family *out)
{
	DIR *folder = opendir("/proc");
	const struct dirent *entry;

	out->count = 0;
	if (!folder)
		return;
	while ((entry = readdir(folder)) && out->count < ROTA_COUNT(out->pids)) {
		pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);

		if (pid > 0 && descends_from(pid, ancestor))
			out->pids[out->count++] = pid;
	}
	closedir(folder);
}

/* A process's CPU clock counts all of its threads, past and present. */
int64_t bench_cpu_time_ns(const struct bench_family *family)
{
	int64_t total_ns = 0;

	for (size_t i = 0; i < family->count; i++) {
		struct timespec used;
		clockid_t clock;

		if (clock_getcpuclockid(family->pids[i], &clock) || clock_gettime(clock, &used))
			return -1;
		total_ns += used.tv_sec * ROTA_SECOND + used.tv_nsec;
	}
	return total_ns;
}

void bench_signal_family(pid_t child, int signal_number)
{
	struct bench_family family;

	bench_list_descendants(child, &family);
	kill(child, signal_number);
	for (size_t i = 0; i < family.count; i++)
		kill(family.pids[i], signal_number);
}
