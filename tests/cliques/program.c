#include "tests/cliques/program.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/compiler.h"
#include "tests/cliques/trials.h"
#include "tests/support/random.h"

enum kind {
	ALL_REDUCE,
	REDUCE,
	BROADCAST,
	ALL_TO_ALL,
	PERMUTE,
	SCATTER_GATHER,
	BARRIER,
	ADD, /* whose two sides run in any order */
	IF,
	WHILE,
	VARIABLE,
};

enum grouping {
	EVERYONE,
	REPLICAS,
	PARTITIONS,
	BACKWARDS, /* over the partitions, the last first */
	GROUPINGS,
};

enum {
	DEPTH = 5,
	MOST_LOOPS = 2, /* in each other */
};

static const char *const reductions[] = { "sum", "product", "min", "max" };

static unsigned group_size(const struct program *program, enum grouping grouping)
{
	if (grouping == EVERYONE)
		return program->replicas * program->partitions;
	return grouping == REPLICAS ? program->replicas : program->partitions;
}

/* The worker that has @rank in the group of @worker. */
static unsigned peer_of(const struct program *program, enum grouping grouping, unsigned worker,
			unsigned rank)
{
	const unsigned replicas = program->replicas, replica = worker % replicas;

	if (grouping == EVERYONE)
		return rank;
	if (grouping == REPLICAS)
		return worker - replica + rank;
	return (grouping == BACKWARDS ? program->partitions - 1 - rank : rank) * replicas + replica;
}

static uint8_t invent_term(struct program *program, uint64_t *seed, unsigned depth, unsigned loops)
{
	const uint8_t index = (uint8_t)program->term_count++;
	struct term *term = &program->terms[index];

	term->kind = (uint8_t)(random_below(seed, 2)
				       ? ADD + random_below(seed, loops < MOST_LOOPS ? 3 : 2)
				       : random_below(seed, ADD));
	if (depth >= DEPTH - 1)
		term->kind = (uint8_t)(depth == DEPTH ? VARIABLE : random_below(seed, ADD));
	term->grouping = (uint8_t)random_below(seed, GROUPINGS);
	term->reduction = (uint8_t)random_below(seed, ROTA_COUNT(reductions));
	term->axis = (uint8_t)random_below(seed, 2);
	term->rank = (uint8_t)random_below(seed, group_size(program, term->grouping));
	for (unsigned i = 0; term->kind != VARIABLE && i < 1U + (term->kind >= ADD); i++)
		term->inputs[i] =
			invent_term(program, seed, depth + 1, loops + (i && term->kind == WHILE));
	return index;
}

void invent_program(struct program *program, unsigned replicas, unsigned partitions, uint64_t seed)
{
	*program = (struct program){ .replicas = replicas, .partitions = partitions };
	invent_term(program, &seed, 0, 0);
}

static void print_grouping(FILE *file, const struct program *program, const struct term *term)
{
	if (term->grouping != EVERYONE)
		fprintf(file, ", over: %s", term->grouping == REPLICAS ? "replicas" : "partitions");
	for (unsigned rank = program->partitions; term->grouping == BACKWARDS && rank--;)
		fprintf(file, "%s%u%s", rank + 1 == program->partitions ? ", groups: [[" : ", ",
			rank, rank ? "" : "]]");
}

static void print_term(FILE *file, const struct program *program, unsigned index);

/* In a pattern, < and > are the inputs, # the term's number, and the other signs its keys. */
static void print_sign(FILE *file, const struct program *program, unsigned index, char sign)
{
	const struct term *term = &program->terms[index];

	if (sign == '<' || sign == '>')
		print_term(file, program, term->inputs[sign == '>']);
	else if (sign == '#')
		fprintf(file, "%u", index);
	else if (sign == '%')
		print_grouping(file, program, term);
	else if (sign == '+')
		fprintf(file, ", reduction: %s", reductions[term->reduction]);
	else if (sign == '|')
		fprintf(file, ", axis: %d", term->axis - (index % 2 ? 2 : 0));
	else if (sign == '@')
		fprintf(file, "%u", term->rank);
	else
		fputc(sign, file);
}

/* Each term is a group, whose value is its member 'out'. */
static void print_term(FILE *file, const struct program *program, unsigned index)
{
	static const char *const patterns[] = {
		[ALL_REDUCE] = "{nodes: {a: <, out: {AllReduce: a.out+%}}}",
		[REDUCE] = "{nodes: {a: <, out: {Reduce: a.out, root: @+%}}}",
		[BROADCAST] = "{nodes: {a: <, out: {Broadcast: a.out, root: @%}}}",
		[ALL_TO_ALL] = "{nodes: {a: <, out: {AllToAll: a.out|%}}}",
		[PERMUTE] = "{nodes: {a: <, out: {Permute: a.out, shift: @%}}}",
		[SCATTER_GATHER] = "{nodes: {a: <, out: {AllGather: {ReduceScatter: a.out+|%}|%}}}",
		[BARRIER] = "{nodes: {a: <, b: {Barrier: ^a.out%}, out: {Identity: [a.out, ^b]}}}",
		[ADD] = "{nodes: {a: <, b: >, out: {Add: [a.out, b.out]}}}",
		[IF] = "{nodes: {c: {if: flag, then: <, else: >}, out: c.out}}",
		[WHILE] = ("{nodes: {a#: <, out: w.v, w: {init: {v: a#.out, i#: 0}, nodes: {b: >}, "
			   "while: {Less: [i#, trips]}, next: {v: b.out, i#: {Add: [i#, 1]}}}}}"),
		[VARIABLE] = "{nodes: {out: v}}",
	};

	for (const char *sign = patterns[program->terms[index].kind]; *sign; sign++)
		print_sign(file, program, index, *sign);
}

char *program_text(const struct program *program)
{
	char *text = NULL;
	size_t size;
	FILE *file = open_memstream(&text, &size);

	require(file);
	fprintf(file,
		"workers: %u\nassignment: {replicas: %u}\ndevices: GPU\n"
		"inputs: [{name: x, dtype: int32, shape: [-1, -1]}, "
		"{name: flag, dtype: bool, shape: []}, {name: trips, dtype: int32, shape: []}]\n"
		"outputs: {y: {AllGather: whole.out, devices: GPU}}\n"
		"nodes:\n  v: {ReduceScatter: x, reduction: max}\n  whole: ",
		program->replicas * program->partitions, program->replicas);
	print_term(file, program, 0);
	fclose(file);
	return text;
}

struct evaluation {
	const struct program *program;
	const struct arguments *arguments;
	size_t rows;  /* and workers */
	size_t count; /* of one worker's matrix */
};

static int32_t combine(unsigned reduction, int32_t a, int32_t b)
{
	const int32_t results[] = { (int32_t)((uint32_t)a + (uint32_t)b),
				    (int32_t)((uint32_t)a * (uint32_t)b), ROTA_LESSER(a, b),
				    ROTA_GREATER(a, b) };

	return results[reduction];
}

/* Element @at of what the collective @term gives @worker. */
static int32_t collect(const struct evaluation *evaluation, const struct term *term,
		       const int32_t *in, unsigned worker, size_t at)
{
	const struct program *program = evaluation->program;
	const unsigned size = group_size(program, term->grouping);
	const size_t columns = evaluation->arguments->columns;
	const size_t block = (term->axis ? columns : evaluation->count) / size;
	const size_t from = at / block % size;
	const int32_t *peers[MOST_WORKERS] = { 0 };
	unsigned own = 0;

	for (unsigned rank = 0; rank < size; rank++) {
		const unsigned peer = peer_of(program, term->grouping, worker, rank);

		peers[rank] = in + peer * evaluation->count;
		own = peer == worker ? rank : own;
	}
	if (term->kind == BARRIER || (term->kind == REDUCE && own != term->rank))
		return in[worker * evaluation->count + at];
	if (term->kind == BROADCAST)
		return peers[term->rank][at];
	if (term->kind == PERMUTE)
		return peers[(own + size - term->rank) % size][at];
	if (term->kind == ALL_TO_ALL)
		return peers[from][at - from * block + own * block];

	int32_t total = peers[0][at];

	for (unsigned rank = 1; rank < size; rank++)
		total = combine(term->reduction, total, peers[rank][at]);
	return total;
}

static int32_t *evaluate(const struct evaluation *evaluation, unsigned index, const int32_t *v)
{
	const struct term *term = &evaluation->program->terms[index];
	const size_t total = evaluation->rows * evaluation->count;

	if (term->kind == IF)
		return evaluate(evaluation, term->inputs[!evaluation->arguments->flag], v);

	int32_t *in = term->kind == VARIABLE ? NULL : evaluate(evaluation, term->inputs[0], v);

	for (int32_t trip = 0; term->kind == WHILE && trip < evaluation->arguments->trips; trip++) {
		int32_t *next = evaluate(evaluation, term->inputs[1], in);

		free(in);
		in = next;
	}
	if (term->kind == WHILE)
		return in;

	int32_t *out = term->kind == ADD ? evaluate(evaluation, term->inputs[1], v)
					 : calloc(total + 1, sizeof(*out));

	require(out);
	for (size_t i = 0; i < total; i++)
		if (!in)
			out[i] = v[i];
		else if (term->kind == ADD)
			out[i] = combine(0, in[i], out[i]);
		else
			out[i] = collect(evaluation, term, in, (unsigned)(i / evaluation->count),
					 i % evaluation->count);
	free(in);
	return out;
}

int32_t *evaluate_program(const struct program *program, const struct arguments *arguments,
			  const int32_t *x)
{
	const size_t workers = (size_t)program->replicas * program->partitions;

	return evaluate(
		&(struct evaluation){ program, arguments, workers, workers * arguments->columns },
		0, x);
}
