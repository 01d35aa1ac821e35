/* A stage whose answer changes after a while, for rota bench to notice. */
#include <rota/stage.h>

enum {
	ANSWERS_THAT_AGREE = 3
};

static int run(void *stage, struct rota_batch *batch, struct rota_error *err)
{
	static int32_t count;

	(void)stage, (void)err;
	*(int32_t *)batch->rows[0]->outputs[0]->data = count++ / ANSWERS_THAT_AGREE;
	return ROTA_OK;
}

const struct rota_stage_ops rota_stage = { ROTA_STAGE_ABI, .run = run };
