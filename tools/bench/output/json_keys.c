#include "tools/bench/output/json_keys.h"

#include "tools/bench/row.h"

#define KEY(owner, name, type, member)                                  \
	{                                                               \
		name, BENCH_KEY_##type, offsetof(struct owner, member), \
			sizeof(((struct owner *)0)->member)             \
	}
#define ROW(name, type, member) KEY(bench_row, name, type, member)
#define FIGURE(name, type, member) KEY(bench_figure, name, type, member)
#define FACT(name, fact) KEY(bench_machine, name, TEXT, facts[fact])

const struct bench_key bench_row_keys[] = {
	ROW("name", TEXT, name),
	ROW("bytes", COUNT, point.bytes),
	ROW("p50_ns", NUMBER, rota.ns[BENCH_P50]),
	ROW("p99_ns", NUMBER, rota.ns[BENCH_P99]),
	ROW("p999_ns", NUMBER, rota.ns[BENCH_P999]),
	ROW("max_ns", NUMBER, rota.ns[BENCH_MAXIMUM]),
	ROW("cpu_ns", NUMBER, rota.cpu_ns),
	ROW("rate", COUNT, point.rate),
	ROW("poisson", FLAG, point.poisson),
	ROW("parked", FLAG, parked),
	ROW("unit", TEXT, unit),
	ROW("units_per_sample", WHOLE, units_per_sample),
	ROW("samples", COUNT, samples),
	ROW("speedup", NUMBER, speedup),
	ROW("of_limit", NUMBER, of_limit),
	ROW("target", TEXT, target),
	ROW("met", VERDICT, verdict),
	ROW("command", TEXT, command),
	ROW("cache_line_ns", NUMBER, cache_line_ns),
	ROW("percentiles_ns", CURVE, rota.curve_ns),
	ROW("rounds_p50_ns", ROUNDS, rota.rounds_ns),
	ROW("floor", FIGURE, floor),
	ROW("best_peer", FIGURE, best_peer),
	ROW("peers", PEERS, peers),
	{ 0 },
};

const struct bench_key bench_figure_keys[] = {
	FIGURE("name", TEXT, name),
	FIGURE("version", TEXT, version),
	FIGURE("p50_ns", NUMBER, ns[BENCH_P50]),
	FIGURE("p99_ns", NUMBER, ns[BENCH_P99]),
	FIGURE("p999_ns", NUMBER, ns[BENCH_P999]),
	FIGURE("max_ns", NUMBER, ns[BENCH_MAXIMUM]),
	FIGURE("cpu_ns", NUMBER, cpu_ns),
	FIGURE("percentiles_ns", CURVE, curve_ns),
	FIGURE("rounds_p50_ns", ROUNDS, rounds_ns),
	{ 0 },
};

const struct bench_key bench_machine_keys[] = {
	FACT("cpu", BENCH_CPU),
	FACT("topology", BENCH_TOPOLOGY),
	FACT("cpus_used", BENCH_CPUS_USED),
	FACT("system", BENCH_SYSTEM),
	FACT("release", BENCH_RELEASE),
	FACT("date", BENCH_DATE),
	{ 0 },
};
