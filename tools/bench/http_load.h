/*
 * A KServe client, for any server whose model "negate" gives y = -x for a float32 vector x.
 * Like most clients, it sleeps while it waits.
 */
#ifndef ROTA_BENCH_HTTP_LOAD_H
#define ROTA_BENCH_HTTP_LOAD_H

enum {
	BENCH_HTTP_CLIENTS = 64,
	BENCH_HTTP_BURST = 1024,
};

/*
 * Serves the harness, against @port of the loopback address. Returns an exit status. @kind is
 * "json" or "binary" for one request a call, or "burst" for that many in JSON over those clients.
 */
int bench_serve_http(int port, const char *kind);

#endif
