/*
 * How members in teams open. Each tells its leader, the leaders tell each other, and each gives its
 * team the verdict. That is three hops, but with teams of the root of their number, about 3N
 * messages instead of N squared; and with a team for each host, one between each two hosts.
 *
 * Small inputs go along, so a leader has them all and the verdict is the output. A leader bundles
 * them whole, unless its team is a host that has a subtotal. Either way, the bits are those of the
 * method for large inputs.
 */
#include "collective/methods.h"

enum {
	MOST_RELAYED_BYTES = 32 << 10 /* of all members' inputs */
};

static struct rota_team own_team(const struct rota_exchange *exchange)
{
	return rota_team_of(exchange->clique, exchange->clique->rank);
}

bool rota_relay_needs(const struct rota_exchange *exchange, unsigned rank)
{
	if (exchange->stage == ROTA_STAGE_TEAM)
		return rota_is_teammate(exchange->clique, rank);
	if (exchange->stage == ROTA_STAGE_LEADERS)
		return rank == rota_team_of(exchange->clique, rank).ranks[0];
	return rank == own_team(exchange).ranks[0];
}

static size_t times_members_if(const struct rota_exchange *exchange, bool many)
{
	return exchange->block_bytes * (many ? exchange->clique->size : 1);
}

static size_t whole_input_bytes(const struct rota_exchange *exchange)
{
	return times_members_if(exchange, exchange->def->scatters);
}

static bool is_relayed(const struct rota_exchange *exchange)
{
	const struct rota_clique *clique = exchange->clique;

	if (rota_exchange_has_subtotals(exchange) && exchange->def->uniform)
		return exchange->block_bytes * clique->teams.count <= ROTA_MOST_UNSPLIT_FAR_BYTES;
	return whole_input_bytes(exchange) * ROTA_GREATER(clique->size, ROTA_FEW_MEMBERS) <=
	       MOST_RELAYED_BYTES;
}

/* Of each input that goes along. */
static size_t relayed_bytes(const struct rota_exchange *exchange)
{
	return is_relayed(exchange) ? whole_input_bytes(exchange) : 0;
}

/* Asked only where some data is relayed, so the call is sound. */
static bool has_input(const struct rota_exchange *exchange, unsigned rank)
{
	const enum rota_collective_kind kind = rota_collective_kind_in(exchange->envelope.flags);

	if (kind == ROTA_PERMUTE)
		return exchange->destinations[rank] != ROTA_NO_RANK;
	return kind != ROTA_BROADCAST || rank == exchange->root;
}

static size_t input_bytes(const struct rota_exchange *exchange, unsigned rank, size_t each_bytes)
{
	return each_bytes && has_input(exchange, rank) ? each_bytes : 0;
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
	const unsigned leader = own_team(exchange).ranks[0];

	rota_exchange_enter(exchange, rank == leader ? ROTA_STAGE_TEAM : ROTA_STAGE_VERDICT);
	if (rank == leader)
		return ROTA_OK;
	return rota_exchange_send(exchange, leader, exchange->in,
				  input_bytes(exchange, rank, relayed_bytes(exchange)), err);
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

static const void *team_input(const struct rota_exchange *exchange, struct rota_team team,
			      unsigned i)
{
	return i ? exchange->inboxes[team.ranks[i]].first->tensor.data : exchange->in;
}

static int bundle_inputs(const struct rota_exchange *exchange, char *bundle, struct rota_error *err)
{
	const struct rota_team team = own_team(exchange);
	const size_t each_bytes = relayed_bytes(exchange);
	const void *inputs[ROTA_MAX_DEVICES];

	for (unsigned i = 1; i < team.size; i++)
		if (exchange->inboxes[team.ranks[i]].first->tensor.size_bytes !=
		    input_bytes(exchange, team.ranks[i], each_bytes))
			return rota_exchange_fail_unexpected(exchange, team.ranks[i], err);
	if (rota_exchange_has_subtotals(exchange)) {
		for (unsigned i = 0; i < team.size; i++)
			inputs[i] = team_input(exchange, team, i);
		rota_exchange_subtotal(exchange, bundle, inputs, each_bytes);
		return ROTA_OK;
	}
	for (unsigned i = 0; i < team.size; i++)
		if (input_bytes(exchange, team.ranks[i], each_bytes))
			bundle = mempcpy(bundle, team_input(exchange, team, i), each_bytes);
	return ROTA_OK;
}

static size_t bundle_bytes(const struct rota_exchange *exchange, struct rota_team team)
{
	const size_t each_bytes = relayed_bytes(exchange);
	size_t size_bytes = 0;

	if (rota_exchange_has_subtotals(exchange))
		return rota_subtotal_bytes(exchange, each_bytes);
	for (unsigned i = 0; each_bytes && i < team.size; i++)
		size_bytes += input_bytes(exchange, team.ranks[i], each_bytes);
	return size_bytes;
}

static int tell_leaders(struct rota_exchange *exchange, struct rota_error *err)
{
	const struct rota_team team = own_team(exchange);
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

/* Fills in @inputs by rank, or with subtotals, by team. */
static int find_inputs(const struct rota_exchange *exchange, const char **inputs,
		       struct rota_error *err)
{
	const size_t each_bytes = relayed_bytes(exchange);

	for (unsigned number = 0; number < exchange->clique->teams.count; number++) {
		const struct rota_team team = rota_team_at(exchange->clique, number);
		const struct rota_value *bundle = team.ranks[0] == exchange->clique->rank
							  ? exchange->held.first
							  : exchange->inboxes[team.ranks[0]].first;
		const char *next = bundle->tensor.data;

		if (bundle->tensor.size_bytes != bundle_bytes(exchange, team))
			return rota_exchange_fail_unexpected(exchange, team.ranks[0], err);
		if (rota_exchange_has_subtotals(exchange)) {
			inputs[number] = next;
			continue;
		}
		for (unsigned i = 0; i < team.size; i++) {
			inputs[team.ranks[i]] = next;
			next += input_bytes(exchange, team.ranks[i], each_bytes);
		}
	}
	return ROTA_OK;
}

static void make_output(const struct rota_exchange *exchange, const char *const *inputs,
			unsigned rank, char *out)
{
	const size_t offset = rota_block_for(exchange, rank);
	const void *sources[ROTA_MAX_DEVICES];

	if (!output_bytes(exchange, rank))
		return;
	if (rota_exchange_has_subtotals(exchange)) {
		for (unsigned team = 0; team < exchange->clique->teams.count; team++)
			sources[team] = inputs[team] + rota_subtotal_bytes(exchange, offset);
		rota_exchange_total(exchange, out, sources, exchange->block_bytes);
		return;
	}
	for (unsigned source = 0; source < exchange->clique->size; source++)
		sources[source] = inputs[source] + offset;
	rota_direct_assemble(exchange, rota_route_of(exchange, rank), sources, out,
			     (struct rota_piece){ 0, exchange->block_bytes });
}

static int send_outputs(struct rota_exchange *exchange, struct rota_team team,
			struct rota_error *err)
{
	const char *inputs[ROTA_MAX_DEVICES] = { 0 };
	/* No larger than an input, unless it is the same for all. */
	char own[MOST_RELAYED_BYTES / ROTA_FEW_MEMBERS];
	int rc = find_inputs(exchange, inputs, err);

	if (!rc)
		make_output(exchange, inputs, team.ranks[0], exchange->out);
	for (unsigned i = 1; !rc && i < team.size; i++) {
		if (!exchange->def->uniform)
			make_output(exchange, inputs, team.ranks[i], own);
		rc = rota_exchange_send(exchange, team.ranks[i],
					exchange->def->uniform ? exchange->out : own,
					output_bytes(exchange, team.ranks[i]), err);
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
	const struct rota_team team = own_team(exchange);
	struct rota_error failure;
	int rc = ROTA_OK;

	hear(exchange, &failure);
	if (exchange->held.first->envelope.flags)
		(void)rota_value_error(exchange->held.first, &failure);
	if (!failure.code)
		rc = send_outputs(exchange, team, err);
	for (unsigned i = 1; !rc && failure.code && i < team.size; i++)
		rc = pass_on(exchange, team.ranks[i], &failure, err);
	return rc ? rc : conclude(exchange, &failure, err);
}

static int take_verdict(struct rota_exchange *exchange, struct rota_error *err)
{
	const unsigned leader = own_team(exchange).ranks[0];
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
