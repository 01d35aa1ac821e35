#include "transport/control.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/interrupt.h"
#include "transport/board.h"

union attachment {
	struct cmsghdr header;
	char bytes[CMSG_SPACE(sizeof(int) * ROTA_PACKET_MAX_FDS)];
};

struct address {
	struct sockaddr_un name;
	socklen_t size_bytes;
};

void rota_fds_close(struct rota_fds *fds)
{
	while (fds->count)
		close(fds->items[--fds->count]);
}

bool rota_control_take_inherited(void)
{
	int type = 0;
	socklen_t size_bytes = sizeof(type);

	return getsockopt(ROTA_CONTROL_FD, SOL_SOCKET, SO_TYPE, &type, &size_bytes) == 0 &&
	       type == SOCK_SEQPACKET && fcntl(ROTA_CONTROL_FD, F_SETFD, FD_CLOEXEC) == 0;
}

int rota_control_check_name(const char *job, struct rota_error *err)
{
	if (job && job[0] && strlen(job) <= ROTA_MAX_JOB_NAME)
		return ROTA_OK;
	return rota_fail(err, ROTA_INVALID_ARGUMENT, "a job's name has 1 to %d bytes",
			 ROTA_MAX_JOB_NAME);
}

static int open_socket(const char *job, int flags, struct address *address, int *out,
		       struct rota_error *err)
{
	struct sockaddr_un *name = &address->name;

	if (rota_control_check_name(job, err))
		return ROTA_INVALID_ARGUMENT;
	*name = (struct sockaddr_un){ .sun_family = AF_UNIX };
	address->size_bytes = offsetof(struct sockaddr_un, sun_path) + 1 +
			      snprintf(name->sun_path + 1, sizeof(name->sun_path) - 1, "rota/%u/%s",
				       geteuid(), job);
	*out = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | flags, 0);
	return *out < 0 ? rota_fail_errno(err, errno, "cannot make a socket") : ROTA_OK;
}

/* io_uring keeps a killed supervisor's socket, and so its name, for a moment after it has gone. */
static int bind_patiently(int fd, const struct address *address)
{
	const int64_t deadline_ns = rota_now_ns() + ROTA_SECOND;

	while (bind(fd, (const struct sockaddr *)&address->name, address->size_bytes)) {
		if (errno != EADDRINUSE || rota_now_ns() > deadline_ns)
			return -1;
		usleep(2000);
	}
	return 0;
}

int rota_control_listen(const char *job, int *out, struct rota_error *err)
{
	struct address address;
	int fd;
	int rc = open_socket(job, SOCK_NONBLOCK, &address, &fd, err);

	if (rc)
		return rc;
	if (!bind_patiently(fd, &address) && !listen(fd, ROTA_MAX_SEATS)) {
		*out = fd;
		return ROTA_OK;
	}
	if (errno == EADDRINUSE)
		rc = rota_fail(err, ROTA_ALREADY_EXISTS, "a job called '%s' is running already",
			       job);
	else
		rc = rota_fail_errno(err, errno, "cannot listen as job '%s'", job);
	close(fd);
	return rc;
}

bool rota_control_same_user(int socket, int *pid)
{
	struct ucred peer;
	socklen_t size_bytes = sizeof(peer);

	if (getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size_bytes))
		return false;
	*pid = peer.pid;
	return peer.uid == geteuid();
}

int rota_control_connect(const char *job, int *out, struct rota_error *err)
{
	struct address address;
	int fd, pid;
	int rc = open_socket(job, 0, &address, &fd, err);

	if (rc)
		return rc;
	if (TEMP_FAILURE_RETRY(connect(fd, (struct sockaddr *)&address.name, address.size_bytes)))
		rc = errno == ECONNREFUSED
			     ? rota_fail(err, ROTA_NOT_FOUND, "no job called '%s' is running", job)
			     : rota_fail_errno(err, errno, "cannot reach job '%s'", job);
	else if (!rota_control_same_user(fd, &pid))
		rc = rota_fail(err, ROTA_PERMISSION_DENIED,
			       "another user's process is listening as job '%s'", job);
	if (rc)
		close(fd);
	else
		*out = fd;
	return rc;
}

int rota_control_send(int socket, struct rota_packet *packet, const struct rota_fds *fds)
{
	union attachment attachment = { 0 };
	struct iovec body = { packet, sizeof(*packet) };
	struct msghdr message = { .msg_iov = &body, .msg_iovlen = 1 };

	packet->version = ROTA_LAYOUT_VERSION;
	if (fds && fds->count) {
		size_t size_bytes = fds->count * sizeof(int);

		attachment.header.cmsg_level = SOL_SOCKET;
		attachment.header.cmsg_type = SCM_RIGHTS;
		attachment.header.cmsg_len = CMSG_LEN(size_bytes);
		memcpy(attachment.bytes + CMSG_LEN(0), fds->items, size_bytes);
		message.msg_control = &attachment;
		message.msg_controllen = CMSG_SPACE(size_bytes);
	}
	return sendmsg(socket, &message, MSG_DONTWAIT | MSG_NOSIGNAL) < 0 ? -errno : 0;
}

int rota_control_send_or_hang_up(int socket, struct rota_packet *packet)
{
	int rc = rota_control_send(socket, packet, NULL);

	if (rc)
		shutdown(socket, SHUT_WR);
	return rc;
}

int rota_control_send_error(int socket, uint32_t seat, uint32_t incarnation,
			    const struct rota_error *error)
{
	struct rota_packet packet = { .kind = ROTA_PACKET_FAILED,
				      .seat = seat,
				      .incarnation = incarnation };

	rota_error_set(&packet.error, (int)error->code, "%s", error->message);
	return rota_control_send_or_hang_up(socket, &packet);
}

int rota_control_pack(const void *data, size_t size_bytes, int *fd, struct rota_error *err)
{
	*fd = rota_segment_create("rota-packed");
	if (*fd >= 0 && write(*fd, data, size_bytes) == (ssize_t)size_bytes)
		return ROTA_OK;

	const int cause = errno;

	if (*fd >= 0)
		close(*fd);
	return rota_fail_errno(err, cause, "cannot put %zu bytes in shared memory", size_bytes);
}

int rota_control_unpack(int fd, void *out, size_t size_bytes, struct rota_error *err)
{
	if (pread(fd, out, size_bytes, 0) == (ssize_t)size_bytes)
		return ROTA_OK;
	return rota_fail(err, ROTA_INTERNAL, "a packet lacks the %zu bytes that go with it",
			 size_bytes);
}

int rota_control_send_packed(int socket, enum rota_packet_kind kind, const void *data,
			     size_t size_bytes, struct rota_error *err)
{
	struct rota_fds fds = { .count = 1 };
	int rc = rota_control_pack(data, size_bytes, &fds.items[0], err);

	if (rc)
		return rc;
	rc = rota_control_send(socket, &(struct rota_packet){ .kind = kind }, &fds);
	rota_fds_close(&fds);
	return rc ? rota_control_fail(rc, err) : ROTA_OK;
}

int rota_control_receive(int socket, struct rota_packet *packet, struct rota_fds *fds)
{
	union attachment attachment;
	struct iovec body = { packet, sizeof(*packet) };
	struct msghdr message = { .msg_iov = &body,
				  .msg_iovlen = 1,
				  .msg_control = &attachment,
				  .msg_controllen = CMSG_LEN(sizeof(fds->items)) };
	ssize_t size_bytes;

	/* A reset, which says that the other end left packets unread, comes ahead of its own. */
	do
		size_bytes = recvmsg(socket, &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
	while (size_bytes < 0 && errno == ECONNRESET);
	fds->count = 0;
	if (size_bytes <= 0)
		return size_bytes ? -errno : -EPIPE;
	if (CMSG_FIRSTHDR(&message) && attachment.header.cmsg_type == SCM_RIGHTS) {
		fds->count = (attachment.header.cmsg_len - CMSG_LEN(0)) / sizeof(int);
		memcpy(fds->items, attachment.bytes + CMSG_LEN(0), fds->count * sizeof(int));
	}
	if (size_bytes != sizeof(*packet) || packet->version != ROTA_LAYOUT_VERSION) {
		rota_fds_close(fds);
		return -EPROTO;
	}
	packet->error.message[ROTA_MESSAGE_BYTES - 1] = '\0';
	if (!(message.msg_flags & MSG_CTRUNC))
		return 0;
	rota_fds_close(fds);
	return -EMFILE;
}

int rota_control_await(int socket, int64_t deadline_ns, struct rota_packet *packet,
		       struct rota_fds *fds)
{
	for (;;) {
		int rc = rota_control_receive(socket, packet, fds);
		const int64_t now_ns = rota_now_ns(), ask_ns = rota_interrupt_due_ns(now_ns);
		const int64_t left_ns = ROTA_LESSER(deadline_ns, ask_ns) - now_ns;
		struct timespec left = { left_ns / ROTA_SECOND, left_ns % ROTA_SECOND };
		struct pollfd readable = { .fd = socket, .events = POLLIN };

		if (rc != -EAGAIN || now_ns >= deadline_ns ||
		    (left_ns <= 0 && rota_interrupt_ask()))
			return rc;
		if (left_ns > 0 && ppoll(&readable, 1, &left, NULL) < 0 && errno != EINTR)
			return -errno;
	}
}

int rota_control_fail(int rc, struct rota_error *err)
{
	if (rc == -EPIPE)
		return rota_fail(err, ROTA_UNAVAILABLE, "the job's supervisor has gone");
	if (rc == -EPROTO)
		return rota_fail(err, ROTA_FAILED_PRECONDITION,
				 "the job's supervisor is not of this release of rota, %s",
				 rota_version());
	return rota_fail_errno(err, -rc, "cannot talk to the job's supervisor");
}
