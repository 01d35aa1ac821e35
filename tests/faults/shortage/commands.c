/* The rota command either prints what it always does, or fails and says why. */
#include <stdio.h>
#include <sys/wait.h>

#include "tests/faults/shortage/lives.h"

#define EXAMPLE(file) " \"$ROTA_SOURCE/docs/examples/" file "\" "
#define ROTA(arguments) "exec \"$ROTA_PROGRAM\" " arguments " 2>&1"

static void run(const char *command, struct baseline *baseline)
{
	char output[sizeof(baseline->output)];
	FILE *pipe = popen(command, "r"); /* NOLINT(cert-env33-c): a shell is the point */

	require(pipe);
	output[fread(output, 1, sizeof(output) - 1, pipe)] = '\0';

	const int status = pclose(pipe);

	if (status) {
		ck_assert_msg(status == W_EXITCODE(1, 0), "wait status %#x after: %.2000s", status,
			      output);
		ck_assert_msg(explains_shortage(output), "no cause in: %.2000s", output);
	} else if (baseline->is_known) {
		ck_assert_msg(strcmp(output, baseline->output) == 0, "printed: %.2000s", output);
	} else {
		memcpy(baseline->output, output, sizeof(output));
	}
}

void live_as_run(struct baseline *baseline)
{
	run(ROTA("run" EXAMPLE("sequence.yaml") "--input x='[[1, 2, 3, 4], [5, 6, 7, 8]]'"),
	    baseline);
}

void live_as_plan(struct baseline *baseline)
{
	run(ROTA("plan" EXAMPLE("collatz.yaml")), baseline);
}

void live_as_launch(struct baseline *baseline)
{
	run(ROTA("launch -n 2 echo hello"), baseline);
}
