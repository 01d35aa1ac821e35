/* Collectives among all of a job's ranks. Each rank calls them in one order, so one inbox serves.
 */
#include <rota/collective.h>

#include "base/spec.h"
#include "rank/rank.h"

static int describe(struct rota_tensor *tensor, enum rota_reduction reduction, const void *out,
		    struct rota_error *err)
{
	if (!rota_dtype_is_number(tensor->spec.dtype))
		return rota_fail(err, ROTA_INVALID_ARGUMENT, "%s is no type of number",
				 rota_spec_text(&tensor->spec).text);
	if ((unsigned)reduction >= ROTA_REDUCTION_END)
		return rota_fail(err, ROTA_INVALID_ARGUMENT, "%d is no reduction", reduction);
	if (!rota_spec_measure(&tensor->spec, &tensor->size_bytes))
		return rota_spec_check(&tensor->spec, &tensor->size_bytes, err);
	if (tensor->size_bytes && (!tensor->data || !out))
		return rota_fail(err, ROTA_INVALID_ARGUMENT, "a buffer is NULL");
	return ROTA_OK;
}

/* Only once nothing can be done without it: a rank may leave as soon as it has its result. */
static int check_peers(const struct rota_rank *rank, struct rota_error *err)
{
	for (unsigned seat = 0; seat < rank->clique.size; seat++)
		if (rank->rendezvous.peers[seat].gone && !rank->inboxes[seat].first)
			return rota_fail_rank_gone(rank->endpoint, seat, err);
	return ROTA_OK;
}

/* The others may have all they need from the rank that went, and be waiting for this one. */
static ROTA_COLD void give_up(struct rota_rank *rank, const struct rota_error *cause)
{
	const struct rota_envelope envelope = { ROTA_MESSAGE_COLLECTIVE, .flags = ROTA_FLAG_LAST };
	struct rota_error err;

	rota_error_set(&rank->out_of_step, (int)cause->code, "%s", cause->message);
	for (unsigned seat = 0; seat < rank->clique.size; seat++)
		if (seat != rank->clique.rank && !rank->rendezvous.peers[seat].gone &&
		    rota_link_send_error(rank->clique.links[seat], envelope, cause, &err))
			rota_endpoint_fail(rank->endpoint, &err);
}

static int run(struct rota_rank *rank, struct rota_all_reduce *op, struct rota_error *err)
{
	struct rota_wait wait = ROTA_WAIT_UNTIL(ROTA_NEVER);
	int rc = rota_all_reduce_begin(op, err);

	while (!rc) {
		rc = rota_all_reduce_advance(op, err);
		if (rc || op->done)
			break;
		if (rota_unlikely(rank->has_lost_peer) && (rc = check_peers(rank, err)))
			break;
		rota_outbox_flush(&rank->endpoint->outbox);
		rota_rank_progress(rank, &wait);
		if (rota_unlikely(rank->endpoint->failure.code))
			rc = rota_fail_as(err, &rank->endpoint->failure);
	}
	rota_all_reduce_end(op);
	if (rc && !op->done && !rank->endpoint->failure.code)
		give_up(rank, err);
	return rc;
}

int rota_all_reduce(struct rota_rank *rank, const void *in, void *out, size_t count,
		    enum rota_dtype dtype, enum rota_reduction reduction, struct rota_error *err)
{
	struct rota_tensor tensor;
	struct rota_error refusal, failure;
	struct rota_all_reduce op;

	tensor.data = (void *)in;
	tensor.spec.dtype = dtype;
	tensor.spec.rank = 1;
	tensor.spec.dims[0] = (int64_t)ROTA_LESSER(count, INT64_MAX);
	op.clique = &rank->clique;
	op.inboxes = rank->inboxes;
	op.envelope = (struct rota_envelope){ ROTA_MESSAGE_COLLECTIVE,
					      .flags = rota_reduction_flags(reduction) };
	op.targets = NULL;
	op.in = &tensor;
	op.out = out;
	op.refusal = NULL;
	/* It still takes part, so that the others hear why and all stay in step. */
	if (rota_unlikely(describe(&tensor, reduction, out, &refusal))) {
		rota_error_prefix(&refusal, "all-reduce on rank %u: ", rank->clique.rank);
		op.refusal = &refusal;
		op.in = NULL;
	}

	int rc = rota_rank_enter(rank, &failure);

	if (!rc && rota_unlikely(rank->out_of_step.code))
		rc = rota_fail_as(&failure, &rank->out_of_step);
	if (!rc && rota_unlikely(rank->in_collective)) /* one of the two is in a callback */
		rc = rota_fail(&failure, ROTA_FAILED_PRECONDITION,
			       "all-reduce on rank %u: it is in another already",
			       rank->clique.rank);
	if (!rc) {
		rank->in_collective = true;
		rank->blockers++;
		rc = run(rank, &op, &failure);
		rank->blockers--;
		rank->in_collective = false;
	}
	rota_rank_exit(rank);
	return rc ? rota_fail_as(err, &failure) : ROTA_OK;
}
