/* Jobs whose stages are the test plug-in. */
#ifndef ROTA_TESTS_STAGE_STAGING_H
#define ROTA_TESTS_STAGE_STAGING_H

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/clock.h"
#include "tests/stage/panel.h"
#include "tests/support/job.h"
#include "tests/support/suite.h"

/* The keys of a stage in a graph file. */
#define DOES(job) "plugin: " TEST_PLUGIN ", options: {does: " job "}"
#define INT_VECTOR "dtype: int32, shape: [-1]"
#define INT_SCALAR "dtype: int32, shape: []"

#define INPUTS(...) ((const struct rota_tensor[]){ __VA_ARGS__ })
#define INT(value) SCALAR(ROTA_INT32, int32_t, value)

static struct panel *panel;
static struct rota_error err __attribute__((unused));

static inline void open_panel(void)
{
	const int fd = memfd_create("panel", MFD_CLOEXEC);
	char path[64];

	require(fd >= 0 && ftruncate(fd, sizeof(*panel)) == 0);
	panel = mmap(NULL, sizeof(*panel), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	require(panel != MAP_FAILED);
	snprintf(path, sizeof(path), "/proc/%d/fd/%d", getpid(), fd);
	setenv("STAGE_PANEL", path, true);
}

static inline Suite *suite_with_panel(const char *name, TCase **tests)
{
	Suite *suite = suite_with_case(name, tests);

	tcase_add_checked_fixture(*tests, open_panel, NULL);
	return suite;
}

static inline struct rota_stage_meter meter_of(const struct rota_model *model, unsigned index)
{
	struct rota_stage_meter meter;

	require(rota_model_read_stage(model, index, &meter));
	return meter;
}

/* These two wait for the request, and free it. */
#define finish_with(request, expected)                            \
	do {                                                      \
		struct rota_request *finishing = (request);       \
		assert_ok(rota_request_wait(finishing, 0, &err)); \
		assert_output(finishing, 0, expected);            \
		rota_request_free(finishing);                     \
	} while (0)
#define finish_failing(request, code, substring)                                      \
	do {                                                                          \
		struct rota_request *finishing = (request);                           \
		assert_fails(rota_request_wait(finishing, 0, &err), code, substring); \
		rota_request_free(finishing);                                         \
	} while (0)

/* Returns once the stage has it, at the gate. */
static inline struct rota_request *submit_held(struct rota_model *model, struct rota_tensor input)
{
	const int before = panel->held;
	struct rota_request *request = submit_request(model, &input);

	await(panel->held > before);
	return request;
}

static inline void finish_staged_job(struct test_job *job)
{
	await(!panel->states);
	finish_job(job);
}

#endif
