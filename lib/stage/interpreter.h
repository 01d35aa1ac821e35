/* The user's Python, as a program. */
#ifndef ROTA_STAGE_INTERPRETER_H
#define ROTA_STAGE_INTERPRETER_H

#include <limits.h>
#include <stddef.h>

#include <rota/status.h>

/* What rota_job_set_python() was given, or NULL. */
const char *rota_python_chosen(void);

/* That one, else $PYTHON_EXEC, else the python3 on the PATH. */
int rota_python_find(char path[PATH_MAX], struct rota_error *err);

/*
 * Runs it with @arguments, which end with NULL, and gives all that it has written to standard
 * output, for the caller to free. Its standard error is the caller's.
 */
int rota_python_ask(const char *const *arguments, char **answer, struct rota_error *err);

/* Adds to @err, about a Python that has ended without a word, what it most likely lacks. */
void rota_python_add_advice(struct rota_error *err);

#endif
