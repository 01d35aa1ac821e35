#include "plan/stage_terms.h"

#include <stdlib.h>
#include <string.h>

#include "base/error.h"

static const char *take_string(const char **text)
{
	const char *string = *text;

	*text += strlen(string) + 1;
	return string;
}

bool rota_stage_config_init(struct rota_stage_config *config, const char *name,
			    const struct rota_stage_terms *terms, const char *text)
{
	struct rota_stage_option *options = calloc(terms->option_count + 1, sizeof(*options));
	const char *next = text + terms->options;

	*config = (struct rota_stage_config){
		.name = name,
		.source = text + terms->source,
		.folder = text + terms->folder,
		.options = options,
		.option_count = terms->option_count,
		.gpu = -1,
	};
	for (uint32_t i = 0; options && i < terms->option_count; i++) {
		options[i].key = take_string(&next);
		options[i].value = take_string(&next);
	}
	return options != NULL;
}

int rota_stage_adopt_error(int rc, struct rota_error *err)
{
	if (!rc)
		return ROTA_OK;
	err->message[ROTA_MESSAGE_BYTES - 1] = '\0';
	if (!*err->message)
		rota_error_set(err, rc, "it returned %d, with no message", rc);
	err->code = rc > 0 && rc <= ROTA_UNAVAILABLE ? rc : ROTA_INTERNAL;
	return rota_never_ok(err->code);
}
