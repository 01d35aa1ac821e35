#include "tests/support/suite.h"

#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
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

#ifdef __SANITIZE_ADDRESS__
/* No test sees how a worker or a supervisor exits, but they all share this standard error. */
static bool run_tests(SRunner *runner)
{
	int original = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0);
	FILE *log = fdopen(memfd_create("stderr", MFD_CLOEXEC), "a+");
	bool clean = true;
	char line[512];

	if (!log || dup2(fileno(log), STDERR_FILENO) < 0)
		return false;
	srunner_run_all(runner, CK_ENV);
	dup2(original, STDERR_FILENO);
	close(original);
	rewind(log);
	while (fgets(line, sizeof(line), log)) {
		fputs(line, stderr);
		if (strstr(line, "ERROR: AddressSanitizer") ||
		    strstr(line, "ERROR: LeakSanitizer") || strstr(line, ": runtime error: "))
			clean = false;
	}
	fclose(log);
	return clean && !srunner_ntests_failed(runner);
}
#else
static bool run_tests(SRunner *runner)
{
	srunner_run_all(runner, CK_ENV);
	return !srunner_ntests_failed(runner);
}
#endif

int main(void)
{
	SRunner *runner;
	bool passed;

	setenv("CK_DEFAULT_TIMEOUT", "60", 0);
	setenv("ROTA_PROGRAM", DEFAULT_PROGRAM, 0);
	setenv("ROTA_SOURCE", DEFAULT_SOURCE, 0);
	setenv("ROTA_SHARED", DEFAULT_SHARED, 0);
	runner = srunner_create(test_suite());
	passed = run_tests(runner);
	srunner_free(runner);
	return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
