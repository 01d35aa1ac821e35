/* A reactor of each kind in turn, and a watch that counts its events. */
#ifndef ROTA_TESTS_REACTOR_FIXTURE_H
#define ROTA_TESTS_REACTOR_FIXTURE_H

#include "base/clock.h"
#include "base/compiler.h"
#include "reactor/reactor.h"
#include "tests/support/suite.h"

extern struct rota_reactor *reactor;
extern struct rota_error err;

/* A case for each back end that this machine allows, with @reactor open during each test. */
Suite *suite_over_backends(const char *name, const TTest *const *tests, size_t count);

bool on_io_uring(void);

struct probe {
	struct rota_watch watch;
	unsigned fired;
	uint32_t events; /* the latest */
};

void probe_watch(struct probe *probe, int fd, uint32_t events, bool edge);
int open_eventfd(unsigned value);

/* Waits until *@counter reaches @target; the test's timeout catches one that never does. */
void wait_for_count(const unsigned *counter, unsigned target);

/* Looks at everything once, without sleeping. */
void look_once(void);

#endif
