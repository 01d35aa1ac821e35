/* Where the ranks run. Local rank n is taken to use GPU n, if there is a GPU for each. */
#ifndef ROTA_LAUNCH_PINNING_H
#define ROTA_LAUNCH_PINNING_H

#include "tools/launch/options.h"
#include "topology/placement.h"

struct launch_pinning {
	bool is_near_gpus;
	struct rota_placement placements[ROTA_MAX_DEVICES];
};

int launch_pinning_choose(const struct launch_options *options, struct launch_pinning *out,
			  struct rota_error *err);

/* A line for each rank, on standard error. */
void launch_pinning_show(const struct launch_options *options,
			 const struct launch_pinning *pinning);

#endif
