/* Numbers each partition's nodes, frame by frame, and counts what the plan must hold for it. */
#include <stdlib.h>

#include "base/error.h"
#include "graph/ir.h"

/* What a node inherits from its inputs. */
enum trait {
	AFTER_RECV = 1 << 0, /* it depends on a Recv of its partition, or is one */
	MAY_BE_DEAD = 1 << 1,
};

struct habits {
	bool fed;
	bool receives;
	bool works_unprompted;
};

static unsigned traits_of(const struct rota_ir *ir, const struct rota_ir_node *node,
			  const uint8_t *traits)
{
	unsigned found = node->def.op == ROTA_OP_RECV ? AFTER_RECV : 0;

	for (uint32_t i = 0; i < node->def.input_count; i++)
		if (!rota_ir_is_back_edge(ir, node, i))
			found |= traits[rota_ir_input(ir, node, i)->source];
	if (node->def.op == ROTA_OP_SWITCH || node->def.op == ROTA_OP_EXIT)
		return found | MAY_BE_DEAD;
	return node->def.op == ROTA_OP_CONTROL_TRIGGER ? found & AFTER_RECV : found;
}

static void note_habits(struct rota_ir *ir, const struct rota_ir_node *node, unsigned traits,
			struct habits *habits)
{
	enum rota_op op = node->def.op;

	if (op == ROTA_OP_RECV && rota_ir_source(ir, node, 0)->partition == ROTA_PLAN_CLIENT) {
		habits->fed = true;
		ir->feed_count++;
	}
	habits->receives |= traits & AFTER_RECV;
	/* Sends count as work, or two workers could each wait for the other to begin the step. */
	habits->works_unprompted |=
		!(traits & AFTER_RECV) &&
		(rota_ir_computes(node) || op == ROTA_OP_SEND || op == ROTA_OP_EMIT);
	ir->tallies[node->partition].control_flow |=
		traits & MAY_BE_DEAD || op == ROTA_OP_MERGE || op == ROTA_OP_ENTER;
}

static int survey_partitions(struct rota_ir *ir)
{
	struct habits habits[ROTA_MAX_DEVICES] = { 0 };
	uint8_t *traits = calloc(ir->nodes.count + 1, sizeof(*traits));

	if (!traits)
		return rota_fail_memory(ir->err);
	for (size_t i = 0; i < ir->nodes.count; i++) {
		uint32_t index = ir->order[i];
		const struct rota_ir_node *node = rota_ir_node(ir, index);

		if (node->partition == ROTA_PLAN_CLIENT)
			continue;
		traits[index] = (uint8_t)traits_of(ir, node, traits);
		note_habits(ir, node, traits[index], &habits[node->partition]);
	}
	for (uint32_t i = 0; i < ir->partition_count; i++)
		ir->tallies[i].needs_start =
			!habits[i].fed && (!habits[i].receives || habits[i].works_unprompted);
	free(traits);
	return ROTA_OK;
}

static void note_traffic(const struct rota_ir *ir, const struct rota_ir_node *node,
			 struct rota_ir_share *share)
{
	if (node->def.op == ROTA_OP_SEND)
		rota_partition_set_add(&share->receivers, rota_ir_destination(ir, node));
	if (node->def.op == ROTA_OP_RECV)
		rota_partition_set_add(&share->senders, rota_ir_source(ir, node, 0)->partition);
	if (!rota_graph_node_is_member(&node->def))
		return;
	for (const struct rota_ir_node *member = rota_ir_node(ir, node->next_member);
	     member != node; member = rota_ir_node(ir, member->next_member)) {
		rota_partition_set_add(&share->receivers, member->partition);
		rota_partition_set_add(&share->senders, member->partition);
	}
}

static void pass_traffic_outward(const struct rota_ir *ir)
{
	for (size_t i = ir->shares.count; i-- > ir->partition_count;) {
		const struct rota_ir_share *share = &ir->shares.items[i];
		struct rota_ir_share *outer = rota_ir_share(
			ir, rota_ir_frame(ir, share->frame)->parent, share->partition);

		rota_partition_set_unite(&outer->senders, &share->senders);
		rota_partition_set_unite(&outer->receivers, &share->receivers);
	}
}

/* The node's number and first edge are counted within its share, until that has its place. */
static void count_node(struct rota_ir *ir, uint32_t index)
{
	struct rota_ir_node *node = rota_ir_node(ir, index);
	struct rota_ir_share *share = rota_ir_share(ir, node->frame, node->partition);

	node->number = share->node_count++;
	node->first_slot = share->slot_count;
	node->first_edge = share->edge_count;
	share->slot_count += rota_ir_slot_count(node);
	share->edge_count += rota_ir_edge_count(ir, index);
	share->next_count += node->def.op == ROTA_OP_NEXT_ITERATION;
	ir->tallies[node->partition].roots += rota_ir_is_root(node);
	if (node->def.op == ROTA_OP_EXIT)
		node->exit = share->exit_count++;
	if (node->def.op == ROTA_OP_ENTER)
		rota_ir_share(ir, node->entered, node->partition)->enter_count++;
	if (node->frame != ROTA_IR_ROOT)
		note_traffic(ir, node, share);
}

static void place_share(struct rota_ir_share *share, struct rota_ir_tally *tally)
{
	share->index = share->frame == ROTA_IR_ROOT ? ROTA_PLAN_NONE : tally->frames++;
	share->first_node = tally->nodes;
	share->first_edge = tally->edges;
	tally->nodes += share->node_count;
	tally->edges += share->edge_count;
}

static void place_node(struct rota_ir *ir, struct rota_ir_node *node)
{
	const struct rota_ir_share *share = rota_ir_share(ir, node->frame, node->partition);

	node->number += share->first_node;
	node->first_edge += share->first_edge;
	if (node->def.op == ROTA_OP_EMIT)
		node->stream = ir->stream_count++;
}

int rota_ir_number(struct rota_ir *ir)
{
	for (size_t i = 0; i < ir->nodes.count; i++)
		if (rota_ir_node(ir, ir->order[i])->partition != ROTA_PLAN_CLIENT)
			count_node(ir, ir->order[i]);
	pass_traffic_outward(ir);
	for (size_t i = 0; i < ir->shares.count; i++)
		place_share(&ir->shares.items[i], &ir->tallies[ir->shares.items[i].partition]);
	for (uint32_t i = 0; i < ir->nodes.count; i++)
		if (rota_ir_node(ir, i)->partition != ROTA_PLAN_CLIENT)
			place_node(ir, rota_ir_node(ir, i));
	return survey_partitions(ir);
}
