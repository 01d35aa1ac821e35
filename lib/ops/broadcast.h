/* How a binary op walks its inputs under NumPy's broadcasting. C++ includes this too. */
#ifndef ROTA_OPS_BROADCAST_H
#define ROTA_OPS_BROADCAST_H

#include <stdbool.h>

#include <rota/tensor.h>

/*
 * The output's dimensions, innermost first, without those of size 1 and with neighbours merged
 * where both inputs allow. So equal shapes and scalars give rank 1, and a bias gives rank 2.
 */
struct rota_broadcast {
	uint32_t rank; /* at least 1 */
	size_t dims[ROTA_MAX_RANK];
	/* Of each input, in elements; 0 where it repeats. The innermost is 0 or 1, never both 0. */
	size_t strides[2][ROTA_MAX_RANK];
};

/* The size of the dimension that is @depth out from the innermost; 1 past the rank. */
static inline int64_t rota_inner_dim(const struct rota_spec *spec, uint32_t depth)
{
	return depth < spec->rank ? spec->dims[spec->rank - 1 - depth] : 1;
}

/* @a and @b are fixed, broadcast together, and not empty. */
static inline void rota_broadcast_init(struct rota_broadcast *walk, const struct rota_spec *a,
				       const struct rota_spec *b)
{
	size_t a_stride = 1;
	size_t b_stride = 1;
	uint32_t rank = 0;

	walk->dims[0] = walk->strides[0][0] = walk->strides[1][0] = 1;
	for (uint32_t depth = 0; depth < a->rank || depth < b->rank; depth++) {
		size_t a_size = (size_t)rota_inner_dim(a, depth);
		size_t b_size = (size_t)rota_inner_dim(b, depth);
		size_t size = a_size > b_size ? a_size : b_size;
		bool a_repeats = a_size == 1;
		bool b_repeats = b_size == 1;

		if (size == 1)
			continue;
		if (rank && a_repeats == !walk->strides[0][rank - 1] &&
		    b_repeats == !walk->strides[1][rank - 1]) {
			walk->dims[rank - 1] *= size;
		} else {
			walk->dims[rank] = size;
			walk->strides[0][rank] = a_repeats ? 0 : a_stride;
			walk->strides[1][rank] = b_repeats ? 0 : b_stride;
			rank++;
		}
		a_stride *= a_size;
		b_stride *= b_size;
	}
	walk->rank = rank ? rank : 1;
}

#endif
