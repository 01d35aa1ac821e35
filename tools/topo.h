/* What rota topo finds out, between the file that gathers it and those that print it. */
#ifndef ROTA_TOOLS_TOPO_H
#define ROTA_TOOLS_TOPO_H

#include <rota/job.h>

#include "topology/links.h"
#include "topology/placement.h"

struct rota_survey {
	struct rota_machine machine;
	bool this_host; /* not a recording or a synthetic machine */
	struct rota_gpu_list gpus;
	struct rota_error why_no_gpus;
	unsigned worker_count;
	struct rota_device_id devices[ROTA_MAX_DEVICES];
	struct rota_placement placements[ROTA_MAX_DEVICES];
	char reactor[256];
	double quota_cores;
	const char *waiting; /* "spin", "yield" or "sleep" */
	char waiting_reason[160];
};

void rota_survey_print_text(const struct rota_survey *survey);
void rota_survey_print_json(const struct rota_survey *survey);

#endif
