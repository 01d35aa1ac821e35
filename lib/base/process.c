#include "base/process.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

size_t rota_process_read(pid_t pid, const char *name, char *text, size_t size_bytes)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/%s", pid, name);
	memset(text, 0, size_bytes);

	const int fd = open(path, O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		return 0;

	const ssize_t got = read(fd, text, size_bytes - 1);

	close(fd);
	return got > 0 ? (size_t)got : 0;
}

const char *rota_stat_field(const char *stat, unsigned number)
{
	const char *place = strrchr(stat, ')'); /* the end of the second, which may hold anything */

	for (unsigned at = 2; place && at < number; at++)
		place = strchr(place + 1, ' ');
	return place ? place + 1 : "";
}

struct rlimit rota_raise_descriptor_limit(void)
{
	struct rlimit limit = { 0 };

	if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ limit.rlim_max, limit.rlim_max });
	return limit;
}

static int check_executable(const char *path)
{
	struct stat status;

	if (access(path, X_OK) || stat(path, &status))
		return errno;
	return S_ISDIR(status.st_mode) ? EISDIR : 0;
}

int rota_program_find(const char *name, char path[PATH_MAX])
{
	const char *folder = getenv("PATH") ?: "/usr/local/bin:/usr/bin:/bin";

	if (strchr(name, '/'))
		return snprintf(path, PATH_MAX, "%s", name) < PATH_MAX ? check_executable(path)
								       : ENAMETOOLONG;
	for (;; folder++) {
		const int length = (int)strcspn(folder, ":");

		if (snprintf(path, PATH_MAX, "%.*s/%s", length ?: 1, length ? folder : ".", name) <
			    PATH_MAX &&
		    !check_executable(path))
			return 0;
		folder += length;
		if (!*folder)
			return ENOENT;
	}
}
