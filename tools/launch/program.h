/* What each rank executes. */
#ifndef ROTA_LAUNCH_PROGRAM_H
#define ROTA_LAUNCH_PROGRAM_H

#include "tools/launch/options.h"
#include "tools/launch/words.h"

struct launch_program {
	char path[PATH_MAX];
	bool is_python; /* the path is the interpreter's */
};

/* Returns an exit status. */
int launch_program_find(const struct launch_flags *flags, struct launch_program *out);

void launch_program_arguments(const struct launch_program *program,
			      const struct launch_flags *flags, unsigned local_rank,
			      struct launch_words *out);

#endif
