#include "tools/bench/serve.h"

#include <errno.h>
#include <inttypes.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "base/clock.h"
#include "tools/bench/load.h"

enum {
	FLOATS_PER_LINE = 16,
	/* Buffers that lie a large power of two apart evict each other from some CPUs' caches. */
	BUFFER_SPACING_BYTES = 2 * BENCH_MAX_BYTES + 21 * 4096,
};

void bench_pair_init(struct bench_pair *pair)
{
	sem_init(&pair->go, true, 0);
	sem_init(&pair->done, true, 0);
}

int bench_give_up(const char *problem)
{
	printf("error %s\n", problem);
	fflush(stdout);
	return EXIT_FAILURE;
}

const char *bench_pin(pid_t thread, unsigned nth)
{
	cpu_set_t allowed, chosen;

	if (sched_getaffinity(0, sizeof(allowed), &allowed) != 0)
		return "cannot list the allowed CPUs";
	CPU_ZERO(&chosen);
	for (unsigned cpu = 0, seen = 0; cpu < CPU_SETSIZE; cpu++)
		if (CPU_ISSET(cpu, &allowed) && seen++ == nth)
			CPU_SET(cpu, &chosen);
	return sched_setaffinity(thread, sizeof(chosen), &chosen) ? "cannot bind to a CPU" : NULL;
}

void bench_sleep_ns(int64_t duration_ns)
{
	struct timespec duration = { duration_ns / ROTA_SECOND, duration_ns % ROTA_SECOND };

	nanosleep(&duration, NULL);
}

static void await(sem_t *semaphore)
{
	while (sem_wait(semaphore) != 0 && errno == EINTR)
		continue;
}

static struct bench_batch read_command(void)
{
	struct bench_batch batch = { 0 };
	char line[128], *at = line;

	if (!fgets(line, sizeof(line), stdin))
		return batch;
	batch.bytes = strtoul(at, &at, 10);
	batch.samples = strtoul(at, &at, 10);
	batch.calls = strtoul(at, &at, 10);
	batch.pause_ns = strtol(at, &at, 10);
	batch.rate = strtoul(at, &at, 10);
	batch.poisson = strtoul(at, &at, 10);
	if (batch.bytes > BENCH_MAX_BYTES || batch.samples > BENCH_MAX_SAMPLES)
		batch.samples = 0;
	return batch;
}

static struct bench_batch next_batch(const struct bench_server *server)
{
	struct bench_batch batch;

	if (server->side == 1) {
		await(&server->pair->go);
		return server->pair->batch;
	}
	batch = read_command();
	if (server->pair) {
		server->pair->batch = batch;
		sem_post(&server->pair->go);
	}
	return batch;
}

static const char *repeat(bench_work *work, struct bench_call *call, size_t calls)
{
	const char *problem = NULL;

	for (size_t i = 0; i < calls && !problem; i++) {
		call->sequence++;
		problem = work(call);
	}
	return problem;
}

static int64_t read_clock_ns(const struct bench_server *server)
{
	return server->clock_ns ? server->clock_ns(server->context) : rota_now_ns();
}

static const char *take_samples(const struct bench_server *server, struct bench_call *call,
				const struct bench_batch *batch, int64_t *out_ns)
{
	const char *problem = NULL;

	if (batch->rate && server->side == 0)
		return bench_offer_load(server, call, batch, out_ns);
	for (size_t i = 0; i < batch->samples && !problem; i++) {
		int64_t start_ns;

		if (batch->pause_ns && server->side == 0)
			bench_sleep_ns(batch->pause_ns);
		start_ns = read_clock_ns(server);
		problem = repeat(server->work, call, batch->calls);
		out_ns[i] = read_clock_ns(server) - start_ns;
		if (!problem && server->check)
			problem = server->check(call);
	}
	return problem;
}

struct bench_batch bench_warm_up_for(const struct bench_batch *batch)
{
	struct bench_batch warm_up = *batch;

	if (batch->samples > 1)
		warm_up.samples = batch->samples / 4 + 1;
	else
		warm_up.calls = batch->calls / 4;
	return warm_up;
}

static const char *run_batch(const struct bench_server *server, struct bench_call *call,
			     const struct bench_batch *batch, int64_t *out_ns)
{
	const struct bench_batch warm_up = bench_warm_up_for(batch);
	const char *problem;

	call->count = batch->bytes / sizeof(float);
	call->stride = 1;
	problem = repeat(server->work, call, 1);
	if (!problem && server->check)
		problem = server->check(call);
	call->stride = FLOATS_PER_LINE;
	if (!problem)
		problem = take_samples(server, call, &warm_up, out_ns);
	return problem ? problem : take_samples(server, call, batch, out_ns);
}

static void answer(const struct bench_server *server, const int64_t *samples_ns, size_t count)
{
	if (server->side == 1) {
		sem_post(&server->pair->done);
		return;
	}
	if (server->pair)
		await(&server->pair->done);
	fputs("samples", stdout);
	for (size_t i = 0; i < count; i++)
		printf(" %" PRId64, samples_ns[i]);
	putchar('\n');
	fflush(stdout);
}

static int answer_commands(const struct bench_server *server, struct bench_call *call)
{
	static int64_t samples_ns[BENCH_MAX_SAMPLES];

	if (server->side == 0) {
		puts("ready");
		fflush(stdout);
	}
	for (;;) {
		struct bench_batch batch = next_batch(server);
		const char *problem;

		if (batch.samples == 0)
			return EXIT_SUCCESS;
		problem = run_batch(server, call, &batch, samples_ns);
		if (problem)
			return bench_give_up(problem);
		answer(server, samples_ns, batch.samples);
	}
}

int bench_serve(const struct bench_server *server)
{
	const size_t size_bytes = 2 * (size_t)BUFFER_SPACING_BYTES;
	struct bench_call call = { .context = server->context, .side = server->side };
	int status;

	/* Only the pages that a batch touches take memory. */
	call.in = mmap(NULL, size_bytes, PROT_READ | PROT_WRITE,
		       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	if (call.in == MAP_FAILED)
		return bench_give_up("cannot map the buffers");
	call.out = call.in + BUFFER_SPACING_BYTES / sizeof(float);
	status = answer_commands(server, &call);
	munmap(call.in, size_bytes);
	return status;
}
