/* The hosts that mpirun or srun has started this process among. Each PMIx rank is a host. */
#ifndef ROTA_NET_PMIX_H
#define ROTA_NET_PMIX_H

#include <stdbool.h>
#include <stdlib.h>

#include <rota/job.h>

static inline bool rota_pmix_is_present(void)
{
	return getenv("PMIX_NAMESPACE") && getenv("PMIX_RANK");
}

/*
 * Loads PMIx, which starts a thread, and asks it. Call it once, if PMIx is present. The process's
 * children will not find it so.
 */
int rota_pmix_open(struct rota_hosts *out, struct rota_error *err);

/* A launcher ends the other hosts' processes if one exits without this. It may be called twice. */
void rota_pmix_close(void);

#endif
