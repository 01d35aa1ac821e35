/*
 * Large collectives of members that share hosts, such that one copy of the data crosses between
 * two.
 *
 * Each piece has an owner, and on each host a steward, which on its own host is the owner. Members
 * give the piece to their steward, stewards fold a subtotal for the owner, and the total goes back
 * the same way. So all members share the arithmetic and the network. A kind that needs data in only
 * one direction sends empty messages in the other, which keep members from running ahead.
 *
 * In each beat a member takes five rounds through one phase each. Every message is thus sent one
 * beat before it is needed, and in the order in which it is needed.
 */
#include "collective/methods.h"

enum phase {
	GIVE,  /* to the steward */
	FOLD,  /* the steward, for the owner */
	TOTAL, /* the owner, for the stewards */
	SHARE, /* the steward, with its team */
	TAKE,  /* from the steward */
	PHASE_COUNT,
};

/* Where hosts have equal numbers, a member talks to one member of each other host. */
static unsigned steward_in(const struct rota_exchange *exchange, struct rota_team team)
{
	const struct rota_teams *teams = &exchange->clique->teams;
	const unsigned owner = exchange->tier.owner;

	if (teams->of_rank[team.ranks[0]] == teams->of_rank[owner])
		return owner;
	return team.ranks[teams->places[owner] % team.size];
}

static unsigned steward_for(const struct rota_exchange *exchange, unsigned rank)
{
	return steward_in(exchange, rota_team_of(exchange->clique, rank));
}

static bool shares_one_block(const struct rota_exchange *exchange)
{
	return exchange->def->reduces && exchange->def->uniform;
}

/* Empty if the owner has none in this phase's round. */
static struct rota_piece current_piece(const struct rota_exchange *exchange)
{
	const size_t round = exchange->tier.beat - exchange->tier.phase; /* may wrap */
	const unsigned owner = exchange->tier.owner;

	if (round >= exchange->rounds || (exchange->def->rooted && owner != exchange->root))
		return (struct rota_piece){ 0 };
	return rota_piece_at(exchange, shares_one_block(exchange)
					       ? round * exchange->clique->size + owner
					       : round);
}

static size_t given_bytes(const struct rota_exchange *exchange)
{
	return exchange->def->reduces ? current_piece(exchange).size_bytes : 0;
}

static size_t shared_bytes(const struct rota_exchange *exchange)
{
	return exchange->def->uniform ? current_piece(exchange).size_bytes : 0;
}

static const char *own_input(const struct rota_exchange *exchange)
{
	return exchange->in + rota_block_for(exchange, exchange->tier.owner) +
	       current_piece(exchange).offset;
}

static char *own_output(const struct rota_exchange *exchange)
{
	return exchange->out + current_piece(exchange).offset +
	       (exchange->def->gathers ? exchange->tier.owner * exchange->block_bytes : 0);
}

bool rota_tiers_needs(const struct rota_exchange *exchange, unsigned rank)
{
	switch (exchange->tier.phase) {
	case FOLD:
		return rota_is_teammate(exchange->clique, rank);
	case TOTAL:
		return rank == steward_for(exchange, rank);
	case SHARE:
		return rank == exchange->tier.owner;
	case TAKE:
		return rank == steward_for(exchange, exchange->clique->rank);
	default:
		return false;
	}
}

/* What a member has for its own next phase waits among what it holds. */
static struct rota_value_queue *queue_from(struct rota_exchange *exchange, unsigned rank)
{
	return rank == exchange->clique->rank ? &exchange->held : &exchange->inboxes[rank];
}

static int check(struct rota_exchange *exchange, unsigned rank, size_t size_bytes,
		 struct rota_error *err)
{
	const struct rota_value *value = queue_from(exchange, rank)->first;

	if (value->tensor.size_bytes != size_bytes ||
	    value->envelope.flags != exchange->envelope.flags)
		return rota_exchange_fail_unexpected(exchange, rank, err);
	return ROTA_OK;
}

static int peek(struct rota_exchange *exchange, unsigned rank, size_t size_bytes, const void **data,
		struct rota_error *err)
{
	*data = queue_from(exchange, rank)->first->tensor.data;
	return check(exchange, rank, size_bytes, err);
}

static void drop(struct rota_exchange *exchange, unsigned rank)
{
	rota_value_drop(rota_value_dequeue(queue_from(exchange, rank)));
}

static struct rota_value *make(const struct rota_exchange *exchange, size_t size_bytes,
			       struct rota_error *err)
{
	struct rota_store *store = exchange->clique->store;
	struct rota_value *value =
		rota_value_make(store, &store->arena.heap, exchange->spec, size_bytes, err);

	if (value)
		value->envelope.flags = exchange->envelope.flags;
	return value;
}

/* The caller keeps its reference. */
static int pass(struct rota_exchange *exchange, unsigned rank, struct rota_value *value,
		struct rota_error *err)
{
	if (rank != exchange->clique->rank)
		return rota_link_send(exchange->clique->links[rank],
				      rota_exchange_address(exchange, rank), value, err);
	value->references++;
	rota_value_enqueue(&exchange->held, value);
	return ROTA_OK;
}

static int give(struct rota_exchange *exchange, struct rota_error *err)
{
	const size_t size_bytes = given_bytes(exchange);

	return rota_exchange_send(exchange, steward_for(exchange, exchange->clique->rank),
				  size_bytes ? own_input(exchange) : NULL, size_bytes, err);
}

static int fold(struct rota_exchange *exchange, struct rota_error *err)
{
	const unsigned rank = exchange->clique->rank;
	const struct rota_team team = rota_team_of(exchange->clique, rank);
	const size_t size_bytes = given_bytes(exchange);
	const void *inputs[ROTA_MAX_DEVICES];
	int rc = ROTA_OK;

	for (unsigned i = 0; !rc && i < team.size; i++) {
		if (team.ranks[i] != rank)
			rc = peek(exchange, team.ranks[i], size_bytes, &inputs[i], err);
		else if (size_bytes)
			inputs[i] = own_input(exchange);
	}
	if (rc)
		return rc;

	struct rota_value *subtotal =
		make(exchange, rota_subtotal_bytes(exchange, size_bytes), err);

	if (!subtotal)
		return ROTA_RESOURCE_EXHAUSTED;
	rota_exchange_subtotal(exchange, subtotal->tensor.data, inputs, size_bytes);
	for (unsigned i = 0; i < team.size; i++)
		if (team.ranks[i] != rank)
			drop(exchange, team.ranks[i]);
	rc = pass(exchange, exchange->tier.owner, subtotal, err);
	rota_value_drop(subtotal);
	return rc;
}

/* @shared is empty unless every member gets the result. */
static void make_result(const struct rota_exchange *exchange, const void *const *subtotals,
			const struct rota_tensor *shared)
{
	if (!exchange->def->reduces)
		memcpy(shared->data, own_input(exchange), shared->size_bytes);
	else
		rota_exchange_total(exchange,
				    shared->size_bytes ? shared->data : own_output(exchange),
				    subtotals, given_bytes(exchange));
}

static int total(struct rota_exchange *exchange, struct rota_error *err)
{
	const struct rota_clique *clique = exchange->clique;
	const size_t size_bytes = rota_subtotal_bytes(exchange, given_bytes(exchange));
	const void *subtotals[ROTA_MAX_DEVICES];
	int rc = ROTA_OK;

	for (unsigned host = 0; !rc && host < clique->teams.count; host++)
		rc = peek(exchange, steward_in(exchange, rota_team_at(clique, host)), size_bytes,
			  &subtotals[host], err);
	if (rc)
		return rc;

	struct rota_value *result = make(exchange, shared_bytes(exchange), err);

	if (!result)
		return ROTA_RESOURCE_EXHAUSTED;
	make_result(exchange, subtotals, &result->tensor);
	for (unsigned host = 0; !rc && host < clique->teams.count; host++) {
		const unsigned steward = steward_in(exchange, rota_team_at(clique, host));

		drop(exchange, steward);
		rc = pass(exchange, steward, result, err);
	}
	rota_value_drop(result);
	return rc;
}

static int take_from(struct rota_exchange *exchange, unsigned rank, struct rota_error *err)
{
	const struct rota_tensor *result = &queue_from(exchange, rank)->first->tensor;
	int rc = check(exchange, rank, shared_bytes(exchange), err);

	if (rc)
		return rc;
	if (result->size_bytes)
		memcpy(own_output(exchange), result->data, result->size_bytes);
	drop(exchange, rank);
	return ROTA_OK;
}

static int share(struct rota_exchange *exchange, struct rota_error *err)
{
	const unsigned rank = exchange->clique->rank, owner = exchange->tier.owner;
	const struct rota_team team = rota_team_of(exchange->clique, rank);
	struct rota_store *store = exchange->clique->store;
	struct rota_value *result = queue_from(exchange, owner)->first;
	int rc = ROTA_OK;

	/* What has come from another host is borrowed, and cannot be lent on. */
	if (owner == rank || team.size == 1)
		result->references++;
	else if (!(result = rota_value_copy(store, &store->arena.heap, &result->tensor, err)))
		return ROTA_RESOURCE_EXHAUSTED;
	for (unsigned i = 0; !rc && i < team.size; i++)
		if (team.ranks[i] != rank)
			rc = pass(exchange, team.ranks[i], result, err);
	rota_value_drop(result);
	return rc ? rc : take_from(exchange, owner, err);
}

static int take(struct rota_exchange *exchange, struct rota_error *err)
{
	return take_from(exchange, steward_for(exchange, exchange->clique->rank), err);
}

static bool has_a_part(const struct rota_exchange *exchange)
{
	const unsigned rank = exchange->clique->rank, phase = exchange->tier.phase;

	if (!current_piece(exchange).size_bytes)
		return false;
	if (phase == TOTAL)
		return rank == exchange->tier.owner;
	return (rank == steward_for(exchange, rank)) == (phase == FOLD || phase == SHARE);
}

static void step(struct rota_exchange *exchange)
{
	if (++exchange->tier.owner < exchange->clique->size)
		return;
	exchange->tier.owner = 0;
	if (++exchange->tier.phase < PHASE_COUNT)
		return;
	exchange->tier.phase = GIVE;
	exchange->tier.beat++;
}

static void find_next_part(struct rota_exchange *exchange)
{
	const size_t beats = exchange->rounds + PHASE_COUNT - 1;

	while (exchange->tier.beat < beats && !has_a_part(exchange))
		step(exchange);
	rota_exchange_enter(exchange,
			    exchange->tier.beat < beats ? ROTA_STAGE_TIERS : ROTA_STAGE_DONE);
}

void rota_tiers_begin(struct rota_exchange *exchange)
{
	rota_exchange_plan_pieces(exchange,
				  shares_one_block(exchange) ? exchange->clique->size : 1);
	exchange->tier = (struct rota_tier){ 0 };
	find_next_part(exchange);
}

int rota_tiers_advance(struct rota_exchange *exchange, struct rota_error *err)
{
	static __typeof__(give) *const phases[PHASE_COUNT] = { give, fold, total, share, take };
	const int rc = phases[exchange->tier.phase](exchange, err);

	if (rc)
		return rc;
	step(exchange);
	find_next_part(exchange);
	return ROTA_OK;
}
