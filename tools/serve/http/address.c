/* The address that the server listens at. */
#include <errno.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "tools/serve/http/http.h"

/* The ring of a server that was killed holds its socket for some milliseconds more. */
#define PREDECESSOR_PATIENCE_NS (2 * ROTA_SECOND)
#define BETWEEN_TRIES_US 2000

static bool is_port(const char *text)
{
	return *text && !text[strspn(text, "0123456789")] && strtoul(text, NULL, 10) <= UINT16_MAX;
}

static int resolve(const char *address, struct addrinfo **out, struct rota_error *err)
{
	const struct addrinfo hints = { .ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV };
	const char *colon = strrchr(address, ':');
	const char *port = colon ? colon + 1 : address;
	const int length = colon ? (int)(colon - address) : 0;
	const bool bracketed = length > 2 && address[0] == '[' && address[length - 1] == ']';
	char host[NI_MAXHOST] = "127.0.0.1";

	if (!is_port(port) || (!bracketed && memchr(address, ':', (size_t)length)))
		return rota_fail(err, ROTA_INVALID_ARGUMENT,
				 "expected an address such as 0.0.0.0:8000 or [::1]:8000, or a "
				 "port, not '%.100s'",
				 address);
	if (length)
		snprintf(host, sizeof(host), "%.*s", length - 2 * bracketed, address + bracketed);

	int rc = getaddrinfo(host, port, &hints, out);

	return rc ? rota_fail(err, ROTA_INVALID_ARGUMENT, "cannot find the address '%.100s': %s",
			      host, gai_strerror(rc))
		  : ROTA_OK;
}

static bool bind_patiently(int fd, const struct addrinfo *address)
{
	const int64_t deadline_ns = rota_deadline_after(PREDECESSOR_PATIENCE_NS);
	const int on = 1;

	setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on));
	setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on)); /* which connections inherit */
	while (bind(fd, address->ai_addr, address->ai_addrlen)) {
		if (errno != EADDRINUSE || rota_now_ns() > deadline_ns)
			return false;
		usleep(BETWEEN_TRIES_US);
	}
	return true;
}

int http_bind(const char *address, int *fd, struct rota_error *err)
{
	struct addrinfo *found;
	int rc = resolve(address, &found, err);

	if (rc)
		return rc;
	*fd = socket(found->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	if (*fd < 0 || !bind_patiently(*fd, found))
		rc = rota_fail_errno(err, errno, "cannot listen at %.100s", address);
	if (rc && *fd >= 0)
		close(*fd);
	freeaddrinfo(found);
	return rc;
}

struct http_address http_address_of(int fd)
{
	struct sockaddr_storage address = { 0 };
	socklen_t size = sizeof(address);
	char host[96] = "?", port[8] = "?";
	struct http_address out;

	if (getsockname(fd, (struct sockaddr *)&address, &size) == 0)
		getnameinfo((struct sockaddr *)&address, size, host, sizeof(host), port,
			    sizeof(port), NI_NUMERICHOST | NI_NUMERICSERV);
	snprintf(out.text, sizeof(out.text), address.ss_family == AF_INET6 ? "[%s]:%s" : "%s:%s",
		 host, port);
	return out;
}
