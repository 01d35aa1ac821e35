#include "supervisor/launch.h"

#include <errno.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/error.h"
#include "supervisor/keeper.h"
#include "supervisor/supervisor.h"

static void take_title(const struct rota_launch *launch, const char *title)
{
	prctl(PR_SET_NAME, title);
	launch->on_fork(title);
}

/*
 * A session of its own keeps the terminal's signals to the caller, and lets any rank read the
 * terminal without being stopped for it.
 */
static int keep_and_supervise(const struct rota_launch *launch, int socket)
{
	struct rota_error err;
	pid_t supervisor;

	setsid();
	take_title(launch, "rota keeper");
	if (rota_keeper_fork(&supervisor, &err)) {
		rota_control_send_error(socket, 0, 0, &err);
		return 1;
	}
	if (supervisor) {
		rota_keeper_wait(supervisor, socket);
		return 0;
	}
	take_title(launch, ROTA_LAUNCHED_SUPERVISOR);
	return rota_supervise(socket, launch, &err) != ROTA_OK;
}

int rota_launch_start(const struct rota_launch *launch, pid_t *keeper, int *socket,
		      struct rota_error *err)
{
	const struct rota_hosts *hosts = launch->hosts;
	struct rota_packet request = { ROTA_LAYOUT_VERSION, ROTA_PACKET_START,
				       .start = { .rank_count = launch->rank_count * hosts->count,
						  .host_count = hosts->count,
						  .host_index = hosts->index } };
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
		return rota_fail_errno(err, errno, "cannot make a socket for the supervisor");
	memcpy(request.start.name, launch->name, sizeof(launch->name));

	int cause = -rota_control_send(ends[0], &request, NULL);

	if (!cause && (*keeper = fork()) < 0)
		cause = errno;
	if (!cause && *keeper == 0) {
		close(ends[0]);
		_exit(keep_and_supervise(launch, ends[1]));
	}
	close(ends[1]);
	if (cause) {
		close(ends[0]);
		return rota_fail_errno(err, cause, "cannot start the job's keeper");
	}
	*socket = ends[0];
	return ROTA_OK;
}
