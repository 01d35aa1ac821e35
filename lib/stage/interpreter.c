#include "stage/interpreter.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include <rota/job.h>

#include "base/error.h"
#include "base/process.h"

enum {
	MAX_ARGUMENTS = 8
};

static const char *chosen;

void rota_job_set_python(const char *path)
{
	chosen = path;
}

const char *rota_python_chosen(void)
{
	return chosen;
}

static const char *python_name(void)
{
	const char *name = chosen ?: secure_getenv("PYTHON_EXEC");

	return name && *name ? name : "python3";
}

int rota_python_find(char path[PATH_MAX], struct rota_error *err)
{
	const int cause = rota_program_find(python_name(), path);

	if (cause)
		return rota_fail(err, ROTA_FAILED_PRECONDITION,
				 "cannot run %s: %s; PYTHON_EXEC can name your Python",
				 python_name(), strerror(cause));
	return ROTA_OK;
}

void rota_python_add_advice(struct rota_error *err)
{
	const struct rota_error before = *err;
	char path[PATH_MAX];

	rota_error_set(err, before.code,
		       "%s; Python stages need Python 3.11 or later with the rota package %s, "
		       "so pip install it for %s, or name another with PYTHON_EXEC",
		       before.message, rota_version(),
		       rota_python_find(path, NULL) ? python_name() : path);
}

/* Returns an errno. */
static int spawn(char *path, const char *const *arguments, int output, pid_t *out)
{
	char *words[MAX_ARGUMENTS + 2] = { path };
	posix_spawn_file_actions_t files;
	posix_spawnattr_t attributes;
	sigset_t none;

	for (size_t i = 0; i < MAX_ARGUMENTS && arguments[i]; i++)
		words[i + 1] = (char *)arguments[i];
	sigemptyset(&none);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
	posix_spawnattr_setsigmask(&attributes, &none);
	posix_spawn_file_actions_init(&files);

	int rc = posix_spawn_file_actions_adddup2(&files, output, STDOUT_FILENO);

	if (!rc)
		rc = posix_spawn(out, path, &files, &attributes, words, environ);
	posix_spawn_file_actions_destroy(&files);
	posix_spawnattr_destroy(&attributes);
	return rc;
}

/* NULL if memory ran out. */
static char *read_all(int fd)
{
	char *text = NULL, chunk[4096];
	size_t size_bytes;
	FILE *sink = open_memstream(&text, &size_bytes);

	if (!sink)
		return NULL;
	for (ssize_t got; (got = TEMP_FAILURE_RETRY(read(fd, chunk, sizeof(chunk)))) > 0;)
		fwrite(chunk, 1, (size_t)got, sink);
	fclose(sink);
	return text;
}

int rota_python_ask(const char *const *arguments, char **answer, struct rota_error *err)
{
	char path[PATH_MAX];
	int ends[2];
	pid_t pid;
	int rc = rota_python_find(path, err);

	if (rc)
		return rc;
	if (pipe2(ends, O_CLOEXEC))
		return rota_fail_errno(err, errno, "cannot make a pipe");

	const int cause = spawn(path, arguments, ends[1], &pid);

	close(ends[1]);
	*answer = cause ? NULL : read_all(ends[0]);
	close(ends[0]);
	if (cause)
		return rota_fail_errno(err, cause, "cannot run %s", path);
	(void)TEMP_FAILURE_RETRY(waitpid(pid, NULL, 0));
	return *answer ? ROTA_OK : rota_fail_memory(err);
}
