/* What a wait needs in order to honour rota_interrupt_set(). */
#ifndef ROTA_BASE_INTERRUPT_H
#define ROTA_BASE_INTERRUPT_H

#include <stdint.h>

#include <rota/interrupt.h>

/* When this thread should next call rota_interrupt_ask(); ROTA_NEVER if it has no check. */
int64_t rota_interrupt_due_ns(int64_t now_ns);

/* Says whether to stop waiting. */
bool rota_interrupt_ask(void);

#endif
