#include "tests/flow/author.h"

#include <stdarg.h>
#include <stdio.h>

#include "tests/graph/fixtures.h"

struct text format(const char *pattern, ...)
{
	struct text out;
	va_list arguments;

	va_start(arguments, pattern);
	vsnprintf(out.text, sizeof(out.text), pattern, arguments);
	va_end(arguments);
	return out;
}

unsigned pick(struct author *author, unsigned bound)
{
	return random_below(&author->random, bound);
}

unsigned instruct(struct author *author, enum opcode opcode, unsigned result, unsigned a,
		  unsigned b)
{
	const struct instruction instruction = { opcode, result, a, b };

	if (!rota_array_push(&author->program.code, instruction))
		ck_abort_msg("out of memory");
	return (unsigned)author->program.code.count - 1;
}

void land_jump(const struct author *author, unsigned jump)
{
	author->program.code.items[jump].result = (unsigned)author->program.code.count;
}

static struct text next_device(struct author *author)
{
	if (author->scopes[author->depth].device != ANY_DEVICE)
		author->device = author->scopes[author->depth].device;
	else if (!pick(author, 8))
		return (struct text){ "" };
	else if (!pick(author, 3))
		author->device = (int)pick(author, author->device_count);
	return format("GPU:%d", author->device);
}

struct value state(struct author *author, struct sketch sketch)
{
	const unsigned number = sketch.number ? sketch.number : author->node_count++;
	const struct value *other = &author->visible[pick(author, author->visible_count)];
	const struct text name = format("%u", number), device = next_device(author);
	struct text texts[4];
	const char *inputs[5] = { 0 };
	unsigned count = 0;
	bool guarded = !author->depth;
	struct rota_error err;

	for (; count < sketch.input_count; count++) {
		texts[count] =
			format("%u:%u", sketch.inputs[count].node, sketch.inputs[count].output);
		guarded |= !sketch.inputs[count].invariant;
	}
	if (!sketch.bare && !guarded)
		texts[count++] = format("^%u", author->scopes[author->depth].pivot);
	if (!sketch.bare && other->depth == author->depth && !pick(author, 4))
		texts[count++] = format("^%u", other->node);
	while (count--)
		inputs[count] = texts[count].text;
	assert_ok(rota_graph_add_node(
		author->program.graph,
		&(struct rota_node_def){ name.text, sketch.op, inputs,
					 sketch.device ? sketch.device : device.text, sketch.tensor,
					 sketch.attributes },
		&err));
	return (struct value){ number, 0, sketch.inputs[0].home, author->depth,
			       .vector = sketch.inputs[0].vector };
}

struct value forward(struct author *author, const char *op, struct value input)
{
	return state(author, (struct sketch){ op, { input }, .input_count = 1 });
}

struct value with_own_register(struct author *author, struct value value)
{
	value.home = author->program.register_count++;
	return value;
}

struct value constant(struct author *author, unsigned number)
{
	const struct rota_tensor tensor = { &(int64_t){ number }, 8, { .dtype = ROTA_INT64 } };
	struct value value = with_own_register(
		author, state(author, (struct sketch){ "Const", .tensor = &tensor }));

	instruct(author, SET, value.home, number, 0);
	return value;
}

struct value binary(struct author *author, enum opcode opcode, struct value a, struct value b)
{
	static const char *const ops[] = {
		[ADD] = "Add", [SUB] = "Sub", [MUL] = "Mul", [MOD] = "Mod", [LESS] = "Less"
	};
	struct value value = with_own_register(
		author, state(author, (struct sketch){ ops[opcode], { a, b }, .input_count = 2 }));

	value.vector |= b.vector;
	instruct(author, opcode, value.home, a.home, b.home);
	return value;
}

struct value modulo(struct author *author, struct value value, unsigned modulus)
{
	return binary(author, MOD, value, constant(author, modulus));
}

struct value fork_on(struct author *author, struct value value, struct value predicate,
		     unsigned side)
{
	value = state(author, (struct sketch){ "Switch", { value, predicate }, .input_count = 2 });
	value.output = side;
	return value;
}

struct value enter(struct author *author, struct value value, const struct scope *loop,
		   bool is_constant)
{
	static const char *const windows[] = { "1", "2", "3", "10", "32" };
	const char *const *attributes =
		ROTA_LIST("frame", loop->frame.text, "constant", is_constant ? "true" : "false",
			  "parallel_iterations", windows[pick(author, ROTA_COUNT(windows))]);

	value = state(author,
		      (struct sketch){ "Enter", { value }, 1, attributes, .bare = is_constant });
	value.invariant = is_constant;
	return value;
}

struct value import(struct author *author, struct value value)
{
	const unsigned depth = author->depth;

	for (author->depth = value.depth; author->depth < depth; author->depth++) {
		const struct scope *inner = &author->scopes[author->depth + 1];

		value = inner->is_loop ? enter(author, value, inner, true)
				       : fork_on(author, value, inner->predicate, inner->side);
	}
	value.depth = depth;
	return value;
}

struct value choose(struct author *author, bool vector)
{
	unsigned at = pick(author, 2) ? author->visible_count - 1
				      : 1 + pick(author, author->visible_count - 1);

	while (author->visible[at].vector != vector)
		at = (at ? at : author->visible_count) - 1;
	return import(author, author->visible[at]);
}

void publish(struct author *author, struct value value)
{
	value.depth = author->depth;
	if (author->visible_count < MAX_VISIBLE)
		author->visible[author->visible_count++] = value;
}
