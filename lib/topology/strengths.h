/* How strongly each pair of this host's GPUs is linked. */
#ifndef ROTA_TOPOLOGY_STRENGTHS_H
#define ROTA_TOPOLOGY_STRENGTHS_H

#include "topology/gpus.h"

struct rota_strengths {
	/* By ordinal. The more the stronger: any NVLink, by its bandwidth, then the paths of PCIe.
	 */
	uint32_t between[ROTA_MAX_GPUS][ROTA_MAX_GPUS];
};

/* Fills in a zeroed @out. GPUs that cannot be found have no links, which is no error. */
typedef int rota_survey_fn(struct rota_strengths *out, struct rota_error *err);

/* Asks the driver and hwloc. The caller must have no other threads, and not have used CUDA. */
rota_survey_fn rota_strengths_survey;

/* For a caller that cannot: one process surveys and sends, and the other waits for the result. */
int rota_strengths_send(int socket, struct rota_error *err);
int rota_strengths_receive(int socket, struct rota_strengths *out, struct rota_error *err);

#endif
