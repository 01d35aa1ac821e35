#include "net/pmix.h"

#include <errno.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>

#include <pmix.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/library.h"

#define FUNCTIONS(X)         \
	X(PMIx_Commit)       \
	X(PMIx_Error_string) \
	X(PMIx_Fence_nb)     \
	X(PMIx_Finalize)     \
	X(PMIx_Get)          \
	X(PMIx_Init)         \
	X(PMIx_Put)

enum {
	PATIENCE_SECONDS = 600 /* another host may be reading its weights */
};

static struct {
	FUNCTIONS(ROTA_LIBRARY_POINTER)
} pmix;

/* Static, since a fence may end after its caller has given up. */
static struct {
	bool is_open;
	pmix_proc_t self;
	unsigned host_count;
	unsigned rounds;
	sem_t fenced;
	pmix_status_t outcome;
} session;

static int check(pmix_status_t status, const char *action, struct rota_error *err)
{
	if (status == PMIX_SUCCESS)
		return ROTA_OK;
	return rota_fail(err, ROTA_UNAVAILABLE, "PMIx cannot %s: %s", action,
			 pmix.PMIx_Error_string(status));
}

/* The caller frees *@out. */
static pmix_status_t get(pmix_rank_t rank, const char *key, pmix_data_type_t type,
			 pmix_value_t **out)
{
	pmix_proc_t owner = session.self;

	owner.rank = rank;
	*out = NULL;

	const pmix_status_t status = pmix.PMIx_Get(&owner, key, NULL, 0, out);

	return status == PMIX_SUCCESS && (*out)->type != type ? PMIX_ERR_TYPE_MISMATCH : status;
}

static pmix_status_t get_bytes(unsigned host, const char *key, void *out, size_t size_bytes)
{
	pmix_value_t *value;
	pmix_status_t status = get(host, key, PMIX_BYTE_OBJECT, &value);

	if (status == PMIX_SUCCESS) {
		if (value->data.bo.size == size_bytes)
			memcpy(out, value->data.bo.bytes, size_bytes);
		else
			status = PMIX_ERR_TYPE_MISMATCH;
		free(value->data.bo.bytes);
	}
	free(value);
	return status;
}

static void end_fence(pmix_status_t status, void *context)
{
	(void)context;
	session.outcome = status;
	sem_post(&session.fenced);
}

/* Not every launcher honours PMIX_TIMEOUT. */
static int fence(struct rota_error *err)
{
	static const pmix_info_t collect = { .key = PMIX_COLLECT_DATA,
					     .value = { PMIX_BOOL, .data.flag = true } };
	const struct timespec deadline = { .tv_sec =
						   rota_now_ns() / ROTA_SECOND + PATIENCE_SECONDS };
	pmix_status_t status = pmix.PMIx_Fence_nb(NULL, 0, &collect, 1, end_fence, NULL);

	if (status == PMIX_OPERATION_SUCCEEDED)
		return ROTA_OK;
	if (status == PMIX_SUCCESS && sem_clockwait(&session.fenced, CLOCK_MONOTONIC, &deadline))
		return errno == EINTR
			       ? rota_fail(err, ROTA_CANCELLED, "interrupted")
			       : rota_fail(err, ROTA_DEADLINE_EXCEEDED,
					   "not every host has come within %d s", PATIENCE_SECONDS);
	return check(status ?: session.outcome, "meet the other hosts", err);
}

static int gather(void *context, const void *mine, void *all, size_t size_bytes,
		  struct rota_error *err)
{
	pmix_value_t value = { PMIX_BYTE_OBJECT, .data.bo = { (char *)mine, size_bytes } };
	pmix_key_t key;

	(void)context;
	snprintf(key, sizeof(key), "rota.%u", session.rounds++);

	int rc = check(pmix.PMIx_Put(PMIX_GLOBAL, key, &value) ?: pmix.PMIx_Commit(),
		       "publish this host's address", err);

	if (!rc)
		rc = fence(err);
	for (unsigned host = 0; !rc && host < session.host_count; host++)
		if ((rc = check(get_bytes(host, key, (char *)all + host * size_bytes, size_bytes),
				"read its address", err)))
			rota_error_prefix(err, "host %u runs another command, or none: ", host);
	return rc;
}

static int count_hosts(struct rota_error *err)
{
	pmix_value_t *size;
	const pmix_status_t status = get(PMIX_RANK_WILDCARD, PMIX_JOB_SIZE, PMIX_UINT32, &size);

	if (status == PMIX_SUCCESS)
		session.host_count = size->data.uint32;
	free(size);
	return check(status, "count the hosts", err);
}

static int join_launcher(struct rota_error *err)
{
	static const char *const symbols[] = { FUNCTIONS(ROTA_LIBRARY_SYMBOL) NULL };
	static struct rota_library library = { "PMIx, which a job under mpirun or srun needs",
					       "libpmix.so.2", symbols, .pointers = &pmix };
	sigset_t all, before;
	int rc = rota_library_load(&library, err);

	if (rc)
		return rc;
	/* For its thread to inherit. */
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	rc = check(pmix.PMIx_Init(&session.self, NULL, 0), "reach the launcher", err);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return rc;
}

int rota_pmix_open(struct rota_hosts *out, struct rota_error *err)
{
	struct rota_error cause;
	int rc = join_launcher(&cause);

	if (rc)
		return rota_fail(err, rc, "%s; unset PMIX_NAMESPACE to run alone", cause.message);
	session.is_open = true;
	sem_init(&session.fenced, 0, 0);
	unsetenv("PMIX_NAMESPACE");
	rc = count_hosts(err);
	*out = (struct rota_hosts){ session.host_count, session.self.rank, .gather = gather };
	return rc;
}

void rota_pmix_close(void)
{
	if (session.is_open)
		pmix.PMIx_Finalize(NULL, 0);
	session.is_open = false;
}
