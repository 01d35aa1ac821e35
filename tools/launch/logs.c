#include "tools/launch/logs.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"

static ROTA_PRINTF(2, 3) bool append(struct launch_folder *folder, const char *format, ...)
{
	const size_t length = strlen(folder->path);
	va_list arguments;

	va_start(arguments, format);

	const int added = vsnprintf(folder->path + length, PATH_MAX - length, format, arguments);

	va_end(arguments);
	errno = ENAMETOOLONG;
	return length + (size_t)added < PATH_MAX;
}

/* Like mkdir -p. What is wrong with a parent shows when the last is made. */
static bool make_folders(char *path)
{
	for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
		*slash = '\0';
		mkdir(path, 0777);
		*slash = '/';
	}
	return mkdir(path, 0777) == 0 || errno == EEXIST;
}

static int fail(const struct launch_folder *folder, struct rota_error *err)
{
	return rota_fail(err, ROTA_INVALID_ARGUMENT, "cannot make the log folder %.900s: %s",
			 folder->path, strerror(errno));
}

static bool wants_logs(const struct launch_options *options)
{
	const char *folder = options->flags.values[FLAG_LOG_DIR];

	if (folder)
		return strcmp(folder, "/dev/null") != 0;
	for (unsigned rank = 0; rank < options->rank_count; rank++)
		if (options->redirects[rank] || options->tees[rank])
			return true;
	return false;
}

static bool make_root(const char *given, struct launch_folder *out)
{
	const char *temporary = getenv("TMPDIR");

	if (given)
		return append(out, "%s", given) && make_folders(out->path);
	return append(out, "%s/torchelastic_XXXXXX",
		      temporary && *temporary ? temporary : "/tmp") &&
	       mkdtemp(out->path);
}

int launch_logs_make_run(const struct launch_options *options, struct launch_folder *out,
			 struct rota_error *err)
{
	out->path[0] = '\0';
	if (!wants_logs(options) ||
	    (make_root(options->flags.values[FLAG_LOG_DIR], out) &&
	     append(out, "/%s_XXXXXX", options->run_id) && mkdtemp(out->path)))
		return ROTA_OK;
	return fail(out, err);
}

int launch_logs_make_rank(const struct launch_folder *run, unsigned attempt, unsigned local_rank,
			  struct launch_folder *out, struct rota_error *err)
{
	out->path[0] = '\0';
	if (!run->path[0] || (append(out, "%s/attempt_%u/%u", run->path, attempt, local_rank) &&
			      make_folders(out->path)))
		return ROTA_OK;
	return fail(out, err);
}

int launch_logs_open(const struct launch_folder *rank, int stream, int *out, struct rota_error *err)
{
	*out = -1;
	if (!rank->path[0])
		return ROTA_OK;

	struct launch_folder file = *rank;

	if (append(&file, "/%s.log", stream == STDOUT_FILENO ? "stdout" : "stderr"))
		*out = open(file.path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
	return *out < 0 ? rota_fail_errno(err, errno, "cannot create %.900s", file.path) : ROTA_OK;
}
