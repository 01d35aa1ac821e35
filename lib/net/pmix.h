/* The hosts that mpirun or srun has started this process among. Each PMIx rank is a host. */
#ifndef ROTA_NET_PMIX_H
#define ROTA_NET_PMIX_H

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include <rota/job.h>

/* False too if the launcher is known to have started this process alone. */
static inline bool rota_pmix_is_present(void)
{
	static const char slurm[] = "slurm.pmix.";
	const char *job = getenv("PMIX_NAMESPACE");

	if (!job || !getenv("PMIX_RANK"))
		return false;

	/* Either launcher may run inside the other, and inherit its variables. */
	const char *size = getenv(strncmp(job, slurm, strlen(slurm)) == 0 ? "SLURM_STEP_NUM_TASKS"
									  : "OMPI_COMM_WORLD_SIZE");

	return !size || strcmp(size, "1") != 0;
}

/*
 * Loads PMIx, which starts a thread, and asks it. Call it once, if PMIx is present. The process's
 * children will not find it so.
 */
int rota_pmix_open(struct rota_hosts *out, struct rota_error *err);

/* A launcher ends the other hosts' processes if one exits without this. It may be called twice. */
void rota_pmix_close(void);

#endif
