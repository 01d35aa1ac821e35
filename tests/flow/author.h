/* Writing one node of a random program, to its graph and to its sequential code. */
#ifndef ROTA_TESTS_FLOW_AUTHOR_H
#define ROTA_TESTS_FLOW_AUTHOR_H

#include "base/compiler.h"
#include "tests/flow/program.h"

enum {
	MAX_DEPTH = 7,
	MAX_VARIABLES = 4,
	MAX_VISIBLE = 1024,
	MAX_DEVICES = 8,
	MODULUS = 1009,
	ANY_DEVICE = -1,
};

struct text {
	char text[24];
};

struct value {
	unsigned node;
	unsigned output;
	unsigned home; /* its register */
	unsigned depth;
	bool vector;
	bool invariant; /* from a constant Enter, so live even when the loop's body is not */
};

struct scope {
	bool is_loop;
	unsigned side;		/* of a branch */
	struct value predicate; /* likewise */
	struct text frame;	/* of a loop */
	unsigned pivot;		/* a node that is live when the block is */
	int device;		/* of the whole block */
};

struct author {
	struct program program;
	uint64_t random;
	unsigned device_count;
	unsigned node_count;
	unsigned stream_count;
	int statements_left;
	int device; /* of the last node */
	unsigned depth;
	struct scope scopes[MAX_DEPTH + 1];
	unsigned visible_count;
	struct value visible[MAX_VISIBLE];
};

struct sketch {
	const char *op;
	struct value inputs[2];
	unsigned input_count;
	const char *const *attributes;
	const struct rota_tensor *tensor;
	const char *device;
	unsigned number; /* taken earlier, or 0 */
	bool bare;	 /* it gets no control inputs */
};

ROTA_PRINTF(1, 2) struct text format(const char *pattern, ...);
unsigned pick(struct author *author, unsigned bound);

/* Appends to the sequential code, and returns the place. */
unsigned instruct(struct author *author, enum opcode opcode, unsigned result, unsigned a,
		  unsigned b);

/* Aims the instruction at @jump at the next one to be written. */
void land_jump(const struct author *author, unsigned jump);

/* Adds a node to the graph. Its value has the register and the kind of its first input. */
struct value state(struct author *author, struct sketch sketch);

struct value forward(struct author *author, const char *op, struct value input);
struct value with_own_register(struct author *author, struct value value);
struct value constant(struct author *author, unsigned number);
struct value binary(struct author *author, enum opcode opcode, struct value a, struct value b);
struct value modulo(struct author *author, struct value value, unsigned modulus);
struct value fork_on(struct author *author, struct value value, struct value predicate,
		     unsigned side);
struct value enter(struct author *author, struct value value, const struct scope *loop,
		   bool is_constant);

/* Brings @value down into the current block. */
struct value import(struct author *author, struct value value);

/* The latest of its kind half the time, so that most work shows in the outputs. */
struct value choose(struct author *author, bool vector);

/* Lets later statements choose @value. */
void publish(struct author *author, struct value value);

#endif
