/* Where rota_job_start() finds the program that is a job's supervisor and workers. */
#ifndef ROTA_SUPERVISOR_JOB_H
#define ROTA_SUPERVISOR_JOB_H

/* For the rota command itself. Otherwise it is $ROTA_PROGRAM, or the one that was installed. */
void rota_job_use_this_program(void);

#endif
