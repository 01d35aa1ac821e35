/* Looking at one job, which the test has started, through the library and through the command. */
#ifndef ROTA_TESTS_STATUS_LOOK_H
#define ROTA_TESTS_STATUS_LOOK_H

#include <stdlib.h>

#include "onlooker/blame.h"
#include "tests/command/example.h"
#include "tests/support/job.h"

#define STATUS "\"$ROTA_PROGRAM\" status \"$JOB\" "
#define PATIENT OPTIONS(.stuck_limit_ns = ROTA_NO_STUCK_LIMIT)
#define ONE_INT(value) (&SCALAR(ROTA_INT32, int32_t, value))

/* Fails unless the JSON is strict, and @condition holds of the one job, j. */
#define JSON_WHERE(condition)                                                            \
	"--json 2> /dev/null | \"${PYTHON:-python3}\" -c 'import json, sys; "            \
	"j, = json.loads(sys.stdin.buffer.read().decode())[\"jobs\"]; assert " condition \
	", j' 2>&1"

/* Sums over three workers, for as many iterations as its input says. */
#define SUMMING_LOOP                                                                    \
	"name: summing\nworkers: 3\ninputs: [{name: limit, dtype: int32, shape: []}]\n" \
	"nodes:\n  w:\n    devices: CPU\n    init: {i: 0, total: 0}\n"                  \
	"    while: {Less: [i, limit]}\n    nodes:\n      sum: {AllReduce: total}\n"    \
	"    next: {i: {Add: [{Add: [i, 1]}, sum]}, total: sum}\noutputs: {i: w.i}\n"

static struct rota_snapshot *seen;
static struct rota_blame blame;

static inline void look_at(const struct rota_job *job)
{
	setenv("JOB", rota_job_name(job), true);
}

/* Renews the two above. */
static inline struct rota_snapshot *look(void)
{
	struct rota_error err;
	rota_job_list jobs;

	rota_snapshot_free(seen);
	assert_ok(rota_jobs_find(getenv("JOB") ?: "", &jobs, &err));
	require(jobs.count == 1);
	assert_ok(rota_snapshot_take(&jobs.items[0], &seen, &err));
	free(jobs.items);
	rota_snapshot_blame(seen, &blame);
	return seen;
}

static inline bool is_asleep(unsigned seat)
{
	return seat < look()->seat_count && seen->members[seat].state == ROTA_MEMBER_ASLEEP;
}

/* In the last look; NULL if it has none. */
static inline const struct rota_wait_view *wait_of(unsigned seat, enum rota_wait_kind kind)
{
	for (size_t i = 0; seat < seen->seat_count && i < seen->members[seat].waits.count; i++)
		if (seen->members[seat].waits.items[i].record.kind == kind)
			return &seen->members[seat].waits.items[i];
	return NULL;
}

/* Looks until it is there, and for @awaited alone. It lasts until the next look. */
static inline const struct rota_wait_view *await_wait(unsigned seat, enum rota_wait_kind kind,
						      unsigned awaited)
{
	for (const int64_t deadline_ns = rota_now_ns() + PATIENCE_NS;;) {
		const struct rota_wait_view *wait = look() ? wait_of(seat, kind) : NULL;
		bool matches = wait && seen->members[seat].is_current;

		for (unsigned other = 0; matches && other < seen->seat_count; other++)
			matches = rota_wait_is_for(wait, other) == (other == awaited);
		if (matches)
			return wait;
		pause_until(deadline_ns, "the wait is published", __FILE__, __LINE__);
	}
}

static inline bool blames(enum rota_blame_kind kind, unsigned seat)
{
	return look() && blame.kind == kind && blame.chain[blame.length - 1] == seat;
}

/* Stops a worker whose bulletin is up to date. */
static inline void stop_asleep(const struct test_job *job, unsigned seat)
{
	await(is_asleep(seat));
	stop_process(worker_pid(job, seat));
}

/* A member that is woken, as by a timer, is for a moment not asleep; so this tries again. */
#define await_output(arguments, ...) \
	await_phrases(STATUS arguments, (const char *const[]){ __VA_ARGS__, NULL })

static inline void await_phrases(const char *command, const char *const *phrases)
{
	for (const int64_t deadline_ns = rota_now_ns() + PATIENCE_NS;;) {
		const char *output = check_example(&(struct example){ .command = command });
		const char *const *phrase = phrases;

		while (*phrase && strstr(output, *phrase))
			phrase++;
		if (!*phrase)
			return;
		ck_assert_msg(rota_now_ns() < deadline_ns, "no '%s' in:\n%.3000s", *phrase, output);
	}
}

#define assert_json(condition) \
	check_example(&(struct example){ .command = STATUS JSON_WHERE(condition) })

#endif
