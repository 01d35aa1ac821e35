#include "tools/bench/commands.h"

#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tools/bench/serve.h"

struct command {
	const char *const *words;
	unsigned copies;
	posix_spawn_file_actions_t silence;
	char problem[256];
};

static const char *run(const struct bench_call *call)
{
	struct command *command = call->context;
	int cause = 0, failure = 0, status;
	pid_t pid;

	for (unsigned i = 0; !cause && i < command->copies; i++)
		cause = posix_spawnp(&pid, command->words[0], &command->silence, NULL,
				     (char *const *)command->words, environ);
	while (wait(&status) > 0)
		failure |= status;
	if (!cause && !failure)
		return NULL;
	if (!cause)
		return "its command fails; is all of it installed?";
	snprintf(command->problem, sizeof(command->problem), "cannot run %s: %s", command->words[0],
		 strerror(cause));
	return command->problem;
}

int bench_serve_command(const char *const *words, unsigned copies)
{
	struct command command = { .words = words, .copies = copies };

	posix_spawn_file_actions_init(&command.silence);
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		posix_spawn_file_actions_addopen(&command.silence, fd, "/dev/null", O_RDWR, 0);

	/* Before it says that it is ready, so that a peer which is missing is skipped. */
	const char *problem = run(&(struct bench_call){ .context = &command });
	const int status =
		problem ? bench_give_up(problem)
			: bench_serve(&(struct bench_server){ .work = run, .context = &command });

	posix_spawn_file_actions_destroy(&command.silence);
	return status;
}
