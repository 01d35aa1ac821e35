/*
 * How many members open: in teams of about the root of their number. Each tells its leader, the
 * leaders tell each other, and each gives its team the verdict. That is three hops, but about 3N
 * messages instead of N squared.
 *
 * Small inputs go along, whole, so a leader has them all and the verdict is the output. Leaders
 * pass on no partial result, so the bits are those of every other method.
 */
#include "collective/methods.h"

enum {
	MOST_RELAYED_BYTES = 32 << 10 /* of all members' inputs */
};

struct team {
	unsigned leader;
	unsigned end;
};

static unsigned team_size(const struct rota_clique *clique)
{
	unsigned size = 3;

	while (size * size < clique->size)
		size++;
	return size;
}

static struct team team_of(const struct rota_clique *clique, unsigned rank)
{
	const unsigned size = team_size(clique), leader = rank - rank % size;

	return (struct team){ leader, ROTA_LESSER(leader + size, clique->size) };
}

bool rota_relay_needs(const struct rota_exchange *exchange, unsigned rank)
{
	const unsigned leader = team_of(exchange->clique, rank).leader;

	if (exchange->stage == ROTA_STAGE_TEAM)
		return leader == exchange->clique->rank;
	if (exchange->stage == ROTA_STAGE_LEADERS)
		return leader == rank;
	return rank == team_of(exchange->clique, exchange->clique->rank).leader;
}

static size_t times_members_if(const struct rota_exchange *exchange, bool many)
{
	return exchange->block_bytes * (many ? exchange->clique->size : 1);
}

static bool is_relayed(const struct rota_exchange *exchange)
{
	return times_members_if(exchange, exchange->def->scatters) * exchange->clique->size <=
	       MOST_RELAYED_BYTES;
}

/* The room that each member has in a bundle. */
static size_t slot_bytes(const struct rota_exchange *exchange)
{
	return is_relayed(exchange) ? times_members_if(exchange, exchange->def->scatters) : 0;
}

static size_t input_bytes(const struct rota_exchange *exchange, unsigned rank)
{
	size_t size_bytes = slot_bytes(exchange);

	return size_bytes && rota_route_of(exchange, rank).to != ROTA_NO_RANK ? size_bytes : 0;
}

static size_t output_bytes(const struct rota_exchange *exchange, unsigned rank)
{
	if (!is_relayed(exchange) ||
	    (exchange->def->reduces && exchange->def->rooted && rank != exchange->root))
		return 0;
	return times_members_if(exchange, exchange->def->gathers);
}

int rota_relay_begin(struct rota_exchange *exchange, struct rota_error *err)
{
	const unsigned rank = exchange->clique->rank;
	const unsigned leader = team_of(exchange->clique, rank).leader;

	rota_exchange_enter(exchange, rank == leader ? ROTA_STAGE_TEAM : ROTA_STAGE_VERDICT);
	if (rank == leader)
		return ROTA_OK;
	return rota_exchange_send(exchange, leader, exchange->in, input_bytes(exchange, rank), err);
}

/* Sets @disagreement, whose code is ROTA_OK if there is none. */
static void hear(const struct rota_exchange *exchange, struct rota_error *disagreement)
{
	disagreement->code = ROTA_OK;
	if (exchange->refusal)
		(void)rota_fail_as(disagreement, exchange->refusal);
	rota_for_each_peer(peer, exchange->clique)
		if (!disagreement->code && rota_relay_needs(exchange, peer))
			(void)rota_exchange_compare(exchange, peer, disagreement);
}

static void drop_what_was_heard(struct rota_exchange *exchange)
{
	rota_for_each_peer(peer, exchange->clique)
		if (rota_relay_needs(exchange, peer))
			rota_exchange_drop(exchange, peer);
}

static int pass_on(struct rota_exchange *exchange, unsigned peer, const struct rota_error *failure,
		   struct rota_error *err)
{
	return rota_link_send_error(exchange->clique->links[peer],
				    *rota_exchange_address(exchange, peer), failure, err);
}

/* Keeps @size_bytes until the leaders have been heard. With @failed they are an error. */
static struct rota_value *hold(struct rota_exchange *exchange, size_t size_bytes, bool failed,
			       struct rota_error *err)
{
	struct rota_store *store = exchange->clique->store;
	struct rota_value *value = rota_value_make(store, &store->private_heap,
						   &(struct rota_spec){ 0 }, size_bytes, err);

	if (value) {
		value->envelope.flags = failed ? ROTA_FLAG_FAILED : 0;
		rota_value_enqueue(&exchange->held, value);
	}
	return value;
}

static int bundle_inputs(const struct rota_exchange *exchange, char *bundle, struct rota_error *err)
{
	const struct team team = team_of(exchange->clique, exchange->clique->rank);

	for (unsigned rank = team.leader; rank < team.end; rank++) {
		const struct rota_value *theirs = exchange->inboxes[rank].first;
		const size_t size_bytes = input_bytes(exchange, rank);

		if (rank != team.leader && theirs->tensor.size_bytes != size_bytes)
			return rota_exchange_fail_unexpected(exchange, rank, err);
		if (size_bytes)
			memcpy(bundle + (rank - team.leader) * size_bytes,
			       rank == team.leader ? exchange->in : theirs->tensor.data,
			       size_bytes);
	}
	return ROTA_OK;
}

static size_t bundle_bytes(const struct rota_exchange *exchange, struct team team)
{
	return (team.end - team.leader) * slot_bytes(exchange);
}

static int tell_leaders(struct rota_exchange *exchange, struct rota_error *err)
{
	const struct team team = team_of(exchange->clique, exchange->clique->rank);
	struct rota_error failure;
	int rc = ROTA_OK;

	hear(exchange, &failure);

	struct rota_value *bundle =
		hold(exchange, failure.code ? sizeof(failure) : bundle_bytes(exchange, team),
		     failure.code, err);

	if (!bundle)
		return ROTA_RESOURCE_EXHAUSTED;
	if (failure.code)
		memcpy(bundle->tensor.data, &failure, sizeof(failure));
	else
		rc = bundle_inputs(exchange, bundle->tensor.data, err);
	drop_what_was_heard(exchange);
	rota_exchange_enter(exchange, ROTA_STAGE_LEADERS);
	rota_for_each_peer(peer, exchange->clique)
		if (!rc && rota_relay_needs(exchange, peer))
			rc = failure.code ? pass_on(exchange, peer, &failure, err)
					  : rota_exchange_send(exchange, peer, bundle->tensor.data,
							       bundle->tensor.size_bytes, err);
	return rc;
}

static int find_inputs(const struct rota_exchange *exchange, const char **inputs,
		       struct rota_error *err)
{
	const struct rota_clique *clique = exchange->clique;

	for (struct team team = { 0 }; team.end < clique->size;) {
		team = team_of(clique, team.end);

		const struct rota_value *bundle = team.leader == clique->rank
							  ? exchange->held.first
							  : exchange->inboxes[team.leader].first;

		if (bundle->tensor.size_bytes != bundle_bytes(exchange, team))
			return rota_exchange_fail_unexpected(exchange, team.leader, err);
		for (unsigned rank = team.leader; rank < team.end; rank++)
			inputs[rank] = (const char *)bundle->tensor.data +
				       (rank - team.leader) * slot_bytes(exchange);
	}
	return ROTA_OK;
}

static void make_output(const struct rota_exchange *exchange, const char *const *inputs,
			unsigned rank, char *out)
{
	const void *sources[ROTA_MAX_DEVICES];

	if (!output_bytes(exchange, rank))
		return;
	for (unsigned source = 0; source < exchange->clique->size; source++)
		sources[source] = inputs[source] + rota_block_for(exchange, rank);
	rota_direct_assemble(exchange, rota_route_of(exchange, rank), sources, out,
			     (struct rota_piece){ 0, exchange->block_bytes });
}

static int send_outputs(struct rota_exchange *exchange, struct team team, struct rota_error *err)
{
	const char *inputs[ROTA_MAX_DEVICES] = { 0 };
	char own[MOST_RELAYED_BYTES /
		 ROTA_FEW_MEMBERS]; /* no larger than an input, unless uniform */
	int rc = find_inputs(exchange, inputs, err);

	if (!rc)
		make_output(exchange, inputs, team.leader, exchange->out);
	for (unsigned rank = team.leader + 1; !rc && rank < team.end; rank++) {
		if (!exchange->def->uniform)
			make_output(exchange, inputs, rank, own);
		rc = rota_exchange_send(exchange, rank,
					exchange->def->uniform ? exchange->out : own,
					output_bytes(exchange, rank), err);
	}
	return rc;
}

static int conclude(struct rota_exchange *exchange, const struct rota_error *failure,
		    struct rota_error *err)
{
	drop_what_was_heard(exchange);
	rota_value_queue_clear(&exchange->held);
	if (!failure->code && !is_relayed(exchange))
		return rota_exchange_begin_rounds(exchange, err);
	rota_exchange_enter(exchange, ROTA_STAGE_DONE);
	return failure->code ? rota_fail_as(err, failure) : ROTA_OK;
}

static int tell_team(struct rota_exchange *exchange, struct rota_error *err)
{
	const struct team team = team_of(exchange->clique, exchange->clique->rank);
	struct rota_error failure;
	int rc = ROTA_OK;

	hear(exchange, &failure);
	if (exchange->held.first->envelope.flags)
		(void)rota_value_error(exchange->held.first, &failure);
	if (!failure.code)
		rc = send_outputs(exchange, team, err);
	for (unsigned rank = team.leader + 1; !rc && failure.code && rank < team.end; rank++)
		rc = pass_on(exchange, rank, &failure, err);
	return rc ? rc : conclude(exchange, &failure, err);
}

static int take_verdict(struct rota_exchange *exchange, struct rota_error *err)
{
	const unsigned leader = team_of(exchange->clique, exchange->clique->rank).leader;
	const struct rota_tensor *output = &exchange->inboxes[leader].first->tensor;
	struct rota_error failure;

	hear(exchange, &failure);
	if (failure.code)
		return conclude(exchange, &failure, err);
	if (output->size_bytes != output_bytes(exchange, exchange->clique->rank))
		return rota_exchange_fail_unexpected(exchange, leader, err);
	if (output->size_bytes)
		memcpy(exchange->out, output->data, output->size_bytes);
	return conclude(exchange, &failure, err);
}

int rota_relay_advance(struct rota_exchange *exchange, struct rota_error *err)
{
	if (exchange->stage == ROTA_STAGE_TEAM)
		return tell_leaders(exchange, err);
	return exchange->stage == ROTA_STAGE_LEADERS ? tell_team(exchange, err)
						     : take_verdict(exchange, err);
}
