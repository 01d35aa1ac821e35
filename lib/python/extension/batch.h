/* A stage's batch, as Python sees it. */
#ifndef ROTA_PYTHON_BATCH_H
#define ROTA_PYTHON_BATCH_H

#include <rota/stage.h>

#include "base/list.h"
#include "python/extension/binding.h"

/* Python may hold one for any time. The GIL guards every field. */
struct batch {
	PyObject ob_base;
	struct rota_batch *raw; /* NULL once it is done */
	const struct rota_stage_config *config;
	PyThreadState *runner;	/* during run and resume, the worker's thread; else NULL */
	PyObject *rest;		/* while it is left for later, what resume calls */
	struct rota_list place; /* meanwhile, among its stage's */
};

struct batch *batch_new(struct rota_batch *raw, const struct rota_stage_config *config);

#endif
