#include "ops/collectives.h"

#include "base/error.h"
#include "base/spec.h"

struct rota_runs rota_runs_of(enum rota_op op, const struct rota_op_attributes *attributes,
			      const struct rota_spec *input)
{
	const bool cuts = op == ROTA_OP_TO_BLOCKS;
	const uint32_t axis =
		rota_axis_in(input, cuts ? attributes->scatter_axis : attributes->gather_axis);
	const size_t blocks = attributes->clique_size, count = rota_spec_count(input);
	size_t outer = 1;

	for (uint32_t i = 0; i < axis; i++)
		outer *= (size_t)input->dims[i];
	return cuts ? (struct rota_runs){ outer, blocks, count / outer / blocks }
		    : (struct rota_runs){ blocks, outer / blocks, count / outer };
}

static int check_axis(const struct rota_spec *spec, int axis, struct rota_error *err)
{
	if (axis < (int)spec->rank && axis >= -(int)spec->rank)
		return ROTA_OK;
	return rota_fail(err, ROTA_INVALID_ARGUMENT, "%s has no axis %d", rota_spec_text(spec).text,
			 axis);
}

/* Makes @spec that of one rank's block. */
static int scatter(const struct rota_op_attributes *attributes, struct rota_spec *spec,
		   struct rota_error *err)
{
	int rc = check_axis(spec, attributes->scatter_axis, err);

	if (rc)
		return rc;

	int64_t *size = &spec->dims[rota_axis_in(spec, attributes->scatter_axis)];

	if (*size == ROTA_ANY_SIZE)
		return ROTA_OK;
	if (*size % attributes->clique_size)
		return rota_fail(err, ROTA_INVALID_ARGUMENT,
				 "axis %d of %s cannot be shared equally among %u ranks",
				 attributes->scatter_axis, rota_spec_text(spec).text,
				 attributes->clique_size);
	*size /= attributes->clique_size;
	return ROTA_OK;
}

/* Makes @spec that of all the ranks' blocks together. */
static int gather(const struct rota_op_attributes *attributes, struct rota_spec *spec,
		  struct rota_error *err)
{
	int rc = check_axis(spec, attributes->gather_axis, err);

	if (rc)
		return rc;

	int64_t *size = &spec->dims[rota_axis_in(spec, attributes->gather_axis)];

	/* An empty tensor's other sizes may be anything. */
	if (*size > INT64_MAX / attributes->clique_size)
		return rota_fail(err, ROTA_INVALID_ARGUMENT, "%u of %s are too large together",
				 attributes->clique_size, rota_spec_text(spec).text);
	if (*size != ROTA_ANY_SIZE)
		*size *= attributes->clique_size;
	return ROTA_OK;
}

int rota_infer_moved(const struct rota_op_attributes *attributes,
		     const struct rota_spec *const *inputs, struct rota_spec *output,
		     struct rota_error *err)
{
	(void)attributes;
	if (inputs[0]->dtype == ROTA_BYTES)
		return rota_fail(err, ROTA_INVALID_ARGUMENT,
				 "the input must be of a number type or bool, but got %s",
				 rota_spec_text(inputs[0]).text);
	*output = *inputs[0];
	return ROTA_OK;
}

int rota_infer_reduce_scatter(const struct rota_op_attributes *attributes,
			      const struct rota_spec *const *inputs, struct rota_spec *output,
			      struct rota_error *err)
{
	int rc = rota_ops[ROTA_OP_REDUCE].infer(attributes, inputs, output, err);

	return rc ? rc : scatter(attributes, output, err);
}

int rota_infer_all_gather(const struct rota_op_attributes *attributes,
			  const struct rota_spec *const *inputs, struct rota_spec *output,
			  struct rota_error *err)
{
	int rc = rota_infer_moved(attributes, inputs, output, err);

	return rc ? rc : gather(attributes, output, err);
}

int rota_infer_all_to_all(const struct rota_op_attributes *attributes,
			  const struct rota_spec *const *inputs, struct rota_spec *output,
			  struct rota_error *err)
{
	int rc = rota_infer_moved(attributes, inputs, output, err);

	if (!rc)
		rc = scatter(attributes, output, err);
	return rc ? rc : gather(attributes, output, err);
}
