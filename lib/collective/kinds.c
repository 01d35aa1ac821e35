#include "collective/kinds.h"

#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "transport/device_set.h"

const struct rota_collective_def rota_collective_defs[ROTA_COLLECTIVE_KIND_END] = {
	[ROTA_ALL_REDUCE] = { "all-reduce", .reduces = true, .uniform = true },
	[ROTA_REDUCE] = { "reduce", .reduces = true, .rooted = true },
	[ROTA_REDUCE_SCATTER] = { "reduce-scatter", .reduces = true, .scatters = true },
	[ROTA_BROADCAST] = { "broadcast", .rooted = true, .uniform = true },
	[ROTA_ALL_GATHER] = { "all-gather", .gathers = true, .uniform = true },
	[ROTA_ALL_TO_ALL] = { "all-to-all", .scatters = true, .gathers = true },
	[ROTA_PERMUTE] = { .name = "permute" },
	[ROTA_BARRIER] = { "barrier", .gathers = true, .uniform = true },
};

const struct rota_spec rota_barrier_spec = { ROTA_UINT8, 1, { 0 } };

#define append(out, ...)                                                                       \
	snprintf((out)->text + strlen((out)->text), sizeof((out)->text) - strlen((out)->text), \
		 __VA_ARGS__)

struct rota_share_text rota_share_text(const struct rota_envelope *envelope,
				       const struct rota_spec *spec)
{
	const enum rota_collective_kind kind = rota_collective_kind_in(envelope->flags);
	struct rota_share_text out = { "" };

	append(&out, "%s", rota_collective_defs[kind].name);
	if (rota_collective_defs[kind].reduces)
		append(&out, " (%s)",
		       rota_reduction_names[rota_reduction_in(envelope->flags) %
					    ROTA_REDUCTION_END]);
	if (!spec || !spec->dtype)
		append(&out, " of a dead value");
	else if (kind != ROTA_BARRIER)
		append(&out, " of %s", rota_spec_text(spec).text);
	return out;
}

struct rota_share_text rota_call_text(const struct rota_envelope *envelope,
				      const struct rota_spec *spec)
{
	const enum rota_collective_kind kind = rota_collective_kind_in(envelope->flags);
	struct rota_share_text out = rota_share_text(envelope, spec);

	if (rota_collective_defs[kind].rooted)
		append(&out, " with root %u", (unsigned)envelope->call.route);
	if (kind == ROTA_PERMUTE)
		append(&out, " with destinations of digest %08x", (unsigned)envelope->call.route);
	if (envelope->call.instance)
		append(&out, " as instance %u", (unsigned)envelope->call.instance);
	return out;
}

int rota_permutation_check(const uint32_t *destinations, unsigned size, struct rota_error *err)
{
	struct rota_device_set taken = { 0 };

	for (unsigned rank = 0; rank < size; rank++) {
		const uint32_t to = destinations[rank];

		if (to == ROTA_NO_RANK)
			continue;
		if (to >= size)
			return rota_fail(err, ROTA_INVALID_ARGUMENT,
					 "destination %u is not one of 0 to %u", to, size - 1);
		if (rota_device_set_has(&taken, to))
			return rota_fail(err, ROTA_INVALID_ARGUMENT,
					 "destination %u is given twice", to);
		rota_device_set_add(&taken, to);
	}
	return ROTA_OK;
}
