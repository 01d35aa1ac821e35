#include "tests/support/process.h"

#include <dirent.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

void pause_until(int64_t deadline_ns, const char *condition, const char *file, int line)
{
	if (rota_now_ns() > deadline_ns)
		_ck_assert_failed(file, line, condition, "waited in vain for %s", condition);
	usleep(1000);
}

pid_t start_child(void)
{
	pid_t child;

	fflush(NULL);
	child = fork();
	if (child < 0)
		ck_abort_msg("cannot fork");
	if (!child)
		prctl(PR_SET_PDEATHSIG, SIGKILL);
	return child;
}

/* Check reports the last failure that it hears of, so a child's own message is passed on. */
void finish_child(pid_t child)
{
	int status = -1;

	waitpid(child, &status, 0);
	if (status == W_EXITCODE(1, 0))
		_exit(1);
	if (status)
		ck_abort_msg("a child ended with wait status %#x", status);
}

void kill_child(pid_t child)
{
	ck_assert_int_eq(kill(child, SIGKILL), 0);
	ck_assert_int_eq(waitpid(child, NULL, 0), child);
}

void stop_process(pid_t pid)
{
	ck_assert_int_eq(kill(pid, SIGSTOP), 0);
	await(strstr(process_file(pid, "status"), "State:\tT"));
}

bool has_exited(pid_t pid)
{
	const char *status = process_file(pid, "status");

	return !*status || strstr(status, "State:\tZ");
}

const char *process_file(pid_t pid, const char *name)
{
	static char text[1 << 20];
	char path[64];
	size_t size = 0;

	snprintf(path, sizeof(path), "/proc/%d/%s", pid, name);

	int fd = open(path, O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		return "";
	for (ssize_t got; (got = read(fd, text + size, sizeof(text) - 1 - size)) > 0;)
		size += (size_t)got;
	close(fd);
	for (size_t i = 0; i < size; i++)
		if (!text[i])
			text[i] = ' ';
	text[size] = '\0';
	return text;
}

long process_number(pid_t pid, const char *name, const char *label)
{
	const char *place = strstr(process_file(pid, name), label);

	if (!place)
		ck_abort_msg("no '%s' in /proc/%d/%s", label, pid, name);
	return strtol(place + strlen(label), NULL, 10);
}

pid_t find_child(pid_t parent, const char *part)
{
	DIR *processes = opendir("/proc");
	pid_t found = 0;
	char line[32];

	require(processes);
	snprintf(line, sizeof(line), "\nPPid:\t%d\n", parent);
	for (const struct dirent *entry; !found && (entry = readdir(processes));) {
		pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);

		if (strstr(process_file(pid, "status"), line) &&
		    strstr(process_file(pid, "cmdline"), part))
			found = pid;
	}
	closedir(processes);
	return found;
}

unsigned count_entries(const char *folder)
{
	DIR *entries = opendir(folder);
	unsigned count = 0;

	if (!entries)
		ck_abort_msg("cannot list %s", folder);
	while (readdir(entries))
		count++;
	closedir(entries);
	return count;
}

unsigned count_descriptors(pid_t pid, const char *part)
{
	char path[64], target[256];
	unsigned count = 0;

	snprintf(path, sizeof(path), "/proc/%d/fd", pid);

	DIR *entries = opendir(path);

	if (!entries)
		ck_abort_msg("cannot list %s", path);
	for (const struct dirent *entry; (entry = readdir(entries));) {
		const ssize_t size =
			readlinkat(dirfd(entries), entry->d_name, target, sizeof(target));

		count += size > 0 && memmem(target, (size_t)size, part, strlen(part));
	}
	closedir(entries);
	return count;
}

void *shared_memory(size_t size_bytes)
{
	void *memory =
		mmap(NULL, size_bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	require(memory != MAP_FAILED);
	return memory;
}
