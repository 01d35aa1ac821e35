/* What a worker's steps wait for, for its bulletin. The oldest steps come first. */
#include "executor/device_queue.h"
#include "executor/loop.h"
#include "executor/stage/shards.h"

struct scribe {
	struct rota_edition *edition;
	const struct rota_step *step;
};

/* NULL if the edition is full. */
static struct rota_wait_record *add(struct scribe scribe, enum rota_wait_kind kind,
				    struct rota_firing firing)
{
	struct rota_wait_record *wait = rota_edition_add(scribe.edition, kind, firing.node);
	uint8_t count = 0;

	if (!wait)
		return NULL;
	wait->envelope = scribe.step->envelope;
	wait->envelope.tag = firing.iteration->tag;
	for (const struct rota_iteration *at = firing.iteration;
	     at->loop && count < ROTA_BULLETIN_LOOPS; at = at->loop->parent)
		wait->loops[count++] =
			(struct rota_iteration_record){ at->tag - at->loop->id,
							.loop = at->loop->frame->plan.name };
	wait->loop_count = count;
	return wait;
}

static void await_partition(struct scribe scribe, struct rota_wait_record *wait, uint32_t partition)
{
	if (partition == ROTA_PLAN_CLIENT)
		wait->awaits_client = true;
	else
		rota_device_set_add(&wait->awaited,
				    scribe.step->program->links[partition]->peer.seat);
}

static void add_recv(struct scribe scribe, struct rota_firing firing)
{
	struct rota_wait_record *wait = add(scribe, ROTA_AWAITS_VALUE, firing);

	if (wait)
		await_partition(scribe, wait,
				scribe.step->program->nodes[firing.node].recv.partition);
}

static void add_recvs_outside_loops(struct scribe scribe)
{
	const struct rota_program *program = scribe.step->program;
	struct rota_iteration *root = scribe.step->root;

	for (uint32_t node = 0, left = program->recv_count; left; node++) {
		if (program->nodes[node].op != ROTA_OP_RECV)
			continue;
		left--;
		if (!root->pending[node])
			add_recv(scribe, (struct rota_firing){ root, node });
	}
}

static void add_gathering(struct scribe scribe, const struct rota_gathering *gathering)
{
	struct rota_firing firing;
	const struct rota_exchange *exchange = rota_gathering_exchange(gathering, &firing);
	struct rota_wait_record *wait =
		firing.iteration ? add(scribe, ROTA_AWAITS_COLLECTIVE, firing) : NULL;

	if (wait)
		wait->awaited = rota_exchange_awaited_seats(exchange);
}

static void add_loop(struct scribe scribe, struct rota_loop *loop)
{
	const struct rota_plan_frame *frame = &loop->frame->plan;
	const uint32_t *receivers = rota_plan_items(scribe.step->program->plan, frame->receivers);
	struct rota_iteration next = { .tag = loop->id + loop->begun, .loop = loop };

	if (!loop->held_count || loop->begun < loop->credited + frame->parallel_iterations)
		return;

	struct rota_wait_record *wait =
		add(scribe, ROTA_AWAITS_CREDIT, (struct rota_firing){ &next, ROTA_PLAN_NONE });

	for (size_t i = 0; wait && i < frame->receivers.count; i++)
		if (loop->credits[i] == loop->credited)
			await_partition(scribe, wait, receivers[i]);
}

static void add_table(struct scribe scribe)
{
	const struct rota_table *table = &scribe.step->table;

	for (uint32_t i = 0, left = table->count; left; i++) {
		const struct rota_entry *entry = &table->entries[i];

		left -= entry->kind != 0;
		if (entry->kind == ROTA_ENTRY_ITERATION)
			add_recv(scribe, (struct rota_firing){ entry->item, entry->node });
		else if (entry->kind == ROTA_ENTRY_GATHERING)
			add_gathering(scribe, entry->item);
		else if (entry->kind == ROTA_ENTRY_LOOP)
			add_loop(scribe, entry->item);
	}
}

/* With credit left, an Emit is only waiting for an earlier iteration, which says why. */
static void add_stream(struct scribe scribe)
{
	const struct rota_step *step = scribe.step;
	struct rota_firing first = { 0 };

	for (size_t i = 0; !step->stream_credit && i < step->held.count; i++) {
		const struct rota_firing held = step->held.items[i];

		if (step->program->nodes[held.node].op == ROTA_OP_EMIT &&
		    (!first.iteration || rota_iteration_is_oldest(held.iteration)))
			first = held;
	}

	struct rota_wait_record *wait =
		first.iteration ? add(scribe, ROTA_AWAITS_READER, first) : NULL;

	if (wait)
		wait->awaits_client = true;
}

static void add_vote(struct scribe scribe, struct rota_firing firing,
		     const struct rota_envelope *vote)
{
	const struct rota_clique *clique = rota_program_clique(scribe.step->program, firing.node);
	struct rota_wait_record *wait = add(scribe, ROTA_AWAITS_VOTES, firing);

	if (!wait)
		return;
	wait->envelope.target = vote->target;
	rota_device_set_add(&wait->awaited, scribe.step->executor->sequencer.seat);
	for (unsigned rank = 0; rank < clique->size; rank++)
		rota_device_set_add(&wait->awaited, rota_clique_seat(clique, rank));
	rota_device_set_remove(&wait->awaited, clique->seat);
}

static void add_row(struct scribe scribe, const struct rota_stage_row *row)
{
	const struct rota_shard *shard = row->stage->shard;
	const struct rota_exchange *exchange =
		shard && row->state == ROTA_ROW_RUNNING ? shard->exchange : NULL;

	if (row->state == ROTA_ROW_VOTING) {
		add_vote(scribe, row->firing, &row->vote);
		return;
	}

	struct rota_wait_record *wait =
		add(scribe, exchange ? ROTA_AWAITS_COLLECTIVE : ROTA_AWAITS_STAGE, row->firing);

	if (wait && exchange)
		wait->awaited = rota_exchange_awaited_seats(exchange);
}

static void add_rows(struct scribe scribe)
{
	rota_list_for_each(place, &scribe.step->stays)
		rota_list_for_each(item, &rota_container_of(place, struct rota_stay, place)->rows)
			add_row(scribe, rota_container_of(item, struct rota_stage_row, in_stay));
}

static void add_device_waits(struct scribe scribe)
{
	const struct rota_step *step = scribe.step;

	rota_list_for_each(place, &step->device_waits) {
		const struct rota_device_wait *wait =
			rota_container_of(place, struct rota_device_wait, in_step);

		if (wait->kind == ROTA_WAIT_VERDICT)
			add_vote(scribe, wait->firing, &wait->vote);
	}
	if (step->fence)
		add(scribe, ROTA_AWAITS_DEVICE, (struct rota_firing){ step->root, ROTA_PLAN_NONE });
}

void rota_executor_describe(struct rota_endpoint *endpoint, struct rota_edition *edition)
{
	const struct rota_executor *executor = endpoint->context;

	edition->ready_steps = (uint32_t)executor->queue.heap.count;
	rota_list_for_each(place, &executor->steps) {
		const struct scribe scribe = { edition,
					       rota_container_of(place, struct rota_step, place) };

		edition->steps++;
		if (!scribe.step->awaited || edition->has_more_waits)
			continue;
		add_stream(scribe);
		add_rows(scribe);
		add_device_waits(scribe);
		add_table(scribe);
		add_recvs_outside_loops(scribe);
	}
}
