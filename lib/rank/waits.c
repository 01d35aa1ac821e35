/* What a rank waits for, for its bulletin: each group's oldest collective, and its receives. */
#include "rank/rank.h"

static void add_call(struct rota_edition *edition, const struct rota_group *group)
{
	const struct rota_exchange *exchange = &group->first->call.exchange;
	const struct rota_work *blocking = group->rank->groups.blocking;
	struct rota_wait_record *wait =
		rota_edition_add(edition, ROTA_AWAITS_CALL, group->finished);

	if (!wait)
		return;
	wait->envelope = exchange->envelope;
	wait->awaited = rota_exchange_awaited_seats(exchange);
	wait->in_background = edition->in_background || (blocking && blocking->group != group);
	if (exchange->spec)
		wait->call.spec = *exchange->spec;
	for (unsigned i = 0; i < group->clique.size; i++)
		rota_device_set_add(&wait->call.group, rota_clique_seat(&group->clique, i));
}

static void add_receipts(struct rota_edition *edition, const struct rota_key *key,
			 bool in_background)
{
	rota_list_for_each(place, &key->receipts) {
		const struct rota_receipt *receipt =
			rota_container_of(place, struct rota_receipt, place);

		if ((receipt->callback != NULL) != in_background)
			continue;

		struct rota_wait_record *wait =
			rota_edition_add(edition, ROTA_AWAITS_KEY, receipt->number);

		if (!wait)
			return;
		wait->in_background = in_background;
		rota_device_set_add(&wait->awaited, key->source);
		memcpy(wait->key, key->text, strnlen(key->text, sizeof(wait->key) - 1));
	}
}

static void add_receives(struct rota_edition *edition, const struct rota_rank *rank,
			 bool in_background)
{
	rota_list_for_each(place, &rank->rendezvous.keys)
		add_receipts(edition, rota_container_of(place, struct rota_key, place),
			     in_background);
}

/* What blocks a caller comes first, in case there is no room for the rest. */
void rota_rank_describe(struct rota_endpoint *endpoint, struct rota_edition *edition)
{
	const struct rota_rank *rank = endpoint->context;

	edition->steps = (uint32_t)rank->groups.unfinished;
	edition->in_background = !rank->blockers;
	add_receives(edition, rank, false);
	rota_list_for_each(place, &rank->groups.list) {
		const struct rota_group *group = rota_container_of(place, struct rota_group, place);

		if (group->first)
			add_call(edition, group);
	}
	if (rank->rendezvous.callbacks_waiting)
		add_receives(edition, rank, true);
}
