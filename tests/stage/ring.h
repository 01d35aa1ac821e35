/* A load on sharded stages whose cliques overlap. */
#ifndef ROTA_TESTS_STAGE_RING_H
#define ROTA_TESTS_STAGE_RING_H

#include "tests/stage/staging.h"
#include "tests/support/random.h"

/* Three cliques in a ring, which workers reach in any order, with collective nodes among them. */
#define RING(type, keys)                                                                       \
	"inputs: [{name: x, " INT_VECTOR "}]\nnodes:\n"                                        \
	"  a: {Stage: x, devices: [" type ":0, " type ":1], batch: 4000, " keys DOES(          \
		"sum") ", " INT_VECTOR "}\n"                                                   \
		       "  b: {Stage: x, devices: [" type ":1, " type                           \
		       ":2], batch: 3, stack: false, " keys DOES(                              \
			       "sum") ", " INT_VECTOR "}\n"                                    \
				      "  c: {Stage: x, devices: [" type ":2, " type            \
				      ":0], " keys DOES(                                       \
					      "sum") ", " INT_VECTOR "}\n"                     \
						     "  d: {AllReduce: x, devices: [" type     \
						     ":1, " type ":0]}\n"                      \
						     "  e: {Stage: {Add: [a@1, b@1]}, batch: " \
						     "4000, " keys DOES(                       \
							     "sum") ", " INT_VECTOR "}\n"      \
								    "outputs: {y: {Add: [e, "  \
								    "{Add: [c@1, d]}]}}\n"

enum {
	IN_FLIGHT = 12,
	LONGEST = 3000
};

static inline struct rota_tensor multiples(int32_t *data, int64_t count, int32_t factor)
{
	for (int32_t i = 0; i < count; i++)
		data[i] = factor * (i + 1);
	return (struct rota_tensor){ data,
				     (size_t)count * sizeof(*data),
				     { ROTA_INT32, 1, { count } } };
}

/* A quarter of the requests are dropped, and now and then a worker is killed. */
static inline void stir(struct test_job *job, unsigned rounds)
{
	static int32_t data[LONGEST];
	struct rota_request *requests[IN_FLIGHT];
	int64_t counts[IN_FLIGHT];
	uint64_t seed = 11;

	for (unsigned round = 0; round < rounds; round++) {
		for (int i = 0; i < IN_FLIGHT; i++) {
			counts[i] = random_below(&seed, i % 3 ? 20 : LONGEST);

			const struct rota_tensor x = multiples(data, counts[i], i);

			requests[i] = submit_request(job->model, &x);
		}
		for (int i = 0; i < IN_FLIGHT; i++) {
			if (round % 8 == 7 && i == 2)
				kill_worker(job, round / 8 % 3);
			if (random_below(&seed, 4) == 0 ||
			    (round % 8 == 7 &&
			     rota_request_wait(requests[i], 0, &err) == ROTA_UNAVAILABLE))
				rota_request_free(requests[i]);
			else
				finish_with(requests[i], multiples(data, counts[i], 8 * i));
		}
		await_recovery(job);
	}
	finish_staged_job(job);
}

#endif
