/* A collective as user code asks for it, checked and turned into an exchange. */
#ifndef ROTA_COLLECTIVE_CALL_H
#define ROTA_COLLECTIVE_CALL_H

#include "collective/exchange.h"

struct rota_call {
	struct rota_exchange exchange;
	struct rota_spec spec;
	struct rota_error refusal;
};

/*
 * Given the exchange's clique, sets all but its inboxes, its targets and where its envelope goes.
 * A bad argument becomes its refusal. The destinations are borrowed.
 */
void rota_call_state(struct rota_call *call, const struct rota_collective *asked);

/* For the reason in its refusal. It still takes part, so that the others hear why. */
ROTA_COLD void rota_call_refuse(struct rota_call *call, enum rota_collective_kind kind);

#endif
