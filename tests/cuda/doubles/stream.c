/* The process's one stream: a queue, and a thread that works through it. */
#include <limits.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/list.h"
#include "tests/cuda/doubles/double.h"

struct job {
	struct rota_list link;
	double_work_fn *work;
	max_align_t arguments[];
};

struct CUstream_st {
	pthread_mutex_t lock;
	pthread_cond_t changed;
	pthread_t thread;
	struct rota_list jobs; /* the first is the one running */
	int depth;
	bool open;
	_Atomic CUresult fault;
};

static struct CUstream_st the_stream = {
	.lock = PTHREAD_MUTEX_INITIALIZER,
	.changed = PTHREAD_COND_INITIALIZER,
	.jobs = { &the_stream.jobs, &the_stream.jobs },
};

CUresult double_fault(void)
{
	return the_stream.fault;
}

bool double_idle(void)
{
	bool idle;

	pthread_mutex_lock(&the_stream.lock);
	idle = rota_list_empty(&the_stream.jobs);
	pthread_mutex_unlock(&the_stream.lock);
	return idle || the_stream.fault;
}

/* NULL once the stream is destroyed. */
static struct job *await_job(CUstream stream)
{
	struct job *job = NULL;

	pthread_mutex_lock(&stream->lock);
	while (stream->open && rota_list_empty(&stream->jobs))
		pthread_cond_wait(&stream->changed, &stream->lock);
	if (!rota_list_empty(&stream->jobs))
		job = rota_container_of(stream->jobs.next, struct job, link);
	pthread_mutex_unlock(&stream->lock);
	return job;
}

static void *run_stream(void *argument)
{
	CUstream stream = argument;

	for (struct job *job; (job = await_job(stream)); free(job)) {
		if (!stream->fault)
			stream->fault = job->work(job->arguments);
		pthread_mutex_lock(&stream->lock);
		rota_list_remove(&job->link);
		stream->depth--;
		pthread_mutex_unlock(&stream->lock);
	}
	return NULL;
}

static void check_stream(CUstream stream)
{
	double_insist(stream == &the_stream && the_stream.open,
		      "work was given to the default stream, or to none");
	double_insist(!double_is_capturing(), "a capture may hold only kernels");
}

CUresult double_enqueue(CUstream stream, double_work_fn *work, const void *arguments,
			size_t size_bytes)
{
	struct job *job;

	DOUBLE_TRY(double_enter());
	check_stream(stream);
	job = double_allocate(sizeof(*job) + size_bytes);
	job->work = work;
	memcpy(job->arguments, arguments, size_bytes);
	pthread_mutex_lock(&stream->lock);
	double_insist(++stream->depth <= double_setting("ROTA_DOUBLE_QUEUE_DEPTH", INT_MAX),
		      "a launch would block: the stream is full");
	rota_list_append(&stream->jobs, &job->link);
	pthread_mutex_unlock(&stream->lock);
	pthread_cond_signal(&stream->changed);
	return CUDA_SUCCESS;
}

static CUresult fault(void *arguments)
{
	(void)arguments;
	return CUDA_ERROR_ILLEGAL_ADDRESS;
}

static CUresult run_for_ever(void *arguments)
{
	(void)arguments;
	while (pause())
		continue;
	return CUDA_SUCCESS;
}

CUresult double_run_kernel(CUstream stream, double_work_fn *work, const void *arguments,
			   size_t size_bytes)
{
	if (double_setting("ROTA_DOUBLE_FAULTY_GPU", -1) == double_current_gpu())
		work = fault;
	if (double_setting("ROTA_DOUBLE_STUCK_GPU", -1) == double_current_gpu())
		work = run_for_ever;
	return double_enqueue(stream, work, arguments, size_bytes);
}

CUresult cuStreamCreate(CUstream *phStream, unsigned Flags)
{
	DOUBLE_TRY(double_enter());
	double_insist(Flags == CU_STREAM_NON_BLOCKING,
		      "this stream would wait for the default one");
	double_insist(!the_stream.open, "only one stream is modelled");
	the_stream.open = true;
	double_insist(!pthread_create(&the_stream.thread, NULL, run_stream, &the_stream),
		      "cannot start a thread");
	double_count_objects(1);
	*phStream = &the_stream;
	return CUDA_SUCCESS;
}

CUresult cuStreamDestroy(CUstream hStream)
{
	check_stream(hStream);
	pthread_mutex_lock(&hStream->lock);
	hStream->open = false;
	pthread_mutex_unlock(&hStream->lock);
	pthread_cond_signal(&hStream->changed);
	pthread_join(hStream->thread, NULL);
	double_count_objects(-1);
	return double_enter();
}

CUresult cuStreamQuery(CUstream hStream)
{
	bool idle = double_idle();

	DOUBLE_TRY(double_enter());
	check_stream(hStream);
	return idle ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY;
}

struct host_call {
	CUhostFn function;
	void *data;
};

static CUresult call_host(void *arguments)
{
	const struct host_call *call = arguments;

	call->function(call->data);
	return CUDA_SUCCESS;
}

CUresult cuLaunchHostFunc(CUstream hStream, CUhostFn fn, void *userData)
{
	struct host_call call = { fn, userData };

	return double_enqueue(hStream, call_host, &call, sizeof(call));
}
