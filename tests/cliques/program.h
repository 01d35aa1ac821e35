/* Random programs of collectives, branches and loops, and what each should give. */
#ifndef ROTA_TESTS_CLIQUES_PROGRAM_H
#define ROTA_TESTS_CLIQUES_PROGRAM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
	MOST_TERMS = 128
};

/* Every value is one matrix on each worker, whose sides any group can share equally. */
struct term {
	uint8_t kind;
	uint8_t grouping;
	uint8_t reduction;
	uint8_t axis;
	uint8_t rank; /* a root, or a shift */
	uint8_t inputs[2];
};

struct program {
	unsigned replicas;
	unsigned partitions;
	unsigned term_count;
	struct term terms[MOST_TERMS]; /* the first is the whole */
};

/* The input x and the output have a matrix for each worker, one below the other. */
struct arguments {
	size_t columns; /* a multiple of the workers, which is also the count of a matrix's rows */
	bool flag;
	int32_t trips;
};

void invent_program(struct program *program, unsigned replicas, unsigned partitions, uint64_t seed);

/* In the short form. Its inputs are x, flag and trips. The caller frees it. */
char *program_text(const struct program *program);

/* The output, which the caller frees. */
int32_t *evaluate_program(const struct program *program, const struct arguments *arguments,
			  const int32_t *x);

#endif
