/* One collective on made-up inputs, and what it must give. A failure ends the test. */
#ifndef ROTA_TESTS_RANK_TRIAL_H
#define ROTA_TESTS_RANK_TRIAL_H

#include "collective/kinds.h"
#include "tests/support/ranks.h"

enum layout {
	APART, /* and unaligned */
	SAME_START,
	OWN_BLOCK,
	LAYOUT_END,
};

struct trial {
	struct rota_group *group;
	struct rota_collective call; /* prepare_trial() sets its buffers and destinations */
	enum layout layout;
	uint64_t seed; /* the same on every rank */
	uint32_t destinations[ROTA_MAX_DEVICES];
	char *memory;
	char *expected;
	size_t out_bytes;
};

/* Counts of four bytes: inline; one piece; several rounds. */
extern const size_t one_of_each_method[3];

void prepare_trial(struct trial *trial);

/* Compares the output, bit for bit, with that of a fold in the documented order. Frees it. */
void judge_trial(struct trial *trial);
void free_trial(struct trial *trial);

/* Prepares, runs and judges it. */
void run_trial(struct trial trial);

/* Any kind, type, reduction, root and layout, with blocks of under @most_bytes. */
struct trial random_trial(struct rota_group *group, uint64_t *seed, size_t most_bytes);

void check_a_sum(struct rota_group *group, size_t count);

/* Asserts that nothing is lent or held, then leaves with the others. */
void finish_ranks(struct rota_rank *rank);

#endif
