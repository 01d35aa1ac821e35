/*
 * The open loop. Each call has a time to be sent, whether or not earlier ones have been answered,
 * and its latency counts from then. A stall so counts against every call that it held up, where a
 * closed loop would record it once.
 */
#ifndef ROTA_BENCH_LOAD_H
#define ROTA_BENCH_LOAD_H

#include "tools/bench/serve.h"

/* When each call of @batch is due, from its start. Contenders with one @seed get the same times. */
void bench_plan_arrivals(const struct bench_batch *batch, uint32_t seed, int64_t *out_ns);

/* Makes one call for each of @batch's samples, and gives their latencies. Returns a problem. */
const char *bench_offer_load(const struct bench_server *server, struct bench_call *call,
			     const struct bench_batch *batch, int64_t *out_ns);

#endif
