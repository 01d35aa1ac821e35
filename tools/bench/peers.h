/* The systems that rota is timed beside, and how each is started. */
#ifndef ROTA_BENCH_PEERS_H
#define ROTA_BENCH_PEERS_H

#include <limits.h>

#include <rota/status.h>

#include "tools/bench/bench.h"

extern const struct bench_peer *const bench_mpi_peers[];
extern const struct bench_peer *const bench_mpi_tcp_peers[]; /* for two_hosts.h */
extern const struct bench_peer *const bench_gloo_peers[];
extern const struct bench_peer *const bench_tbb_peers[];
extern const struct bench_peer *const bench_mpi_launchers[];
extern const struct bench_peer *const bench_torch_launchers[];
extern const struct bench_peer *const bench_ray_peers[];
extern const struct bench_peer *const bench_tensorflow_peers[];

/* It takes the name of the backend. */
extern const struct bench_peer bench_torch;

/*
 * A launcher for a peer that probes the network or leaves files. In namespaces of their own, with
 * no network, its processes and files vanish with the first process, however that ends.
 */
extern const char *const bench_isolated[];

struct bench_command_line {
	const char *words[64]; /* ends with NULL, and points into the two below */
	char path[PATH_MAX];
	char python[PATH_MAX];
};

/* Returns ROTA_UNAVAILABLE if the peer was not built. */
int bench_peer_command_line(const struct bench_peer *peer, const char *work,
			    struct bench_command_line *out, struct rota_error *err);

#endif
