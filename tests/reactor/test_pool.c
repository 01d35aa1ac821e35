#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <unistd.h>

#include "tests/reactor/fixture.h"
#include "tests/support/refuse.h"

enum {
	CROWD = 40
};

struct errand {
	struct rota_task task;
	pid_t thread;
	sigset_t blocked;
};

static pthread_barrier_t everyone;
static unsigned done;

static void note_thread(struct rota_task *task)
{
	struct errand *errand = rota_container_of(task, struct errand, task);

	errand->thread = gettid();
	pthread_sigmask(SIG_BLOCK, NULL, &errand->blocked);
}

static void meet_everyone(struct rota_task *task)
{
	note_thread(task);
	pthread_barrier_wait(&everyone);
}

static void dawdle(struct rota_task *task)
{
	usleep(20000);
	note_thread(task);
}

static void count_done(struct rota_task *task)
{
	(void)task;
	ck_assert_int_eq(gettid(), getpid());
	done++;
}

static int start(struct errand *errand, void (*work)(struct rota_task *task))
{
	*errand = (struct errand){ .task = { .work = work, .done = count_done } };
	return rota_reactor_offload(reactor, &errand->task, &err);
}

static void run(struct errand *errand)
{
	unsigned target = done + 1;

	assert_ok(start(errand, note_thread));
	wait_for_count(&done, target);
}

/* None of them can finish until all have started. */
static void run_crowd(struct errand crowd[CROWD])
{
	pthread_barrier_init(&everyone, NULL, CROWD);
	for (size_t i = 0; i < CROWD; i++)
		assert_ok(start(&crowd[i], meet_everyone));
	wait_for_count(&done, CROWD);
}

static unsigned count_living(const struct errand crowd[CROWD])
{
	unsigned living = 0;

	for (size_t i = 0; i < CROWD; i++)
		living += tgkill(getpid(), crowd[i].thread, 0) == 0;
	return living;
}

START_TEST(work_runs_on_another_thread_with_signals_blocked)
{
	struct errand errand;
	sigset_t mine;

	run(&errand);
	ck_assert_int_ne(errand.thread, gettid());
	ck_assert(sigismember(&errand.blocked, SIGINT) && sigismember(&errand.blocked, SIGCHLD));
	pthread_sigmask(SIG_BLOCK, NULL, &mine);
	ck_assert(!sigismember(&mine, SIGINT));
}
END_TEST

START_TEST(polling_completes_tasks_and_leaves_no_false_wake_up)
{
	struct errand errand;
	int64_t deadline_ns;

	assert_ok(start(&errand, note_thread));
	while (!rota_reactor_poll(reactor))
		usleep(100);
	ck_assert_uint_eq(done, 1);
	deadline_ns = rota_now_ns() + 5 * ROTA_MS;
	assert_ok(rota_reactor_wait(reactor, deadline_ns, &err));
	ck_assert_int_ge(rota_now_ns(), deadline_ns);
}
END_TEST

START_TEST(the_pool_grows_for_blocked_tasks_and_shrinks_under_a_trickle)
{
	struct errand crowd[CROWD];
	struct errand errand;

	run_crowd(crowd);
	while (count_living(crowd) > 1) {
		run(&errand);
		usleep(2000);
	}
	while (count_living(crowd) > 0)
		usleep(10000);
	run(&errand);
	ck_assert_int_gt(errand.thread, 0);
}
END_TEST

START_TEST(no_completion_is_lost_among_many)
{
	struct errand crowd[CROWD];

	for (unsigned round = 1; round <= 100; round++) {
		for (size_t i = 0; i < CROWD; i++)
			assert_ok(start(&crowd[i], note_thread));
		wait_for_count(&done, round * CROWD);
	}
	look_once();
	ck_assert_uint_eq(done, 100 * CROWD);
}
END_TEST

START_TEST(closing_waits_for_work_and_calls_nothing_back)
{
	struct errand errand;

	assert_ok(start(&errand, dawdle));
	rota_reactor_close(reactor);
	reactor = NULL;
	ck_assert_int_gt(errand.thread, 0);
	ck_assert_uint_eq(done, 0);
}
END_TEST

/* The filter binds only this thread, which leaves the leak checker free to start its own. */
static void *start_without_threads(void *errand)
{
	refuse_system_call(SYS_clone3, EAGAIN);
	refuse_system_call(SYS_clone, EAGAIN);
	assert_fails(start(errand, note_thread), ROTA_RESOURCE_EXHAUSTED, "start a thread");
	return NULL;
}

START_TEST(running_out_of_threads_is_an_error_that_passes)
{
	struct errand errand;
	pthread_t thread;

	ck_assert_int_eq(pthread_create(&thread, NULL, start_without_threads, &errand), 0);
	pthread_join(thread, NULL);
	run(&errand);
}
END_TEST

Suite *test_suite(void)
{
	const TTest *tests[] = {
		work_runs_on_another_thread_with_signals_blocked,
		polling_completes_tasks_and_leaves_no_false_wake_up,
		the_pool_grows_for_blocked_tasks_and_shrinks_under_a_trickle,
		no_completion_is_lost_among_many,
		closing_waits_for_work_and_calls_nothing_back,
		running_out_of_threads_is_an_error_that_passes,
	};

	return suite_over_backends("pool", tests, ROTA_COUNT(tests));
}
