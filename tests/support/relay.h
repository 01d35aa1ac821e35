/* The relay: a graph that adds 1 to int32[-1] on each worker in turn, for tests of all but graphs.
 */
#ifndef ROTA_TESTS_SUPPORT_RELAY_H
#define ROTA_TESTS_SUPPORT_RELAY_H

#include "tests/support/job.h"

enum {
	RELAY_SMALL = 3,     /* counts of numbers: these travel in a slot */
	RELAY_LARGE = 10000, /* and these by reference */
};

/* It is called "relay", with input x and output y. The text lasts until the next call. */
const char *relay_text(unsigned worker_count);

/* A graph called @name that negates int32[-1] on @device. The text lasts until the next call. */
const char *negation_text(const char *name, const char *device);

/* Runs it once, and checks the answer. */
void run_negation(struct rota_model *model, size_t count);
void finish_negation(struct rota_request *request, const struct rota_tensor *input);

/* int32[@count], counting up from @first. It lasts until the thread's next call. */
struct rota_tensor counting(int32_t first, size_t count);

struct rota_request *submit_relay(const struct test_job *job, int32_t first, size_t count);

/* Waits for it, checks its output and frees it. */
void finish_relay(const struct test_job *job, struct rota_request *request, int32_t first,
		  size_t count);

/* Runs @count requests, small and large in turn. */
void run_relays(const struct test_job *job, unsigned count);

#endif
