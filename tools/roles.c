/* The processes of a job, which rota starts itself. Their arguments are only for ps to show. */
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/socket.h>

#include "supervisor/supervisor.h"
#include "tools/command.h"
#include "worker/worker.h"

/* Failures go to the job's owner, which reports them. */
static int play(const char *role, int (*serve)(int socket, struct rota_error *err))
{
	struct rota_error err;
	int type = 0;
	socklen_t size_bytes = sizeof(type);

	if (getsockopt(ROTA_CONTROL_FD, SOL_SOCKET, SO_TYPE, &type, &size_bytes) ||
	    type != SOCK_SEQPACKET)
		return rota_command_misuse("only rota itself starts a %s", role);
	fcntl(ROTA_CONTROL_FD, F_SETFD, FD_CLOEXEC);
	prctl(PR_SET_NAME, "rota"); /* not "exe" */
	return serve(ROTA_CONTROL_FD, &err) ? ROTA_EXIT_FAILED : ROTA_EXIT_OK;
}

int rota_supervisor_main(int argc, char **argv)
{
	(void)argc;
	return play(argv[0], rota_supervise);
}

int rota_worker_main(int argc, char **argv)
{
	(void)argc;
	return play(argv[0], rota_worker_serve);
}
