#include "topology/gpus.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"

/* Without persistence mode, the driver takes seconds to wake each GPU. */
#define DRIVER_TIMEOUT_NS (60 * ROTA_SECOND)

struct answer {
	int code;
	struct rota_error error;
	struct rota_gpu_list list;
};

static _Noreturn void answer_and_exit(rota_gpu_lister *lister, int fd)
{
	struct answer answer = { 0 };

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	answer.code = lister(answer.list.gpus, ROTA_MAX_GPUS, &answer.list.count, &answer.error);
	_exit(write(fd, &answer, sizeof(answer)) != sizeof(answer));
}

/* Returns ROTA_OK, ROTA_DEADLINE_EXCEEDED, or ROTA_UNAVAILABLE if the pipe ends early. */
static int read_answer(int fd, int64_t deadline_ns, struct answer *answer)
{
	struct pollfd readable = { .fd = fd, .events = POLLIN };

	for (size_t done = 0; done < sizeof(*answer);) {
		int64_t left_ns = deadline_ns - rota_now_ns();

		if (left_ns <= 0)
			return ROTA_DEADLINE_EXCEEDED;
		if (poll(&readable, 1, (int)(left_ns / ROTA_MS) + 1) <= 0)
			continue;

		ssize_t got = read(fd, (char *)answer + done, sizeof(*answer) - done);

		if (got <= 0)
			return ROTA_UNAVAILABLE;
		done += (size_t)got;
	}
	return ROTA_OK;
}

/* Returns the wait status, or 0 if the child is stuck where even SIGKILL does not reach. */
static int end_child(pid_t child)
{
	int64_t deadline_ns = rota_now_ns() + 5 * ROTA_SECOND;
	int status = 0;

	kill(child, SIGKILL);
	while (waitpid(child, &status, WNOHANG) == 0 && rota_now_ns() < deadline_ns)
		usleep(200);
	return status;
}

static int hear_child(pid_t child, int fd, int64_t timeout_ns, struct rota_gpu_list *out,
		      struct rota_error *err)
{
	struct answer answer;
	int rc = read_answer(fd, rota_now_ns() + timeout_ns, &answer);
	int status = end_child(child);

	if (rc == ROTA_DEADLINE_EXCEEDED)
		return rota_fail(err, rc, "the CUDA driver did not list the GPUs within %g s",
				 (double)timeout_ns / ROTA_SECOND);
	if (rc != ROTA_OK)
		return rota_fail(err, rc, "the process that lists the GPUs ended early: %s",
				 WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "it exited");
	if (answer.code != ROTA_OK)
		return rota_fail_as(err, &answer.error);
	*out = answer.list;
	out->count = ROTA_LESSER(out->count, ROTA_MAX_GPUS);
	return ROTA_OK;
}

int rota_gpus_list_with(rota_gpu_lister *lister, int64_t timeout_ns, struct rota_gpu_list *out,
			struct rota_error *err)
{
	int ends[2];

	if (pipe2(ends, O_CLOEXEC) != 0)
		return rota_fail_errno(err, errno, "make a pipe to list the GPUs");

	pid_t child = fork();
	int rc = child < 0 ? rota_fail_errno(err, errno, "fork to list the GPUs") : ROTA_OK;

	if (child == 0)
		answer_and_exit(lister, ends[1]);
	close(ends[1]);
	if (rc == ROTA_OK)
		rc = hear_child(child, ends[0], timeout_ns, out, err);
	close(ends[0]);
	return rc;
}

int rota_gpus_list(struct rota_gpu_list *out, struct rota_error *err)
{
	return rota_gpus_list_with(rota_cuda_list_gpus, DRIVER_TIMEOUT_NS, out, err);
}
