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
	ROTA_OP_ALL_REDUCE,
	ROTA_OP_SWITCH,
	ROTA_OP_MERGE,
	ROTA_OP_ENTER,
	ROTA_OP_EXIT,
	ROTA_OP_NEXT_ITERATION,
	ROTA_OP_LOOP_COND,
	ROTA_OP_CONTROL_TRIGGER,
	ROTA_OP_EMIT,
	ROTA_OP_CONFIGURE, /* the compiler replaces it */
	/* Only the compiler makes these. */
	ROTA_OP_SEND,
	ROTA_OP_RECV,
	ROTA_OP_TO_DEVICE,
	ROTA_OP_TO_HOST,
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
	ROTA_OP_END,
	ROTA_OP_FIRST_KERNEL = ROTA_OP_ADD,
};

enum {
	ROTA_OP_MAX_INPUTS = 3, /* Merge apart */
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
	ROTA_ATTRIBUTE_COLLECTIVE = 1 << 4,  /* AllReduce: instance, reduction */
	ROTA_ATTRIBUTE_VALUE = 1 << 5,	     /* Const: a literal, or a slice of a file */
	ROTA_ATTRIBUTE_FRAME = 1 << 6,	     /* Enter: frame, constant, parallel_iterations */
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
};

struct rota_op_def {
	const char *name;
	uint8_t input_count; /* data inputs; the least, for Merge */
	uint8_t output_count;
	uint8_t attributes; /* enum rota_attribute */
	bool internal;	    /* no graph may name it */
	bool in_place;	    /* its output may overwrite an input of the same spec */
	/*
	 * The output's spec, or ROTA_INVALID_ARGUMENT showing the inputs that do not fit. The
	 * compiler calls it with ROTA_ANY_SIZE dimensions, and the executor again with real ones if
	 * there were any. NULL for Const, Configure, Merge, Recv and ops with no output.
	 */
	int (*infer)(const struct rota_op_attributes *attributes,
		     const struct rota_spec *const *inputs, struct rota_spec *output,
		     struct rota_error *err);
};

extern const struct rota_op_def rota_ops[ROTA_OP_END];

#endif
