/* What a user asks of a group, and the short ways to ask. */
#include "rank/rank.h"

void rota_work_describe(struct rota_work *work, struct rota_group *group,
			const struct rota_collective *call)
{
	struct rota_exchange *exchange = &work->call.exchange;

	exchange->clique = &group->clique;
	exchange->inboxes = group->inboxes;
	exchange->targets = NULL;
	rota_call_state(&work->call, call);
	exchange->envelope.kind = ROTA_MESSAGE_COLLECTIVE;
	exchange->envelope.tag = group->id;
	if (call->kind == ROTA_PERMUTE && !exchange->refusal)
		exchange->destinations = memcpy(work->destinations, call->destinations,
						group->clique.size * sizeof(uint32_t));
}

int rota_all_reduce(struct rota_group *group, const void *in, void *out, size_t count,
		    enum rota_dtype dtype, enum rota_reduction reduction, struct rota_error *err)
{
	const struct rota_collective call = { ROTA_ALL_REDUCE, in,    out,
					      count,	       dtype, .reduction = reduction };

	return rota_collective_run(group, &call, err);
}

int rota_all_gather(struct rota_group *group, const void *in, void *out, size_t count,
		    enum rota_dtype dtype, struct rota_error *err)
{
	const struct rota_collective call = { ROTA_ALL_GATHER, in, out, count, .dtype = dtype };

	return rota_collective_run(group, &call, err);
}

int rota_broadcast(struct rota_group *group, void *data, size_t count, enum rota_dtype dtype,
		   unsigned root, struct rota_error *err)
{
	const struct rota_collective call = {
		ROTA_BROADCAST, data, data, count, dtype, .root = root
	};

	return rota_collective_run(group, &call, err);
}

int rota_barrier(struct rota_group *group, struct rota_error *err)
{
	return rota_collective_run(group, &(struct rota_collective){ .kind = ROTA_BARRIER }, err);
}
