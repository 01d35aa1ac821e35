#include "tests/rank/trial.h"

#include <stdlib.h>

#include "rank/rank.h"
#include "tests/support/random.h"

enum {
	POOL_BYTES = 8 << 20,
	PERIOD = 65521,
	GUARD = 'x',
};

const size_t one_of_each_method[3] = { 3, 100, 30000 };

/* Every rank's input is a different part of one pool, in which no float is NaN or infinite. */
static const char *input_of(const struct trial *trial, unsigned index)
{
	static char pool[POOL_BYTES];

	if (!pool[0]) {
		uint64_t seed = 1;

		for (size_t i = 0; i < PERIOD; i++)
			pool[i] = (char)((random_below(&seed, 256) & ~0x40) | (i == 0));
		for (size_t at = PERIOD; at < POOL_BYTES; at += PERIOD)
			memcpy(pool + at, pool, ROTA_LESSER(PERIOD, POOL_BYTES - at));
	}
	return pool + trial->seed % 1000 + (size_t)index * 211;
}

/* A shuffle, from which some are left out. */
static void choose_destinations(struct trial *trial, unsigned size)
{
	uint64_t seed = trial->seed;

	for (unsigned i = 0; i < size; i++) {
		unsigned other = random_below(&seed, i + 1);

		trial->destinations[i] = trial->destinations[other];
		trial->destinations[other] = i;
	}
	for (unsigned i = 0; i < size; i++)
		if (!random_below(&seed, 5))
			trial->destinations[i] = ROTA_NO_RANK;
	trial->call.destinations = trial->destinations;
}

static unsigned host_of(const struct trial *trial, unsigned index)
{
	const struct rota_clique *clique = &trial->group->clique;

	return rota_board_host_of(clique->board, rota_clique_seat(clique, index));
}

/* Lists the blocks on the host of @first, unless an earlier rank is there too. */
static unsigned list_host(const struct trial *trial, unsigned first, const void *const *blocks,
			  const void **out)
{
	unsigned count = 0;

	for (unsigned i = 0; i < rota_group_size(trial->group); i++) {
		if (host_of(trial, i) != host_of(trial, first))
			continue;
		if (i < first)
			return 0;
		out[count++] = blocks[i];
	}
	return count;
}

static void reduce_by_host(struct trial *trial, const void *const *blocks)
{
	const struct rota_collective *call = &trial->call;
	const unsigned size = rota_group_size(trial->group);
	const struct rota_subtotalling how = { call->dtype, call->reduction, size };
	double *memory = calloc(size * call->count, sizeof(*memory));
	const void *local[ROTA_MAX_DEVICES], *subtotals[ROTA_MAX_DEVICES];
	unsigned hosts = 0;

	require(memory);
	for (unsigned i = 0; i < size; i++) {
		const unsigned count = list_host(trial, i, blocks, local);

		if (!count)
			continue;
		rota_reduce_to_subtotal(how, memory + i * call->count, local, count, call->count);
		subtotals[hosts++] = memory + i * call->count;
	}
	rota_reduce_subtotals(how, trial->expected, subtotals, hosts, call->count);
	free(memory);
}

static void work_out_answer(struct trial *trial, size_t block_bytes)
{
	const struct rota_collective *call = &trial->call;
	const struct rota_collective_def *def = &rota_collective_defs[call->kind];
	const unsigned size = rota_group_size(trial->group), index = rota_group_index(trial->group);
	const void *blocks[ROTA_MAX_DEVICES] = { 0 };

	for (unsigned i = 0; i < size; i++) {
		blocks[i] = input_of(trial, i) + (def->scatters ? index * block_bytes : 0);
		if (def->gathers)
			memcpy(trial->expected + i * block_bytes, blocks[i], block_bytes);
		if ((call->kind == ROTA_BROADCAST && i == call->root) ||
		    (call->kind == ROTA_PERMUTE && trial->destinations[i] == index))
			memcpy(trial->expected, blocks[i], block_bytes);
	}
	if (!def->reduces || !trial->out_bytes)
		return;
	if (trial->group->clique.spans_hosts && rota_has_subtotals(call->dtype, call->reduction))
		reduce_by_host(trial, blocks);
	else
		rota_reduce_for(call->dtype, call->reduction)((void *[]){ trial->expected }, 1,
							      blocks, size, call->count);
}

void prepare_trial(struct trial *trial)
{
	struct rota_collective *call = &trial->call;
	const struct rota_collective_def *def = &rota_collective_defs[call->kind];
	const unsigned size = rota_group_size(trial->group), index = rota_group_index(trial->group);
	const bool is_bystander = def->rooted && call->root != index;
	const size_t block_bytes =
		call->kind == ROTA_BARRIER ? 0 : call->count * rota_dtype_bytes(call->dtype);
	const size_t in_bytes = block_bytes * (def->scatters ? size : 1);
	const size_t own = trial->layout == OWN_BLOCK && def->scatters != def->gathers
				   ? index * block_bytes
				   : 0;

	require(in_bytes < POOL_BYTES - PERIOD);
	trial->out_bytes =
		is_bystander && def->reduces ? 0 : block_bytes * (def->gathers ? size : 1);
	trial->memory = malloc(in_bytes + trial->out_bytes + 4);
	trial->expected = calloc(1, trial->out_bytes + 1);
	require(trial->memory && trial->expected);
	memset(trial->memory, GUARD, in_bytes + trial->out_bytes + 4);

	char *in = trial->memory + 1 + (def->gathers ? own : 0);
	char *out = trial->memory + 1 + (def->scatters ? own : 0);

	if (trial->layout == APART)
		out += in_bytes + 1;
	memcpy(in, input_of(trial, index), in_bytes);
	call->in = is_bystander && !def->reduces ? NULL : in;
	call->out = is_bystander && def->reduces ? NULL : out;
	choose_destinations(trial, size);
	work_out_answer(trial, block_bytes);
}

void free_trial(struct trial *trial)
{
	free(trial->memory);
	free(trial->expected);
}

void judge_trial(struct trial *trial)
{
	const struct rota_collective *call = &trial->call;
	const char *out = call->out;

	if (out &&
	    (memcmp(out, trial->expected, trial->out_bytes) != 0 ||
	     (trial->layout == APART && (out[-1] != GUARD || out[trial->out_bytes] != GUARD))))
		ck_abort_msg("wrong %s of %zu of %s on index %u of %u, in layout %d",
			     rota_collective_defs[call->kind].name, call->count,
			     rota_dtype_name(call->dtype), rota_group_index(trial->group),
			     rota_group_size(trial->group), trial->layout);
	free_trial(trial);
}

void run_trial(struct trial trial)
{
	struct rota_error err;

	prepare_trial(&trial);
	assert_ok(rota_collective_run(trial.group, &trial.call, &err));
	judge_trial(&trial);
}

struct trial random_trial(struct rota_group *group, uint64_t *seed, size_t most_bytes)
{
	struct trial trial = { .group = group };

	trial.call.kind = random_below(seed, ROTA_COLLECTIVE_KIND_END);
	trial.call.dtype = ROTA_INT8 + random_below(seed, ROTA_FLOAT64 - ROTA_INT8 + 1);
	trial.call.reduction = random_below(seed, ROTA_REDUCTION_END);
	trial.call.root = random_below(seed, rota_group_size(group));
	trial.call.count = random_below(seed, most_bytes) / rota_dtype_bytes(trial.call.dtype);
	trial.call.count >>= random_below(seed, 12);
	trial.layout = random_below(seed, LAYOUT_END);
	trial.seed = random_below(seed, UINT32_MAX);
	return trial;
}

void check_a_sum(struct rota_group *group, size_t count)
{
	run_trial((struct trial){ group, .call = { .count = count, .dtype = ROTA_FLOAT32 } });
}

/* Rings may keep a chunk each, but no piece may be left. */
void finish_ranks(struct rota_rank *rank)
{
	for (int pass = 0; pass < 2; pass++) {
		meet();
		(void)rota_rank_enter(rank, NULL);
		while (rota_endpoint_poll(rank->endpoint, 1, rota_rank_handle))
			continue; /* probes may be unread */
		rota_endpoint_settle(rank->endpoint);
		rota_rank_exit(rank);
	}
	require(rank->endpoint->seat->usage.lent_bytes == 0);
	require(rank->endpoint->seat->usage.held_bytes % (64 << 10) == 0);
	leave_together(rank);
}
