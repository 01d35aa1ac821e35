/* What each kind of collective does, and how a message says which one it belongs to. */
#ifndef ROTA_COLLECTIVE_KINDS_H
#define ROTA_COLLECTIVE_KINDS_H

#include "base/spec.h"
#include "ops/reduce.h"
#include "transport/message.h"

enum {
	ROTA_COLLECTIVE_KIND_END = ROTA_BARRIER + 1
};

struct rota_collective_def {
	const char *name;
	bool reduces;
	bool scatters; /* its input has a block for each rank */
	bool gathers;  /* its output has one from each */
	bool rooted;
	bool uniform; /* every rank gets the same output */
};

extern const struct rota_collective_def rota_collective_defs[ROTA_COLLECTIVE_KIND_END];

/* A barrier is a gathering of nothing. */
extern const struct rota_spec rota_barrier_spec;

/* Five bits of an envelope's flags: a kind that does not reduce, or else a kind and a reduction. */
static inline uint8_t rota_collective_flags(enum rota_collective_kind kind,
					    enum rota_reduction reduction)
{
	unsigned code = kind <= ROTA_REDUCE_SCATTER ? (kind + 1) * 8 + reduction : kind;

	return (uint8_t)(code << ROTA_FLAG_COLLECTIVE_SHIFT);
}

static inline enum rota_collective_kind rota_collective_kind_in(uint8_t flags)
{
	unsigned code = flags >> ROTA_FLAG_COLLECTIVE_SHIFT;

	return (enum rota_collective_kind)(code < 8 ? code : code / 8 - 1);
}

static inline enum rota_reduction rota_reduction_in(uint8_t flags)
{
	return (enum rota_reduction)((flags >> ROTA_FLAG_COLLECTIVE_SHIFT) % 8);
}

struct rota_share_text {
	char text[sizeof(struct rota_spec_text) + 128];
};

/* What one member brings, such as "all-reduce (sum) of float32[2]". Without a type it is dead. */
struct rota_share_text rota_share_text(const struct rota_envelope *envelope,
				       const struct rota_spec *spec);

/* Likewise for a rank, whose envelope has the rest of its call. */
struct rota_share_text rota_call_text(const struct rota_envelope *envelope,
				      const struct rota_spec *spec);

/* Checks one destination for each of @size ranks. */
int rota_permutation_check(const uint32_t *destinations, unsigned size, struct rota_error *err);

#endif
