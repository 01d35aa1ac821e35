/*
 * Making one call of one process fail. The linker sends the calls of calls.h here, in the test and
 * in its own build of the rota command. All their processes share one script.
 */
#ifndef ROTA_TESTS_FAULTS_SHORTAGE_SHORTAGE_H
#define ROTA_TESTS_FAULTS_SHORTAGE_SHORTAGE_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#define SHORTAGE_VARIABLE "ROTA_TEST_SHORTAGE_SCRIPT" /* its path */

enum role {
	ROLE_BYSTANDER,	 /* the test's own calls never fail */
	ROLE_OWNER,	 /* or the command that the user runs, and its forks */
	ROLE_SUPERVISOR, /* with the keeper, and workers until they exec */
	ROLE_WORKER_0,
	ROLE_WORKER_1,
	ROLE_CLIENT,
	ROLE_RANK_0,
	ROLE_RANK_1,
	ROLE_END,
};

enum call {
#define CALL(name, ...) CALL_##name,
#define ODD_CALL CALL
#include "tests/faults/shortage/calls.h"
#undef ODD_CALL
#undef CALL
	CALL_END
};

struct shortage {
	enum role role;
	enum call call;
	unsigned number; /* of that role's calls of that function, from 1; 0 for no shortage */
	bool lasts;	 /* for a while, all of the role's calls that fail with the same errno do */
};

extern struct shortage_script {
	struct shortage shortage;
	_Atomic int64_t began_ns; /* 0 until the call has failed */
	_Atomic bool is_over;
	_Atomic bool has_crashed; /* any process; under ASan, or leaked */
	_Atomic unsigned counts[ROLE_END][CALL_END];
} * script;

extern const struct call_def {
	const char *name;
	int errnum;
} call_defs[CALL_END];

/* Of this process. */
extern _Atomic enum role role;

/* Maps the script that SHORTAGE_VARIABLE names. */
void shortage_join(void);

#endif
