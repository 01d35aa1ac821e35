/* A running job with a client attached, for tests. A failure ends the test. */
#ifndef ROTA_TESTS_SUPPORT_JOB_H
#define ROTA_TESTS_SUPPORT_JOB_H

#include <rota/rota.h>

#include "tests/support/process.h"
#include "transport/board.h"

struct test_job {
	struct rota_job *job;
	struct rota_client *client;
	struct rota_model *model;	/* the first graph's */
	const struct rota_board *board; /* workers have its first seats, in the devices' order */
	pid_t supervisor;
};

/* Reads @text as the file g.yaml. */
struct rota_graph *graph_from(const char *text);

/* GPU:n runs as CPU:n. Settings such as ROTA_RING_SLOTS come from the environment. */
struct test_job start_job(const char *text);
struct test_job start_job_of(const struct rota_graph *const *graphs, unsigned count);

/* The graphs' texts end with NULL. The size and the graphs of @options are filled in. */
int try_start_job(const char *const *texts, struct rota_job_options options, struct rota_job **out,
		  struct rota_error *err);
struct test_job start_job_with(const char *const *texts, struct rota_job_options options);

#define TEXTS(...) ((const char *const[]){ __VA_ARGS__, NULL })
#define OPTIONS(...) ((struct rota_job_options){ __VA_ARGS__ })

struct rota_model *model_of(const struct test_job *job, const char *name);

/* Attaches to a job that the test has started in some other way. */
struct test_job adopt_job(struct rota_job *started);

/* Another client of the same job, as a child or a thread needs. Close it when done. */
struct test_job attach_to(const struct test_job *job);

pid_t worker_pid(const struct test_job *job, unsigned seat);

/* Waits until it sleeps, then stops it with SIGSTOP. What is sent to it stays in its rings. */
void pause_worker(const struct test_job *job, unsigned seat);
void resume_worker(const struct test_job *job, unsigned seat);

/* Kills it, and waits until its graphs' eras have ended. The client has yet to look. */
void kill_worker(const struct test_job *job, unsigned seat);

unsigned restarts_of(const struct test_job *job, unsigned seat);

/* Waits until every graph is ready, or down for good. */
void await_recovery(const struct test_job *job);

/*
 * Waits until every worker sleeps with no buffer held or lent. Free the requests and release
 * their tensors first.
 */
void audit_buffers(const struct test_job *job);

/* Closes the client, stops the job, and asserts that none of its processes is left. */
void stop_job(struct test_job *job);

/* Both of the above. */
void finish_job(struct test_job *job);

/* Tensors in the enclosing block: SCALAR(ROTA_INT32, int32_t, 7), VECTOR(ROTA_INT8, int8_t, 1, 2).
 */
#define SCALAR(type_code, type, value) \
	((struct rota_tensor){ &(type){ value }, sizeof(type), { .dtype = type_code } })
#define VECTOR(type_code, type, ...)             \
	((struct rota_tensor){                   \
		(type[]){ __VA_ARGS__ },         \
		sizeof((type[]){ __VA_ARGS__ }), \
		{ type_code, 1, { sizeof((type[]){ __VA_ARGS__ }) / sizeof(type) } } })

#define INTS(...) VECTOR(ROTA_INT32, int32_t, __VA_ARGS__)

/* A new request, with one of @inputs for each of the model's. */
struct rota_request *prepare_request(struct rota_model *model, const struct rota_tensor *inputs);

/* Likewise, and submitted. */
struct rota_request *submit_request(struct rota_model *model, const struct rota_tensor *inputs);

/* Likewise, and it has succeeded. */
struct rota_request *run_request(struct rota_model *model, const struct rota_tensor *inputs);

/* Compares type, shape and bytes. It makes no system call when they agree. */
#define assert_same_tensor(found, expected) check_same_tensor(found, expected, __FILE__, __LINE__)
#define assert_output(request, index, expected) \
	assert_same_tensor(rota_request_output(request, index), expected)
void check_same_tensor(const struct rota_tensor *found, struct rota_tensor expected,
		       const char *file, int line);

#endif
