#include "tools/bench/two_hosts.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/error.h"
#include "tools/bench/commands.h"
#include "tools/bench/serve.h"

/* Host 1 is set up from host 0. A veth has no carrier for a moment, and UCX would pass it over. */
static const char wiring[] =
	"PATH=$PATH:/usr/sbin:/sbin; there() { nsenter --net=\"$" BENCH_OTHER_HOST "\" \"$@\"; }\n"
	"ip link add name $0 type veth peer name $0 netns \"$" BENCH_OTHER_HOST "\"\n"
	"ip address add 10.0.0.1/24 dev $0; there ip address add 10.0.0.2/24 dev $0\n"
	"for link in lo $0; do ip link set $link up; there ip link set $link up; done\n"
	"until ip link show $0 | grep -q 'state UP' && there ip link show $0 | grep -q 'state UP'\n"
	"do sleep 0.01; done\n"
	"mount -t sysfs sysfs /sys";

static int sockets[2]; /* over which the hosts meet, by index */

static bool write_text(const char *path, const char *text)
{
	const int fd = open(path, O_WRONLY | O_CLOEXEC);
	const bool is_written = fd >= 0 && dprintf(fd, "%s", text) > 0;

	if (fd >= 0)
		close(fd);
	return is_written;
}

static bool map_to_root(const char *path, unsigned id)
{
	char line[32];

	snprintf(line, sizeof(line), "0 %u 1", id);
	return write_text(path, line);
}

static bool become_root_apart(void)
{
	const unsigned user = geteuid(), group = getegid();

	return !unshare(CLONE_NEWUSER | CLONE_NEWNET) &&
	       write_text("/proc/self/setgroups", "deny") &&
	       map_to_root("/proc/self/uid_map", user) && map_to_root("/proc/self/gid_map", group);
}

const char *bench_make_hosts(void)
{
	char path[64];
	/* It stays open for good, in whatever this process becomes. */
	const int other = become_root_apart() ? open("/proc/self/ns/net", O_RDONLY) : -1;

	if (other < 0 || unshare(CLONE_NEWNET | CLONE_NEWNS))
		return "cannot make a user namespace with networks of its own";
	snprintf(path, sizeof(path), "/proc/%d/fd/%d", getpid(), other);
	setenv(BENCH_OTHER_HOST, path, true);
	setenv("UCX_TLS", "tcp", true);
	setenv("UCX_NET_DEVICES", BENCH_WIRE, true);
	if (!bench_command_succeeds((const char *[]){ "sh", "-ec", wiring, BENCH_WIRE, NULL }))
		return "cannot join two network namespaces, which takes ip and nsenter";
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets))
		return "cannot make a socket";
	return NULL;
}

static const char *enter_other_host(void)
{
	const int fd = open(getenv(BENCH_OTHER_HOST) ?: "", O_RDONLY | O_CLOEXEC);
	const bool has_entered = fd >= 0 && !setns(fd, CLONE_NEWNET);

	if (fd >= 0)
		close(fd);
	return has_entered ? NULL : "cannot enter the other host's network namespace";
}

static int gather(void *context, const void *mine, void *all, size_t size_bytes,
		  struct rota_error *err)
{
	const unsigned index = *(const unsigned *)context;

	memcpy((char *)all + index * size_bytes, mine, size_bytes);
	if (send(sockets[index], mine, size_bytes, 0) < 0 ||
	    recv(sockets[index], (char *)all + !index * size_bytes, size_bytes, 0) < 0)
		return rota_fail_errno(err, errno, "cannot hear from the other host");
	return ROTA_OK;
}

int bench_start_on_host(unsigned index, struct rota_job_options options, struct rota_job **out,
			struct rota_error *err)
{
	const struct rota_hosts hosts = { 2, index, gather, &index };
	const char *problem = index ? enter_other_host() : NULL;

	if (!problem)
		problem = bench_pin(0, index);
	if (problem)
		return rota_fail(err, ROTA_FAILED_PRECONDITION, "%s", problem);
	options.hosts = &hosts;
	return rota_job_start(&options, out, err);
}
