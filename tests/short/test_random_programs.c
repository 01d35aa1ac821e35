/* Random nested programs, on random devices and tiny rings, against a plain evaluation. */
#include <stdio.h>
#include <stdlib.h>

#include "base/compiler.h"
#include "tests/support/job.h"
#include "tests/support/random.h"

enum {
	SEEDS = 40,
	MAX_PARTS = 1 << 14,
	MAX_BLOCK_DEPTH = 3,
	REQUESTS = 3,
	INPUT = 1, /* the part that is the graph's input; 0 is none */
};

enum kind {
	/* Values. */
	NAME,
	LITERAL,
	ADD,
	SUB,
	MUL,
	MOD,
	CHOICE,
	REDUCE,
	/* What has a name, p and its number. */
	NODE,
	EMIT,
	BRANCH,
	LOOP,
	VARIABLE,
};

struct part {
	enum kind kind;
	int64_t number; /* a literal, a name's part, a divisor, or how many devices reduce */
	unsigned operands[4];
	unsigned blocks[2]; /* the first statement of each */
	unsigned next;	    /* statement */
};

struct visible {
	unsigned part;
	char text[24];
};

/* The text is written as the parts are made. */
static struct {
	uint64_t random;
	FILE *text;
	struct part parts[MAX_PARTS];
	unsigned part_count;
	struct visible visible[256];
	unsigned visible_count;
	int64_t values[MAX_PARTS];
	uint64_t streams[MAX_PARTS]; /* a hash of what each Emit gave, in order */
} program;

#define say(...) fprintf(program.text, __VA_ARGS__)
#define show(id, ...)                                                                           \
	(program.visible[program.visible_count].part = (id),                                    \
	 snprintf(program.visible[program.visible_count++].text, sizeof(program.visible->text), \
		  __VA_ARGS__))

static unsigned choose(unsigned bound)
{
	return random_below(&program.random, bound);
}

static unsigned add_part(enum kind kind)
{
	ck_assert_uint_lt(program.part_count, MAX_PARTS);
	program.parts[program.part_count] = (struct part){ .kind = kind };
	return program.part_count++;
}

static void end_mapping(void)
{
	unsigned where = choose(10);

	if (where < 3)
		say(", device: CPU:%u", where);
	else if (where == 3)
		say(", devices: [CPU:%u, CPU:2]", choose(2));
	say("}");
}

static unsigned make_value(unsigned depth);

static void make_pair(struct part *part, const char *op, unsigned depth)
{
	say("%s: [", op);
	part->operands[0] = make_value(depth);
	say(", ");
	part->operands[1] = make_value(depth);
	say("]");
}

static void make_condition(struct part *part, unsigned depth)
{
	say("{if: {");
	make_pair(part, "Less", depth);
	end_mapping();
}

static void make_operation(struct part *part, unsigned depth)
{
	static const char *const ops[] = { [ADD] = "{Add", [SUB] = "{Sub", [MUL] = "{Mul" };

	if (part->kind == CHOICE) {
		make_condition(part, depth);
		say(", then: ");
		part->operands[2] = make_value(depth);
		say(", else: ");
		part->operands[3] = make_value(depth);
	} else if (part->kind == MOD) {
		part->number = 2 + choose(9);
		say("{Mod: [");
		part->operands[0] = make_value(depth);
		say(", %d]", (int)part->number);
	} else {
		make_pair(part, ops[part->kind], depth);
	}
	end_mapping();
}

static unsigned make_value(unsigned depth)
{
	unsigned id = add_part(depth ? choose(REDUCE + 1) : choose(4) ? NAME : LITERAL);
	struct part *part = &program.parts[id];
	const struct visible *visible = &program.visible[choose(program.visible_count)];

	if (part->kind == NAME) {
		part->number = visible->part;
		say("%s", visible->text);
	} else if (part->kind == LITERAL) {
		part->number = (int)choose(9) - 3;
		say("%d", (int)part->number);
	} else if (part->kind == REDUCE) {
		part->number = 2 + choose(2);
		say("{AllReduce: ");
		part->operands[0] = make_value(depth - 1);
		say(", devices: [CPU:1, CPU:2%s]}", part->number == 3 ? ", CPU:0" : "");
	} else {
		make_operation(part, depth - 1);
	}
	return id;
}

static unsigned make_block(unsigned depth);

static void make_branch(unsigned id, unsigned depth)
{
	struct part *part = &program.parts[id];
	unsigned visible_count = program.visible_count;

	make_condition(part, 1);
	for (unsigned side = 0; side < 2; side++) {
		say(", %s: {nodes: {", side ? "else" : "then");
		part->blocks[side] = make_block(depth);
		say("result: ");
		part->operands[2 + side] = make_value(1);
		say("}}");
		program.visible_count = visible_count;
	}
	end_mapping();
	show(id, "p%u.result", id);
}

/* Its variables are the two parts after it: a counter, and any value. */
static void make_loop(unsigned id, unsigned depth)
{
	struct part *part = &program.parts[id];
	unsigned visible_count = program.visible_count;
	unsigned counter = add_part(VARIABLE);
	unsigned variable = add_part(VARIABLE);

	say("{parallel_iterations: %u, init: {p%u: 0, p%u: ", 1 + choose(4), counter, variable);
	part->operands[0] = make_value(1);
	show(counter, "p%u", counter);
	show(variable, "p%u", variable);
	say("}, while: {Less: [p%u, {Add: [%u, {Mod: [", counter,
	    (unsigned)(part->number = choose(3)));
	part->operands[1] = make_value(1);
	say(", 3]}]}]}, nodes: {");
	part->blocks[0] = make_block(depth);
	say("}, next: {p%u: {Add: [p%u, 1]}, p%u: ", counter, counter, variable);
	part->operands[2] = make_value(2);
	say("}");
	end_mapping();
	program.visible_count = visible_count;
	show(variable, "p%u.p%u", id, variable);
	if (choose(2))
		show(counter, "p%u.p%u", id, counter);
}

static unsigned make_statement(unsigned depth)
{
	unsigned id = add_part(NODE + choose(depth ? 4 : 2));
	struct part *part = &program.parts[id];

	say("\n p%u: ", id);
	if (part->kind == BRANCH) {
		make_branch(id, depth - 1);
	} else if (part->kind == LOOP) {
		make_loop(id, depth - 1);
	} else {
		say("%s", part->kind == EMIT ? "{Emit: " : "");
		part->operands[0] = make_value(2);
		if (part->kind == EMIT)
			say(", device: CPU:%u}", choose(3));
		show(id, "p%u", id);
	}
	say(", ");
	return id;
}

static unsigned make_block(unsigned depth)
{
	unsigned first = 0;
	unsigned *link = &first;

	for (unsigned left = depth == MAX_BLOCK_DEPTH ? 4 : choose(4); left; left--) {
		*link = make_statement(depth);
		link = &program.parts[*link].next;
	}
	return first;
}

static int64_t floor_mod(int64_t value, int64_t divisor)
{
	return (value % divisor + divisor) % divisor;
}

static int64_t evaluate(unsigned id)
{
	const struct part *part = &program.parts[id];
	uint64_t a = part->operands[0] ? (uint64_t)evaluate(part->operands[0]) : 0;
	uint64_t b = part->operands[1] ? (uint64_t)evaluate(part->operands[1]) : 0;

	switch (part->kind) {
	case NAME:
		return program.values[part->number];
	case ADD:
		return (int64_t)(a + b);
	case SUB:
		return (int64_t)(a - b);
	case MUL:
		return (int64_t)(a * b);
	case MOD:
		return floor_mod((int64_t)a, part->number);
	case CHOICE:
		return evaluate(part->operands[(int64_t)a < (int64_t)b ? 2 : 3]);
	case REDUCE:
		return (int64_t)(a * (uint64_t)part->number);
	default:
		return part->number;
	}
}

static void note(uint64_t *stream, int64_t value)
{
	*stream = *stream * 1000003 + (uint64_t)value + 12345;
}

static void execute(unsigned id)
{
	for (int64_t *values = program.values; id; id = program.parts[id].next) {
		const struct part *part = &program.parts[id];

		values[id] = evaluate(part->operands[0]);
		if (part->kind == EMIT) {
			note(&program.streams[id], values[id]);
		} else if (part->kind == BRANCH) {
			unsigned side = values[id] >= evaluate(part->operands[1]);

			execute(part->blocks[side]);
			values[id] = evaluate(part->operands[2 + side]);
		} else if (part->kind == LOOP) {
			values[id + 2] = values[id];
			for (values[id + 1] = 0;
			     values[id + 1] <
			     part->number + floor_mod(evaluate(part->operands[1]), 3);
			     values[id + 1]++) {
				execute(part->blocks[0]);
				values[id + 2] = evaluate(part->operands[2]);
			}
		}
	}
}

static void check_request(const struct rota_signature *signature, struct rota_request *request,
			  unsigned first, int64_t input)
{
	static uint64_t found[MAX_PARTS];
	struct rota_emission emission;
	struct rota_error err;

	memset(found, 0, sizeof(found));
	memset(program.streams, 0, sizeof(program.streams));
	program.values[INPUT] = input;
	execute(first);
	for (;;) {
		assert_ok(rota_request_next(request, PATIENCE_NS, &emission, &err));
		if (!emission.tensor)
			break;
		note(&found[strtoul(strrchr(signature->streams[emission.stream].name, 'p') + 1,
				    NULL, 10)],
		     *(const int64_t *)emission.tensor->data);
		rota_tensor_release(emission.tensor);
	}
	ck_assert(!memcmp(found, program.streams, sizeof(found)));
	for (unsigned i = 0; i < program.visible_count; i++)
		assert_output(request, i,
			      SCALAR(ROTA_INT64, int64_t, program.values[program.visible[i].part]));
	rota_request_free(request);
}

START_TEST(programs_agree_with_plain_evaluation)
{
	struct rota_request *requests[REQUESTS];
	struct test_job job;
	unsigned first;
	size_t size;
	char *text;

	program.random = (uint64_t)_i * 7919;
	program.text = open_memstream(&text, &size);
	program.part_count = INPUT + 1;
	program.visible_count = 0;
	show(INPUT, "n");
	say("inputs: [{name: n, dtype: int64, shape: []}]\nnodes: {");
	first = make_block(MAX_BLOCK_DEPTH);
	say("}\noutputs:\n");
	for (unsigned i = 0; i < program.visible_count; i++)
		say(" y%u: %s\n", i, program.visible[i].text);
	fclose(program.text);

	if (_i % 2)
		setenv("ROTA_RING_SLOTS", "4", true);
	job = start_job(text);
	for (int i = 0; i < REQUESTS; i++)
		requests[i] = submit_request(job.model, &SCALAR(ROTA_INT64, int64_t, 4 * i - 3));
	for (int i = 0; i < REQUESTS; i++)
		check_request(rota_model_signature(job.model), requests[i], first, 4 * i - 3);
	finish_job(&job);
	free(text);
}
END_TEST

Suite *test_suite(void)
{
	Suite *suite = suite_create("random short-form programs");
	TCase *tests = tcase_create("all");

	tcase_add_loop_test(tests, programs_agree_with_plain_evaluation, 0, SEEDS);
	suite_add_tcase(suite, tests);
	return suite;
}
