/*
 * Random nests of loops and branches, each written twice: as a graph, and as plain sequential code.
 *
 * A program takes two inputs and yields two outputs: an int64 scalar and an int64 vector. A
 * vector's elements alternate between two numbers, so a pair stands for any value.
 */
#ifndef ROTA_TESTS_FLOW_PROGRAM_H
#define ROTA_TESTS_FLOW_PROGRAM_H

#include <rota/graph.h>

#include "base/array.h"

enum {
	MAX_STREAMS = 16,
	MAX_WIDTH = 300,
};

struct pair {
	int64_t lanes[2];
};

enum opcode {
	SET,
	COPY,
	ADD,
	SUB,
	MUL,
	MOD,
	LESS,
	EMIT,
	JUMP,
	JUMP_UNLESS,
};

struct instruction {
	enum opcode opcode;
	unsigned result; /* a register; or a stream, or where to jump */
	unsigned a;	 /* a register; or the number to set */
	unsigned b;
};

struct program {
	char name[24]; /* of its graph, with the seed */
	struct rota_graph *graph;
	ROTA_ARRAY(struct instruction) code;
	unsigned register_count; /* the inputs are the first two */
	unsigned outputs[2];	 /* registers */
	unsigned width;		 /* of its vectors */
};

struct outcome {
	struct pair outputs[2];
	uint64_t streams[MAX_STREAMS]; /* digests */
};

/* Its nodes are on GPUs numbered below @device_count, or name no device. */
struct program invent_program(uint64_t seed, unsigned device_count);
void free_program(struct program *program);

struct outcome evaluate(const struct program *program, const struct pair inputs[2]);

/* Adds @value to the digest of a stream, which depends on the order. */
void digest(uint64_t *stream, struct pair value);

#endif
