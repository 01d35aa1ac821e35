#include "tools/count.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "tools/command.h"

enum {
	SECONDS_IN_A_YEAR = 365 * 24 * 3600
};

int rota_command_count(const char *option, const char *text, uint64_t limit, uint64_t *out)
{
	/* strtoull() alone would take signs and spaces. It gives its maximum for an overflow. */
	uint64_t count = text[strspn(text, "0123456789")] ? 0 : strtoull(text, NULL, 10);

	if (count < 1 || count > limit)
		return rota_command_misuse("%s takes a whole number from 1 to %" PRIu64
					   ", not '%s'",
					   option, limit, text);
	*out = count;
	return ROTA_EXIT_OK;
}

int rota_command_seconds(const char *option, const char *text, int64_t *out_ns)
{
	uint64_t seconds = 0;
	int status = rota_command_count(option, text, SECONDS_IN_A_YEAR, &seconds);

	*out_ns = (int64_t)seconds * ROTA_SECOND;
	return status;
}
