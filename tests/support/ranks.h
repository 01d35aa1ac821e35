/* Tests that run as every rank of a job at once. A failure on any rank ends the test. */
#ifndef ROTA_TESTS_SUPPORT_RANKS_H
#define ROTA_TESTS_SUPPORT_RANKS_H

#include "tests/support/job.h"

struct rota_job *start_job_of_ranks(unsigned count);

/* Returns in @count new processes, each joined as one rank. The test passes if they all do. */
struct rota_rank *become_ranks(unsigned count);

/* Likewise, with an equal run of them on each of @host_count hosts. */
struct rota_rank *become_ranks_on_hosts(unsigned count, unsigned host_count);

/* Messages go from the first rank to the last, so with one rank they go to itself. */
bool is_sender(void);
bool is_receiver(void);

/* Waits, outside rota, for every rank that is alive. */
void meet(void);

/* This rank is killed, which does not fail the test. */
_Noreturn void die(void);

/* Likewise, once it touches these whole pages. */
void die_on_touching(void *pages, size_t size_bytes);

/* meet(), then rota_rank_leave(). */
void leave_together(struct rota_rank *rank);

struct rota_key *open_key_between(struct rota_rank *rank, unsigned source, unsigned destination,
				  const char *name);

/* From the sender to the receiver. */
struct rota_key *open_key(struct rota_rank *rank, const char *name);

void send_number(struct rota_key *key, int64_t number);
int64_t receive_number(struct rota_key *key);

/* Asserts that no message is queued on @key. */
void assert_empty(struct rota_key *key);

/* How an asynchronous receive of a number ended. A second callback fails the test. */
struct outcome {
	_Atomic bool done;
	int64_t number;
	struct rota_error error;
};

/* @cancellation may be NULL. */
void receive_into(struct rota_key *key, struct rota_cancellation *cancellation,
		  struct outcome *outcome);

/* Waits for the callback, and returns its code. */
int await_outcome(const struct outcome *outcome, struct rota_error *err);

#endif
