#include "device/cuda/graphs.h"

#include <stdlib.h>
#include <string.h>

#include "device/cuda/launch.h"

enum {
	SHORTEST_RUN = 3,
	/* A capture costs many launches, so a run must first show that it keeps coming. */
	SIGHTINGS_TO_CAPTURE = 8,
	WAYS = 8,
	SETS = ROTA_CUDA_MOST_GRAPHS / WAYS,
};

struct known_run {
	uint64_t hash;
	uint64_t last_seen; /* by the count of lookups */
	uint64_t sightings;
	CUgraphExec graph; /* NULL until it is captured, and for good if that fails */
	struct rota_cuda_run run;
};

struct rota_cuda_known_runs {
	struct known_run sets[SETS][WAYS];
};

int rota_cuda_graphs_open(struct rota_cuda_graphs *graphs, struct rota_error *err)
{
	const char *choice = getenv("ROTA_CUDA_GRAPHS") ?: "1";

	if (!strcmp(choice, "0"))
		return ROTA_OK;
	if (strcmp(choice, "1") != 0)
		return rota_fail(err, ROTA_INVALID_ARGUMENT,
				 "ROTA_CUDA_GRAPHS must be 0 or 1, not '%s'", choice);
	graphs->known = calloc(1, sizeof(*graphs->known));
	return graphs->known ? ROTA_OK : rota_fail_memory(err);
}

/* The driver lets a graph that is in flight finish. */
static void drop_graph(struct known_run *known)
{
	if (known->graph)
		rota_cuda.cuGraphExecDestroy(known->graph);
	known->graph = NULL;
}

void rota_cuda_graphs_close(struct rota_cuda_graphs *graphs)
{
	for (size_t i = 0; graphs->known && i < ROTA_CUDA_MOST_GRAPHS; i++)
		drop_graph(&graphs->known->sets[i / WAYS][i % WAYS]);
	free(graphs->known);
	*graphs = (struct rota_cuda_graphs){ 0 };
}

static size_t used_bytes(const struct rota_cuda_run *run)
{
	return offsetof(struct rota_cuda_run, launches) + run->count * sizeof(run->launches[0]);
}

static uint64_t hash_of(const struct rota_cuda_run *run)
{
	uint64_t hash = 0;

	for (size_t at = 0; at < used_bytes(run); at += sizeof(uint64_t)) {
		uint64_t word;

		memcpy(&word, (const char *)run + at, sizeof(word));
		hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
		hash ^= hash >> 32;
	}
	return hash;
}

/* A new run takes the place of the one in its set that has gone unseen for longest. */
static struct known_run *find_or_add(struct rota_cuda_known_runs *known,
				     const struct rota_cuda_run *run)
{
	const uint64_t hash = hash_of(run);
	struct known_run *set = known->sets[hash % SETS];
	struct known_run *oldest = set;

	for (struct known_run *way = set; way < set + WAYS; way++) {
		if (way->hash == hash && !memcmp(&way->run, run, used_bytes(run)))
			return way;
		if (way->last_seen < oldest->last_seen)
			oldest = way;
	}
	drop_graph(oldest);
	oldest->hash = hash;
	oldest->sightings = 0;
	memcpy(&oldest->run, run, used_bytes(run));
	return oldest;
}

static int launch_each(const struct rota_cuda_run *run, struct rota_error *err)
{
	int rc = ROTA_OK;

	for (size_t i = 0; !rc && i < run->count; i++)
		rc = rota_cuda_launch_now(&run->launches[i], err);
	return rc;
}

/* Runs nothing. The mode leaves other threads free to allocate, as they do to form a clique. */
static ROTA_COLD CUgraphExec capture(CUstream stream, const struct rota_cuda_run *run)
{
	CUgraphExec executable = NULL;
	CUgraph graph = NULL;
	struct rota_error ignored;

	if (rota_cuda.cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL))
		return NULL;

	const int rc = launch_each(run, &ignored);

	if (rota_cuda.cuStreamEndCapture(stream, &graph))
		return NULL;
	if (!rc && rota_cuda.cuGraphInstantiate(&executable, graph, 0))
		executable = NULL;
	rota_cuda.cuGraphDestroy(graph);
	return executable;
}

/* Says whether @run is now on the stream. */
static bool replay(struct rota_cuda_gpu *gpu, const struct rota_cuda_run *run)
{
	struct known_run *known = find_or_add(gpu->graphs.known, run);

	known->last_seen = ++gpu->graphs.lookup_count;
	if (++known->sightings == SIGHTINGS_TO_CAPTURE)
		known->graph = capture(gpu->stream, run);
	if (!known->graph)
		return false;
	if (rota_cuda.cuGraphLaunch(known->graph, gpu->stream)) {
		drop_graph(known);
		return false;
	}
	gpu->graphs.replay_count++;
	return true;
}

int rota_cuda_flush(struct rota_cuda_gpu *gpu, struct rota_error *err)
{
	struct rota_cuda_run *run = &gpu->graphs.held;

	if (!gpu->lost.code && (run->count < SHORTEST_RUN || !replay(gpu, run)))
		launch_each(run, &gpu->lost);
	run->count = 0;
	return gpu->lost.code ? rota_fail_as(err, &gpu->lost) : ROTA_OK;
}

int rota_cuda_hold(struct rota_cuda_gpu *gpu, const struct rota_cuda_launch *launch,
		   struct rota_error *err)
{
	struct rota_cuda_run *run = &gpu->graphs.held;

	run->launches[run->count++] = *launch;
	return run->count == ROTA_CUDA_LONGEST_RUN ? rota_cuda_flush(gpu, err) : ROTA_OK;
}
