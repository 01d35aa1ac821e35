/* What every test program shares. It defines test_suite(), and gets main() from here. */
#ifndef ROTA_TESTS_SUPPORT_SUITE_H
#define ROTA_TESTS_SUPPORT_SUITE_H

#include <check.h>
#include <string.h>

#include <rota/status.h>

/*
 * Called once, before any test. A test times out after a minute unless its case says otherwise.
 * $ROTA_PROGRAM (the built command), $ROTA_SOURCE and $ROTA_SHARED are set, under make or not.
 */
Suite *test_suite(void);

/* A suite with one case, which *@tests names. */
static inline Suite *suite_with_case(const char *name, TCase **tests)
{
	Suite *suite = suite_create(name);

	*tests = tcase_create("all");
	suite_add_tcase(suite, *tests);
	return suite;
}

/* Reports the whole program as skipped. Call it from test_suite(). */
_Noreturn void suite_skip(const char *reason);

/* The folder of reference data that is kept outside the project, or NULL if there is none. */
const char *suite_shared_folder(void);

/*
 * Both need a `struct rota_error err` in scope, for @call to fill. Unlike Check's assertions they
 * make no system call when they hold, so they suit long loops.
 */
#define assert_ok(call) suite_expect((call), ROTA_OK, "", &err, #call, __FILE__, __LINE__)
#define assert_fails(call, code, substring) \
	suite_expect((call), code, substring, &err, #call, __FILE__, __LINE__)

/* Likewise without a system call, and linters know that it ends the test. */
#define require(condition) \
	((condition)       \
		 ? (void)0 \
		 : _ck_assert_failed(__FILE__, __LINE__, #condition, "'%s' is false", #condition))

_Noreturn void suite_unexpected(int found, int code, const char *substring,
				const struct rota_error *err, const char *call, const char *file,
				int line);

/* Inline, so that linters see which calls have succeeded. */
static inline void suite_expect(int found, int code, const char *substring,
				const struct rota_error *err, const char *call, const char *file,
				int line)
{
	if (found != code)
		suite_unexpected(found, code, substring, err, call, file, line);
	if (code != ROTA_OK && ((int)err->code != code || !strstr(err->message, substring)))
		suite_unexpected(found, code, substring, err, call, file, line);
}

#endif
