/* NumPy's start:stop bounds, for the leading dimensions of a tensor. */
#ifndef ROTA_GRAPH_SLICE_H
#define ROTA_GRAPH_SLICE_H

#include <rota/tensor.h>

#define ROTA_SLICE_END INT64_MAX /* a stop that was left out */

struct rota_slice {
	uint32_t rank;
	int64_t starts[ROTA_MAX_RANK]; /* negative ones count from the end, as do stops */
	int64_t stops[ROTA_MAX_RANK];
	/* One of several runs, as even as can be, into which an axis of that slice is then cut. */
	int32_t shard_axis; /* a negative one counts from the end */
	uint32_t shard;
	uint32_t shard_count; /* 0 for no cut */
};

/* Adds the bounds of one dimension, such as "0:1536", or of several, such as ":, -4:". */
int rota_slice_extend(struct rota_slice *slice, const char *text, struct rota_error *err);

/* Yields the spec of @slice of a tensor of spec @whole, and its start in every dimension. */
int rota_slice_apply(const struct rota_slice *slice, const struct rota_spec *whole,
		     struct rota_spec *part, int64_t *starts, struct rota_error *err);

#endif
