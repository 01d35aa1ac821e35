/* The statements of a random program. */
#include <stdio.h>
#include <stdlib.h>

#include "tests/flow/author.h"
#include "tests/support/suite.h"

/* NOLINTBEGIN(misc-no-recursion): blocks nest, at most MAX_DEPTH deep */
static struct value mix(struct author *author, bool vector)
{
	const enum opcode opcode = ADD + pick(author, 3);
	const struct value a = choose(author, vector);
	const struct value b = choose(author, vector && pick(author, 2));

	return modulo(author, binary(author, opcode, a, b), MODULUS);
}

static void write_all_reduce(struct author *author, bool vector)
{
	const struct text instance = format("sum%u", author->node_count);
	const unsigned first = pick(author, author->device_count);
	const unsigned size = 1 + pick(author, author->device_count);
	const unsigned total = author->program.register_count++;
	struct value members[MAX_DEVICES];

	instruct(author, SET, total, 0, 0);
	for (unsigned i = 0; i < size; i++) {
		const struct text device = format("GPU:%u", (first + i) % author->device_count);
		const struct value input = choose(author, vector);

		instruct(author, ADD, total, total, input.home);
		members[i] = state(author, (struct sketch){ "AllReduce",
							    { input },
							    1,
							    ROTA_LIST("instance", instance.text),
							    .device = device.text });
		members[i].home = total;
	}
	for (unsigned i = 0; i < size; i++)
		publish(author, modulo(author, members[i], MODULUS));
}

static void write_emit(struct author *author, bool vector)
{
	const struct value value = forward(author, "Emit", choose(author, vector));

	instruct(author, EMIT, author->stream_count++, value.home, 0);
	publish(author, value);
}

static struct scope *prepare_scope(struct author *author, struct scope scope)
{
	scope.device = author->scopes[author->depth].device;
	if (!pick(author, 4))
		scope.device = (int)pick(author, author->device_count);
	author->scopes[author->depth + 1] = scope;
	return &author->scopes[author->depth + 1];
}

static void write_statements(struct author *author, unsigned count);

/* One side of a branch, which leaves its result in the register @home. */
static struct value write_side(struct author *author, struct value predicate, unsigned side,
			       bool vector, unsigned home)
{
	const unsigned visible_count = author->visible_count;
	struct scope *scope =
		prepare_scope(author, (struct scope){ .side = side, .predicate = predicate });
	const struct value taken = fork_on(author, predicate, predicate, side);

	author->depth++;
	scope->pivot = forward(author, "Identity", taken).node;
	write_statements(author, pick(author, 4));

	const struct value result = choose(author, vector);

	instruct(author, COPY, home, result.home, 0);
	author->depth--;
	author->visible_count = visible_count;
	return result;
}

static void write_branch(struct author *author, bool vector)
{
	const struct value coin = modulo(author, choose(author, false), 2);
	const struct value predicate = binary(author, LESS, constant(author, 0), coin);
	const unsigned home = author->program.register_count++;
	const unsigned to_else = instruct(author, JUMP_UNLESS, 0, predicate.home, 0);
	const struct value then = write_side(author, predicate, 1, vector, home);
	const unsigned to_end = instruct(author, JUMP, 0, 0, 0);

	land_jump(author, to_else);

	const struct value otherwise = write_side(author, predicate, 0, vector, home);
	struct value merged =
		state(author, (struct sketch){ "Merge", { otherwise, then }, .input_count = 2 });
	const struct value index = { merged.node, 1, .home = predicate.home };

	land_jump(author, to_end);
	if (!pick(author, 3))
		publish(author, state(author, (struct sketch){
						      "Cast",
						      { index },
						      1,
						      .attributes = ROTA_LIST("dtype", "int64") }));
	merged.home = home;
	publish(author, merged);
}

/* The first variable counts the iterations. */
struct loop {
	unsigned count;
	struct value variables[MAX_VARIABLES];
	unsigned next_numbers[MAX_VARIABLES]; /* of their NextIterations */
};

static void write_body(struct author *author, const struct loop *loop)
{
	const unsigned visible_count = author->visible_count;
	struct value results[MAX_VARIABLES];

	author->scopes[author->depth].pivot = forward(author, "Identity", loop->variables[0]).node;
	for (unsigned i = 0; i < loop->count; i++)
		publish(author, loop->variables[i]);
	write_statements(author, 1 + pick(author, 4));
	for (unsigned i = 0; i < loop->count; i++) {
		const struct value next =
			i ? choose(author, loop->variables[i].vector)
			  : binary(author, ADD, loop->variables[0], constant(author, 1));

		results[i] = with_own_register(
			author, state(author, (struct sketch){ "NextIteration",
							       { next },
							       1,
							       .number = loop->next_numbers[i] }));
		instruct(author, COPY, results[i].home, next.home, 0);
	}
	for (unsigned i = 0; i < loop->count; i++)
		instruct(author, COPY, loop->variables[i].home, results[i].home, 0);
	author->visible_count = visible_count;
}

static void open_loop(struct author *author, struct loop *loop)
{
	const struct scope *scope = prepare_scope(
		author,
		(struct scope){ .is_loop = true, .frame = format("loop%u", author->node_count) });

	for (unsigned i = 0; i < loop->count; i++) {
		const struct value first =
			i ? choose(author, pick(author, 2)) : constant(author, 0);

		loop->variables[i] = with_own_register(author, enter(author, first, scope, false));
		instruct(author, COPY, loop->variables[i].home, first.home, 0);
	}
	author->depth++;
	for (unsigned i = 0; i < loop->count; i++) {
		const struct value back = { .node = author->node_count++ };

		loop->next_numbers[i] = back.node;
		loop->variables[i] = state(
			author,
			(struct sketch){ "Merge", { loop->variables[i], back }, 2, .bare = true });
	}
	author->scopes[author->depth].pivot = loop->variables[0].node;
}

static void write_loop(struct author *author)
{
	const unsigned longest = author->depth < 2 && !pick(author, 3) ? 24 : 4;
	const struct value limit = modulo(author, choose(author, false), longest);
	struct loop loop = { .count = 1 + pick(author, MAX_VARIABLES) };

	open_loop(author, &loop);

	const unsigned top = (unsigned)author->program.code.count;
	const struct value condition = forward(
		author, "LoopCond", binary(author, LESS, loop.variables[0], import(author, limit)));
	const unsigned to_end = instruct(author, JUMP_UNLESS, 0, condition.home, 0);

	for (unsigned i = 0; i < loop.count; i++)
		loop.variables[i] = fork_on(author, loop.variables[i], condition, 1);
	write_body(author, &loop);
	instruct(author, JUMP, top, 0, 0);
	land_jump(author, to_end);
	for (unsigned i = 0; i < loop.count; i++) {
		loop.variables[i].output = 0;
		loop.variables[i] = forward(author, "Exit", loop.variables[i]);
	}
	author->depth--;
	for (unsigned i = 0; i < loop.count; i++)
		publish(author, loop.variables[i]);
}

static void write_statements(struct author *author, unsigned count)
{
	for (; count && author->statements_left > 0; count--) {
		const unsigned kind = pick(author, 12);
		const bool vector = pick(author, 2);

		author->statements_left--;
		if (kind < 3 && author->depth < MAX_DEPTH)
			write_loop(author);
		else if (kind < 5 && author->depth < MAX_DEPTH)
			write_branch(author, vector);
		else if (kind == 5)
			write_all_reduce(author, vector);
		else if (kind == 6 && author->stream_count < MAX_STREAMS)
			write_emit(author, vector);
		else
			publish(author, mix(author, vector));
	}
}

struct program invent_program(uint64_t seed, unsigned device_count)
{
	struct author author = { .random = seed,
				 .device_count = device_count,
				 .scopes[0].device = ANY_DEVICE };
	struct program *program = &author.program;
	struct rota_error err;

	ck_assert_uint_le(device_count, MAX_DEVICES);
	program->width = pick(&author, 2) ? 2 : MAX_WIDTH;
	snprintf(program->name, sizeof(program->name), "seed%u", (unsigned)seed);
	assert_ok(rota_graph_new(program->name, &program->graph, &err));
	for (unsigned i = 0; i < 2; i++) {
		const struct rota_spec spec = { ROTA_INT64,
						i,
						{ pick(&author, 2) ? ROTA_ANY_SIZE
								   : (int64_t)program->width } };

		assert_ok(rota_graph_add_input(program->graph, format("%u", i).text, &spec, &err));
		publish(&author, with_own_register(&author, (struct value){ author.node_count++,
									    .vector = i }));
	}
	author.statements_left = 5 + (int)pick(&author, 80);
	write_statements(&author, (unsigned)author.statements_left);
	for (unsigned i = 0; i < 2; i++) {
		struct value sum = author.visible[i];

		for (unsigned at = 2; at < author.visible_count; at++)
			if (author.visible[at].vector == i)
				sum = binary(&author, ADD, sum, author.visible[at]);
		program->outputs[i] = sum.home;
		assert_ok(rota_graph_add_output(program->graph, format("%u", i).text,
						format("%u", sum.node).text, &err));
	}
	return *program;
}

void free_program(struct program *program)
{
	rota_graph_free(program->graph);
	free(program->code.items);
}
/* NOLINTEND(misc-no-recursion) */
