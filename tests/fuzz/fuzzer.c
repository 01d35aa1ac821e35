/* libFuzzer's entry points. $FUZZ_TARGET names the target. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size_bytes);

static fuzz_fn *chosen_target(void)
{
	const char *name = getenv("FUZZ_TARGET");

	for (size_t i = 0; name && i < fuzz_target_count; i++)
		if (strcmp(name, fuzz_targets[i].name) == 0)
			return fuzz_targets[i].run;
	fputs("FUZZ_TARGET must name a folder of tests/fuzz/corpus\n", stderr);
	_Exit(2);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size_bytes)
{
	static fuzz_fn *run;

	if (!run)
		run = chosen_target();
	run((const char *)data, size_bytes);
	return 0;
}
