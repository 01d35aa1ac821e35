/*
 * Rewires every edge to a node of its consumer's partition, in the memory that the consumer needs.
 * Each value goes to each place once. Sends and Recvs carry host memory, except that between a
 * ToPeer and a ToDevice they may carry a loan of device memory.
 *
 * Adding a node moves the others, so this file holds indices. Its functions fail only for lack of
 * memory.
 */
#include <stdlib.h>

#include "base/error.h"
#include "base/spec.h"
#include "graph/ir.h"
#include "transport/message.h"

struct router {
	struct rota_ir *ir;
	struct rota_intern routes;	/* struct route */
	ROTA_ARRAY(uint32_t) stand_ins; /* for each route, the node that its value arrives from */
};

/* A route within one partition is a copy between host and device memory. */
struct route {
	uint32_t source;
	uint32_t output;
	uint32_t partition;
};

enum memory {
	EITHER,
	HOST,
	DEVICE,
};

/* Adds the nodes for @route, the last of which yields its value. */
typedef bool build_fn(struct router *router, struct route route);

static bool on_device(const struct rota_ir *ir, const struct rota_graph_edge *edge)
{
	const struct rota_ir_node *node = rota_ir_node(ir, edge->source);

	return rota_ir_is_gpu(ir, node->partition) &&
	       !(node->allocation & ROTA_ALLOCATION_ON_HOST) && !rota_ir_carries_index(ir, edge);
}

/* Where values meet, this is the same for all of a Merge's inputs. */
static bool meets_on_host(const struct rota_ir *ir, const struct rota_ir_node *node)
{
	const struct rota_spec *spec = &ir->specs.items[node->spec];

	return node->steers || spec->dtype == ROTA_BYTES ||
	       (spec->dtype == ROTA_BOOL && !spec->rank);
}

static enum memory memory_for_input(const struct rota_ir *ir, const struct rota_ir_node *node,
				    uint32_t position)
{
	switch (node->def.op) {
	case ROTA_OP_SEND:
	case ROTA_OP_EMIT:
	case ROTA_OP_LOOP_COND:
		return HOST;
	case ROTA_OP_SWITCH:
		return position == 0 ? EITHER : HOST;
	case ROTA_OP_STAGE:
		return position < node->def.data_count &&
				       rota_ir_stays_on_host(ir, node,
							     rota_ir_input_spec(ir, node, position))
			       ? HOST
			       : DEVICE;
	case ROTA_OP_MERGE:
	case ROTA_OP_ENTER:
	case ROTA_OP_NEXT_ITERATION:
		return meets_on_host(ir, node) ? HOST : DEVICE;
	default:
		if (!rota_ir_computes(node))
			return EITHER;
		return node->steers ? HOST : DEVICE;
	}
}

static bool yields_host_memory(const struct rota_ir *ir, const struct rota_ir_node *node)
{
	if (node->spec == ROTA_PLAN_NONE)
		return false;
	switch (node->def.op) {
	case ROTA_OP_RECV:
	case ROTA_OP_TO_HOST:
	case ROTA_OP_TO_PEER:
		return true;
	case ROTA_OP_SEND:
		return false;
	case ROTA_OP_RESULT:
		return rota_ir_stays_on_host(ir, node, &ir->specs.items[node->spec]);
	case ROTA_OP_CONST:
		return node->steers || ir->specs.items[node->spec].dtype == ROTA_BYTES;
	case ROTA_OP_IDENTITY:
	case ROTA_OP_SWITCH:
	case ROTA_OP_EXIT:
		return !on_device(ir, rota_ir_input(ir, node, 0));
	default:
		return memory_for_input(ir, node, 0) == HOST;
	}
}

static void set_residence(const struct rota_ir *ir, struct rota_ir_node *node)
{
	bool on_host = rota_ir_is_gpu(ir, node->partition) && yields_host_memory(ir, node);

	node->allocation = on_host ? ROTA_ALLOCATION_ON_HOST : 0;
}

static uint32_t last_node(const struct rota_ir *ir)
{
	return (uint32_t)ir->nodes.count - 1;
}

static bool append_node(struct rota_ir *ir, struct rota_ir_node node,
			const struct rota_graph_edge *inputs)
{
	if (!rota_ir_append(ir, node, inputs))
		return false;
	set_residence(ir, rota_ir_node(ir, last_node(ir)));
	return true;
}

/* Adds a node that takes @input, and its source's name. */
static bool add_node(struct rota_ir *ir, enum rota_op op, uint32_t partition,
		     struct rota_graph_edge input, uint32_t spec)
{
	const struct rota_ir_node *source = rota_ir_node(ir, input.source);
	const uint32_t frame = rota_ir_output_frame(ir, source);
	const struct rota_graph_edge inputs[] = {
		input,
		{ .source = rota_ir_share(ir, frame, partition)->gate,
		  .output = ROTA_GRAPH_CONTROL },
	};
	struct rota_ir_node node = {
		.def = {
			.name = source->def.name,
			.line = source->def.line,
			.input_count = op == ROTA_OP_RECV && frame != ROTA_IR_ROOT ? 2 : 1,
			.data_count = input.output != ROTA_GRAPH_CONTROL,
			.op = (uint8_t)op,
		},
		.partition = partition,
		.frame = frame,
		.spec = spec,
	};

	return append_node(ir, node, inputs);
}

/* Points @edge at the end of @route, which @build makes the first time. */
static bool reroute(struct router *router, struct route route, build_fn *build,
		    struct rota_graph_edge *edge)
{
	uint32_t number = rota_intern_add(&router->routes, &route, sizeof(route));

	if (number == ROTA_INTERN_NONE)
		return false;
	if (number == router->stand_ins.count) {
		if (!rota_array_push(&router->stand_ins, ROTA_PLAN_NONE) || !build(router, route))
			return false;
		router->stand_ins.items[number] = last_node(router->ir);
	}
	edge->source = router->stand_ins.items[number];
	if (edge->output != ROTA_GRAPH_CONTROL)
		edge->output = 0;
	return true;
}

static bool build_copy(struct router *router, struct route route)
{
	struct rota_ir *ir = router->ir;
	struct rota_graph_edge edge = { .source = route.source, .output = route.output };

	return add_node(ir, on_device(ir, &edge) ? ROTA_OP_TO_HOST : ROTA_OP_TO_DEVICE,
			route.partition, edge, rota_ir_edge_spec(ir, &edge));
}

/* Copies the value on @edge, if need be, into the memory of its partition's device, or out. */
static bool move_memory(struct router *router, struct rota_graph_edge *edge, enum memory memory)
{
	const struct rota_ir *ir = router->ir;
	struct route route = { edge->source, edge->output,
			       rota_ir_node(ir, edge->source)->partition };

	if (memory == EITHER || edge->output == ROTA_GRAPH_CONTROL ||
	    !rota_ir_is_gpu(ir, route.partition) || on_device(ir, edge) == (memory == DEVICE))
		return true;
	return reroute(router, route, build_copy, edge);
}

static bool add_recv(struct rota_ir *ir, uint32_t sender, uint32_t partition)
{
	struct rota_graph_edge link = { .source = sender, .output = ROTA_GRAPH_CONTROL };

	return add_node(ir, ROTA_OP_RECV, partition, link, rota_ir_node(ir, sender)->spec);
}

static bool build_feed(struct router *router, struct route route)
{
	return add_recv(router->ir, route.source, route.partition);
}

static bool add_send_and_recv(struct rota_ir *ir, struct rota_graph_edge edge, uint32_t partition)
{
	uint32_t send;

	if (!add_node(ir, ROTA_OP_SEND, rota_ir_node(ir, edge.source)->partition, edge,
		      rota_ir_edge_spec(ir, &edge)))
		return false;
	send = last_node(ir);
	rota_ir_node(ir, send)->recv = send + 1;
	return add_recv(ir, send, partition);
}

/* What always fits in a message goes there. */
static bool goes_between_gpus(const struct rota_ir *ir, const struct rota_graph_edge *edge,
			      uint32_t partition)
{
	size_t size_bytes;

	return edge->output != ROTA_GRAPH_CONTROL && on_device(ir, edge) &&
	       rota_ir_is_gpu(ir, partition) &&
	       !(rota_spec_measure(&ir->specs.items[rota_ir_edge_spec(ir, edge)], &size_bytes) &&
		 size_bytes <= ROTA_INLINE_BYTES);
}

static struct rota_graph_edge from_last_node(const struct rota_ir *ir)
{
	return (struct rota_graph_edge){ .source = last_node(ir) };
}

static bool build_transfer(struct router *router, struct route route)
{
	struct rota_ir *ir = router->ir;
	struct rota_graph_edge edge = { .source = route.source, .output = route.output };
	const uint32_t spec = rota_ir_edge_spec(ir, &edge);

	if (!goes_between_gpus(ir, &edge, route.partition))
		return move_memory(router, &edge, HOST) &&
		       add_send_and_recv(ir, edge, route.partition);
	return add_node(ir, ROTA_OP_TO_PEER, rota_ir_node(ir, route.source)->partition, edge,
			spec) &&
	       add_send_and_recv(ir, from_last_node(ir), route.partition) &&
	       add_node(ir, ROTA_OP_TO_DEVICE, route.partition, from_last_node(ir), spec);
}

static bool build_restatement(struct router *router, struct route route)
{
	struct rota_ir_node node = *rota_ir_node(router->ir, route.source);

	node.partition = route.partition;
	return append_node(router->ir, node, NULL);
}

static bool exists(const struct router *router, struct route route)
{
	return rota_intern_find(&router->routes, &route, sizeof(route)) != ROTA_INTERN_NONE;
}

static bool bring_to(struct router *router, struct rota_graph_edge *edge, uint32_t partition)
{
	const struct rota_ir_node *source = rota_ir_node(router->ir, edge->source);
	struct route route = { edge->source, 0, partition };

	if (source->partition == partition)
		return true;
	if (source->partition == ROTA_PLAN_CLIENT)
		return reroute(router, route, build_feed, edge);
	if (rota_ir_is_free_constant(source))
		return reroute(router, route, build_restatement, edge);
	/* A value that goes there anyway is dead exactly when its node is, unless that is a Switch.
	 */
	if (edge->output != ROTA_GRAPH_CONTROL || source->def.op == ROTA_OP_SWITCH ||
	    !exists(router, route))
		route.output = edge->output;
	return reroute(router, route, build_transfer, edge);
}

static bool route_input(struct router *router, const struct rota_ir_node *node, uint32_t position)
{
	const struct rota_ir *ir = router->ir;
	struct rota_graph_edge edge = *rota_ir_input(ir, node, position);

	if (!bring_to(router, &edge, node->partition) ||
	    !move_memory(router, &edge, memory_for_input(ir, node, position)))
		return false;
	*rota_ir_input(ir, node, position) = edge;
	return true;
}

/* A back edge is left alone: its NextIteration is on this partition, and in the right memory. */
static bool route_data(struct router *router, uint32_t index)
{
	struct rota_ir *ir = router->ir;
	const struct rota_ir_node node = *rota_ir_node(ir, index);

	for (uint32_t i = 0; i < node.def.data_count; i++)
		if (!rota_ir_is_back_edge(ir, &node, i) && !route_input(router, &node, i))
			return false;
	if (node.def.op == ROTA_OP_SEND)
		rota_ir_node(ir, index)->def.name = rota_ir_source(ir, &node, 0)->def.name;
	set_residence(ir, rota_ir_node(ir, index));
	return true;
}

static bool route_control(struct router *router, uint32_t index)
{
	const struct rota_ir_node node = *rota_ir_node(router->ir, index);

	for (uint32_t i = node.def.data_count; i < node.def.input_count; i++)
		if (!route_input(router, &node, i))
			return false;
	return true;
}

int rota_ir_partition(struct rota_ir *ir)
{
	struct router router = { .ir = ir };
	size_t count = ir->nodes.count;
	bool routed = true;

	for (size_t i = 0; routed && i < count; i++)
		routed = route_data(&router, ir->order[i]);
	for (size_t i = 0; routed && i < count; i++)
		routed = route_control(&router, ir->order[i]);
	rota_intern_free(&router.routes);
	free(router.stand_ins.items);
	return routed ? ROTA_OK : rota_fail_memory(ir->err);
}
