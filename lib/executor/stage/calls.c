/* What a stage may ask of its worker. A call that needs the scheduler's lock takes it back. */
#include <stdlib.h>

#include "executor/stage/shards.h"

/* A stage's reference to a value. It may have several to one, which any thread can end. */
struct rota_keepsake {
	struct rota_tensor tensor;
	struct rota_value *value;
	struct rota_keepsake *next;
};

/* A process has one worker. This outlives it, as the objects of an interpreter may. */
static _Atomic(struct rota_keepsake *) released;

static int make_output(struct rota_row *shown, unsigned index, const struct rota_spec *spec,
		       size_t size_bytes, struct rota_error *err)
{
	struct rota_stage_row *row = rota_row_of(shown);
	struct rota_minder *minder = &row->stage->all->minder;
	struct rota_error ignored;

	rota_minder_take(minder);

	const int rc = rota_row_make_output(row, index, spec, size_bytes, err ?: &ignored);

	rota_minder_let_go(minder);
	return rc;
}

static const struct rota_tensor *keep(struct rota_row *shown, const struct rota_tensor *tensor)
{
	struct rota_stages *stages = rota_row_of(shown)->stage->all;

	rota_minder_take(&stages->minder);

	struct rota_keepsake *keepsake = stages->spare_keepsakes ?: calloc(1, sizeof(*keepsake));

	if (keepsake) {
		stages->spare_keepsakes = keepsake->next;
		keepsake->tensor = *tensor;
		keepsake->value = rota_value_of(tensor);
		keepsake->value->references++;
	}
	rota_minder_let_go(&stages->minder);
	return keepsake ? &keepsake->tensor : NULL;
}

static void release(const struct rota_tensor *tensor)
{
	if (!tensor)
		return;

	struct rota_keepsake *keepsake = rota_container_of(tensor, struct rota_keepsake, tensor);

	keepsake->next = atomic_load_explicit(&released, memory_order_relaxed);
	while (!atomic_compare_exchange_weak(&released, &keepsake->next, keepsake))
		continue;
}

void rota_stages_tidy(struct rota_stages *stages)
{
	if (!atomic_load_explicit(&released, memory_order_relaxed))
		return;
	for (struct rota_keepsake *next = atomic_exchange(&released, NULL), *done; (done = next);) {
		next = done->next;
		rota_value_drop(done->value);
		done->next = stages->spare_keepsakes;
		stages->spare_keepsakes = done;
	}
}

void rota_stages_free_keepsakes(struct rota_stages *stages)
{
	rota_stages_tidy(stages);
	for (struct rota_keepsake *spare; (spare = stages->spare_keepsakes); free(spare))
		stages->spare_keepsakes = spare->next;
}

/* Nobody else looks at this while the row runs. */
static void fail_row(struct rota_row *shown, const struct rota_error *cause)
{
	struct rota_error *failure = &rota_row_of(shown)->failure;

	*failure = *cause;
	(void)rota_stage_adopt_error(rota_never_ok(cause->code), failure);
}

static bool is_abandoned(const struct rota_row *shown)
{
	const struct rota_stage_row *row = rota_row_of(shown);

	return row->stay ? atomic_load_explicit(&row->stay->abandoned, memory_order_relaxed)
			 : rota_batch_is_abandoned(row->batch);
}

static int collective(struct rota_batch *shown, const struct rota_collective *call,
		      struct rota_error *err)
{
	struct rota_stage_batch *batch = rota_batch_of(shown);
	struct rota_stages *stages = batch->stage->all;
	struct rota_error ignored;

	if (!pthread_equal(pthread_self(), stages->scheduler))
		return rota_fail(err, ROTA_FAILED_PRECONDITION,
				 "a stage makes collectives only on the thread that runs it");
	rota_minder_take(&stages->minder);

	const int rc = rota_shard_collective(batch, call, err ?: &ignored);

	rota_minder_let_go(&stages->minder);
	return rc;
}

static void wake(struct rota_batch *shown)
{
	struct rota_stage_batch *batch = rota_batch_of(shown);
	struct rota_stages *stages = batch->stage->all;

	atomic_fetch_add(&stages->wakers, 1);
	batch->next = atomic_load_explicit(&stages->woken, memory_order_relaxed);
	while (!atomic_compare_exchange_weak(&stages->woken, &batch->next, batch))
		continue;
	rota_endpoint_nudge(stages->executor->endpoint);
	atomic_fetch_sub(&stages->wakers, 1);
}

const struct rota_stage_calls rota_stage_calls = {
	.output = make_output,
	.keep = keep,
	.release = release,
	.fail_row = fail_row,
	.is_abandoned = is_abandoned,
	.collective = collective,
	.wake = wake,
};
