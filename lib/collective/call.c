#include "collective/call.h"

#include "base/intern.h"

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

void rota_call_refuse(struct rota_call *call, enum rota_collective_kind kind)
{
	struct rota_exchange *exchange = &call->exchange;

	rota_error_prefix(&call->refusal, "%s on %s: ",
			  (unsigned)kind < ROTA_COLLECTIVE_KIND_END
				  ? rota_collective_defs[kind].name
				  : "a collective",
			  rota_seat_text(exchange->clique->board, exchange->clique->seat).text);
	exchange->envelope.flags = rota_collective_flags(ROTA_BARRIER, ROTA_SUM);
	exchange->envelope.call.route = 0;
	exchange->refusal = &call->refusal;
	exchange->spec = NULL;
	exchange->block_bytes = 0;
}

void rota_call_state(struct rota_call *call, const struct rota_collective *asked)
{
	struct rota_exchange *exchange = &call->exchange;
	const unsigned size = exchange->clique->size;

	call->spec.dtype = asked->dtype;
	call->spec.rank = 1;
	call->spec.dims[0] = (int64_t)ROTA_LESSER(asked->count, INT64_MAX);
	exchange->envelope = (struct rota_envelope){
		.flags = rota_collective_flags(asked->kind, asked->reduction),
		.call.instance = asked->instance,
	};
	exchange->spec = asked->kind == ROTA_BARRIER ? &rota_barrier_spec : &call->spec;
	exchange->in = asked->in;
	exchange->out = asked->out;
	exchange->root = asked->root;
	exchange->destinations = asked->destinations;
	exchange->refusal = NULL;
	if (rota_unlikely(
		    check_operation(asked, size, &call->refusal) ||
		    check_type(asked, exchange->spec, &exchange->block_bytes, &call->refusal) ||
		    check_buffers(asked, exchange->clique, exchange->block_bytes, &call->refusal)))
		rota_call_refuse(call, asked->kind);
	else if (asked->kind == ROTA_PERMUTE)
		exchange->envelope.call.route =
			rota_digest(asked->destinations, size * sizeof(uint32_t));
	else if (rota_collective_defs[asked->kind].rooted)
		exchange->envelope.call.route = asked->root;
}
