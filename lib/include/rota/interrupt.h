/* Ending a call that waits, as the runtime of a language must when the user types Ctrl-C. */
#ifndef ROTA_INTERRUPT_H
#define ROTA_INTERRUPT_H

#include <stdbool.h>

#include <rota/status.h>

#ifdef __cplusplus
extern "C" {
#endif

enum {
	ROTA_INTERRUPT_CHECK_MS = 50
};

/* Says whether to stop waiting. No lock of rota's is held. */
typedef bool rota_interrupt_check(void *context);

/**
 * Have the calling thread's waits ask @check every ROTA_INTERRUPT_CHECK_MS. NULL, the default, asks
 * nobody. A wait that is stopped ends as if its timeout had passed, with ROTA_DEADLINE_EXCEEDED,
 * but a blocking collective fails its group, with ROTA_CANCELLED.
 */
ROTA_API void rota_interrupt_set(rota_interrupt_check *check, void *context);

#ifdef __cplusplus
}
#endif
#endif
