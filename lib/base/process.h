/* What the kernel says about a process, this one's limit on descriptors, and finding programs. */
#ifndef ROTA_BASE_PROCESS_H
#define ROTA_BASE_PROCESS_H

#include <limits.h>
#include <stddef.h>
#include <sys/resource.h>
#include <sys/types.h>

/* Fills @text with as much of /proc/@pid/@name as fits, then zeros. Returns how much that was. */
size_t rota_process_read(pid_t pid, const char *name, char *text, size_t size_bytes);

/* The text of a stat file from field @number on, counting from 1 and past 2; empty if it lacks it.
 */
const char *rota_stat_field(const char *stat, unsigned number);

/* Raises it as far as it goes, and returns what it was. */
struct rlimit rota_raise_descriptor_limit(void);

/* As a shell would. Returns an errno. */
int rota_program_find(const char *name, char path[PATH_MAX]);

#endif
