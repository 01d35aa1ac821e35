#include "tools/bench/catalogue.h"

#include <string.h>

#include "base/compiler.h"

/* clang-format off */
static const struct bench *const families[] = {
	bench_message_rows,
	bench_collective_rows,
	bench_graph_rows,
	bench_load_rows,
	bench_priority_rows,
	bench_trace_rows,
	bench_idle_rows,
	bench_recover_rows,
	bench_launch_rows,
	bench_python_rows,
	bench_iceoryx2_rows,
#ifdef HAVE_HTTP
	bench_http_rows,
#endif
	bench_host_rows,
	bench_gpu_rows,
};
/* clang-format on */

const struct bench *bench_nth(size_t n)
{
	for (size_t i = 0; i < ROTA_COUNT(families); i++)
		for (const struct bench *bench = families[i]; bench->name; bench++)
			if (n-- == 0)
				return bench;
	return NULL;
}

bool bench_answers_to(const struct bench *bench, const char *name)
{
	return strcmp(bench->name, name) == 0 || (bench->group && strcmp(bench->group, name) == 0);
}

bool bench_is_chosen(const struct bench *bench, char *const *names, size_t name_count)
{
	for (size_t i = 0; i < name_count; i++)
		if (bench_answers_to(bench, names[i]))
			return true;
	return name_count == 0;
}
