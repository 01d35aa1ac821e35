#include "tools/bench/progress.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"

void bench_progress_clear(void)
{
	if (isatty(STDERR_FILENO))
		fputs("\r\033[K", stderr);
}

void bench_progress_show(const struct bench_progress *progress, const char *activity)
{
	static const char bar[] = "####################";
	const int width = sizeof(bar) - 1;

	bench_progress_clear();
	if (isatty(STDERR_FILENO))
		fprintf(stderr, "[%-*.*s] %zu/%zu, %" PRId64 " s: %.36s ", width,
			(int)(width * progress->done / progress->total), bar, progress->done,
			progress->total, (rota_now_ns() - progress->began_ns) / ROTA_SECOND,
			activity);
}
