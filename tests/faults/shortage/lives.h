/* What is done while a call fails. Each step must give the right answer or a clear error. */
#ifndef ROTA_TESTS_FAULTS_SHORTAGE_LIVES_H
#define ROTA_TESTS_FAULTS_SHORTAGE_LIVES_H

#include "tests/faults/shortage/shortage.h"
#include "tests/support/job.h"

/* What a life notes when nothing fails, to compare with when something does. */
struct baseline {
	bool is_known;
	unsigned descriptors[3]; /* of the supervisor, then of each worker */
	char output[8192];
};

/* Once, before any life. */
void prepare_stages(void);

void live_as_graphs(struct baseline *baseline);
void live_as_ranks(struct baseline *baseline);
void live_as_run(struct baseline *baseline);
void live_as_plan(struct baseline *baseline);
void live_as_launch(struct baseline *baseline);

/* Whether a call has been made to fail, and @message tells the user of it. */
bool explains_shortage(const char *message);

/* Whether @call has succeeded. It fills a `struct rota_error err` in scope. */
#define succeeds(call) judge((call), &err, #call)
bool judge(int rc, const struct rota_error *err, const char *call);

#endif
