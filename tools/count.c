#include "tools/count.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "tools/command.h"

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
