#include "onlooker/processes.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/process.h"
#include "supervisor/launch.h"
#include "transport/board.h"

enum {
	PATH_BYTES = 64,
	TEXT_BYTES = 256,
};

/* The start of /proc/PID/stat. */
struct process {
	bool is_rota;
	bool is_launched_supervisor;
	char state; /* 0 if it has gone */
	pid_t parent;
};

static struct process describe(pid_t pid)
{
	char text[TEXT_BYTES];

	rota_process_read(pid, "stat", text, sizeof(text));

	const char *state = rota_stat_field(text, 3);

	if (strlen(state) < sizeof("S "))
		return (struct process){ 0 };
	return (struct process){ strstr(text, " (rota) ") != NULL,
				 strstr(text, " (" ROTA_LAUNCHED_SUPERVISOR ") ") != NULL, state[0],
				 (pid_t)strtol(state + 2, NULL, 10) };
}

enum rota_process_state rota_process_state_of(pid_t pid)
{
	const char state = describe(pid).state;

	if (!state || state == 'Z' || state == 'X')
		return ROTA_PROCESS_GONE;
	return state == 'T' || state == 't' ? ROTA_PROCESS_STOPPED : ROTA_PROCESS_ALIVE;
}

static bool get_status(pid_t pid, const char *name, struct stat *out)
{
	char path[PATH_BYTES];

	snprintf(path, sizeof(path), "/proc/%d/%s", pid, name);
	return stat(path, out) == 0;
}

bool rota_process_shares_pids(pid_t pid)
{
	struct stat own, other;

	return stat("/proc/self/ns/pid", &own) || !get_status(pid, "ns/pid", &other) ||
	       own.st_ino == other.st_ino;
}

/* False until the supervisor has written it. */
static bool read_name_from_board(struct rota_job_address *job)
{
	const int board = rota_process_find_segment(job->supervisor, "rota-board");

	if (board < 0)
		return false;

	const ssize_t size_bytes =
		pread(board, job->name, ROTA_MAX_JOB_NAME, offsetof(struct rota_board, name));

	close(board);
	return size_bytes > 0 && job->name[0];
}

/* Only rota's own command lines are read, since that can block on a process that is hung. */
static bool runs_as_supervisor(pid_t pid, struct rota_job_address *out)
{
	static const char command[] = "rota\0supervisor";
	const struct process process = describe(pid);
	char text[TEXT_BYTES];
	struct stat status;

	if (!(process.is_rota || process.is_launched_supervisor) || !get_status(pid, "", &status) ||
	    status.st_uid != geteuid())
		return false;
	*out = (struct rota_job_address){ .supervisor = pid };
	if (process.is_launched_supervisor)
		return read_name_from_board(out);
	rota_process_read(pid, "cmdline", text, sizeof(text));
	memcpy(out->name, text + sizeof(command), ROTA_MAX_JOB_NAME);
	return memcmp(text, command, sizeof(command)) == 0;
}

/* A keeper has the same command line for a moment. If it cannot be told, a snapshot says why. */
static bool may_have_board(pid_t pid)
{
	const int fd = rota_process_find_segment(pid, "rota-board");

	if (fd >= 0)
		close(fd);
	return fd != -ENOENT;
}

/* Until it has exec'd, a new worker looks like its parent. */
static bool is_supervisor(pid_t pid)
{
	struct rota_job_address other;
	const pid_t parent = describe(pid).parent;

	return may_have_board(pid) &&
	       !(runs_as_supervisor(parent, &other) && may_have_board(parent));
}

/* The next entry that is a number; -1 after the last. */
static int next_number(DIR *folder)
{
	for (const struct dirent *entry; (entry = readdir(folder));)
		if (entry->d_name[0] >= '0' && entry->d_name[0] <= '9')
			return (int)strtol(entry->d_name, NULL, 10);
	return -1;
}

static int compare_names(const void *left, const void *right)
{
	const struct rota_job_address *a = left, *b = right;

	return strcmp(a->name, b->name) ?: a->supervisor - b->supervisor;
}

int rota_jobs_find(const char *name, rota_job_list *out, struct rota_error *err)
{
	DIR *folder = opendir("/proc");
	struct rota_job_address job;
	int rc = ROTA_OK;

	*out = (rota_job_list){ 0 };
	if (!folder)
		return rota_fail_errno(err, errno, "cannot look for jobs in /proc");
	for (pid_t pid; !rc && (pid = next_number(folder)) >= 0;)
		if (runs_as_supervisor(pid, &job) && (!name || strcmp(name, job.name) == 0) &&
		    is_supervisor(pid) && !rota_array_push(out, job))
			rc = rota_fail_memory(err);
	closedir(folder);
	if (out->count)
		qsort(out->items, out->count, sizeof(job), compare_names);
	return rc;
}

/* The number may be reused at any time, and opening a pipe or a device has effects. So pin it. */
int rota_process_open_segment(pid_t pid, int fd, const char *label)
{
	char path[PATH_BYTES], expected[PATH_BYTES], target[PATH_BYTES] = "";

	snprintf(path, sizeof(path), "/proc/%d/fd/%d", pid, fd);

	const int pinned = open(path, O_PATH | O_CLOEXEC);
	int rc = -ENOENT;

	if (pinned < 0)
		return -errno;
	snprintf(path, sizeof(path), "/proc/self/fd/%d", pinned);
	snprintf(expected, sizeof(expected), "/memfd:%s (deleted)", label);
	if (readlink(path, target, sizeof(target) - 1) > 0 && strcmp(target, expected) == 0 &&
	    (rc = open(path, O_RDONLY | O_CLOEXEC)) < 0)
		rc = -errno;
	close(pinned);
	return rc;
}

int rota_process_find_segment(pid_t pid, const char *label)
{
	char path[PATH_BYTES];
	int rc = -ENOENT;

	snprintf(path, sizeof(path), "/proc/%d/fd", pid);

	DIR *folder = opendir(path);

	if (!folder)
		return -errno;
	for (int fd; rc == -ENOENT && (fd = next_number(folder)) >= 0;)
		rc = rota_process_open_segment(pid, fd, label);
	closedir(folder);
	return rc;
}

struct rota_window rota_window_open(int segment, uint64_t offset, size_t size_bytes)
{
	const int seals = segment < 0 ? -1 : fcntl(segment, F_GET_SEALS);
	uint64_t whole_bytes;
	void *base;

	if (seals < 0 || !(seals & F_SEAL_SHRINK) || rota_segment_size(segment, &whole_bytes))
		return (struct rota_window){ 0 };
	if (!size_bytes)
		size_bytes = whole_bytes;
	if (offset + size_bytes > whole_bytes ||
	    rota_segment_map(segment, offset, size_bytes, false, &base))
		return (struct rota_window){ 0 };
	return (struct rota_window){ base, size_bytes };
}

void rota_window_close(struct rota_window window)
{
	rota_segment_unmap(window.base, window.size_bytes);
}
