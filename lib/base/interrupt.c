#include "base/interrupt.h"

#include "base/clock.h"

static _Thread_local struct interruption {
	rota_interrupt_check *check;
	void *context;
	int64_t due_ns; /* 0 until a wait has begun */
} current;

void rota_interrupt_set(rota_interrupt_check *check, void *context)
{
	current = (struct interruption){ check, context, 0 };
}

int64_t rota_interrupt_due_ns(int64_t now_ns)
{
	if (!current.check)
		return ROTA_NEVER;
	if (!current.due_ns)
		current.due_ns = now_ns + ROTA_INTERRUPT_CHECK_MS * ROTA_MS;
	return current.due_ns;
}

bool rota_interrupt_ask(void)
{
	current.due_ns = 0;
	return current.check(current.context);
}
