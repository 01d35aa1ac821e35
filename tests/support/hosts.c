#include "tests/support/hosts.h"

#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
	MOST_FDS = 256
};

struct host {
	_Atomic bool has_offered;
	char offer[8192];
	_Atomic bool has_started;
	pid_t owner;
	char job_name[ROTA_MAX_JOB_NAME + 1];
	_Atomic bool has_ended;
	struct rota_error end;
};

static struct host *hosts;
static unsigned host_count;
static bool inherited[MOST_FDS]; /* open before there were hosts */

void skip_without_ucx(void)
{
#ifndef HAVE_UCX
	suite_skip("rota was built without UCX");
#endif
}

void keep_to_loopback(void)
{
	setenv("UCX_TLS", "tcp", true);
	setenv("UCX_NET_DEVICES", "lo", true);
}

static int gather(void *context, const void *mine, void *all, size_t size_bytes,
		  struct rota_error *err)
{
	struct host *own = context;

	(void)err;
	require(size_bytes <= sizeof(own->offer) && !own->has_offered);
	memcpy(own->offer, mine, size_bytes);
	own->has_offered = true;
	for (unsigned i = 0; i < host_count; i++) {
		await(hosts[i].has_offered);
		memcpy((char *)all + i * size_bytes, hosts[i].offer, size_bytes);
	}
	return ROTA_OK;
}

/* Where that is permitted, as it is for root. */
static void set_clock_ahead(unsigned seconds)
{
	if (unshare(CLONE_NEWTIME))
		return;

	const int offsets = open("/proc/self/timens_offsets", O_WRONLY | O_CLOEXEC);

	dprintf(offsets, "monotonic %u 0", seconds);
	close(offsets);

	const int own = open("/proc/self/ns/time_for_children", O_RDONLY | O_CLOEXEC);

	require(setns(own, CLONE_NEWTIME) == 0);
	close(own);
}

struct rota_hosts become_hosts(unsigned count)
{
	unsigned index = count - 1;

	keep_to_loopback();
	for (int fd = 0; fd < MOST_FDS; fd++)
		inherited[fd] = fcntl(fd, F_GETFD) >= 0;
	hosts = shared_memory(count * sizeof(*hosts));
	host_count = count;
	while (index && start_child())
		index--;
	if (index)
		set_clock_ahead(index * 3600);
	hosts[index].owner = getpid();
	return (struct rota_hosts){ count, index, gather, &hosts[index] };
}

static _Noreturn void follow(struct host *host, struct rota_job *job)
{
	(void)rota_job_wait(job, &host->end);
	host->has_ended = true;
	/* Its ranks may still be at work. */
	for (;;)
		pause();
}

struct rota_job *start_on_hosts(unsigned count, const char *const *texts,
				struct rota_job_options options)
{
	const struct rota_hosts own = become_hosts(count);
	struct host *host = own.context;
	struct rota_job *job = NULL;
	struct rota_error err;

	options.hosts = &own;
	assert_ok(try_start_job(texts ?: (const char *[]){ NULL }, options, &job, &err));
	snprintf(host->job_name, sizeof(host->job_name), "%s", rota_job_name(job));
	host->has_started = true;
	if (own.index)
		follow(host, job);
	for (unsigned i = 0; i < count; i++)
		await(hosts[i].has_started);
	return job;
}

const char *job_name_on(unsigned host)
{
	return hosts[host].job_name;
}

pid_t owner_on(unsigned host)
{
	return hosts[host].owner;
}

pid_t supervisor_on(unsigned host)
{
	return find_child(find_child(owner_on(host), "keeper"), "supervisor");
}

int await_end_on(unsigned host, struct rota_error *err)
{
	await(hosts[host].has_ended);
	*err = hosts[host].end;
	return (int)err->code;
}

void break_own_connections(void)
{
	require(hosts);
	for (int fd = 0; fd < MOST_FDS; fd++) {
		struct sockaddr_storage peer = { 0 };

		if (!inherited[fd] &&
		    !getpeername(fd, (struct sockaddr *)&peer, &(socklen_t){ sizeof(peer) }) &&
		    peer.ss_family != AF_UNIX)
			shutdown(fd, SHUT_RDWR);
	}
}
