#include "supervisor/ranks.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "supervisor/supervisor.h"

#define BLAMING_NS ROTA_SECOND
#define LINGERING_NS ROTA_SECOND

struct start {
	const struct rota_launch *launch;
	unsigned index; /* on this host */
};

static unsigned index_of(const struct rota_supervisor *supervisor, unsigned seat)
{
	return seat % supervisor->ranks.launch->rank_count;
}

/* It is no subreaper: a program that waits for its children does not expect to be given more. */
static bool prepare_rank(const void *context)
{
	const struct start *start = context;

	prctl(PR_SET_CHILD_SUBREAPER, 0);
	setpgid(0, 0);
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (dup2(start->launch->commands[start->index].streams[fd], fd) < 0)
			return false;
	setrlimit(RLIMIT_NOFILE, &start->launch->descriptor_limit);
	return true;
}

static int start_rank(struct rota_supervisor *supervisor, unsigned seat, struct rota_error *err)
{
	const struct rota_launch *launch = supervisor->ranks.launch;
	struct rota_rank_process *rank = &supervisor->ranks.processes[seat];
	const unsigned index = index_of(supervisor, seat);
	const struct rota_child_config config = {
		.program = launch->program,
		.arguments = launch->commands[index].arguments,
		.environment = launch->commands[index].environment,
		.placement = &launch->placements[index],
		.socket = supervisor->owner.fd,
		.prepare = prepare_rank,
		.context = &(struct start){ launch, index },
	};
	int rc = rota_child_start(&config, &rank->child, err);

	if (rc)
		return rc;
	rank->group = rank->child.pid;
	setpgid(rank->group, rank->group); /* in case it is signalled before it has run */
	atomic_store(&supervisor->board->seats[seat].launched_pid, rank->child.pid);
	return ROTA_OK;
}

int rota_ranks_start(struct rota_supervisor *supervisor, struct rota_error *err)
{
	int rc = ROTA_OK;

	for (unsigned seat = 0; !rc && seat < supervisor->board->device_count; seat++) {
		if (rota_board_is_far(supervisor->board, seat))
			supervisor->ranks.processes[seat].runs_afar = true;
		else
			rc = start_rank(supervisor, seat, err);
		supervisor->ranks.running += !rc;
	}
	return rc;
}

/* A group's number is safe from reuse while its leader has not been reaped. */
static void signal_all(const struct rota_supervisor *supervisor, int signal)
{
	for (unsigned seat = 0; seat < supervisor->board->device_count; seat++) {
		const pid_t pid = supervisor->ranks.processes[seat].child.pid;

		if (pid)
			kill(getpgid(pid) == pid ? -pid : pid, signal);
	}
}

static void end_phase(struct rota_timer *timer);

static void begin_phase(struct rota_supervisor *supervisor, enum rota_ranks_phase phase,
			int64_t limit_ns)
{
	struct rota_ranks *ranks = &supervisor->ranks;

	ranks->phase = phase;
	ranks->phase_limit.expired = end_phase;
	if (rota_reactor_set_timer(supervisor->reactor, &ranks->phase_limit,
				   rota_now_ns() + limit_ns, NULL))
		rota_supervisor_stop(supervisor);
}

static void report_culprit(const struct rota_supervisor *supervisor)
{
	struct rota_packet packet = { .kind = ROTA_PACKET_RANK_FAILED,
				      .seat = rota_culprit_find(supervisor) };

	if (packet.seat == ROTA_ANY_SEAT)
		return;
	rota_culprit_describe(supervisor, packet.seat, &packet.error);
	packet.seat = rota_board_is_far(supervisor->board, packet.seat)
			      ? ROTA_ANY_SEAT
			      : index_of(supervisor, packet.seat);
	rota_control_send_or_hang_up(supervisor->owner.fd, &packet);
}

/* Ranks that fail from here on are not to blame. */
static void begin_stopping(struct rota_supervisor *supervisor, int signal)
{
	struct rota_ranks *ranks = &supervisor->ranks;

	report_culprit(supervisor);
	for (unsigned seat = 0; seat < supervisor->board->device_count; seat++)
		ranks->processes[seat].group = ranks->processes[seat].child.pid;
	signal_all(supervisor, signal);
	signal_all(supervisor, SIGCONT);
	begin_phase(supervisor, ROTA_RANKS_STOPPING, ranks->launch->shutdown_timeout_ns);
}

static void end_job(struct rota_supervisor *supervisor)
{
	supervisor->ranks.phase = ROTA_RANKS_ENDED;
	rota_control_send_or_hang_up(supervisor->owner.fd,
				     &(struct rota_packet){ .kind = ROTA_PACKET_RANKS_ENDED });
	rota_supervisor_stop(supervisor);
}

static void end_phase(struct rota_timer *timer)
{
	struct rota_supervisor *supervisor =
		rota_container_of(timer, struct rota_supervisor, ranks.phase_limit);

	if (supervisor->ranks.phase == ROTA_RANKS_BLAMING)
		begin_stopping(supervisor, SIGTERM);
	else if (supervisor->ranks.phase != ROTA_RANKS_ENDED)
		end_job(supervisor);
}

void rota_ranks_signal(struct rota_supervisor *supervisor, int signal, bool ends_job)
{
	if (ends_job && supervisor->ranks.phase < ROTA_RANKS_STOPPING)
		begin_stopping(supervisor, signal);
	else
		signal_all(supervisor, signal);
}

/* A shell dies of a signal at once, while the program that it runs may still be tidying up. */
static bool has_stragglers(struct rota_supervisor *supervisor)
{
	bool any = false;

	for (unsigned seat = 0; seat < supervisor->board->device_count; seat++) {
		struct rota_rank_process *rank = &supervisor->ranks.processes[seat];

		if (rank->group && kill(-rank->group, 0))
			rank->group = 0;
		any |= rank->group != 0;
	}
	return any;
}

static void review(struct rota_supervisor *supervisor)
{
	const struct rota_ranks *ranks = &supervisor->ranks;
	const uint32_t culprit =
		ranks->phase < ROTA_RANKS_STOPPING ? rota_culprit_find(supervisor) : ROTA_ANY_SEAT;

	if (culprit != ROTA_ANY_SEAT && !rota_culprit_is_in_doubt(supervisor, culprit))
		begin_stopping(supervisor, SIGTERM);
	else if (culprit != ROTA_ANY_SEAT && ranks->phase == ROTA_RANKS_RUNNING)
		begin_phase(supervisor, ROTA_RANKS_BLAMING, BLAMING_NS);
	if (ranks->running || ranks->phase == ROTA_RANKS_ENDED)
		return;
	if (ranks->phase == ROTA_RANKS_RUNNING || !has_stragglers(supervisor))
		end_job(supervisor);
	else if (ranks->phase == ROTA_RANKS_STOPPING)
		begin_phase(supervisor, ROTA_RANKS_LINGERING, LINGERING_NS);
}

void rota_ranks_note_gone(struct rota_supervisor *supervisor, unsigned seat)
{
	struct rota_rank_process *rank = &supervisor->ranks.processes[seat];

	rank->gone_ns = rank->gone_ns ?: rota_now_ns();
}

void rota_ranks_check_joining(struct rota_supervisor *supervisor)
{
	const struct rota_ranks *ranks = &supervisor->ranks;
	uint32_t missing = ROTA_ANY_SEAT;
	struct rota_error failure;
	bool any_waits = false;

	if (!ranks->launch || supervisor->assembled)
		return;
	for (unsigned seat = supervisor->board->device_count; seat--;) {
		if (supervisor->seated[seat])
			any_waits = true;
		else if (!ranks->processes[seat].child.pid && !ranks->processes[seat].runs_afar)
			missing = seat;
	}
	if (!any_waits || missing == ROTA_ANY_SEAT)
		return;
	rota_child_describe_end(rota_seat_text(supervisor->board, missing).text,
				ranks->processes[missing].status, &failure);
	rota_error_prefix(&failure, "not every rank will join: ");
	rota_supervisor_fail(supervisor, &failure);
}

static void bury(struct rota_supervisor *supervisor, unsigned seat, int status)
{
	struct rota_rank_process *rank = &supervisor->ranks.processes[seat];

	rota_child_forget(&rank->child);
	rank->runs_afar = false;
	rank->status = status;
	rota_ranks_note_gone(supervisor, seat);
	atomic_store(&supervisor->board->seats[seat].has_exited, true);
	supervisor->ranks.running--;
}

void rota_ranks_see_off_stand_in(struct rota_member *member)
{
	member->gone = true;
	atomic_store(&member->supervisor->board->seats[member->seat].oldest_alive,
		     member->incarnation + 1);
	rota_ranks_note_gone(member->supervisor, member->seat);
}

void rota_ranks_note_exit_afar(struct rota_supervisor *supervisor, unsigned seat, int status)
{
	if (!supervisor->ranks.processes[seat].runs_afar)
		return;
	bury(supervisor, seat, status);
	rota_ranks_check_joining(supervisor);
	review(supervisor);
}

void rota_ranks_lose_hosts(struct rota_supervisor *supervisor, const struct rota_error *cause)
{
	struct rota_ranks *ranks = &supervisor->ranks;

	for (unsigned seat = 0; seat < supervisor->board->device_count; seat++) {
		if (supervisor->seated[seat] && rota_board_is_far(supervisor->board, seat))
			rota_ranks_see_off_stand_in(supervisor->seated[seat]);
		if (ranks->processes[seat].runs_afar)
			bury(supervisor, seat, 0);
	}
	rota_supervisor_stop_if_deserted(supervisor);
	if (!ranks->launch)
		return;
	if (ranks->phase < ROTA_RANKS_STOPPING) {
		rota_control_send_error(supervisor->owner.fd, 0, 0, cause);
		begin_stopping(supervisor, SIGTERM);
	}
	review(supervisor);
}

/* The ranks' orphans are reaped too, but may live as long as the job. */
void rota_ranks_reap(struct rota_supervisor *supervisor)
{
	int status;

	for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;)
		for (unsigned seat = 0; seat < supervisor->board->device_count; seat++)
			if (supervisor->ranks.processes[seat].child.pid == pid)
				bury(supervisor, seat, status);
	rota_ranks_check_joining(supervisor);
	review(supervisor);
}
