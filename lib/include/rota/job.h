/* Starting and stopping a job: a supervisor, its workers, and places for ranks to join. */
#ifndef ROTA_JOB_H
#define ROTA_JOB_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <rota/status.h>

#ifdef __cplusplus
extern "C" {
#endif

struct rota_graph;
struct rota_job;

enum {
	ROTA_MAX_DEVICES = 256, /* workers, or ranks, in one job */
	ROTA_MAX_CLIENTS = 768, /* attached to one job at once */
	ROTA_MAX_HOSTS = 256,
	ROTA_MAX_GRAPHS = 64,
	ROTA_MAX_JOB_NAME = 64,
};

/* For max_restarts and stuck_limit_ns, where 0 stands for the default. */
enum {
	ROTA_NO_RESTARTS = -1,
	ROTA_NO_STUCK_LIMIT = -1,
};

/*
 * Gives every host what each has: @all gets @size_bytes from each host's @mine, in order of index.
 * With a key-value store, set this host's key, then get every host's. Each call needs new keys.
 */
typedef int rota_host_gather(void *context, const void *mine, void *all, size_t size_bytes,
			     struct rota_error *err);

/* One process on each host starts the job, with the same options but for the index here. */
struct rota_hosts {
	unsigned count;
	unsigned index; /* host 0 leads, and clients attach there */
	rota_host_gather *gather;
	void *context;
};

/* A job has either graphs, which its workers run, or ranks, which are the user's processes. */
struct rota_job_options {
	size_t size;	  /* sizeof(struct rota_job_options), so that it can grow */
	const char *name; /* what clients attach to; NULL makes one up */
	const struct rota_graph *const *graphs;
	unsigned graph_count;
	unsigned rank_count;
	bool cpu; /* run GPU:n as CPU:n */
	/*
	 * How often in a row a worker is restarted, or a GPU clique formed again, before the graphs
	 * that need it fail for good. A minute of service ends the row. The default is 5.
	 */
	int max_restarts;
	/*
	 * The first restart of a row comes at once, and the second after this long. Each later one
	 * waits twice as long as the last, up to 64 times this. The default is 100 ms.
	 */
	int64_t restart_delay_ns;
	/*
	 * A worker that is stopped, or in one kernel, for this long is killed and replaced. The
	 * default is 60 s, and the least 10 ms.
	 */
	int64_t stuck_limit_ns;
	/*
	 * NULL for one host. Otherwise rank_count is the whole job's: each host has an equal run of
	 * the ranks, and they join it there.
	 */
	const struct rota_hosts *hosts;
};

/**
 * Say where the rota command is, for a package that has moved it. Jobs are run by that, unless
 * $ROTA_PROGRAM names another. Call it before starting any; @path is not copied.
 */
ROTA_API void rota_job_set_program(const char *path);

/**
 * Say which Python runs stages, in place of $PYTHON_EXEC or the python3 on the PATH. Call it before
 * loading any graph; @path is not copied.
 */
ROTA_API void rota_job_set_python(const char *path);

/**
 * Compile the graphs, start a supervisor and one pinned worker for each device that they name,
 * and wait until all are ready. The graphs may be freed afterwards.
 *
 * The job ends at rota_job_stop(), or when the calling process does, however it ends. Until then
 * workers that die or get stuck are replaced. Ranks are not.
 *
 * Returns ROTA_INVALID_ARGUMENT (a graph cannot run, or an option is out of range),
 * ROTA_FAILED_PRECONDITION (a device is missing), ROTA_ALREADY_EXISTS (the name is taken) or
 * ROTA_RESOURCE_EXHAUSTED.
 */
ROTA_API int rota_job_start(const struct rota_job_options *options, struct rota_job **out,
			    struct rota_error *err);

ROTA_API const char *rota_job_name(const struct rota_job *job);

/**
 * Give a job of ranks over to them, once all have joined: it ends when the last has gone, whatever
 * becomes of the caller. On success @job is freed.
 *
 * Returns ROTA_FAILED_PRECONDITION if it has graphs, or another process started it.
 */
ROTA_API int rota_job_detach(struct rota_job *job, struct rota_error *err);

/**
 * Wait until a job of several hosts ends, which it does on all when any stops it.
 *
 * Returns ROTA_OK if host 0 has stopped it, and otherwise the job's failure, such as
 * ROTA_UNAVAILABLE for a host that is lost. Call rota_job_stop() afterwards.
 */
ROTA_API int rota_job_wait(struct rota_job *job, struct rota_error *err);

/** End the job and wait for its processes to exit. Requests in flight fail. NULL is ignored. */
ROTA_API void rota_job_stop(struct rota_job *job);

#ifdef __cplusplus
}
#endif
#endif
