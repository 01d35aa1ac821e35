/* rota serve beside Triton: the same client sends both the same bytes. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tools/bench/http_load.h"
#include "tools/bench/peers.h"
#include "tools/bench/process.h"

enum {
	SMALL_BYTES = 16 * sizeof(float)
};

static _Noreturn void become_server(int announcements)
{
	static const char graph[] = "name: negate\n"
				    "inputs: [{name: x, dtype: float32, shape: [-1]}]\n"
				    "outputs: {y: {Neg: x}}\n";
	const int file = memfd_create("graph", MFD_CLOEXEC);

	if (write(file, graph, strlen(graph)) > 0 && dup2(file, STDIN_FILENO) >= 0 &&
	    dup2(announcements, STDOUT_FILENO) >= 0)
		execl("/proc/self/exe", "rota", "serve", "/dev/stdin", "--http", "0", NULL);
	_exit(EXIT_FAILURE);
}

static int serve_with(const char *kind)
{
	char line[256] = "";
	int ends[2];

	if (pipe(ends))
		return bench_give_up("cannot make a pipe");

	const pid_t server = bench_fork(SIGKILL);

	if (server == 0)
		become_server(ends[1]);
	close(ends[1]);

	const char *port = read(ends[0], line, sizeof(line) - 1) > 0 ? strrchr(line, ':') : NULL;
	const int status = port ? bench_serve_http((int)strtol(port + 1, NULL, 10), kind)
				: bench_give_up("rota serve did not start");

	if (server > 0 && kill(server, SIGTERM) == 0)
		waitpid(server, NULL, 0);
	return status;
}

static int serve_json(void)
{
	return serve_with("json");
}

static int serve_binary(void)
{
	return serve_with("binary");
}

static int serve_burst(void)
{
	return serve_with("burst");
}

static const struct bench_peer triton = {
	.name = "Triton",
	.file = "peer_triton.py",
	.launcher = bench_isolated,
	.python = true,
	.module = "pytriton",
};

static const struct bench_peer *const peers[] = { &triton, NULL };

static const struct bench_target twice = {
	"2x Triton at p50 and p99",
	{ { BENCH_P50, .peers = 1.0 / 2 }, { BENCH_P99, .peers = 1.0 / 2 } },
};

#define ROW(row_name, kind, units)                                            \
	.name = row_name, .group = "http", .unit = "request", .peers = peers, \
	.rota = { "rota", serve_##kind, units }, .peer_work = #kind
#define SIZES(least, most)                         \
	.min_bytes = (least), .max_bytes = (most), \
	.schedule = { .rounds = 9, .samples = 100, .units_per_sample = 1, .shrinks = true }

const struct bench bench_http_rows[] = {
	{ ROW("http", json, 1), .min_bytes = SMALL_BYTES, .target = &twice,
	  .schedule = { .rounds = 15, .samples = 1000, .units_per_sample = 1 } },
	{ ROW("http_clients", burst, BENCH_HTTP_BURST), .min_bytes = SMALL_BYTES, .target = &twice,
	  .schedule = { .rounds = 9, .samples = 4, .units_per_sample = BENCH_HTTP_BURST } },
	{ ROW("http_json", json, 1), SIZES(4 << 10, 1 << 20) },
	{ ROW("http_binary", binary, 1), SIZES(4 << 10, 16 << 20) },
	{ 0 },
};
