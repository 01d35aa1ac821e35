/* Contenders whose work is to run a command and wait for it. */
#ifndef ROTA_BENCH_COMMANDS_H
#define ROTA_BENCH_COMMANDS_H

#include <stdbool.h>

/* Runs @words once, with no input or output. */
bool bench_command_succeeds(const char *const *words);

/* Each call runs 1 or 2 @copies of @words at once, which must succeed. Returns an exit status. */
int bench_serve_command(const char *const *words, unsigned copies);

#endif
