/*
 * A worker's process, from its start until it is reaped. Its end comes in three steps:
 *
 * - It is lost: it has died, reported a failure or got stuck. Its graphs go down at once.
 * - It leaves its seat to a successor, once it can no longer write there.
 * - It is reaped. Only then do others take back what they had lent it.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "stage/interpreter.h"
#include "stage/kinds.h"
#include "supervisor/supervisor.h"

static struct rota_worker *worker_at(struct rota_list *place)
{
	return rota_container_of(place, struct rota_worker, place);
}

static struct rota_post *post_of(const struct rota_worker *worker)
{
	return &worker->member->supervisor->recovery.posts[worker->member->seat];
}

static struct rota_worker_record *record_of(const struct rota_worker *worker)
{
	return &worker->member->supervisor->board->workers[worker->member->seat];
}

void rota_worker_free(struct rota_worker *worker)
{
	rota_child_forget(&worker->child);
	rota_member_free(worker->member);
	rota_list_remove(&worker->place);
	free(worker);
}

/* Without robust mutexes a death is noticed only when the worker can be reaped. */
static bool renew_lifeline(pthread_mutex_t *lifeline)
{
	pthread_mutexattr_t attributes;

	memset(lifeline, 0, sizeof(pthread_mutex_t));
	pthread_mutexattr_init(&attributes);
	pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
	pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);

	const bool works = pthread_mutex_init(lifeline, &attributes) == 0;

	pthread_mutexattr_destroy(&attributes);
	return works;
}

static bool has_python_stage(const struct rota_supervisor *supervisor, uint32_t seat)
{
	for (unsigned graph = 0; graph < supervisor->board->graph_count; graph++) {
		const struct rota_plan *plan = supervisor->plans[graph];

		for (size_t i = 0; i < plan->stages.count; i++) {
			const struct rota_plan_stage *stage = rota_plan_stage(plan, i);

			if (stage->terms.kind == ROTA_STAGE_PYTHON &&
			    rota_board_find(supervisor->board,
					    rota_plan_device(plan, stage->partition)) == seat)
				return true;
		}
	}
	return false;
}

static int start_process(const struct rota_supervisor *supervisor, uint32_t seat, int socket,
			 struct rota_child *out, struct rota_error *err)
{
	struct rota_device_text name = rota_device_text(supervisor->board->devices[seat]);
	char python[PATH_MAX];
	const char *const as_rota[] = { "rota", "worker", name.text, NULL };
	const char *const as_python[] = { python,    "-Pm",	     "rota._worker",
					  name.text, rota_version(), NULL };
	const bool is_python = has_python_stage(supervisor, seat);
	const struct rota_child_config config = {
		.program = is_python ? python : "/proc/self/exe",
		.arguments = (char *const *)(is_python ? as_python : as_rota),
		.environment = environ,
		.placement = &supervisor->board->placements[seat],
		.socket = socket,
	};
	const int rc = is_python ? rota_python_find(python, err) : ROTA_OK;

	return rc ? rc : rota_child_start(&config, out, err);
}

static int spawn(struct rota_supervisor *supervisor, uint32_t seat, struct rota_worker *worker,
		 struct rota_error *err)
{
	int sockets[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets))
		return rota_fail_errno(err, errno, "cannot make a socket");
	worker->member = rota_member_add(supervisor, sockets[0], 0, err);

	int rc = worker->member ? start_process(supervisor, seat, sockets[1], &worker->child, err)
				: rota_never_ok(err->code);

	close(sockets[1]);
	if (rc && worker->member)
		rota_member_free(worker->member);
	return rc;
}

static int start_worker(struct rota_supervisor *supervisor, uint32_t seat, struct rota_error *err)
{
	struct rota_post *post = &supervisor->recovery.posts[seat];
	struct rota_worker_record *record = &supervisor->board->workers[seat];
	struct rota_worker *worker = calloc(1, sizeof(*worker));

	memset(&record->pulse, 0, sizeof(record->pulse));
	post->has_lifeline = renew_lifeline(&record->lifeline);

	int rc = worker ? spawn(supervisor, seat, worker, err) : rota_fail_memory(err);

	if (rc) {
		free(worker);
		return rc;
	}
	worker->member->worker = worker;
	worker->member->pid = worker->child.pid;
	worker->member->seat = seat;
	rota_list_append(&supervisor->recovery.workers, &worker->place);
	post->worker = worker;
	atomic_store(&supervisor->board->seats[seat].pid, worker->child.pid);
	atomic_store(&record->state, ROTA_WORKER_STARTING);
	atomic_fetch_add(&record->restarts, post->outage.number != 0);
	return ROTA_OK;
}

static void take_down(struct rota_supervisor *supervisor, uint32_t seat,
		      const struct rota_error *cause)
{
	struct rota_outage *outage = &supervisor->recovery.posts[seat].outage;
	struct rota_worker_record *record = &supervisor->board->workers[seat];

	rota_outage_begin(supervisor, outage, cause, "restarted");
	memcpy(record->last_loss, cause->message, sizeof(record->last_loss));
	atomic_store(&record->state,
		     outage->is_for_good ? ROTA_WORKER_DOWN_FOR_GOOD : ROTA_WORKER_DOWN);
}

void rota_workers_start(struct rota_supervisor *supervisor)
{
	struct rota_error err;

	for (uint32_t seat = 0; seat < supervisor->board->device_count; seat++) {
		const struct rota_post *post = &supervisor->recovery.posts[seat];

		if (post->worker || rota_board_is_far(supervisor->board, seat) ||
		    !rota_outage_is_due(supervisor, &post->outage) ||
		    start_worker(supervisor, seat, &err) == ROTA_OK)
			continue;
		rota_error_prefix(&err, "%s: ", rota_seat_text(supervisor->board, seat).text);
		take_down(supervisor, seat, &err);
		rota_supervisor_retry_soon(supervisor);
	}
}

void rota_worker_lose(struct rota_worker *worker, const struct rota_error *cause)
{
	struct rota_supervisor *supervisor = worker->member->supervisor;

	if (worker->is_lost)
		return;
	worker->is_lost = true;
	/* Once the job is over, workers have a while to exit by themselves. */
	if (!rota_supervisor_has_failed(supervisor))
		take_down(supervisor, worker->member->seat, cause);
	if (!rota_supervisor_has_failed(supervisor))
		rota_child_kill(&worker->child);
	rota_member_unseat(worker->member);
	rota_recovery_review(supervisor);
}

static void lose_with_status(struct rota_worker *worker, int status)
{
	const struct rota_member *member = worker->member;
	struct rota_error death;

	rota_child_describe_end(rota_seat_text(member->supervisor->board, member->seat).text,
				status, &death);
	if (!member->incarnation && WIFEXITED(status) &&
	    has_python_stage(member->supervisor, member->seat))
		rota_python_add_advice(&death);
	rota_worker_lose(worker, &death);
}

void rota_worker_check_alive(struct rota_worker *worker)
{
	const int status = worker->is_lost ? 0 : rota_child_peek_status(&worker->child);

	if (status)
		lose_with_status(worker, status);
}

/* A GPU's memory is free for a successor only once the process has gone. */
static bool has_left_its_seat(const struct rota_worker *worker)
{
	const struct rota_member *member = worker->member;
	const bool is_on_gpu =
		member->supervisor->board->devices[member->seat].type == ROTA_DEVICE_GPU;

	return worker->is_lost && !worker->has_vigil &&
	       (!worker->child.pid || (worker->is_dying && !is_on_gpu));
}

/* It may free the worker. */
static void move_on(struct rota_worker *worker)
{
	struct rota_supervisor *supervisor = worker->member->supervisor;

	if (!has_left_its_seat(worker))
		return;
	if (post_of(worker)->worker == worker) {
		post_of(worker)->worker = NULL;
		rota_recovery_review(supervisor);
	}
	if (!worker->child.pid)
		rota_worker_free(worker);
}

static void keep_vigil(struct rota_task *task)
{
	struct rota_worker *worker = rota_container_of(task, struct rota_worker, vigil);
	pthread_mutex_t *lifeline = &record_of(worker)->lifeline;

	worker->vigil_result = pthread_mutex_lock(lifeline);
	if (worker->vigil_result == 0 || worker->vigil_result == EOWNERDEAD)
		pthread_mutex_unlock(lifeline);
}

static void end_vigil(struct rota_task *task)
{
	struct rota_worker *worker = rota_container_of(task, struct rota_worker, vigil);

	rota_member_read(worker->member); /* it may have said why */
	worker->has_vigil = false;
	worker->is_dying = worker->vigil_result == EOWNERDEAD;
	rota_worker_check_alive(worker);
	move_on(worker);
}

void rota_worker_note_ready(struct rota_worker *worker)
{
	struct rota_supervisor *supervisor = worker->member->supervisor;

	if (worker->is_ready)
		return;
	worker->is_ready = true;
	post_of(worker)->outage.ended_ns = rota_now_ns();
	atomic_store(&record_of(worker)->state, ROTA_WORKER_READY);
	rota_recovery_review(supervisor);
	worker->vigil = (struct rota_task){ .work = keep_vigil, .done = end_vigil };
	worker->has_vigil =
		post_of(worker)->has_lifeline &&
		rota_reactor_offload(supervisor->reactor, &worker->vigil, NULL) == ROTA_OK;
}

/* A successor may die, and be reaped, while the kernel is still freeing its forerunner's memory. */
static void confirm_exits(struct rota_supervisor *supervisor, uint32_t seat)
{
	uint32_t oldest = supervisor->last_incarnation + 1;

	rota_list_for_each(place, &supervisor->recovery.workers) {
		const struct rota_worker *worker = worker_at(place);

		if (worker->child.pid && worker->member->seat == seat &&
		    worker->member->incarnation)
			oldest = ROTA_LESSER(oldest, worker->member->incarnation);
	}
	atomic_store(&supervisor->board->seats[seat].oldest_alive, oldest);
	rota_supervisor_nudge_all(supervisor);
}

static void bury(struct rota_worker *worker, int status)
{
	rota_child_forget(&worker->child);
	rota_member_read(worker->member); /* it may have said why */
	lose_with_status(worker, status);
	confirm_exits(worker->member->supervisor, worker->member->seat);
	move_on(worker);
}

static struct rota_worker *find_worker(struct rota_supervisor *supervisor, pid_t pid)
{
	rota_list_for_each(place, &supervisor->recovery.workers)
		if (worker_at(place)->child.pid == pid)
			return worker_at(place);
	return NULL;
}

static bool is_worker(void *supervisor, pid_t pid)
{
	return find_worker(supervisor, pid) != NULL;
}

void rota_workers_reap(struct rota_supervisor *supervisor)
{
	bool any = false;
	int status;

	for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0; any = true) {
		struct rota_worker *worker = find_worker(supervisor, pid);

		if (worker)
			bury(worker, status);
	}
	/* Their orphans have just become this process's. At the job's end they all go together. */
	if (any && !supervisor->stopping)
		rota_children_kill_strays(is_worker, supervisor);
}

void rota_workers_kill(struct rota_supervisor *supervisor)
{
	rota_list_for_each(place, &supervisor->recovery.workers)
		rota_child_kill(&worker_at(place)->child);
}
