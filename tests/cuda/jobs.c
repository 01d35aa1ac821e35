#include "tests/cuda/jobs.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

bool rig_has_cliques(unsigned gpu_count, unsigned size)
{
#ifndef HAVE_NCCL
	gpu_count = 0;
#endif
	return gpu_count >= size;
}

struct rota_tensor ramp(int64_t count, int32_t first)
{
	struct rota_tensor tensor =
		rig_host_tensor(&(struct rota_spec){ ROTA_INT32, 1, { count } });

	for (int32_t i = 0; i < count; i++)
		((int32_t *)tensor.data)[i] = first + i;
	return tensor;
}

int make_switch(const char *name)
{
	const int fd = memfd_create(name, MFD_CLOEXEC);
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/fd/%d", getpid(), fd);
	setenv(name, path, true);
	return fd;
}

void set_switch(int fd, const char *value)
{
	require(ftruncate(fd, 0) == 0 && pwrite(fd, value, strlen(value), 0) >= 0);
}

unsigned count_windows(pid_t pid)
{
	unsigned count = 0;

	for (const char *at = process_file(pid, "maps"); (at = strstr(at, "double-window")); at++)
		count++;
	return count;
}

struct test_job start_on_gpus(const char *text)
{
	return start_job_with(TEXTS(text), OPTIONS(.cpu = false));
}

void assert_start_fails(const char *text, int code, const char *substring)
{
	struct rota_job *job;
	struct rota_error err;

	assert_fails(try_start_job(TEXTS(text), OPTIONS(.cpu = false), &job, &err), code,
		     substring);
}

void assert_gives(struct rota_model *model, const struct rota_tensor *inputs,
		  struct rota_tensor expected)
{
	struct rota_request *request = run_request(model, inputs);

	assert_output(request, 0, expected);
	rota_request_free(request);
}

void assert_request_fails(struct rota_model *model, const struct rota_tensor *inputs, int code,
			  const char *substring)
{
	struct rota_request *request = submit_request(model, inputs);
	struct rota_error err;

	assert_fails(rota_request_wait(request, PATIENCE_NS, &err), code, substring);
	rota_request_free(request);
}

/* A worker counts a sleep before its last look for work, so one is no proof. */
void await_quiet(const struct test_job *job, unsigned seat)
{
	const struct rota_usage *usage = &job->board->seats[seat].usage;

	for (int i = 0; i < 3; i++) {
		const uint64_t sleeps = usage->sleeps;

		rota_link_nudge(job->client->endpoint->by_seat[seat]);
		await(usage->sleeps != sleeps);
	}
}

struct rota_request *submit_to_one(const struct test_job *job, unsigned stopped,
				   const struct rota_tensor *inputs)
{
	stop_process(worker_pid(job, stopped));

	struct rota_request *request = submit_request(job->model, inputs);

	await_quiet(job, !stopped);
	return request;
}

struct twins start_twins(const char *text)
{
	return (struct twins){ start_on_gpus(text), start_job(text) };
}

void assert_twins_agree(const struct twins *twins, const struct rota_tensor *inputs)
{
	struct rota_request *found = run_request(twins->on_gpus.model, inputs);
	struct rota_request *expected = run_request(twins->on_cpus.model, inputs);

	for (unsigned i = 0; i < rota_model_signature(twins->on_cpus.model)->output_count; i++)
		assert_output(found, i, *rota_request_output(expected, i));
	rota_request_free(found);
	rota_request_free(expected);
}

void finish_twins(struct twins *twins)
{
	finish_job(&twins->on_gpus);
	finish_job(&twins->on_cpus);
}
