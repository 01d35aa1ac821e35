/* Starting jobs on GPUs, and checking their answers. */
#ifndef ROTA_TESTS_CUDA_JOBS_H
#define ROTA_TESTS_CUDA_JOBS_H

#include "client/client.h"
#include "tests/cuda/rig.h"
#include "tests/support/job.h"

#define INPUTS(...) ((const struct rota_tensor[]){ __VA_ARGS__ })

/* A loop's head, from n_in and v_in: it counts n down on GPU:0. The body adds n_next and v_next. */
#define COUNT_DOWN                                                                           \
	"- {name: n, op: Merge, inputs: [n_in, n_next]}\n"                                   \
	"- {name: v, op: Merge, inputs: [v_in, v_next]}\n"                                   \
	"- {name: zero, op: Const, dtype: int32, value: 0, inputs: [^n], device: GPU:0}\n"   \
	"- {name: positive, op: Less, inputs: [zero, n]}\n"                                  \
	"- {name: go, op: LoopCond, inputs: [positive]}\n"                                   \
	"- {name: n_fork, op: Switch, inputs: [n, go]}\n"                                    \
	"- {name: v_fork, op: Switch, inputs: [v, go]}\n"                                    \
	"- {name: tick, op: Identity, inputs: ['n_fork:1']}\n"                               \
	"- {name: one, op: Const, dtype: int32, value: 1, inputs: [^tick], device: GPU:0}\n" \
	"- {name: fewer, op: Sub, inputs: [tick, one]}\n"

/* GPU:0 reduces the first of two int32 vectors, and GPU:1 the second. */
extern const char sum_of_two[];

/* Whether this build, with @gpu_count GPUs, can form cliques of @size. */
bool rig_has_cliques(unsigned gpu_count, unsigned size);

/* An int32 vector that counts up from @first. The caller frees its data. */
struct rota_tensor ramp(int64_t count, int32_t first);

/* Makes a setting of the doubles one that can change while the job runs. It starts unset. */
int make_switch(const char *name);
void set_switch(int fd, const char *value);

/* How many windows a process on the doubles has mapped: its own, and those of its peers. */
unsigned count_windows(pid_t pid);

struct test_job start_on_gpus(const char *text);
void assert_start_fails(const char *text, int code, const char *substring);

/* Each runs one request. The first compares its first output. */
void assert_gives(struct rota_model *model, const struct rota_tensor *inputs,
		  struct rota_tensor expected);
void assert_request_fails(struct rota_model *model, const struct rota_tensor *inputs, int code,
			  const char *substring);

/* Returns once the worker has done all that it can with what it has been sent. */
void await_quiet(const struct test_job *job, unsigned seat);

/* Submits with the worker in @stopped held still, and returns once the other of two has voted. */
struct rota_request *submit_to_one(const struct test_job *job, unsigned stopped,
				   const struct rota_tensor *inputs);

/* One graph, run as it is and with CPUs in place of GPUs. */
struct twins {
	struct test_job on_gpus;
	struct test_job on_cpus;
};

struct twins start_twins(const char *text);
void assert_twins_agree(const struct twins *twins, const struct rota_tensor *inputs);
void finish_twins(struct twins *twins);

#endif
