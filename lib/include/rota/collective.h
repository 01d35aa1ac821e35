/*
 * Operations that the ranks of a group make together, in the same order.
 *
 * A collective finishes, or fails naming the rank at fault:
 *
 *   ROTA_INVALID_ARGUMENT   on every rank, showing both sides, if any two disagree or one has a bad
 *                           argument. The group can go on. If ranks wait for each other in
 *                           different groups, the job is aborted with this code instead.
 *   ROTA_UNAVAILABLE        a rank that is needed has died, left, or freed the group.
 *   ROTA_DEADLINE_EXCEEDED  a rank has not done its part within the group's timeout.
 *
 * After any failure but the first kind, every later call on that group fails in the same way; other
 * groups, such as a new one of the survivors, work. A call that fails may have changed its output.
 */
#ifndef ROTA_COLLECTIVE_H
#define ROTA_COLLECTIVE_H

#include <stdbool.h>
#include <stddef.h>

#include <rota/rank.h>

#ifdef __cplusplus
extern "C" {
#endif

struct rota_group;
struct rota_work;

enum {
	ROTA_MAX_GROUPS = 1024, /* that one rank has at once */
	ROTA_MAX_WORKS = 65536, /* likewise */
	ROTA_DEFAULT_GROUP_TIMEOUT_S = 1800,
};

/* Among a permutation's destinations: this rank's input goes nowhere. */
#define ROTA_NO_RANK UINT32_MAX

/*
 * Ranks are combined in their order, host by host, so each gets the same bits on every run. float16
 * and bfloat16 accumulate in float32. Integer sums and products wrap; their mean does not, and
 * rounds to zero.
 */
enum rota_reduction {
	ROTA_SUM,
	ROTA_PRODUCT,
	ROTA_MIN,
	ROTA_MAX,
	ROTA_MEAN,
};

/* With N ranks, a buffer is one block of `count` elements, or N of them in the ranks' order. */
enum rota_collective_kind {
	ROTA_ALL_REDUCE,     /* 1 in, 1 out */
	ROTA_REDUCE,	     /* 1 in, 1 out on the root */
	ROTA_REDUCE_SCATTER, /* N in, 1 out: rank r gets the reduction of every block r */
	ROTA_BROADCAST,	     /* 1 in on the root, 1 out */
	ROTA_ALL_GATHER,     /* 1 in, N out */
	ROTA_ALL_TO_ALL,     /* N in, N out: rank r gets every block r */
	ROTA_PERMUTE,	     /* 1 in, 1 out: zeros on a rank that is nobody's destination */
	ROTA_BARRIER,
};

/*
 * Fields that a kind does not use are ignored. Buffers need no alignment. They are apart, or start
 * at the same place, or the one with one block is this rank's block of the one with N.
 */
struct rota_collective {
	enum rota_collective_kind kind;
	const void *in;
	void *out;
	size_t count;
	enum rota_dtype dtype;
	enum rota_reduction reduction;
	unsigned root;		      /* an index in the group, like the next */
	const uint32_t *destinations; /* one for each rank, the same on all; copied */
	uint32_t instance; /* any number that all agree on, to tell like operations apart */
};

/** The group of all the job's ranks. It lasts until the rank leaves. */
ROTA_API struct rota_group *rota_rank_group(struct rota_rank *rank);

/**
 * Make a group of the @count ranks in @members, in that order, one of which is this. Never blocks.
 * Each member makes the same call; others need not. Groups may overlap, and are independent.
 */
ROTA_API int rota_group_new(struct rota_rank *rank, const unsigned *members, unsigned count,
			    struct rota_group **out, struct rota_error *err);

/** Unfinished collectives fail with ROTA_CANCELLED. NULL and the job's own group are ignored. */
ROTA_API void rota_group_free(struct rota_group *group);

/** This rank's place among the members. */
ROTA_API unsigned rota_group_index(const struct rota_group *group);
ROTA_API unsigned rota_group_size(const struct rota_group *group);

/** How long a collective may wait once it is the group's oldest. If not positive, for ever. */
ROTA_API void rota_group_set_timeout(struct rota_group *group, int64_t timeout_ns);

/** Make the collective, after those that were started on the group. Blocks. */
ROTA_API int rota_collective_run(struct rota_group *group, const struct rota_collective *collective,
				 struct rota_error *err);

/**
 * Likewise, but never waits: it goes on during other calls, or on the rank's progress thread. Leave
 * its buffers alone until it finishes. Its own failures are reported by rota_work_wait().
 */
ROTA_API int rota_collective_start(struct rota_group *group,
				   const struct rota_collective *collective, struct rota_work **out,
				   struct rota_error *err);

/** Take in what has arrived, and say whether the work has finished. Never waits. */
ROTA_API bool rota_work_poll(struct rota_work *work);

/**
 * Wait for the work to finish, and return its outcome. A positive @timeout_ns bounds the wait,
 * which then returns ROTA_DEADLINE_EXCEEDED with the work still running.
 */
ROTA_API int rota_work_wait(struct rota_work *work, int64_t timeout_ns, struct rota_error *err);

/** Freeing one that has not finished fails its group, with ROTA_CANCELLED. NULL is ignored. */
ROTA_API void rota_work_free(struct rota_work *work);

/* Short for rota_collective_run(). */
ROTA_API int rota_all_reduce(struct rota_group *group, const void *in, void *out, size_t count,
			     enum rota_dtype dtype, enum rota_reduction reduction,
			     struct rota_error *err);
ROTA_API int rota_all_gather(struct rota_group *group, const void *in, void *out, size_t count,
			     enum rota_dtype dtype, struct rota_error *err);
ROTA_API int rota_broadcast(struct rota_group *group, void *data, size_t count,
			    enum rota_dtype dtype, unsigned root, struct rota_error *err);
ROTA_API int rota_barrier(struct rota_group *group, struct rota_error *err);

#ifdef __cplusplus
}
#endif
#endif
