/* A shell command, the exit status that it should have, and phrases that it should print. */
#ifndef ROTA_TESTS_COMMAND_EXAMPLE_H
#define ROTA_TESTS_COMMAND_EXAMPLE_H

#include <stdio.h>
#include <sys/wait.h>

#include "base/compiler.h"
#include "tests/support/suite.h"

struct example {
	const char *command;
	int status;
	const char *phrases[3];
};

/* Returns the standard output, which lasts until the next call. */
static inline const char *check_example(const struct example *example)
{
	static char output[1 << 16];
	FILE *pipe = popen(example->command, "r"); /* NOLINT(cert-env33-c): a shell is the point */

	ck_assert_ptr_nonnull(pipe);
	output[fread(output, 1, sizeof(output) - 1, pipe)] = '\0';

	int status = pclose(pipe);

	ck_assert_msg(status == W_EXITCODE(example->status, 0), "wait status %#x after:\n%.2000s",
		      status, output);
	for (size_t i = 0; i < ROTA_COUNT(example->phrases) && example->phrases[i]; i++)
		ck_assert_msg(strstr(output, example->phrases[i]), "no '%s' in:\n%.2000s",
			      example->phrases[i], output);
	return output;
}

#endif
