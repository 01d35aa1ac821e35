/* A job of ranks: start, join, keyed messages, groups and collectives. A rank that fails leaves. */
#include <stdlib.h>

#include "tests/faults/shortage/lives.h"
#include "tests/support/relay.h"

enum {
	RANKS = 2,
	MESSAGES = 6, /* at once, which the rings have no room for */
};

struct outcomes {
	_Atomic bool cannot_join; /* so the other would wait for ever */
	struct rota_error errors[RANKS];
};

static const size_t counts[] = { RELAY_SMALL, RELAY_LARGE };
static struct rota_error err;

static int send_all(struct rota_key *key)
{
	int rc = ROTA_OK;

	for (int32_t i = 0; !rc && i < MESSAGES; i++) {
		const struct rota_tensor tensor = counting(i, counts[i % 2]);

		rc = rota_send(key, &tensor, NULL, &err);
	}
	return rc;
}

static int receive_all(struct rota_key *key)
{
	struct rota_delivery delivery;

	for (int32_t i = 0; i < MESSAGES; i++) {
		const int rc = rota_receive(key, NULL, &delivery, &err);

		if (rc)
			return rc;
		assert_same_tensor(delivery.tensor, counting(i, counts[i % 2]));
		rota_tensor_release(delivery.tensor);
	}
	return ROTA_OK;
}

static int reduce(struct rota_group *group, size_t count, bool blocks)
{
	static int32_t sums[RELAY_LARGE];
	const struct rota_collective call = { ROTA_ALL_REDUCE, counting(0, count).data, sums, count,
					      .dtype = ROTA_INT32 };
	struct rota_work *work = NULL;
	const int rc = blocks ? rota_collective_run(group, &call, &err)
			      : rota_collective_start(group, &call, &work, &err) ?: rota_work_wait(work, 0, &err);

	rota_work_free(work);
	for (int32_t i = 0; !rc && i < (int32_t)count; i++)
		require(sums[i] == RANKS * i);
	return rc;
}

static int take_part(struct rota_rank *rank)
{
	struct rota_group *all = rota_rank_group(rank), *reversed = NULL;
	struct rota_key *key;
	int rc = rota_key_open(rank, "/cpu:0;1;/cpu:1;k;0:0", &key, &err);

	if (!rc)
		rc = rota_rank_index(rank) == 0 ? send_all(key) : receive_all(key);
	if (!rc)
		rc = reduce(all, RELAY_SMALL, true);
	if (!rc)
		rc = reduce(all, RELAY_LARGE, true);
	if (!rc)
		rc = rota_group_new(rank, (unsigned[]){ 1, 0 }, RANKS, &reversed, &err);
	if (!rc)
		rc = rota_rank_share(rank, &err);
	if (!rc)
		rc = reduce(reversed, RELAY_LARGE, false);
	return rc ? rc : rota_barrier(all, &err);
}

static _Noreturn void be_rank(const char *job, unsigned index, struct outcomes *outcomes)
{
	const unsigned descriptors = count_entries("/proc/self/fd");
	struct rota_rank *rank = NULL;

	role = ROLE_RANK_0 + index;

	int rc = rota_rank_join(job, index, 0, &rank, &err);

	if (rc)
		outcomes->cannot_join = true;
	else
		rc = take_part(rank);
	rota_rank_leave(rank);
	role = ROLE_BYSTANDER;
	require(!rc || (int)err.code == rc);
	if (rc)
		outcomes->errors[index] = err;
	require(count_entries("/proc/self/fd") == descriptors);
	exit(EXIT_SUCCESS);
}

/* One rank has the cause. The other may only hear that it has gone, or find the job stopped. */
static void judge_ranks(const struct rota_error errors[RANKS])
{
	bool has_failed = false, is_explained = false;

	for (const struct rota_error *error = errors; error < errors + RANKS; error++) {
		if (!error->code)
			continue;
		require(error->code == ROTA_RESOURCE_EXHAUSTED || error->code == ROTA_UNAVAILABLE ||
			error->code == ROTA_NOT_FOUND);
		has_failed = true;
		is_explained |= explains_shortage(error->message);
	}
	ck_assert_msg(is_explained == has_failed, "no cause in: %s; nor in: %s", errors[0].message,
		      errors[1].message);
}

void live_as_ranks(struct baseline *baseline)
{
	const struct rota_job_options options = { .size = sizeof(options), .rank_count = RANKS };
	struct outcomes *outcomes = shared_memory(sizeof(*outcomes));
	static struct rota_job *job; /* where the ranks' leak checks find it */
	pid_t ranks[RANKS];

	(void)baseline;
	setenv("ROTA_RING_SLOTS", "2", true);
	role = ROLE_OWNER;

	const bool has_started = succeeds(rota_job_start(&options, &job, &err));

	role = ROLE_BYSTANDER;
	if (!has_started)
		return;
	for (unsigned i = 0; i < RANKS; i++)
		if ((ranks[i] = start_child()) == 0)
			be_rank(rota_job_name(job), i, outcomes);
	await(outcomes->cannot_join || (has_exited(ranks[0]) && has_exited(ranks[1])));
	rota_job_stop(job);
	job = NULL;
	for (unsigned i = 0; i < RANKS; i++)
		finish_child(ranks[i]);
	judge_ranks(outcomes->errors);
}
