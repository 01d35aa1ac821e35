/* Operations that all of a job's ranks make together, in the same order. */
#ifndef ROTA_COLLECTIVE_H
#define ROTA_COLLECTIVE_H

#include <stddef.h>

#include <rota/rank.h>

#ifdef __cplusplus
extern "C" {
#endif

enum rota_reduction {
	ROTA_SUM,
	ROTA_PRODUCT,
	ROTA_MIN,
	ROTA_MAX,
};

/**
 * Reduce the @count numbers at @in over all ranks, into @out, which may be @in. Blocks. Ranks
 * are combined in order, so each gets the same bits on every run.
 *
 * Returns ROTA_INVALID_ARGUMENT on every rank if any two disagree, ROTA_UNAVAILABLE if a rank has
 * gone, ROTA_FAILED_PRECONDITION if a callback's call overlaps another, or the status of an abort.
 * Once a rank has gone, or has had no memory for one, every later call fails in the same way.
 */
ROTA_API int rota_all_reduce(struct rota_rank *rank, const void *in, void *out, size_t count,
			     enum rota_dtype dtype, enum rota_reduction reduction,
			     struct rota_error *err);

#ifdef __cplusplus
}
#endif
#endif
