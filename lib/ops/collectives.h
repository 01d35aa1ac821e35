/*
 * The shape rules of collective ops.
 *
 * A collective moves blocks that lie one after another in memory. For one that scatters or gathers
 * along an inner axis, the compiler adds a kernel: ToBlocks before it, which cuts that axis and
 * stacks the parts along axis 0, or FromBlocks after it, which does the reverse.
 */
#ifndef ROTA_OPS_COLLECTIVES_H
#define ROTA_OPS_COLLECTIVES_H

#include <rota/collective.h>

#include "ops/op.h"

_Static_assert(ROTA_OP_BARRIER - ROTA_OP_ALL_REDUCE == ROTA_BARRIER, "an op for each kind");

static inline enum rota_collective_kind rota_op_kind(unsigned op)
{
	return (enum rota_collective_kind)(op - ROTA_OP_ALL_REDUCE);
}

/* An axis that a shape rule has accepted, counted from the start. */
static inline uint32_t rota_axis_in(const struct rota_spec *spec, int axis)
{
	return (uint32_t)(axis < 0 ? axis + (int)spec->rank : axis);
}

/* ToBlocks and FromBlocks both transpose a matrix whose items are runs of elements. */
struct rota_runs {
	size_t rows; /* of the input */
	size_t columns;
	size_t length;
};

/* For an @input that is not empty. */
struct rota_runs rota_runs_of(enum rota_op op, const struct rota_op_attributes *attributes,
			      const struct rota_spec *input);

/* The last serves ToBlocks and FromBlocks too, whose shapes are those of an AllToAll. */
rota_infer_fn rota_infer_moved;
rota_infer_fn rota_infer_reduce_scatter;
rota_infer_fn rota_infer_all_gather;
rota_infer_fn rota_infer_all_to_all;

#endif
