/* The built-in operations: their names, arities and shape rules. Devices supply the kernels. */
#ifndef ROTA_OPS_OP_H
#define ROTA_OPS_OP_H

#include <stdbool.h>
#include <stdint.h>

#include <rota/tensor.h>

enum rota_op {
	/* The executor does these itself. */
	ROTA_OP_CONST,
	ROTA_OP_IDENTITY,
	ROTA_OP_NO_OP,
	ROTA_OP_SWITCH,
	ROTA_OP_MERGE,
	ROTA_OP_ENTER,
	ROTA_OP_EXIT,
	ROTA_OP_NEXT_ITERATION,
	ROTA_OP_LOOP_COND,
	ROTA_OP_CONTROL_TRIGGER,
	ROTA_OP_EMIT,
	ROTA_OP_CONFIGURE, /* the compiler replaces it */
	/* Collectives, in the order of enum rota_collective_kind. */
	ROTA_OP_ALL_REDUCE,
	ROTA_OP_REDUCE,
	ROTA_OP_REDUCE_SCATTER,
	ROTA_OP_BROADCAST,
	ROTA_OP_ALL_GATHER,
	ROTA_OP_ALL_TO_ALL,
	ROTA_OP_PERMUTE,
	ROTA_OP_BARRIER,
	ROTA_OP_STAGE,
	/* Only the compiler makes these. */
	ROTA_OP_RESULT, /* one output of a Stage */
	ROTA_OP_SEND,
	ROTA_OP_RECV,
	ROTA_OP_TO_DEVICE,
	ROTA_OP_TO_HOST,
	ROTA_OP_TO_PEER, /* before a Send: a ToHost, unless the receiver can borrow device memory */
	/* Kernels. */
	ROTA_OP_ADD,
	ROTA_OP_SUB,
	ROTA_OP_MUL,
	ROTA_OP_DIV,
	ROTA_OP_MOD,
	ROTA_OP_LESS,
	ROTA_OP_EQUAL,
	ROTA_OP_NEG,
	ROTA_OP_CAST,
	ROTA_OP_RELU,
	ROTA_OP_GELU,
	ROTA_OP_SILU,
	ROTA_OP_MAT_MUL,
	ROTA_OP_LAYER_NORM,
	ROTA_OP_RMS_NORM,
	ROTA_OP_TO_BLOCKS, /* the compiler's too; see ops/collectives.h */
	ROTA_OP_FROM_BLOCKS,
	ROTA_OP_END,
	ROTA_OP_FIRST_KERNEL = ROTA_OP_ADD,
};

enum {
	ROTA_OP_MAX_INPUTS = 3, /* Merge and Stage apart */
	ROTA_MERGE_MAX_INPUTS = 255,
	ROTA_DEFAULT_PARALLEL_ITERATIONS = 10,
	ROTA_MAX_PARALLEL_ITERATIONS = 4096,
};

/* The graph file's keys that some ops take. */
enum rota_attribute {
	ROTA_ATTRIBUTE_DTYPE = 1 << 0,	     /* Const, Cast */
	ROTA_ATTRIBUTE_TRANSPOSE = 1 << 1,   /* MatMul: transpose_a, transpose_b */
	ROTA_ATTRIBUTE_APPROXIMATE = 1 << 2, /* Gelu: the tanh form */
	ROTA_ATTRIBUTE_EPSILON = 1 << 3,     /* LayerNorm, RMSNorm */
	ROTA_ATTRIBUTE_COLLECTIVE = 1 << 4,  /* instance, rank, ring_order, over, groups */
	ROTA_ATTRIBUTE_VALUE = 1 << 5,	     /* Const: a literal, or a slice of a file */
	ROTA_ATTRIBUTE_FRAME = 1 << 6,	     /* Enter: frame, constant, parallel_iterations */
	ROTA_ATTRIBUTE_REDUCTION = 1 << 7,
	ROTA_ATTRIBUTE_ROOT = 1 << 8,
	ROTA_ATTRIBUTE_AXIS = 1 << 9,
	ROTA_ATTRIBUTE_GATHER_AXIS = 1 << 10,  /* AllToAll */
	ROTA_ATTRIBUTE_DESTINATIONS = 1 << 11, /* Permute: destinations, shift */
	ROTA_ATTRIBUTE_STAGE = 1 << 12,
};

/* Part of the plan, so of fixed width. */
struct rota_op_attributes {
	float epsilon;
	uint8_t dtype;
	uint8_t transpose_a;
	uint8_t transpose_b;
	uint8_t approximate;
	uint8_t reduction;
	uint8_t constant;
	uint16_t parallel_iterations;
	int8_t scatter_axis; /* a negative axis counts from the end */
	int8_t gather_axis;
	uint16_t clique_size; /* the compiler sets it */
};

/*
 * The output's spec, or ROTA_INVALID_ARGUMENT showing the inputs that do not fit. The compiler
 * calls it with ROTA_ANY_SIZE dimensions, and the executor again with real ones if there were any.
 */
typedef int rota_infer_fn(const struct rota_op_attributes *attributes,
			  const struct rota_spec *const *inputs, struct rota_spec *output,
			  struct rota_error *err);

struct rota_op_def {
	const char *name;
	uint8_t input_count; /* data inputs; the least, for Merge and Stage */
	uint8_t output_count;
	uint16_t attributes;  /* enum rota_attribute */
	bool internal;	      /* no graph may name it */
	bool in_place;	      /* its output may overwrite an input of the same spec */
	rota_infer_fn *infer; /* NULL where the inputs alone do not decide the output */
};

extern const struct rota_op_def rota_ops[ROTA_OP_END];

static inline bool rota_op_is_collective(unsigned op)
{
	return op >= ROTA_OP_ALL_REDUCE && op <= ROTA_OP_BARRIER;
}

/* Whether the result of a collective depends on which member has which rank, rounding apart. */
static inline bool rota_op_heeds_ranks(unsigned op)
{
	return op != ROTA_OP_ALL_REDUCE && op != ROTA_OP_BARRIER;
}

#endif
