/* Sandboxes in miniature: seccomp filters for this thread and all that it starts, for good. */
#ifndef ROTA_TESTS_SUPPORT_REFUSE_H
#define ROTA_TESTS_SUPPORT_REFUSE_H

#include <stdbool.h>
#include <sys/syscall.h>

/* False under qemu, where it says that the tests which need a filter are left out. */
bool can_filter_system_calls(void);

/* Makes system call @number, such as SYS_io_uring_setup, fail with @errnum. Filters add up. */
void refuse_system_call(long number, int errnum);

/* Any system call but exit_group() now kills the process with SIGSYS. */
void forbid_system_calls(void);

#endif
