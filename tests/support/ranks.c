#include "tests/support/ranks.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/support/hosts.h"

#define DEAD UINT32_MAX

static unsigned rank_index, rank_count;
static _Atomic uint32_t *meetings; /* by rank: how many it has come to */

struct rota_job *start_job_of_ranks(unsigned count)
{
	const struct rota_job_options options = { .size = sizeof(options), .rank_count = count };
	struct rota_job *job = NULL;
	struct rota_error err;

	assert_ok(rota_job_start(&options, &job, &err));
	return job;
}

/* In the order that they end, since the others may be waiting for one that has failed. */
static _Noreturn void judge(struct rota_job *job, const pid_t *children)
{
	for (unsigned left = rank_count; left; left--) {
		siginfo_t child;
		unsigned index = 0;

		require(waitid(P_ALL, 0, &child, WEXITED | WNOWAIT) == 0);
		while (index < rank_count && children[index] != child.si_pid)
			index++;
		if (index == rank_count)
			ck_abort_msg("the supervisor has ended");
		if (meetings[index] == DEAD)
			kill_child(child.si_pid);
		else
			finish_child(child.si_pid);
	}
	rota_job_stop(job);
	exit(0);
}

static struct rota_rank *join_as_each(struct rota_job *job, unsigned count, unsigned host_count)
{
	pid_t children[ROTA_MAX_DEVICES];
	struct rota_rank *rank = NULL;
	struct rota_error err;

	rank_count = count;
	meetings = shared_memory(count * sizeof(*meetings));
	while ((children[rank_index] = start_child()))
		if (++rank_index == count)
			judge(job, children);

	const unsigned host = rank_index * host_count / count;

	assert_ok(rota_rank_join(host ? job_name_on(host) : rota_job_name(job), rank_index,
				 PATIENCE_NS, &rank, &err));
	rota_job_stop(job); /* only this process's copy */
	return rank;
}

struct rota_rank *become_ranks(unsigned count)
{
	return join_as_each(start_job_of_ranks(count), count, 1);
}

struct rota_rank *become_ranks_on_hosts(unsigned count, unsigned host_count)
{
	return join_as_each(start_on_hosts(host_count, NULL, OPTIONS(.rank_count = count)), count,
			    host_count);
}

bool is_sender(void)
{
	return rank_index == 0;
}

bool is_receiver(void)
{
	return rank_index == rank_count - 1;
}

void meet(void)
{
	const uint32_t meeting = ++meetings[rank_index];

	for (unsigned i = 0; i < rank_count; i++)
		await(meetings[i] >= meeting);
}

void die(void)
{
	meetings[rank_index] = DEAD;
	for (;;)
		raise(SIGKILL);
}

static void die_on_signal(int number)
{
	(void)number;
	die();
}

void die_on_touching(void *pages, size_t size_bytes)
{
	sigaction(SIGSEGV, &(struct sigaction){ .sa_handler = die_on_signal }, NULL);
	require(mprotect(pages, size_bytes, PROT_NONE) == 0);
}

void leave_together(struct rota_rank *rank)
{
	meet();
	rota_rank_leave(rank);
}

struct rota_key *open_key_between(struct rota_rank *rank, unsigned source, unsigned destination,
				  const char *name)
{
	struct rota_key *key = NULL;
	struct rota_error err;
	char text[ROTA_MAX_KEY_BYTES + 1];

	snprintf(text, sizeof(text), "/cpu:%u;1;/cpu:%u;%s;0:0", source, destination, name);
	assert_ok(rota_key_open(rank, text, &key, &err));
	return key;
}

struct rota_key *open_key(struct rota_rank *rank, const char *name)
{
	return open_key_between(rank, 0, rank_count - 1, name);
}

void send_number(struct rota_key *key, int64_t number)
{
	struct rota_error err;

	assert_ok(rota_send(key, &SCALAR(ROTA_INT64, int64_t, number), NULL, &err));
}

static int64_t number_in(const struct rota_delivery *delivery)
{
	const struct rota_tensor *tensor = delivery->tensor;

	require(tensor && tensor->spec.dtype == ROTA_INT64 && !delivery->dead);

	int64_t number = *(const int64_t *)tensor->data;

	rota_tensor_release(tensor);
	return number;
}

int64_t receive_number(struct rota_key *key)
{
	struct rota_delivery delivery;
	struct rota_error err;

	assert_ok(rota_receive(key, NULL, &delivery, &err));
	return number_in(&delivery);
}

void assert_empty(struct rota_key *key)
{
	const struct rota_receive_options at_once = { .timeout_ns = 1 };
	struct rota_delivery delivery;
	struct rota_error err;

	assert_fails(rota_receive(key, &at_once, &delivery, &err), ROTA_DEADLINE_EXCEEDED,
		     "has sent nothing on it in time");
}

static void note_outcome(void *context, const struct rota_error *err,
			 const struct rota_delivery *delivery)
{
	struct outcome *outcome = context;

	require(!outcome->done && !err != !delivery);
	if (err)
		outcome->error = *err;
	else
		outcome->number = number_in(delivery);
	outcome->done = true;
}

void receive_into(struct rota_key *key, struct rota_cancellation *cancellation,
		  struct outcome *outcome)
{
	*outcome = (struct outcome){ 0 };
	rota_receive_async(key, &(struct rota_receive_options){ .cancellation = cancellation },
			   note_outcome, outcome);
}

int await_outcome(const struct outcome *outcome, struct rota_error *err)
{
	await(outcome->done);
	*err = outcome->error;
	return (int)err->code;
}
