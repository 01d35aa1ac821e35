/* Checking what a user asks of a group, and the short ways to ask. */
#include "rank/rank.h"

static int check_operation(const struct rota_collective *call, unsigned size,
			   struct rota_error *err)
{
	if ((unsigned)call->kind >= ROTA_COLLECTIVE_KIND_END)
		return rota_fail(err, ROTA_INVALID_ARGUMENT, "%d is no kind of collective",
				 call->kind);

	const struct rota_collective_def *def = &rota_collective_defs[call->kind];

	if (def->reduces && (unsigned)call->reduction >= ROTA_REDUCTION_END)
		return rota_fail(err, ROTA_INVALID_ARGUMENT, "%d is no reduction", call->reduction);
	if (def->rooted && call->root >= size)
		return rota_fail(err, ROTA_INVALID_ARGUMENT, "root %u is not one of 0 to %u",
				 call->root, size - 1);
	if (call->kind != ROTA_PERMUTE)
		return ROTA_OK;
	if (!call->destinations)
		return rota_fail(err, ROTA_INVALID_ARGUMENT, "the destinations are NULL");
	return rota_permutation_check(call->destinations, size, err);
}

static int check_type(const struct rota_collective *call, const struct rota_spec *spec,
		      size_t *block_bytes, struct rota_error *err)
{
	if (rota_unlikely(!rota_spec_measure(spec, block_bytes)))
		return rota_spec_check(spec, block_bytes, err);
	if (!rota_dtype_is_number(spec->dtype) &&
	    (spec->dtype != ROTA_BOOL || rota_collective_defs[call->kind].reduces))
		return rota_fail(err, ROTA_INVALID_ARGUMENT, "%s is no type of number",
				 rota_dtype_name(spec->dtype));
	return ROTA_OK;
}

static int check_buffers(const struct rota_collective *call, const struct rota_clique *clique,
			 size_t block_bytes, struct rota_error *err)
{
	const struct rota_collective_def *def = &rota_collective_defs[call->kind];
	const bool is_bystander = def->rooted && call->root != clique->rank;
	const uintptr_t in = (uintptr_t)call->in, out = (uintptr_t)call->out;
	const size_t own = clique->rank * block_bytes, all = clique->size * block_bytes;

	if (!block_bytes)
		return ROTA_OK;
	if (is_bystander ? !(def->reduces ? in : out) : !in || !out)
		return rota_fail(err, ROTA_INVALID_ARGUMENT, "a buffer is NULL");
	if (is_bystander || in == out || in + (def->scatters ? all : block_bytes) <= out ||
	    out + (def->gathers ? all : block_bytes) <= in ||
	    (def->scatters != def->gathers && (def->scatters ? in + own == out : out + own == in)))
		return ROTA_OK;
	return rota_fail(err, ROTA_INVALID_ARGUMENT, "the buffers overlap, and not as in place");
}

/* It still takes part, so that the others hear why and all stay in step. */
static ROTA_COLD void refuse(struct rota_work *work, const struct rota_group *group,
			     enum rota_collective_kind kind)
{
	rota_error_prefix(&work->refusal, "%s on rank %u: ",
			  (unsigned)kind < ROTA_COLLECTIVE_KIND_END
				  ? rota_collective_defs[kind].name
				  : "a collective",
			  group->clique.seat);
	work->exchange.envelope.flags = rota_collective_flags(ROTA_BARRIER, ROTA_SUM);
	work->exchange.refusal = &work->refusal;
	work->exchange.spec = NULL;
	work->exchange.block_bytes = 0;
}

void rota_work_describe(struct rota_work *work, struct rota_group *group,
			const struct rota_collective *call)
{
	struct rota_exchange *exchange = &work->exchange;
	const unsigned size = group->clique.size;

	work->spec.dtype = call->dtype;
	work->spec.rank = 1;
	work->spec.dims[0] = (int64_t)ROTA_LESSER(call->count, INT64_MAX);
	exchange->clique = &group->clique;
	exchange->inboxes = group->inboxes;
	exchange->envelope = (struct rota_envelope){
		.kind = ROTA_MESSAGE_COLLECTIVE,
		.flags = rota_collective_flags(call->kind, call->reduction),
		.call.instance = call->instance,
		.tag = group->id,
	};
	exchange->targets = NULL;
	exchange->spec = call->kind == ROTA_BARRIER ? &rota_barrier_spec : &work->spec;
	exchange->in = call->in;
	exchange->out = call->out;
	exchange->root = call->root;
	exchange->destinations = work->destinations;
	exchange->refusal = NULL;
	if (rota_unlikely(
		    check_operation(call, size, &work->refusal) ||
		    check_type(call, exchange->spec, &exchange->block_bytes, &work->refusal) ||
		    check_buffers(call, &group->clique, exchange->block_bytes, &work->refusal))) {
		refuse(work, group, call->kind);
	} else if (call->kind == ROTA_PERMUTE) {
		memcpy(work->destinations, call->destinations, size * sizeof(uint32_t));
		exchange->envelope.call.route =
			rota_digest(call->destinations, size * sizeof(uint32_t));
	} else if (rota_collective_defs[call->kind].rooted) {
		exchange->envelope.call.route = call->root;
	}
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
