#include <stdlib.h>

#include "tests/flow/program.h"
#include "tests/support/suite.h"

void digest(uint64_t *stream, struct pair value)
{
	for (unsigned lane = 0; lane < 2; lane++)
		*stream = (*stream + (uint64_t)value.lanes[lane] + 1) * UINT64_C(0x100000001b3);
}

static int64_t apply(enum opcode opcode, int64_t a, int64_t b)
{
	switch (opcode) {
	case ADD:
		return a + b;
	case SUB:
		return a - b;
	case MUL:
		return a * b;
	case MOD:
		return b ? (a % b + b) % b : 0;
	case LESS:
		return a < b;
	default:
		return a;
	}
}

struct outcome evaluate(const struct program *program, const struct pair inputs[2])
{
	struct pair *registers = calloc(program->register_count, sizeof(*registers));
	struct outcome outcome = { 0 };

	ck_assert_ptr_nonnull(registers);
	memcpy(registers, inputs, 2 * sizeof(*inputs));
	for (size_t at = 0; at < program->code.count;) {
		const struct instruction step = program->code.items[at++];

		if (step.opcode == SET)
			registers[step.result] = (struct pair){ { step.a, step.a } };
		else if (step.opcode == EMIT)
			digest(&outcome.streams[step.result], registers[step.a]);
		else if (step.opcode == JUMP || step.opcode == JUMP_UNLESS)
			at = step.opcode == JUMP || !registers[step.a].lanes[0] ? step.result : at;
		else
			for (unsigned lane = 0; lane < 2; lane++)
				registers[step.result].lanes[lane] =
					apply(step.opcode, registers[step.a].lanes[lane],
					      registers[step.b].lanes[lane]);
	}
	for (unsigned i = 0; i < 2; i++)
		outcome.outputs[i] = registers[program->outputs[i]];
	free(registers);
	return outcome;
}
