#include "tests/support/suite.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
	AUTOMAKE_SKIP = 77
};

void suite_skip(const char *reason)
{
	printf("skipped: %s\n", reason);
	exit(AUTOMAKE_SKIP);
}

const char *suite_shared_folder(void)
{
	const char *folder = getenv("ROTA_SHARED");

	return folder && access(folder, R_OK) == 0 ? folder : NULL;
}

void suite_unexpected(int found, int code, const char *substring, const struct rota_error *err,
		      const char *call, const char *file, int line)
{
	if (found == ROTA_OK)
		_ck_assert_failed(file, line, call, "%s succeeded; expected %s \"%s\"", call,
				  rota_code_name(code), substring);
	_ck_assert_failed(file, line, call, "%s returned %s with %s \"%.*s\"; expected %s \"%s\"",
			  call, rota_code_name(found), rota_code_name((int)err->code),
			  ROTA_MESSAGE_BYTES, err->message, rota_code_name(code), substring);
}

int main(void)
{
	SRunner *runner;
	bool passed;

	setenv("CK_DEFAULT_TIMEOUT", "60", 0);
	setenv("ROTA_PROGRAM", DEFAULT_PROGRAM, 0);
	setenv("ROTA_SOURCE", DEFAULT_SOURCE, 0);
	setenv("ROTA_SHARED", DEFAULT_SHARED, 0);
	runner = srunner_create(test_suite());
	srunner_run_all(runner, CK_ENV);
	passed = !srunner_ntests_failed(runner);
	srunner_free(runner);
	return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
