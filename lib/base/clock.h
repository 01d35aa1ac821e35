/* Time, in nanoseconds on CLOCK_MONOTONIC, which all of a host's processes share. */
#ifndef ROTA_BASE_CLOCK_H
#define ROTA_BASE_CLOCK_H

#include <stdint.h>
#include <time.h>

#define ROTA_US INT64_C(1000)
#define ROTA_MS INT64_C(1000000)
#define ROTA_SECOND INT64_C(1000000000)
#define ROTA_NEVER INT64_MAX

static inline int64_t rota_now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * ROTA_SECOND + now.tv_nsec;
}

/* The deadline for a public call's timeout, where only a positive one counts. */
static inline int64_t rota_deadline_after(int64_t timeout_ns)
{
	int64_t deadline_ns;

	if (timeout_ns <= 0 || __builtin_add_overflow(rota_now_ns(), timeout_ns, &deadline_ns))
		return ROTA_NEVER;
	return deadline_ns;
}

#endif
