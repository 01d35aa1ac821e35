#include "tests/support/soak.h"

#include <inttypes.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/support/random.h"
#include "tests/support/soak_client.h"

#define STUCK_LIMIT_NS (400 * ROTA_MS)

enum {
	CLIENTS = 3, /* the first is stopped, but never killed */
	LONGEST_PAUSE_US = 20000,
	FAULTS_PER_CHECK = 10,
};

enum fault {
	KILL_WORKER,
	STOP_WORKER,
	STOP_WORKER_FOR_GOOD,
	KILL_CLIENT,
	STOP_CLIENT,
	FAULTS,
};

struct soak {
	struct test_job job;
	struct soak_tally *tallies;
	pid_t clients[CLIENTS];
	uint64_t seed;
	unsigned counts[FAULTS];
};

/* Of the supervisor, worker 0 and client 0, which live throughout. */
struct footprint {
	unsigned descriptors[3];
	long private_kib[3];
};

static uint64_t setting(const char *name, uint64_t fallback)
{
	const char *text = getenv(name);

	return text ? strtoull(text, NULL, 10) : fallback;
}

static void pause_at_random(struct soak *soak)
{
	usleep(random_below(&soak->seed, LONGEST_PAUSE_US));
}

/* Only a child of the supervisor's that is still there: any other may have taken the pid. */
static pid_t choose_worker(struct soak *soak)
{
	for (;; usleep(100)) {
		const pid_t pid =
			worker_pid(&soak->job, 1 + random_below(&soak->seed, SOAK_WORKERS - 1));
		const char *parent = strstr(process_file(pid, "status"), "PPid:");

		if (parent && strtol(parent + strlen("PPid:"), NULL, 10) == soak->job.supervisor &&
		    !has_exited(pid))
			return pid;
	}
}

static void stop_briefly(struct soak *soak, pid_t pid)
{
	(void)kill(pid, SIGSTOP);
	pause_at_random(soak);
	(void)kill(pid, SIGCONT);
}

/* One that has exited has failed a check. */
static void assert_running(pid_t client)
{
	if (has_exited(client)) {
		finish_child(client);
		ck_abort_msg("a client has stopped by itself");
	}
}

static void replace_client(struct soak *soak, unsigned index)
{
	assert_running(soak->clients[index]);
	kill_child(soak->clients[index]);
	soak->clients[index] = start_soak_client(&soak->job, &soak->tallies[index],
						 random_below(&soak->seed, INT_MAX));
}

static enum fault choose_fault(struct soak *soak)
{
	static const unsigned percentages[FAULTS] = { 40, 20, 8, 18, 14 };
	unsigned choice = random_below(&soak->seed, 100);
	enum fault fault = 0;

	while (choice >= percentages[fault])
		choice -= percentages[fault++];
	return fault;
}

static void inject(struct soak *soak, enum fault fault)
{
	soak->counts[fault]++;
	if (fault == KILL_WORKER || fault == STOP_WORKER_FOR_GOOD)
		(void)kill(choose_worker(soak), fault == KILL_WORKER ? SIGKILL : SIGSTOP);
	else if (fault == STOP_WORKER)
		stop_briefly(soak, choose_worker(soak));
	else if (fault == KILL_CLIENT)
		replace_client(soak, 1 + random_below(&soak->seed, CLIENTS - 1));
	else
		stop_briefly(soak, soak->clients[random_below(&soak->seed, CLIENTS)]);
}

/* Every client gets a new answer from every graph. */
static void await_service(struct soak *soak)
{
	for (unsigned client = 0; client < CLIENTS; client++) {
		for (unsigned graph = 0; graph < SOAK_GRAPHS; graph++) {
			const _Atomic uint64_t *answers = &soak->tallies[client].answers[graph];
			const uint64_t before = *answers;

			await((assert_running(soak->clients[client]), *answers != before));
		}
	}
	await_recovery(&soak->job);
}

static void inject_many(struct soak *soak, unsigned count)
{
	for (unsigned i = 1; i <= count; i++) {
		inject(soak, choose_fault(soak));
		pause_at_random(soak);
		if (i % FAULTS_PER_CHECK == 0 || i == count)
			await_service(soak);
	}
}

static struct footprint measure(const struct soak *soak)
{
	const pid_t pids[] = { soak->job.supervisor, worker_pid(&soak->job, 0), soak->clients[0] };
	struct footprint footprint;

	for (size_t i = 0; i < ROTA_COUNT(pids); i++) {
		/*
		 * NCCL's double keeps one for each id that it has made. A GPU's pool keeps the
		 * windows of its greatest need, which comes whenever a borrower is stopped longest.
		 */
		footprint.descriptors[i] = count_descriptors(pids[i], "") -
					   count_descriptors(pids[i], "nccl-double") -
					   count_descriptors(pids[i], "double-window");
		footprint.private_kib[i] = process_number(pids[i], "status", "RssAnon:");
	}
	return footprint;
}

static bool has_descriptors_of(const struct soak *soak, const struct footprint *earlier)
{
	const struct footprint now = measure(soak);

	for (size_t i = 0; i < ROTA_COUNT(now.descriptors); i++)
		if (now.descriptors[i] > earlier->descriptors[i])
			return false;
	return true;
}

static void report(const struct soak *soak, const struct footprint *early,
		   const struct footprint *late)
{
	static const char *const names[] = { "supervisor", "worker 0", "client 0" };
	uint64_t answers = 0, failures = 0, refusals = 0, others = 0;
	unsigned restarts = 0;

	for (const struct soak_tally *tally = soak->tallies; tally < soak->tallies + CLIENTS;
	     tally++) {
		for (unsigned graph = 0; graph < SOAK_GRAPHS; graph++)
			answers += tally->answers[graph];
		failures += tally->failures;
		refusals += tally->refusals;
		others += tally->timeouts + tally->cancellations;
	}
	for (unsigned seat = 0; seat < SOAK_WORKERS; seat++)
		restarts += restarts_of(&soak->job, seat);
	printf("workers: %u kills, %u short stops, %u long stops, %u restarts\n"
	       "clients: %u kills, %u stops\n"
	       "requests: %" PRIu64 " right, %" PRIu64 " lost with a worker, %" PRIu64
	       " refused, %" PRIu64 " cancelled or out of time\n",
	       soak->counts[KILL_WORKER], soak->counts[STOP_WORKER],
	       soak->counts[STOP_WORKER_FOR_GOOD], restarts, soak->counts[KILL_CLIENT],
	       soak->counts[STOP_CLIENT], answers, failures, refusals, others);
	for (size_t i = 0; i < ROTA_COUNT(names); i++)
		printf("%s: %u to %u descriptors, %ld to %ld KiB\n", names[i],
		       early->descriptors[i], late->descriptors[i], early->private_kib[i],
		       late->private_kib[i]);
	fflush(stdout);
	require(failures > 0);
}

static void assert_no_growth(const char *type, const struct footprint *early,
			     const struct footprint *late)
{
#ifdef __SANITIZE_ADDRESS__ /* it holds on to what is freed, and finds leaks by itself */
	(void)type, (void)early, (void)late;
#else
	/* Heaps, and a GPU's staging ring, keep their largest size, which may come late. */
	const long slack_kib[] = { 256, (strcmp(type, "GPU") == 0 ? 40 : 8) << 10, 2 << 10 };

	for (size_t i = 0; i < ROTA_COUNT(late->private_kib); i++)
		ck_assert_int_le(late->private_kib[i], early->private_kib[i] + slack_kib[i]);
#endif
}

void run_soak(const char *type, unsigned fault_count)
{
	struct soak soak = {
		.job = start_soak_job(type, OPTIONS(.max_restarts = INT_MAX,
						    .restart_delay_ns = 10 * ROTA_US,
						    .stuck_limit_ns = STUCK_LIMIT_NS)),
		.tallies = shared_memory(CLIENTS * sizeof(struct soak_tally)),
		.seed = setting("ROTA_SOAK_SEED", 1),
	};
	const unsigned count = (unsigned)setting("ROTA_SOAK_FAULTS", fault_count);

	for (unsigned i = 0; i < CLIENTS; i++)
		soak.clients[i] = start_soak_client(&soak.job, &soak.tallies[i], soak.seed + i);
	await_service(&soak);

	struct footprint early = measure(&soak);

	inject_many(&soak, count / 4);
	memcpy(early.private_kib, measure(&soak).private_kib, sizeof(early.private_kib));
	inject_many(&soak, count - count / 4);
	await(has_descriptors_of(&soak, &early));

	const struct footprint late = measure(&soak);

	for (unsigned i = 0; i < CLIENTS; i++) {
		soak.tallies[i].must_stop = true;
		finish_child(soak.clients[i]);
	}
	report(&soak, &early, &late);
	assert_no_growth(type, &early, &late);
	await_recovery(&soak.job);
	finish_job(&soak.job);
}
