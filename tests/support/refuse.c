#include "tests/support/refuse.h"

#include <check.h>
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>

#include "base/compiler.h"

bool can_filter_system_calls(void)
{
	if (prctl(PR_GET_SECCOMP) >= 0)
		return true;
	fputs("there is no seccomp here, so the tests that need it are left out\n", stderr);
	return false;
}

/* Tests make only native system calls, so the filter need not check the architecture. */
static void filter(long number, uint32_t on_match, uint32_t otherwise)
{
	struct sock_filter steps[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, (uint32_t)number, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, on_match),
		BPF_STMT(BPF_RET | BPF_K, otherwise),
	};
	struct sock_fprog program = { .len = ROTA_COUNT(steps), .filter = steps };

	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 ||
	    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) < 0)
		ck_abort_msg("install a seccomp filter: %s", strerror(errno));
}

void refuse_system_call(long number, int errnum)
{
	filter(number, SECCOMP_RET_ERRNO | (uint32_t)errnum, SECCOMP_RET_ALLOW);
}

void forbid_system_calls(void)
{
	filter(SYS_exit_group, SECCOMP_RET_ALLOW, SECCOMP_RET_KILL_PROCESS);
}
