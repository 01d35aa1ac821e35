/* How every rota call reports failure: a code, and a message that names the cause. */
#ifndef ROTA_STATUS_H
#define ROTA_STATUS_H

#define ROTA_API __attribute__((visibility("default")))

#ifdef __cplusplus
extern "C" {
#endif

/* The numbers are gRPC's. */
enum rota_code {
	ROTA_OK = 0,
	ROTA_CANCELLED = 1,
	ROTA_INVALID_ARGUMENT = 3,
	ROTA_DEADLINE_EXCEEDED = 4,
	ROTA_NOT_FOUND = 5,
	ROTA_ALREADY_EXISTS = 6,
	ROTA_PERMISSION_DENIED = 7,
	ROTA_RESOURCE_EXHAUSTED = 8,
	ROTA_FAILED_PRECONDITION = 9,
	ROTA_ABORTED = 10,
	ROTA_UNIMPLEMENTED = 12,
	ROTA_INTERNAL = 13,
	ROTA_UNAVAILABLE = 14,
};

enum {
	ROTA_MESSAGE_BYTES = 1020
};

/* Calls return the code and, on failure only, fill the error if it is not NULL. */
struct rota_error {
	enum rota_code code;
	char message[ROTA_MESSAGE_BYTES];
};

/** The code's name without its prefix, such as "CANCELLED". */
ROTA_API const char *rota_code_name(int code);

/** The library's release, such as "0.1.0". */
ROTA_API const char *rota_version(void);

#ifdef __cplusplus
}
#endif
#endif
