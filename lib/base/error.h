/* Filling in a struct rota_error. Each of these returns the code, and takes a NULL error. */
#ifndef ROTA_BASE_ERROR_H
#define ROTA_BASE_ERROR_H

#include <rota/status.h>

#include "base/compiler.h"

ROTA_COLD ROTA_PRINTF(3, 4) void rota_error_set(struct rota_error *err, int code,
						const char *format, ...);

/* A macro, so that compilers and linters see that a failure is not ROTA_OK. */
#define rota_fail(err, code, ...) (rota_error_set(err, code, __VA_ARGS__), (int)(code))

ROTA_COLD ROTA_PRINTF(3, 4) int rota_error_set_errno(struct rota_error *err, int errnum,
						     const char *format, ...);

static inline int rota_never_ok(int code)
{
	return code ? code : ROTA_INTERNAL;
}

/* Appends ": " and the text of the positive @errnum, and picks the code that suits it. */
#define rota_fail_errno(err, errnum, ...) \
	rota_never_ok(rota_error_set_errno(err, errnum, __VA_ARGS__))

#define rota_fail_memory(err) rota_fail(err, ROTA_RESOURCE_EXHAUSTED, "out of memory")

/* Puts context, such as "graph.yaml:3: ", before the message. */
ROTA_COLD ROTA_PRINTF(2, 3) void rota_error_prefix(struct rota_error *err, const char *format, ...);

/* Passes on a failure that was recorded earlier. */
#define rota_fail_as(err, cause) \
	rota_fail(err, rota_never_ok((cause)->code), "%s", (cause)->message)

#endif
