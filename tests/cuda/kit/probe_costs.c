/* What the stream costs: system calls to queue a mark, and waits behind another process. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "tests/cuda/kit/probe.h"

enum {
	MARKS = 500,
	SAMPLES = 101,
	BUSY_FLOATS = 1 << 22,
	BUSY_KERNELS = 16, /* in a batch, of which two are queued */
	CALL_STOP = SIGTRAP | 0x80,
};

#define MOST_SAMPLING_NS (2 * ROTA_SECOND)

static void queue_marks(struct rota_device *gpu)
{
	uint64_t mark;

	for (unsigned i = 0; i < MARKS; i++)
		probe_try(gpu->ops->mark(gpu, &mark, &probe_error));
}

/* Stops three times. Between the first two are only the calls that stopping takes. */
static _Noreturn void be_traced(void)
{
	struct rota_device *gpu = probe_open();

	queue_marks(gpu);
	probe_finish(gpu);
	probe_need(!ptrace(PTRACE_TRACEME, 0, NULL, NULL), "be traced");
	raise(SIGSTOP);
	raise(SIGSTOP);
	queue_marks(gpu);
	raise(SIGSTOP);
	_exit(EXIT_SUCCESS);
}

static int await_stop(pid_t child)
{
	int status;

	if (waitpid(child, &status, 0) != child || !WIFSTOPPED(status))
		probe_give_up("the traced process has ended");
	return WSTOPSIG(status);
}

static int count_calls_until_stop(pid_t child)
{
	int stops = 0;

	for (;; stops++) {
		probe_need(!ptrace(PTRACE_SYSCALL, child, NULL, NULL), "trace");
		if (await_stop(child) != CALL_STOP)
			return stops / 2;
	}
}

void probe_system_calls(void)
{
	const pid_t child = probe_fork();

	if (!child)
		be_traced();
	await_stop(child);
	probe_need(!ptrace(PTRACE_SETOPTIONS, child, NULL, PTRACE_O_TRACESYSGOOD), "trace");

	const int to_stop = count_calls_until_stop(child);
	const int calls = count_calls_until_stop(child) - to_stop;

	printf("%s: %d system calls for %d marks\n", calls ? "no" : "yes", calls, MARKS);
}

struct load {
	struct rota_device *gpu;
	struct rota_tensor tensor;
	struct rota_kernel kernel;
};

static void open_load(struct load *load, int64_t floats)
{
	static const struct rota_op_attributes none;
	const struct rota_spec any = { ROTA_FLOAT32, 1, { ROTA_ANY_SIZE } };
	const struct rota_kernel_request request = { ROTA_OP_GELU, &none, { &any }, &any };
	const size_t size_bytes = (size_t)floats * sizeof(float);

	load->gpu = probe_open();
	load->tensor = (struct rota_tensor){ rota_cuda_ops.allocate(load->gpu, size_bytes),
					     size_bytes,
					     { ROTA_FLOAT32, 1, { floats } } };
	probe_need(load->tensor.data, "get device memory");
	probe_try(rota_cuda_ops.prepare(load->gpu, &request, &load->kernel, &probe_error));
}

static void launch(struct load *load)
{
	const struct rota_tensor *input = &load->tensor;

	probe_try(load->kernel.launch(&load->kernel, &input, &load->tensor, &probe_error));
}

/* Says when it is ready, and starts when it is told to. The stream never runs dry after that. */
static _Noreturn void keep_busy(int ready, int start)
{
	uint64_t mark, reached = 0;
	struct load load;
	char byte = 0;

	open_load(&load, BUSY_FLOATS);
	probe_need(write(ready, &byte, 1) == 1 && read(start, &byte, 1) == 1, "use a pipe");
	for (;;) {
		for (unsigned i = 0; i < BUSY_KERNELS; i++)
			launch(&load);
		probe_try(rota_cuda_ops.mark(load.gpu, &mark, &probe_error));
		while (reached + 1 < mark)
			probe_try(rota_cuda_ops.poll(load.gpu, &reached, &probe_error));
	}
}

static int by_value(const void *left, const void *right)
{
	const int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;

	return (a > b) - (a < b);
}

/* The pauses let the other process have the GPU back. */
static double median_round_trip_us(struct load *load)
{
	const int64_t end_ns = rota_now_ns() + MOST_SAMPLING_NS;
	int64_t samples_ns[SAMPLES];
	size_t count = 0;

	do {
		usleep(1000);

		const int64_t start_ns = rota_now_ns();

		launch(load);
		probe_finish(load->gpu);
		samples_ns[count++] = rota_now_ns() - start_ns;
	} while (count < SAMPLES && rota_now_ns() < end_ns);
	qsort(samples_ns, count, sizeof(*samples_ns), by_value);

	const int64_t median_ns = samples_ns[count / 2];

	return (double)median_ns / ROTA_US;
}

void probe_time_slices(void)
{
	int ready[2], start[2];
	struct load load;
	char byte;

	probe_need(!pipe(ready) && !pipe(start), "make a pipe");

	const pid_t child = probe_fork();

	if (!child)
		keep_busy(ready[1], start[0]);
	close(ready[1]);
	open_load(&load, 1);
	probe_need(read(ready[0], &byte, 1) == 1, "start the other process");

	const double alone_us = median_round_trip_us(&load);

	probe_need(write(start[1], &byte, 1) == 1, "use a pipe");

	const double shared_us = median_round_trip_us(&load);

	if (waitpid(child, NULL, WNOHANG))
		probe_give_up("the other process has ended");
	printf("a tiny kernel takes %.0f us alone, and %.0f us beside a busy process\n", alone_us,
	       shared_us);
}
