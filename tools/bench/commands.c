#include "tools/bench/commands.h"

#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tools/bench/serve.h"

enum {
	MAX_COPIES = 2
};

struct command {
	const char *const *words;
	unsigned copies;
	char problem[256];
};

static int spawn_silently(const char *const *words, pid_t *out)
{
	posix_spawn_file_actions_t silence;
	int cause;

	posix_spawn_file_actions_init(&silence);
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		posix_spawn_file_actions_addopen(&silence, fd, "/dev/null", O_RDWR, 0);
	cause = posix_spawnp(out, words[0], &silence, NULL, (char *const *)words, environ);
	posix_spawn_file_actions_destroy(&silence);
	return cause;
}

static bool ends_well(pid_t child)
{
	int status;

	return waitpid(child, &status, 0) == child && status == 0;
}

bool bench_command_succeeds(const char *const *words)
{
	pid_t child;

	return spawn_silently(words, &child) == 0 && ends_well(child);
}

static const char *run(const struct bench_call *call)
{
	struct command *command = call->context;
	pid_t children[MAX_COPIES];
	unsigned count = 0;
	bool failed = false;
	int cause = 0;

	while (count < command->copies &&
	       !(cause = spawn_silently(command->words, &children[count])))
		count++;
	while (count > 0)
		failed |= !ends_well(children[--count]);
	if (!cause)
		return failed ? "its command fails; is all of it installed?" : NULL;
	snprintf(command->problem, sizeof(command->problem), "cannot run %s: %s", command->words[0],
		 strerror(cause));
	return command->problem;
}

int bench_serve_command(const char *const *words, unsigned copies)
{
	struct command command = { .words = words, .copies = copies };
	/* Before it says that it is ready, so that a peer which is missing is skipped. */
	const char *problem = run(&(struct bench_call){ .context = &command });

	return problem ? bench_give_up(problem)
		       : bench_serve(&(struct bench_server){ .work = run, .context = &command });
}
