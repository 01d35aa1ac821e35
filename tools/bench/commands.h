/* Contenders whose work is to run a command and wait for it. */
#ifndef ROTA_BENCH_COMMANDS_H
#define ROTA_BENCH_COMMANDS_H

/* Each call runs @copies of @words at once, which must succeed. Returns an exit status. */
int bench_serve_command(const char *const *words, unsigned copies);

#endif
