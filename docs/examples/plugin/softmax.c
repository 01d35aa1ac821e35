/* Build it with: cc -shared -fPIC $(pkg-config --cflags rota) softmax.c -lm -o softmax.so */
#include <math.h>
#include <stdio.h>

#include <rota/stage.h>

static int describe(const struct rota_stage_config *config, struct rota_stage_ports *ports,
		    struct rota_error *err)
{
	const struct rota_spec matrix = { ROTA_FLOAT32, 2, { ROTA_ANY_SIZE, ROTA_ANY_SIZE } };
	int rc = ports->add_input(ports, "scores", &matrix, err);

	(void)config;
	return rc ? rc : ports->add_output(ports, "shares", &matrix, err);
}

static void softmax(const float *scores, float *shares, int64_t count)
{
	float highest = -INFINITY, sum = 0;

	for (int64_t i = 0; i < count; i++)
		highest = fmaxf(highest, scores[i]);
	for (int64_t i = 0; i < count; i++)
		sum += shares[i] = expf(scores[i] - highest);
	for (int64_t i = 0; i < count; i++)
		shares[i] /= sum;
}

/* With 'batch' in the graph, its one row holds the scores of many requests. */
static int run(void *stage, struct rota_batch *batch, struct rota_error *err)
{
	struct rota_row *row = batch->rows[0];
	const struct rota_tensor *scores = row->inputs[0];
	const int64_t width = scores->spec.dims[1];

	(void)stage;
	if (!width) {
		snprintf(err->message, sizeof(err->message), "there are no scores to compare");
		return ROTA_INVALID_ARGUMENT;
	}

	int rc = rota_row_output(row, 0, &scores->spec, 0, err);

	for (int64_t i = 0; !rc && i < scores->spec.dims[0]; i++)
		softmax((const float *)scores->data + i * width,
			(float *)row->outputs[0]->data + i * width, width);
	return rc;
}

const struct rota_stage_ops rota_stage = { ROTA_STAGE_ABI, .describe = describe, .run = run };
