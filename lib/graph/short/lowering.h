/*
 * From terms to nodes. A node is named when it is first needed, and made later from a queue, so
 * terms may come in any order, and no Switch, Merge or Exit is made that nothing uses.
 *
 * Every node made in a region is dead whenever the region does not run. One input that is dead
 * then sees to that, so only a node with no input from its own region costs a Switch. Constants
 * stay outside all blocks, and like other outer values reach a loop through a constant Enter.
 */
#ifndef ROTA_GRAPH_SHORT_LOWERING_H
#define ROTA_GRAPH_SHORT_LOWERING_H

#include "graph/short/syntax.h"

/* One device of a place. */
struct rota_site {
	uint32_t place;
	uint32_t rank;
};

/* An output of a node. */
struct rota_wire {
	uint32_t name;
	uint32_t output;
	uint32_t loop;		   /* whose frame it is in */
	struct rota_region region; /* with which it is dead */
	bool constant;
};

/* The nodes, and other things with names, that come of one term. */
enum rota_role {
	ROTA_ROLE_MAIN, /* the node itself, the Merge of an 'if' or a variable, or a LoopCond */
	ROTA_ROLE_ENTER,
	ROTA_ROLE_SWITCH,
	ROTA_ROLE_NEXT,
	ROTA_ROLE_EXIT,
	/* These are not queued. */
	ROTA_ROLE_FRAME,
	ROTA_ROLE_INSTANCE,
};

struct rota_need {
	uint32_t term;
	uint32_t role;
	uint32_t rank;
	uint32_t members; /* which value of an 'if', as in a reference; else 0 */
};

struct rota_queued_need {
	struct rota_need need;
	uint32_t name;
	uint32_t user; /* the term that needed it first */
};

/* A node, and the term that it is for. */
struct rota_origin {
	uint32_t node;
	uint32_t term;
};

/* A value of several devices that the term @user takes from just one, without saying which. */
struct rota_assumption {
	uint32_t name;
	uint32_t user;
};

struct rota_lowering {
	struct rota_syntax *syntax;
	struct rota_graph *graph;
	struct rota_error *err;
	struct rota_intern names;     /* those given out */
	ROTA_ARRAY(uint32_t) clashes; /* for each, how often it has been asked for again */
	struct rota_intern keys;      /* of what has a name: a need, or a node made on the spot */
	ROTA_ARRAY(uint32_t) named;   /* for each key */
	ROTA_ARRAY(struct rota_queued_need) queue;
	ROTA_ARRAY(struct rota_graph_edge) inputs; /* of the node being made */
	ROTA_ARRAY(struct rota_origin) literals;   /* Consts that have no type or data yet */
	ROTA_ARRAY(struct rota_assumption) assumptions;
	ROTA_ARRAY(uint32_t) picks; /* the names of the nodes that name@rank stands for */
};

/* The passes, in order. */
int rota_lower_reserve_names(struct rota_lowering *lowering);
int rota_lower_terms(struct rota_lowering *lowering);
int rota_lower_check_shards(struct rota_lowering *lowering);
int rota_lower_type_literals(struct rota_lowering *lowering);

/* Yields the name of what meets @need, which is queued the first time. */
int rota_lower_need(struct rota_lowering *lowering, struct rota_need need, uint32_t user,
		    uint32_t *name);

/*
 * Yields the name that @key was given. The first time, it makes one up from the label of @term and
 * @suffix, and sets *@is_new.
 */
int rota_lower_name(struct rota_lowering *lowering, const void *key, size_t key_bytes,
		    uint32_t term, const char *suffix, uint32_t *name, bool *is_new);

/* Fails if @term brings the graph to a @count of nodes that is past the limit. */
int rota_lower_check_count(struct rota_lowering *lowering, uint32_t term, uint32_t count);

/* Appends @node, at @site. */
int rota_lower_append(struct rota_lowering *lowering, struct rota_graph_node node,
		      struct rota_site site, const struct rota_graph_edge *inputs);

/* The value of the term at @index, or of its @members, as a node at @site should take it. */
int rota_lower_value(struct rota_lowering *lowering, uint32_t index, uint32_t members,
		     uint32_t user, struct rota_site site, struct rota_wire *out);

/* Brings @wire into the frame of @loop, for a node at @site. */
int rota_lower_enter(struct rota_lowering *lowering, uint32_t loop, struct rota_site site,
		     struct rota_wire *wire);

/* Likewise into @region, and makes it dead whenever that does not run. */
int rota_lower_guard(struct rota_lowering *lowering, struct rota_region region,
		     struct rota_site site, struct rota_wire *wire);

/* A node to wait for, which is dead whenever the region of the term @user does not run. */
int rota_lower_pivot(struct rota_lowering *lowering, uint32_t user, struct rota_site site,
		     struct rota_wire *out);

/* An Enter into @loop, without its name. */
int rota_lower_enter_node(struct rota_lowering *lowering, uint32_t loop,
			  struct rota_graph_node *out);

/* Notes that @wire had better be the same on all its devices. */
int rota_lower_assume_same(struct rota_lowering *lowering, struct rota_wire wire, uint32_t user);

/* The devices of the nodes that come of the term at @index. */
struct rota_place rota_lower_place(const struct rota_lowering *lowering, uint32_t index);

static inline bool rota_region_is(struct rota_region a, struct rota_region b)
{
	return a.block == b.block && a.taken == b.taken;
}

static inline struct rota_graph_edge rota_wire_edge(struct rota_wire wire, uint32_t line)
{
	return (struct rota_graph_edge){ wire.name, wire.output, line };
}

#endif
