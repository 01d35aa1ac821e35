/* A job as its owner sees it: compiling its graphs, and starting and stopping its supervisor. */
#include "supervisor/job.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <rota/job.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/thread.h"
#include "graph/compile.h"
#include "stage/interpreter.h"
#include "supervisor/meeting.h"
#include "transport/control.h"

#define DEFAULT_RESTART_DELAY_NS (100 * ROTA_MS)
#define DEFAULT_STUCK_LIMIT_NS (60 * ROTA_SECOND)
#define LEAST_STUCK_LIMIT_NS (10 * ROTA_MS)
#define LONGEST_NS (INT64_C(365) * 24 * 3600 * ROTA_SECOND)

enum {
	DEFAULT_MAX_RESTARTS = 5
};

struct rota_job {
	int socket;
	pid_t keeper;
	pid_t owner;
	bool has_ranks;
	bool has_hosts; /* other than this */
	char name[ROTA_MAX_JOB_NAME + 1];
};

static const char *installed_program = ROTA_BINDIR "/rota";
static bool use_this_program;

void rota_job_set_program(const char *path)
{
	installed_program = path;
}

void rota_job_use_this_program(void)
{
	use_this_program = true;
}

static const char *find_program(void)
{
	const char *chosen = secure_getenv("ROTA_PROGRAM");

	if (use_this_program)
		return "/proc/self/exe";
	return chosen && *chosen ? chosen : installed_program;
}

/* With the time, since containers that share a network namespace may repeat a pid. */
void rota_job_invent_name(char name[ROTA_MAX_JOB_NAME + 1])
{
	snprintf(name, ROTA_MAX_JOB_NAME + 1, "%d-%" PRIx64, getpid(), rota_now_ns());
}

static int check_hosts(const struct rota_hosts *hosts, struct rota_error *err)
{
	if (hosts->count > ROTA_MAX_HOSTS)
		return rota_fail(err, ROTA_INVALID_ARGUMENT, "%u hosts; the limit is %d",
				 hosts->count, ROTA_MAX_HOSTS);
	if (hosts->index >= hosts->count || !hosts->gather)
		return rota_fail(err, ROTA_INVALID_ARGUMENT,
				 "hosts need an index below their count, and a way to gather");
	return ROTA_OK;
}

static int check_options(const struct rota_job_options *options, struct rota_error *err)
{
	if (!options->graph_count == !options->rank_count)
		return rota_fail(err, ROTA_INVALID_ARGUMENT, "a job has either graphs or ranks");
	if (options->graph_count > ROTA_MAX_GRAPHS)
		return rota_fail(err, ROTA_INVALID_ARGUMENT, "%u graphs; the limit is %d",
				 options->graph_count, ROTA_MAX_GRAPHS);
	if (options->rank_count > ROTA_MAX_DEVICES)
		return rota_fail(err, ROTA_INVALID_ARGUMENT, "%u ranks; the limit is %d",
				 options->rank_count, ROTA_MAX_DEVICES);
	if (options->hosts && options->rank_count % options->hosts->count)
		return rota_fail(err, ROTA_INVALID_ARGUMENT,
				 "%u ranks cannot be shared equally among %u hosts",
				 options->rank_count, options->hosts->count);
	return options->name ? rota_control_check_name(options->name, err) : ROTA_OK;
}

static int choose_policy(const struct rota_job_options *options, struct rota_recovery_policy *out,
			 struct rota_error *err)
{
	const int64_t delay_ns = options->restart_delay_ns ?: DEFAULT_RESTART_DELAY_NS;
	const int64_t limit_ns = options->stuck_limit_ns ?: DEFAULT_STUCK_LIMIT_NS;
	const int restarts = options->max_restarts ?: DEFAULT_MAX_RESTARTS;

	if (restarts < ROTA_NO_RESTARTS)
		return rota_fail(err, ROTA_INVALID_ARGUMENT,
				 "max_restarts is %d; expected a count, or ROTA_NO_RESTARTS",
				 restarts);
	if (delay_ns < 0 || delay_ns > LONGEST_NS)
		return rota_fail(err, ROTA_INVALID_ARGUMENT,
				 "restart_delay_ns is %" PRId64 "; expected up to a year",
				 delay_ns);
	if (limit_ns != ROTA_NO_STUCK_LIMIT &&
	    (limit_ns < LEAST_STUCK_LIMIT_NS || limit_ns > LONGEST_NS))
		return rota_fail(err, ROTA_INVALID_ARGUMENT,
				 "stuck_limit_ns is %" PRId64
				 "; expected 10 ms to a year, or ROTA_NO_STUCK_LIMIT",
				 limit_ns);
	*out = (struct rota_recovery_policy){
		.max_restarts = restarts == ROTA_NO_RESTARTS ? 0 : (uint32_t)restarts,
		.restart_delay_ns = delay_ns,
		.stuck_limit_ns = limit_ns == ROTA_NO_STUCK_LIMIT ? ROTA_NEVER : limit_ns,
	};
	return ROTA_OK;
}

/* The caller's, naming the Python that it has chosen. One block; NULL if memory ran out. */
static char **make_environment(void)
{
	static const char key[] = "PYTHON_EXEC=";
	const char *python = rota_python_chosen();
	const size_t setting_bytes = python ? sizeof(key) + strlen(python) : 0;
	size_t count = 0;

	while (environ && environ[count])
		count++;

	char **copy = calloc(1, (count + 2) * sizeof(*copy) + setting_bytes), **next = copy;

	for (size_t i = 0; copy && i < count; i++)
		if (!python || strncmp(environ[i], key, strlen(key)) != 0)
			*next++ = environ[i];
	if (copy && python)
		snprintf(*next = (char *)(copy + count + 2), setting_bytes, "%s%s", key, python);
	return copy;
}

/* In a process group of its own, so that a Ctrl-C which the owner survives spares the job too. */
static int spawn(struct rota_job *job, const char *role, int socket)
{
	char program[] = "rota", **environment = make_environment();
	posix_spawn_file_actions_t files;
	posix_spawnattr_t attributes;
	sigset_t signals;

	if (!environment)
		return ENOMEM;
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK |
						      POSIX_SPAWN_SETSIGDEF);
	sigemptyset(&signals);
	posix_spawnattr_setsigmask(&attributes, &signals);
	sigfillset(&signals);
	posix_spawnattr_setsigdefault(&attributes, &signals);
	posix_spawn_file_actions_init(&files);

	int rc = posix_spawn_file_actions_adddup2(&files, socket, ROTA_CONTROL_FD);

	if (!rc)
		rc = posix_spawn_file_actions_addclosefrom_np(&files, ROTA_CONTROL_FD + 1);
	if (!rc)
		rc = posix_spawn(&job->keeper, find_program(), &files, &attributes,
				 (char *[]){ program, (char *)role, job->name, NULL }, environment);
	posix_spawn_file_actions_destroy(&files);
	posix_spawnattr_destroy(&attributes);
	free(environment);
	return rc;
}

static int start_role(struct rota_job *job, const char *role, struct rota_error *err)
{
	int sockets[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets))
		return rota_fail_errno(err, errno, "cannot make a socket for the %s", role);
	job->socket = sockets[0];

	int rc = spawn(job, role, sockets[1]);

	close(sockets[1]);
	if (rc)
		return rota_fail_errno(err, rc,
				       "cannot run %s as the job's %s (ROTA_PROGRAM can name "
				       "the rota command)",
				       find_program(), role);
	return ROTA_OK;
}

/* In a process of its own, since the owner may have threads, or have used CUDA. */
static int survey_links(struct rota_strengths *out, struct rota_error *err)
{
	struct rota_job helper = { .socket = -1 };
	int rc = start_role(&helper, "survey", err);

	if (!rc) {
		rc = rota_strengths_receive(helper.socket, out, err);
		(void)TEMP_FAILURE_RETRY(waitpid(helper.keeper, NULL, 0));
	}
	if (helper.socket >= 0)
		close(helper.socket);
	return rc;
}

static int compile_graphs(const struct rota_job_options *options, struct rota_fds *plans,
			  struct rota_error *err)
{
	struct rota_compile_options compile = {
		.cpu = options->cpu,
		.host_count = options->hosts ? options->hosts->count : 1,
		.host = options->hosts ? options->hosts->index : 0,
		.job_graphs = options->graphs,
		.job_graph_count = options->graph_count,
		.survey = survey_links,
	};
	unsigned count = 0;
	int rc = ROTA_OK;

	for (unsigned i = 0; i < options->graph_count; i++)
		count += rota_graph_variant_count(options->graphs[i]);
	if (count > ROTA_MAX_GRAPHS)
		return rota_fail(err, ROTA_INVALID_ARGUMENT,
				 "the job needs more plans than the limit of %d; a graph needs the "
				 "least common multiple of its stages' numbers of replicas",
				 ROTA_MAX_GRAPHS);
	for (unsigned i = 0; i < options->graph_count; i++) {
		count = rota_graph_variant_count(options->graphs[i]);
		for (compile.variant = 0; !rc && compile.variant < count; compile.variant++) {
			rc = rota_plan_compile(options->graphs[i], &compile,
					       &plans->items[plans->count], err);
			plans->count += !rc;
		}
	}
	return rc;
}

/* Of the job's start or its end, which is @event. */
static int await_outcome(const struct rota_job *job, const char *event, struct rota_error *err)
{
	struct rota_packet packet;
	struct rota_fds none;
	int rc = rota_control_await(job->socket, ROTA_NEVER, &packet, &none);

	rota_fds_close(&none);
	if (rc == -EAGAIN)
		return rota_fail(err, ROTA_DEADLINE_EXCEEDED, "the %s was interrupted", event);
	if (rc)
		return rota_control_fail(rc, err);
	return packet.error.code ? rota_fail_as(err, &packet.error) : ROTA_OK;
}

static int start_supervisor(struct rota_job *job, const struct rota_job_options *options,
			    struct rota_error *err)
{
	struct rota_packet request = { .kind = ROTA_PACKET_START };
	struct rota_fds plans = { 0 };
	int rc = check_options(options, err);

	memcpy(request.start.name, job->name, sizeof(job->name));
	request.start.rank_count = options->rank_count;
	if (options->hosts) {
		request.start.host_count = options->hosts->count;
		request.start.host_index = options->hosts->index;
	}
	if (!rc)
		rc = choose_policy(options, &request.start.policy, err);
	if (!rc)
		rc = compile_graphs(options, &plans, err);
	if (!rc)
		rc = start_role(job, "supervisor", err);
	if (!rc && (rc = rota_control_send(job->socket, &request, &plans)))
		rc = rota_control_fail(rc, err);
	rota_fds_close(&plans);
	return rc;
}

static int start_and_meet(struct rota_job *job, const struct rota_job_options *options,
			  struct rota_error *err)
{
	struct rota_error failure;

	if (start_supervisor(job, options, &failure) == ROTA_OK)
		return job->has_hosts ? rota_meeting_attend(options->hosts, job->socket, err)
				      : ROTA_OK;
	if (job->has_hosts)
		rota_meeting_decline(options->hosts, &failure);
	return rota_fail_as(err, &failure);
}

int rota_job_start(const struct rota_job_options *options, struct rota_job **out,
		   struct rota_error *err)
{
	if (options->size != sizeof(*options))
		return rota_fail(
			err, ROTA_INVALID_ARGUMENT,
			"the options' size is %zu; set it to sizeof(struct rota_job_options)",
			options->size);
	if (options->hosts && check_hosts(options->hosts, err))
		return ROTA_INVALID_ARGUMENT;

	struct rota_job *job = calloc(1, sizeof(*job));

	if (!job)
		return rota_fail_memory(err);
	job->socket = -1;
	job->owner = getpid();
	job->has_ranks = options->rank_count;
	job->has_hosts = rota_hosts_are_several(options->hosts);
	if (options->name)
		snprintf(job->name, sizeof(job->name), "%s", options->name);
	else
		rota_job_invent_name(job->name);

	int rc = start_and_meet(job, options, err);

	if (!rc)
		rc = await_outcome(job, "job's start", err);
	if (rc)
		rota_job_stop(job);
	else
		*out = job;
	return rc;
}

const char *rota_job_name(const struct rota_job *job)
{
	return job->name;
}

int rota_job_wait(struct rota_job *job, struct rota_error *err)
{
	if (!job->has_hosts)
		return rota_fail(err, ROTA_FAILED_PRECONDITION,
				 "a job of one host ends only when its owner stops it");
	return await_outcome(job, "wait for the job's end", err);
}

static void *reap_keeper(void *item)
{
	struct rota_job *job = item;

	(void)TEMP_FAILURE_RETRY(waitpid(job->keeper, NULL, 0));
	free(job);
	return NULL;
}

int rota_job_detach(struct rota_job *job, struct rota_error *err)
{
	struct rota_packet detach = { .kind = ROTA_PACKET_DETACH };

	if (!job->has_ranks || job->owner != getpid())
		return rota_fail(
			err, ROTA_FAILED_PRECONDITION,
			"only a job of ranks can be detached, by the process that started it");

	int rc = rota_control_send(job->socket, &detach, NULL);

	if (rc)
		return rota_control_fail(rc, err);
	close(job->socket);
	/* Without a thread, the keeper is left a zombie until the caller exits. */
	if (!rota_run_aside(reap_keeper, job))
		free(job);
	return ROTA_OK;
}

void rota_job_stop(struct rota_job *job)
{
	if (!job)
		return;
	/* A forked child only lets go of its copy. */
	if (job->keeper > 0 && job->owner == getpid()) {
		shutdown(job->socket, SHUT_RDWR);
		(void)TEMP_FAILURE_RETRY(waitpid(job->keeper, NULL, 0));
	}
	if (job->socket >= 0)
		close(job->socket);
	free(job);
}
