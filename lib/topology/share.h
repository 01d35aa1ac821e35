/* Sharing a machine's cores among workers. It asks nothing of the host that it runs on. */
#ifndef ROTA_TOPOLOGY_SHARE_H
#define ROTA_TOPOLOGY_SHARE_H

#include "topology/machine.h"
#include "topology/placement.h"

/*
 * Places @count workers on the allowed CPUs. @pci_bus_ids has each worker's GPU, or NULL for a
 * worker without one. A positive @quota_cores is divided among them, and limits core_count.
 */
int rota_share_cores(const struct rota_machine *machine, const char *const *pci_bus_ids,
		     unsigned count, double quota_cores, struct rota_placement *out,
		     struct rota_error *err);

#endif
