/* What the rota command needs of a job's owner, beyond the public API. */
#ifndef ROTA_SUPERVISOR_JOB_H
#define ROTA_SUPERVISOR_JOB_H

#include <rota/job.h>

/* As supervisor and workers. Otherwise that is $ROTA_PROGRAM, or the one that was installed. */
void rota_job_use_this_program(void);

void rota_job_invent_name(char name[ROTA_MAX_JOB_NAME + 1]);

#endif
