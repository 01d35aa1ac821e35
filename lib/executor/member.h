/* What a member of a collective brings and gets, on any kind of device. */
#ifndef ROTA_EXECUTOR_MEMBER_H
#define ROTA_EXECUTOR_MEMBER_H

#include "executor/step.h"
#include "ops/collectives.h"

/* What all members must agree on. */
static inline const struct rota_spec *rota_member_spec(const struct rota_value *input, bool dead)
{
	if (input)
		return &input->tensor.spec;
	return dead ? NULL : &rota_barrier_spec;
}

static inline uint8_t rota_member_flags(const struct rota_program *program, uint32_t index)
{
	return rota_collective_flags(rota_op_kind(program->nodes[index].op),
				     rota_program_detail(program, index)->attributes.reduction);
}

static inline size_t rota_member_block_bytes(const struct rota_plan_node *node,
					     const struct rota_clique *clique,
					     const struct rota_value *input)
{
	if (rota_collective_defs[rota_op_kind(node->op)].scatters)
		return input->tensor.size_bytes / clique->size;
	return input->tensor.size_bytes;
}

/* NULL if the shape rule refuses @input, or memory ran out. */
static inline struct rota_value *rota_member_output(struct rota_step *step, uint32_t index,
						    struct rota_value *input,
						    struct rota_error *err)
{
	const struct rota_program *program = step->program;
	const struct rota_plan_node *node = &program->nodes[index];
	const struct rota_op_def *op = &rota_ops[node->op];
	const struct rota_spec *given = &input->tensor.spec;
	struct rota_spec spec;

	if (node->op == ROTA_OP_REDUCE &&
	    node->collective.rank != rota_plan_instance(program->plan, node)->root) {
		input->references++;
		return input;
	}
	if (op->in_place)
		return rota_output_for(step, node, &input, 1, given, err);
	if (op->infer(&rota_program_detail(program, index)->attributes, &given, &spec, err))
		return NULL;
	return rota_output_for(step, node, NULL, 0, &spec, err);
}

#endif
