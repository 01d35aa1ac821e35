#include "collective/sequencer.h"

#include <stdlib.h>

#include "base/spec.h"
#include "collective/kinds.h"

enum {
	BALLOT = 1 /* the only kind of entry in its table */
};

void rota_sequencer_init(struct rota_sequencer *sequencer, struct rota_endpoint *endpoint)
{
	*sequencer = (struct rota_sequencer){
		.endpoint = endpoint,
		.seat = endpoint->board->workers[endpoint->self.seat].sequencer,
	};
}

/* Its values go with the store. */
void rota_sequencer_deinit(struct rota_sequencer *sequencer)
{
	free(sequencer->ballots.entries);
}

static void post(struct rota_sequencer *sequencer, unsigned seat,
		 const struct rota_envelope *envelope, const void *body, size_t size_bytes)
{
	struct rota_endpoint *endpoint = sequencer->endpoint;
	const struct rota_tensor tensor = { (void *)body, size_bytes, { .dtype = ROTA_BYTES } };
	struct rota_error err;

	if (seat != endpoint->self.seat) {
		if (rota_link_send_copy(endpoint->by_seat[seat], envelope, &tensor, &err))
			rota_endpoint_blame(endpoint, endpoint->by_seat[seat], &err);
		return;
	}

	struct rota_value *message =
		rota_value_copy(&endpoint->store, &endpoint->store.private_heap, &tensor, &err);

	if (!message) {
		rota_endpoint_fail(endpoint, &err);
		return;
	}
	message->envelope = *envelope;
	message->sender = seat;
	rota_value_enqueue(&sequencer->inbox, message);
}

void rota_sequencer_vote(struct rota_sequencer *sequencer, struct rota_envelope envelope,
			 const struct rota_vote *vote)
{
	envelope.kind = ROTA_MESSAGE_VOTE;
	post(sequencer, sequencer->seat, &envelope, vote, sizeof(*vote));
}

void rota_sequencer_withdraw(struct rota_sequencer *sequencer, struct rota_envelope envelope)
{
	envelope.kind = ROTA_MESSAGE_WITHDRAWAL;
	post(sequencer, sequencer->seat, &envelope, NULL, 0);
}

void rota_sequencer_propose(struct rota_sequencer *sequencer, struct rota_envelope envelope)
{
	envelope.kind = ROTA_MESSAGE_PROPOSAL;
	post(sequencer, sequencer->seat, &envelope, NULL, 0);
}

static struct rota_vote vote_in(const struct rota_value *message)
{
	struct rota_vote vote;

	memcpy(&vote, message->tensor.data, sizeof(vote));
	return vote;
}

/* Drops @vote. */
static void answer(struct rota_sequencer *sequencer, struct rota_value *vote, uint8_t flags,
		   const struct rota_error *refusal)
{
	const struct rota_envelope verdict = { ROTA_MESSAGE_VERDICT,
					       refusal ? ROTA_FLAG_FAILED : flags,
					       .target = vote_in(vote).ticket };

	post(sequencer, vote->sender, &verdict, refusal,
	     refusal ? offsetof(struct rota_error, message) + strlen(refusal->message) : 0);
	rota_value_drop(vote);
}

static bool same_collective(const struct rota_envelope *a, const struct rota_envelope *b)
{
	return a->plan == b->plan && a->target == b->target && a->tag == b->tag &&
	       memcmp(&a->step, &b->step, sizeof(a->step)) == 0;
}

/* The key is a digest, so a chain may hold the votes of several collectives. */
static struct rota_entry *probe(struct rota_sequencer *sequencer,
				const struct rota_envelope *envelope)
{
	const uint64_t step = (uint64_t)envelope->step.seat << 16 | envelope->step.request;

	return rota_table_probe(&sequencer->ballots, envelope->target,
				envelope->tag + (step << 32));
}

static size_t count_votes(const struct rota_value *chain, const struct rota_envelope *envelope)
{
	size_t count = 0;

	for (; chain; chain = chain->next)
		count += same_collective(&chain->envelope, envelope);
	return count;
}

/* Takes out the vote of the member in @seat, or with ROTA_ANY_SEAT every member's. */
static struct rota_value_queue take_votes(struct rota_sequencer *sequencer,
					  struct rota_entry *entry,
					  const struct rota_envelope *envelope, uint32_t seat)
{
	struct rota_value_queue chain = { .first = entry->item }, taken = { 0 }, left = { 0 };

	for (struct rota_value *vote; (vote = rota_value_dequeue(&chain));) {
		bool wanted = same_collective(&vote->envelope, envelope) &&
			      (seat == ROTA_ANY_SEAT || seat == vote->sender);

		rota_value_enqueue(wanted ? &taken : &left, vote);
	}
	entry->item = left.first;
	if (!left.first)
		rota_table_remove(&sequencer->ballots, entry);
	return taken;
}

static int check_pair(const struct rota_board *board, const struct rota_value *a,
		      const struct rota_value *b, struct rota_error *err)
{
	const struct rota_spec specs[] = { vote_in(a).spec, vote_in(b).spec };

	if (a->envelope.flags == b->envelope.flags && rota_spec_matches(&specs[0], &specs[1]))
		return ROTA_OK;
	return rota_fail(err, ROTA_INVALID_ARGUMENT, "%s has %s, but %s has %s",
			 rota_seat_text(board, a->sender).text,
			 rota_share_text(&a->envelope, &specs[0]).text,
			 rota_seat_text(board, b->sender).text,
			 rota_share_text(&b->envelope, &specs[1]).text);
}

static void decide(struct rota_sequencer *sequencer, struct rota_value_queue votes)
{
	const struct rota_value *lowest = votes.first;
	struct rota_error refusal;
	int rc = ROTA_OK;

	/* So that the message does not depend on who was quickest. */
	for (const struct rota_value *vote = votes.first; vote; vote = vote->next)
		if (vote->sender < lowest->sender)
			lowest = vote;
	for (const struct rota_value *vote = votes.first; vote && !rc; vote = vote->next)
		rc = check_pair(sequencer->endpoint->board, lowest, vote, &refusal);
	for (struct rota_value *vote; (vote = rota_value_dequeue(&votes));)
		answer(sequencer, vote, vote->envelope.flags & ROTA_FLAG_DEAD,
		       rc ? &refusal : NULL);
}

static size_t clique_size(const struct rota_plan *plan, uint32_t instance)
{
	const struct rota_plan_instance *instances = rota_plan_items(plan, plan->instances);

	return instances[instance].nodes.count;
}

static void count(struct rota_sequencer *sequencer, struct rota_entry *entry,
		  struct rota_value *vote)
{
	const struct rota_envelope envelope = vote->envelope;

	if (!entry->kind)
		rota_table_fill(&sequencer->ballots, entry, BALLOT, NULL);
	vote->next = entry->item;
	entry->item = vote;
	if (count_votes(vote, &envelope) ==
	    clique_size(sequencer->endpoint->plans[envelope.plan], envelope.target))
		decide(sequencer, take_votes(sequencer, entry, &envelope, ROTA_ANY_SEAT));
}

/* A vote that is not there has been answered. The others' steps end too, and withdraw theirs. */
static void withdraw(struct rota_sequencer *sequencer, struct rota_entry *entry,
		     struct rota_value *request)
{
	struct rota_value *vote =
		entry->kind
			? take_votes(sequencer, entry, &request->envelope, request->sender).first
			: NULL;

	if (vote)
		answer(sequencer, vote, ROTA_FLAG_DEAD, NULL);
	rota_value_drop(request);
}

/* A member that has been lost is left out. The era of the batch has then ended. */
static void order_batch(struct rota_sequencer *sequencer, struct rota_value *proposal)
{
	const struct rota_endpoint *endpoint = sequencer->endpoint;
	struct rota_envelope order = proposal->envelope;
	const struct rota_plan *plan = endpoint->plans[order.plan];
	const struct rota_plan_instance *instances = rota_plan_items(plan, plan->instances);
	const struct rota_plan_clique *cliques = rota_plan_items(plan, plan->cliques);
	const struct rota_plan_array members = cliques[instances[order.target].clique].partitions;
	const uint32_t *partitions = rota_plan_items(plan, members);

	rota_value_drop(proposal);
	order.kind = ROTA_MESSAGE_BATCH;
	for (size_t rank = 0; rank < members.count; rank++) {
		const unsigned seat =
			rota_board_find(endpoint->board, rota_plan_device(plan, partitions[rank]));

		if (seat == endpoint->self.seat || endpoint->by_seat[seat])
			post(sequencer, seat, &order, NULL, 0);
	}
}

void rota_sequencer_lose_member(struct rota_sequencer *sequencer, uint32_t seat)
{
	for (uint32_t i = 0; i < sequencer->ballots.capacity;) {
		struct rota_entry *entry = &sequencer->ballots.entries[i];
		const struct rota_value *vote = entry->kind ? entry->item : NULL;

		while (vote && vote->sender != seat)
			vote = vote->next;
		/* Taking it may move another entry here. */
		if (vote)
			rota_value_drop(take_votes(sequencer, entry, &vote->envelope, seat).first);
		else
			i++;
	}
}

static bool makes_sense(const struct rota_sequencer *sequencer, const struct rota_value *message)
{
	const struct rota_endpoint *endpoint = sequencer->endpoint;
	const struct rota_envelope *envelope = &message->envelope;
	size_t size_bytes;

	if (sequencer->seat != endpoint->self.seat || envelope->plan >= endpoint->plan_count ||
	    envelope->target >= endpoint->plans[envelope->plan]->instances.count)
		return false;
	if (envelope->kind != ROTA_MESSAGE_VOTE)
		return envelope->kind == ROTA_MESSAGE_WITHDRAWAL ||
		       envelope->kind == ROTA_MESSAGE_PROPOSAL;
	if (message->tensor.size_bytes != sizeof(struct rota_vote))
		return false;

	const struct rota_spec spec = vote_in(message).spec;

	return (!spec.dtype && !spec.rank) || rota_spec_measure(&spec, &size_bytes);
}

int rota_sequencer_hear(struct rota_sequencer *sequencer, struct rota_value *message,
			struct rota_error *err)
{
	bool sensible = makes_sense(sequencer, message);
	struct rota_entry *entry = sensible ? probe(sequencer, &message->envelope) : NULL;

	if (!entry) {
		rota_value_drop(message);
		return sensible ? rota_fail_memory(err)
				: rota_fail(err, ROTA_INTERNAL, "a message does not fit the plan");
	}
	if (message->envelope.kind == ROTA_MESSAGE_VOTE)
		count(sequencer, entry, message);
	else if (message->envelope.kind == ROTA_MESSAGE_PROPOSAL)
		order_batch(sequencer, message);
	else
		withdraw(sequencer, entry, message);
	return ROTA_OK;
}
