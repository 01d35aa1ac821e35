/*
 * How the supervisors of a job's hosts meet. Each gives its owner a card, which says what it has
 * been asked to run and where it is on the net. The owners gather the cards, by PMIx or a store,
 * and hand them all back. Every supervisor then judges the same cards, and so comes to one verdict.
 */
#ifndef ROTA_SUPERVISOR_MEETING_H
#define ROTA_SUPERVISOR_MEETING_H

#include <rota/job.h>

struct rota_supervisor;

static inline bool rota_hosts_are_several(const struct rota_hosts *hosts)
{
	return hosts && hosts->count > 1;
}

/* An owner calls one of these two for each job, or the other hosts would wait for it. */

/* @socket leads to a supervisor that has been sent its ROTA_PACKET_START. */
int rota_meeting_attend(const struct rota_hosts *hosts, int socket, struct rota_error *err);
void rota_meeting_decline(const struct rota_hosts *hosts, const struct rota_error *cause);

/* For a supervisor whose board has been laid out. It has a channel to each other host after it. */
int rota_supervisor_meet(struct rota_supervisor *supervisor, struct rota_error *err);

#endif
