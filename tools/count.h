/* Options that take a count. */
#ifndef ROTA_TOOLS_COUNT_H
#define ROTA_TOOLS_COUNT_H

#include <stdint.h>

/* Reads @option's @text, a whole number from 1 to @limit, or says why not. Returns an exit status.
 */
int rota_command_count(const char *option, const char *text, uint64_t limit, uint64_t *out);

/* Likewise for whole seconds, up to a year. */
int rota_command_seconds(const char *option, const char *text, int64_t *out_ns);

#endif
