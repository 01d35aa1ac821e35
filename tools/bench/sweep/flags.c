/* nccl-tests' flags. */
#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <rota/job.h>

#include "base/nearest.h"
#include "tools/bench/collective_work.h"
#include "tools/bench/sweep/sweep.h"
#include "tools/command.h"
#include "tools/count.h"

#define MOST_BYTES (UINT64_C(64) << 30)

const char *const bench_sweep_type_names[ROTA_DTYPE_END] = {
	[ROTA_INT8] = "int8",	      [ROTA_INT16] = "int16",	[ROTA_INT32] = "int32",
	[ROTA_INT64] = "int64",	      [ROTA_UINT8] = "uint8",	[ROTA_UINT16] = "uint16",
	[ROTA_UINT32] = "uint32",     [ROTA_UINT64] = "uint64", [ROTA_FLOAT16] = "half",
	[ROTA_BFLOAT16] = "bfloat16", [ROTA_FLOAT32] = "float", [ROTA_FLOAT64] = "double",
};

const char *const bench_sweep_reduction_names[ROTA_REDUCTION_END] = { "sum", "prod", "min", "max",
								      "avg" };

struct bench_sweep bench_sweep_defaults(void)
{
	return (struct bench_sweep){
		.min_bytes = 32 << 20,
		.max_bytes = 32 << 20,
		.step_bytes = 1 << 20,
		.step_factor = 1,
		.iterations = 20,
		.warm_ups = 1,
		.check = 1,
		.dtype = ROTA_FLOAT32,
		.reduction = ROTA_SUM,
	};
}

static int read_size(const char *flag, const char *text, uint64_t *out)
{
	static const char units[] = "KMG";
	char *end;
	double size = strtod(text, &end);
	const char *unit = *end ? strchr(units, toupper((unsigned char)*end)) : NULL;

	if (unit) {
		size *= (double)(1 << 10 * (unit - units + 1));
		end++;
	}
	if (!isdigit((unsigned char)*text) || *end || size < 1 || size > MOST_BYTES)
		return rota_command_misuse(
			"%s takes a size from 1 to 64G, such as 512 or 8K, not '%s'", flag, text);
	*out = (uint64_t)size;
	return ROTA_EXIT_OK;
}

static int read_from_zero(const char *flag, const char *text, uint64_t limit, uint64_t *out)
{
	*out = 0;
	return strcmp(text, "0") == 0 ? ROTA_EXIT_OK : rota_command_count(flag, text, limit, out);
}

/* nccl-tests' name for it, rota's, or "all". */
static int read_name(const char *flag, const char *text, const char *const *names,
		     const char *const *own_names, unsigned count, int *out)
{
	struct rota_nearest search = { .word = text };

	*out = BENCH_SWEEP_ALL;
	for (unsigned i = 0; i < count; i++) {
		if (!names[i])
			continue;
		if (strcmp(text, names[i]) == 0 || strcmp(text, own_names[i]) == 0)
			*out = (int)i;
		rota_nearest_consider(&search, names[i]);
	}
	if (*out != BENCH_SWEEP_ALL || strcmp(text, "all") == 0)
		return ROTA_EXIT_OK;
	return rota_command_misuse("%s does not take '%s'%s", flag, text,
				   rota_nearest_hint(&search).text);
}

static int read_root(const char *text, int *out)
{
	uint64_t root = 0;
	bool all = strcmp(text, "all") == 0;
	int status = all ? ROTA_EXIT_OK : read_from_zero("-r", text, ROTA_MAX_DEVICES - 1, &root);

	*out = all ? BENCH_SWEEP_ALL : (int)root;
	return status;
}

int bench_sweep_set(struct bench_sweep *sweep, int letter, const char *text)
{
	const char flag[] = { '-', (char)letter, '\0' };

	sweep->wanted = true;
	switch (letter) {
	case 'b':
		return read_size(flag, text, &sweep->min_bytes);
	case 'e':
		return read_size(flag, text, &sweep->max_bytes);
	case 'i':
		return read_size(flag, text, &sweep->step_bytes);
	case 'f':
		return rota_command_count(flag, text, 1 << 20, &sweep->step_factor);
	case 't':
		return rota_command_count(flag, text, ROTA_MAX_DEVICES, &sweep->threads);
	case 'g':
		return rota_command_count(flag, text, ROTA_MAX_DEVICES, &sweep->gpus);
	case 'n':
		return rota_command_count(flag, text, BENCH_SWEEP_MAX_ITERATIONS,
					  &sweep->iterations);
	case 'w':
		return read_from_zero(flag, text, BENCH_SWEEP_MAX_ITERATIONS, &sweep->warm_ups);
	case 'c':
		return read_from_zero(flag, text, BENCH_SWEEP_MAX_ITERATIONS, &sweep->check);
	case 'd':
		return read_name(flag, text, bench_sweep_type_names, rota_dtype_names,
				 ROTA_DTYPE_END, &sweep->dtype);
	case 'o':
		return read_name(flag, text, bench_sweep_reduction_names, rota_reduction_names,
				 ROTA_REDUCTION_END, &sweep->reduction);
	default:
		return read_root(text, &sweep->root);
	}
}

unsigned bench_sweep_ranks(const struct bench_sweep *sweep)
{
	if (!sweep->threads && !sweep->gpus)
		return 2;
	return (unsigned)(ROTA_GREATER(sweep->threads, 1) * ROTA_GREATER(sweep->gpus, 1));
}

int bench_sweep_choose(struct bench_sweep *sweep, char *const *names, size_t name_count)
{
	const unsigned ranks = bench_sweep_ranks(sweep);

	if (ranks > ROTA_MAX_DEVICES)
		return rota_command_misuse("-t and -g make %u ranks; the limit is %d", ranks,
					   ROTA_MAX_DEVICES);
	if (sweep->root >= (int)ranks)
		return rota_command_misuse("-r is %d, but there are %u ranks", sweep->root, ranks);
	if (sweep->min_bytes > sweep->max_bytes)
		return rota_command_misuse("-b is %" PRIu64 ", which is more than -e, %" PRIu64,
					   sweep->min_bytes, sweep->max_bytes);
	if (!name_count)
		return rota_command_misuse(
			"name a collective for nccl-tests' flags, such as all_reduce");
	for (size_t i = 0; i < name_count; i++) {
		size_t kind =
			rota_name_index(names[i], bench_collective_names, ROTA_COLLECTIVE_KIND_END);

		if (strcmp(names[i], "collectives") == 0)
			memset(sweep->kinds, true, sizeof(sweep->kinds));
		else if (kind < ROTA_COLLECTIVE_KIND_END)
			sweep->kinds[kind] = true;
		else
			return rota_command_misuse(
				"'%s' is no collective, so it takes none of nccl-tests' flags",
				names[i]);
	}
	return ROTA_EXIT_OK;
}
