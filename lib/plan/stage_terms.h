/* What a graph states of a stage, in the form that its plan keeps too. */
#ifndef ROTA_PLAN_STAGE_TERMS_H
#define ROTA_PLAN_STAGE_TERMS_H

#include <rota/stage.h>

struct rota_stage_terms {
	/* These three are offsets in the text of the stages. */
	uint32_t source;
	uint32_t folder;
	uint32_t options; /* key, value, key, value, each ending with NUL */
	uint32_t option_count;
	uint32_t max_batch;
	uint32_t delay_us;
	uint8_t kind; /* enum rota_stage_kind */
	uint8_t stacks;
	uint8_t on_host; /* even on a GPU worker */
	uint8_t unused;
};

/* Fills in what describe is given. Free its options afterwards. False if memory ran out. */
bool rota_stage_config_init(struct rota_stage_config *config, const char *name,
			    const struct rota_stage_terms *terms, const char *text);

/* Makes an error of what user code returned and wrote, whatever that was. Returns its code. */
int rota_stage_adopt_error(int rc, struct rota_error *err);

#endif
