/*
 * A job's hosts, from the list of its devices. A task is a host, and SYSTEM:0 is the device that
 * stands for it. Every failure is ROTA_INVALID_ARGUMENT, except for lack of memory.
 */
#ifndef ROTA_TOPOLOGY_HOSTS_H
#define ROTA_TOPOLOGY_HOSTS_H

#include "base/array.h"
#include "topology/device_name.h"

/* Full names. A zeroed list is empty; free() its items. */
typedef ROTA_ARRAY(struct rota_device_name) rota_device_list;

/*
 * Completes @spec to the SYSTEM device that it matches with the lowest replica and task. A spec of
 * another type, or with no match, or with matches in several jobs, is refused and left alone.
 */
int rota_find_system_device(const rota_device_list *devices, struct rota_device_name *spec,
			    struct rota_error *err);

/*
 * Fills the empty @hosts with each SYSTEM:0 of @spec's job, or of any job if it has none, in order
 * of task. There must be some, of one job and one replica.
 */
int rota_find_hosts(const rota_device_list *devices, const struct rota_device_name *spec,
		    rota_device_list *hosts, struct rota_error *err);

/*
 * Fills the empty @table with a row for each of @hosts: its devices of @type, in order of id. The
 * rows must be of one length, which may be 0. A device's global id is its place in the table.
 */
int rota_find_host_devices(const rota_device_list *devices, const rota_device_list *hosts,
			   const char *type, rota_device_list *table, struct rota_error *err);

/* The name of a device of @host, a name whose type and id play no part. */
struct rota_device_name rota_device_on_host(const struct rota_device_name *host, const char *type,
					    uint32_t id);

#endif
