/* What two ranks write before each collective and check after it, whoever makes the collective. */
#ifndef ROTA_BENCH_COLLECTIVE_WORK_H
#define ROTA_BENCH_COLLECTIVE_WORK_H

#include <rota/collective.h>

#include "tools/bench/serve.h"

/* Float32 sums of blocks of call->count, from or to side 0. A broadcast is in call->in. */
typedef const char *bench_exchange(const struct bench_call *call, enum rota_collective_kind kind);

/* As in rota bench, by kind. */
extern const char *const bench_collective_names[ROTA_BARRIER + 1];

const char *bench_collective(const struct bench_call *call, enum rota_collective_kind kind,
			     bench_exchange *exchange);

/* The floor: the same touches with no peer, and one copy or addition for each block of output. */
const char *bench_collective_locally(const struct bench_call *call, enum rota_collective_kind kind);

#endif
