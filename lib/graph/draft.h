/*
 * A node being stated, key by key. The graph file and rota_graph_add_node() both go through here,
 * so they accept the same nodes. Nothing reaches the graph before it is settled.
 */
#ifndef ROTA_GRAPH_DRAFT_H
#define ROTA_GRAPH_DRAFT_H

#include "base/nearest.h"
#include "graph/document.h"
#include "graph/graph.h"

enum rota_key {
	ROTA_KEY_NAME,
	ROTA_KEY_OP,
	ROTA_KEY_INPUTS,
	ROTA_KEY_DEVICE,
	ROTA_KEY_VALUE,
	/* What the C API calls attributes. */
	ROTA_KEY_DTYPE,
	ROTA_KEY_FILE,
	ROTA_KEY_TENSOR,
	ROTA_KEY_SLICE,
	ROTA_KEY_TRANSPOSE_A,
	ROTA_KEY_TRANSPOSE_B,
	ROTA_KEY_APPROXIMATE,
	ROTA_KEY_EPSILON,
	ROTA_KEY_INSTANCE,
	ROTA_KEY_REDUCTION,
	ROTA_KEY_FRAME,
	ROTA_KEY_CONSTANT,
	ROTA_KEY_PARALLEL_ITERATIONS,
	/* Those of draft_stage.c. The first three are in the order of enum rota_stage_kind. */
	ROTA_KEY_PLUGIN,
	ROTA_KEY_ONNX,
	ROTA_KEY_PYTHON,
	ROTA_KEY_BATCH,
	ROTA_KEY_DELAY,
	ROTA_KEY_STACK,
	ROTA_KEY_MEMORY,
	/* Its lists and mappings. */
	ROTA_KEY_SHAPE,
	ROTA_KEY_OUTPUTS,
	ROTA_KEY_OPTIONS,
	ROTA_KEY_REPLICAS,
	/* Those of draft_collective.c. */
	ROTA_KEY_RANK,
	ROTA_KEY_ROOT,
	ROTA_KEY_AXIS,
	ROTA_KEY_GATHER_AXIS,
	ROTA_KEY_SHIFT,
	ROTA_KEY_OVER,
	/* Lists. */
	ROTA_KEY_GROUPS,
	ROTA_KEY_RING_ORDER,
	ROTA_KEY_DESTINATIONS,
	ROTA_KEY_END,
};

extern const char *const rota_key_names[ROTA_KEY_END];

/* Begin one as { .graph = graph }. It serves any number of nodes, and borrows its arguments. */
struct rota_draft {
	struct rota_graph *graph;
	ROTA_ARRAY(struct rota_graph_edge) inputs; /* with room for the op's data inputs first */
	struct rota_graph_node node;
	uint32_t data_count; /* so far; maybe more than the op takes */
	uint64_t claimed;    /* a bit for each key */
	uint64_t given; /* likewise for those with a value, of a collective's numbers or a stage */
	const char *file;
	const char *tensor;
	struct rota_slice slice;
	struct rota_graph_stage stage;
	struct rota_spec shape; /* of a stage's only output */
};

struct rota_loader;

static inline uint64_t rota_key_bit(enum rota_key key)
{
	return UINT64_C(1) << key;
}

static inline bool rota_draft_has(const struct rota_draft *draft, enum rota_key key)
{
	return draft->given & rota_key_bit(key);
}

int rota_draft_begin(struct rota_draft *draft, const char *name, uint32_t line,
		     struct rota_error *err);
int rota_draft_set_op(struct rota_draft *draft, const char *op, struct rota_error *err);

/* The op that users call @name, or ROTA_OP_END. */
uint8_t rota_draft_find_op(const char *name);

/* Has @search consider the keys, from @first on, that the op takes. */
void rota_draft_suggest_keys(const struct rota_draft *draft, enum rota_key first,
			     struct rota_nearest *search);

/* Looks up a key, which the op must take, and which must not have come before. */
int rota_draft_claim(struct rota_draft *draft, const char *text, enum rota_key *out,
		     struct rota_error *err);

/* Sets the device or an attribute, or adds to the inputs or the slice. */
int rota_draft_set(struct rota_draft *draft, enum rota_key key, const char *text, uint32_t line,
		   struct rota_error *err);

typedef int rota_finish_fn(struct rota_draft *draft, const struct rota_tensor *value,
			   struct rota_error *err);

/* Checks the node as a whole, and stores a Const's data. @value is its literal, or NULL. */
int rota_draft_settle(struct rota_draft *draft, const struct rota_tensor *value,
		      struct rota_error *err);

/* Settles the node, and adds it to the graph. */
int rota_draft_finish(struct rota_draft *draft, const struct rota_tensor *value,
		      struct rota_error *err);

void rota_draft_free(struct rota_draft *draft);

/* Reads the name of a device. */
int rota_draft_set_device(struct rota_graph_node *node, const char *text, struct rota_error *err);

/* draft_stage.c */

/* Sets a key from ROTA_KEY_SHAPE to ROTA_KEY_REPLICAS. */
int rota_draft_read_stage(struct rota_draft *draft, enum rota_key key, struct rota_loader *loader,
			  const struct rota_item *item);

/* The parts of rota_draft_set() and rota_draft_settle() for a Stage. */
int rota_draft_set_stage(struct rota_draft *draft, enum rota_key key, const char *text,
			 struct rota_error *err);
int rota_draft_settle_stage(struct rota_draft *draft, struct rota_error *err);

/* draft_collective.c */

/* Sets a key from ROTA_KEY_GROUPS on. */
int rota_draft_set_list(struct rota_draft *draft, enum rota_key key,
			const struct rota_document *document, const struct rota_item *item,
			struct rota_error *err);

/* The parts of rota_draft_set() and rota_draft_settle() for the keys from ROTA_KEY_RANK on. */
int rota_draft_set_collective(struct rota_draft *draft, enum rota_key key, const char *text,
			      struct rota_error *err);
int rota_draft_settle_collective(const struct rota_draft *draft, struct rota_error *err);

/* Puts the name of @key before the message of a failure. Returns @rc. */
int rota_draft_blame(enum rota_key key, int rc, struct rota_error *err);

#endif
