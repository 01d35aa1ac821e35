#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

const char *rota_code_name(int code)
{
	static const char *const names[] = {
		[ROTA_OK] = "OK",
		[ROTA_CANCELLED] = "CANCELLED",
		[ROTA_INVALID_ARGUMENT] = "INVALID_ARGUMENT",
		[ROTA_DEADLINE_EXCEEDED] = "DEADLINE_EXCEEDED",
		[ROTA_NOT_FOUND] = "NOT_FOUND",
		[ROTA_ALREADY_EXISTS] = "ALREADY_EXISTS",
		[ROTA_PERMISSION_DENIED] = "PERMISSION_DENIED",
		[ROTA_RESOURCE_EXHAUSTED] = "RESOURCE_EXHAUSTED",
		[ROTA_FAILED_PRECONDITION] = "FAILED_PRECONDITION",
		[ROTA_ABORTED] = "ABORTED",
		[ROTA_UNIMPLEMENTED] = "UNIMPLEMENTED",
		[ROTA_INTERNAL] = "INTERNAL",
		[ROTA_UNAVAILABLE] = "UNAVAILABLE",
	};

	return (size_t)code < ROTA_COUNT(names) && names[code] ? names[code] : "UNKNOWN";
}

const char *rota_version(void)
{
	return PACKAGE_VERSION;
}

static int code_of_errno(int errnum)
{
	switch (errnum) {
	case ENOENT:
		return ROTA_NOT_FOUND;
	case EACCES:
	case EPERM:
		return ROTA_PERMISSION_DENIED;
	case EAGAIN:
	case EFBIG:
	case EMFILE:
	case ENFILE:
	case ENOBUFS:
	case ENOMEM:
	case ENOSPC:
		return ROTA_RESOURCE_EXHAUSTED;
	case EISDIR:
	case ELOOP:
	case ENAMETOOLONG:
	case ENOTDIR:
		return ROTA_INVALID_ARGUMENT;
	case EPIPE:
		return ROTA_UNAVAILABLE;
	case ENOSYS:
		return ROTA_UNIMPLEMENTED;
	default:
		return ROTA_INTERNAL;
	}
}

/* Goes through a buffer, since the arguments may point into @err. */
ROTA_PRINTF(4, 0)
static void record(struct rota_error *err, int code, const char *tail, const char *format,
		   va_list arguments)
{
	char text[ROTA_MESSAGE_BYTES];

	vsnprintf(text, sizeof(text), format, arguments);
	strncat(text, tail, sizeof(text) - strlen(text) - 1);
	err->code = (enum rota_code)code;
	memcpy(err->message, text, strlen(text) + 1);
}

void rota_error_set(struct rota_error *err, int code, const char *format, ...)
{
	va_list arguments;

	if (!err)
		return;
	va_start(arguments, format);
	record(err, code, "", format, arguments);
	va_end(arguments);
}

int rota_error_set_errno(struct rota_error *err, int errnum, const char *format, ...)
{
	int code = code_of_errno(errnum);
	char scratch[96];
	char tail[128];
	va_list arguments;

	if (!err)
		return code;
	snprintf(tail, sizeof(tail), ": %s", strerror_r(errnum, scratch, sizeof(scratch)));
	va_start(arguments, format);
	record(err, code, tail, format, arguments);
	va_end(arguments);
	return code;
}

void rota_error_prefix(struct rota_error *err, const char *format, ...)
{
	va_list arguments;

	if (!err)
		return;
	va_start(arguments, format);
	record(err, (int)err->code, err->message, format, arguments);
	va_end(arguments);
}
