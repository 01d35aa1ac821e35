/*
 * Stream capture, and graphs of kernels. What is captured does not run, and keeps its arguments.
 *
 *   ROTA_DOUBLE_GRAPH_FAULT          the step of enum graph_fault that always fails
 *   ROTA_DOUBLE_MOST_PLAIN_LAUNCHES  a process ends if it launches more kernels outside graphs
 *   ROTA_DOUBLE_MOST_GRAPHS          or if it has more executable graphs at once
 */
#include <limits.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "tests/cuda/doubles/double.h"

enum graph_fault {
	FAILS_TO_BEGIN = 1,
	IS_INVALIDATED, /* by the second kernel, as another thread might do */
	FAILS_TO_INSTANTIATE,
	FAILS_TO_LAUNCH,
};

struct node {
	struct node *next;
	double_work_fn *work;
	size_t size_bytes;
	max_align_t arguments[];
};

struct CUgraph_st {
	struct node *first;
	struct node **end;
};

struct CUgraphExec_st {
	CUgraph graph;
};

static _Atomic(CUgraph) capturing;
static pthread_t capturer;
static bool invalidated;
static int executable_count;

static bool is_faulty(enum graph_fault step)
{
	return double_setting("ROTA_DOUBLE_GRAPH_FAULT", 0) == (int)step;
}

static CUgraph new_graph(void)
{
	CUgraph graph = double_allocate(sizeof(*graph));

	graph->end = &graph->first;
	double_count_objects(1);
	return graph;
}

static void add_node(CUgraph graph, double_work_fn *work, const void *arguments, size_t size_bytes)
{
	struct node *node = double_allocate(sizeof(*node) + size_bytes);

	node->work = work;
	node->size_bytes = size_bytes;
	memcpy(node->arguments, arguments, size_bytes);
	*graph->end = node;
	graph->end = &node->next;
}

bool double_is_capturing(void)
{
	return capturing;
}

CUresult double_launch(CUstream stream, double_work_fn *work, const void *arguments,
		       size_t size_bytes)
{
	static int plain_count;

	if (!capturing) {
		double_insist(++plain_count <=
				      double_setting("ROTA_DOUBLE_MOST_PLAIN_LAUNCHES", INT_MAX),
			      "too many kernels were launched outside graphs");
		return double_run_kernel(stream, work, arguments, size_bytes);
	}
	DOUBLE_TRY(double_enter());
	double_insist(pthread_equal(capturer, pthread_self()),
		      "another thread's work was captured");
	invalidated |= capturing->first && is_faulty(IS_INVALIDATED);
	if (invalidated)
		return CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
	add_node(capturing, work, arguments, size_bytes);
	return CUDA_SUCCESS;
}

CUresult cuStreamBeginCapture(CUstream hStream, CUstreamCaptureMode mode)
{
	DOUBLE_TRY(double_enter());
	double_insist(hStream, "the default stream cannot be captured");
	double_insist(mode != CU_STREAM_CAPTURE_MODE_GLOBAL,
		      "this would fail other threads' calls");
	double_insist(!capturing, "the last capture was not ended");
	if (is_faulty(FAILS_TO_BEGIN))
		return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
	capturer = pthread_self();
	invalidated = false;
	capturing = new_graph();
	return CUDA_SUCCESS;
}

CUresult cuStreamEndCapture(CUstream hStream, CUgraph *phGraph)
{
	double_insist(hStream && capturing && pthread_equal(capturer, pthread_self()),
		      "this thread has no capture to end");
	*phGraph = capturing;
	capturing = NULL;

	const CUresult result =
		invalidated ? CUDA_ERROR_STREAM_CAPTURE_INVALIDATED : double_enter();

	if (result) {
		cuGraphDestroy(*phGraph);
		*phGraph = NULL;
	}
	return result;
}

CUresult cuGraphDestroy(CUgraph hGraph)
{
	for (struct node *node; (node = hGraph->first); free(node))
		hGraph->first = node->next;
	free(hGraph);
	double_count_objects(-1);
	return double_enter();
}

CUresult cuGraphInstantiate(CUgraphExec *phGraphExec, CUgraph hGraph, unsigned long long flags)
{
	DOUBLE_TRY(double_enter());
	double_insist(!flags, "these flags are not modelled");
	if (is_faulty(FAILS_TO_INSTANTIATE))
		return CUDA_ERROR_OUT_OF_MEMORY;
	double_insist(++executable_count <= double_setting("ROTA_DOUBLE_MOST_GRAPHS", INT_MAX),
		      "there are too many graphs");
	*phGraphExec = double_allocate(sizeof(**phGraphExec));
	(*phGraphExec)->graph = new_graph();
	for (const struct node *node = hGraph->first; node; node = node->next)
		add_node((*phGraphExec)->graph, node->work, node->arguments, node->size_bytes);
	return CUDA_SUCCESS;
}

/* The stream has its own copy of each kernel, so one that is in flight goes on. */
CUresult cuGraphExecDestroy(CUgraphExec hGraphExec)
{
	const CUresult result = cuGraphDestroy(hGraphExec->graph);

	free(hGraphExec);
	executable_count--;
	return result;
}

CUresult cuGraphLaunch(CUgraphExec hGraphExec, CUstream hStream)
{
	if (is_faulty(FAILS_TO_LAUNCH))
		return CUDA_ERROR_OUT_OF_MEMORY;
	for (const struct node *node = hGraphExec->graph->first; node; node = node->next)
		DOUBLE_TRY(
			double_run_kernel(hStream, node->work, node->arguments, node->size_bytes));
	return CUDA_SUCCESS;
}
