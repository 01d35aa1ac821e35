/* Under mpirun or srun: the launchers of a job's hosts, which stand for --nnodes and the rest. */
#ifndef ROTA_LAUNCH_HOSTS_H
#define ROTA_LAUNCH_HOSTS_H

#include "tools/launch/options.h"

/* Fills in @options' hosts, nodes, master's address and run id, unless the flags give the nodes. */
int launch_hosts_find(struct launch_options *options, struct rota_error *err);

/* Replaces each host's *@port with the leader's. */
int launch_hosts_share_port(const struct launch_options *options, unsigned *port,
			    struct rota_error *err);

#endif
