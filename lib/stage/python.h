/*
 * Python stages. The worker of a device that has one is the user's Python, in which the rota
 * package supplies the stage's table. Any other process can only ask a Python to describe it.
 */
#ifndef ROTA_STAGE_PYTHON_H
#define ROTA_STAGE_PYTHON_H

#include <rota/stage.h>

/* For the package to call before it enters the worker's loop. */
void rota_python_stage_host(const struct rota_stage_ops *ops);

const struct rota_stage_ops *rota_python_stage_ops(void);

#endif
