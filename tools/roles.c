/* The processes of a job, which rota starts itself. Their arguments are only for ps to show. */
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>

#include "supervisor/keeper.h"
#include "supervisor/supervisor.h"
#include "tools/command.h"
#include "topology/strengths.h"
#include "worker/worker.h"

/* Failures go to the job's owner, which reports them. */
static int play(char *role, int (*serve)(char *role, struct rota_error *err))
{
	struct rota_error err;

	if (!rota_control_take_inherited())
		return rota_command_misuse("only rota itself starts a %s", role);
	prctl(PR_SET_NAME, "rota"); /* not "exe" */
	return serve(role, &err) ? ROTA_EXIT_FAILED : ROTA_EXIT_OK;
}

static int keep_and_supervise(char *role, struct rota_error *err)
{
	pid_t supervisor;
	int rc = rota_keeper_fork(&supervisor, err);

	if (rc) {
		rota_control_send_error(ROTA_CONTROL_FD, 0, 0, err);
		return rc;
	}
	if (!supervisor)
		return rota_supervise(ROTA_CONTROL_FD, NULL, err);
	snprintf(role, strlen(role) + 1, "%-*s", (int)strlen(role), "keeper");
	rota_keeper_wait(supervisor, ROTA_CONTROL_FD);
	return ROTA_OK;
}

static int work(char *role, struct rota_error *err)
{
	(void)role;
	return rota_worker_serve(ROTA_CONTROL_FD, err);
}

static int survey(char *role, struct rota_error *err)
{
	(void)role;
	return rota_strengths_send(ROTA_CONTROL_FD, err);
}

int rota_supervisor_main(int argc, char **argv)
{
	(void)argc;
	return play(argv[0], keep_and_supervise);
}

int rota_worker_main(int argc, char **argv)
{
	(void)argc;
	return play(argv[0], work);
}

int rota_survey_main(int argc, char **argv)
{
	(void)argc;
	return play(argv[0], survey);
}
