#include "topology/strengths.h"

#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/error.h"
#include "topology/links.h"

struct findings {
	struct rota_error error;
	struct rota_strengths strengths;
};

static uint32_t strength_of(struct rota_link link)
{
	return (uint32_t)(ROTA_LINK_UNKNOWN - link.kind + link.megabytes_per_second);
}

int rota_strengths_survey(struct rota_strengths *out, struct rota_error *err)
{
	struct rota_gpu_list list;
	struct rota_machine machine;
	struct rota_error why_none;

	/* First, since it forks and hwloc's plug-ins may start threads. */
	if (rota_gpus_list(&list, &why_none))
		list.count = 0;

	int rc = rota_machine_load(ROTA_MACHINE_LINKS, &machine, err);

	if (rc)
		return rc;
	if (!hwloc_topology_is_thissystem(machine.topology))
		rota_gpus_of_topology(&machine, &list);
	for (unsigned a = 0; a < list.count; a++)
		for (unsigned b = 0; b < a; b++)
			out->between[a][b] = out->between[b][a] = strength_of(rota_link_between(
				&machine, list.gpus[a].pci_bus_id, list.gpus[b].pci_bus_id));
	rota_machine_unload(&machine);
	return ROTA_OK;
}

int rota_strengths_send(int socket, struct rota_error *err)
{
	struct findings findings = { 0 };

	rota_strengths_survey(&findings.strengths, &findings.error);
	if (TEMP_FAILURE_RETRY(send(socket, &findings, sizeof(findings), MSG_NOSIGNAL)) < 0)
		return rota_fail_errno(err, errno, "cannot send the links between GPUs");
	return ROTA_OK;
}

int rota_strengths_receive(int socket, struct rota_strengths *out, struct rota_error *err)
{
	struct findings findings;

	if (TEMP_FAILURE_RETRY(recv(socket, &findings, sizeof(findings), 0)) != sizeof(findings))
		return rota_fail(err, ROTA_INTERNAL,
				 "the survey of the links between GPUs ended without an answer");
	*out = findings.strengths;
	return findings.error.code ? rota_fail_as(err, &findings.error) : ROTA_OK;
}
