/* A collective with the arrays that it works on. */
#ifndef ROTA_PYTHON_OPERATION_H
#define ROTA_PYTHON_OPERATION_H

#include "python/extension/view.h"

struct operation {
	struct rota_collective collective;
	struct view in; /* of nothing, if the two are one array */
	struct view out;
	bool in_place;
};

/*
 * From (kind, input, output, reduction, root or destinations), for @group_size ranks. @memory is 0
 * or VIEW_DEVICE, and @destinations has room for ROTA_MAX_DEVICES. Close it in any case.
 */
bool operation_read(struct operation *operation, PyObject *const *args, Py_ssize_t count,
		    unsigned group_size, enum view_flags memory, uint32_t *destinations);

void operation_close(struct operation *operation);

/* Brings a copy of its input up to date. It needs no GIL. */
void operation_load(const struct operation *operation);

/* From a sequence of at most ROTA_MAX_DEVICES numbers, in which None is ROTA_NO_RANK. */
bool read_ranks(PyObject *sequence, unsigned *ranks, unsigned *count);

#endif
