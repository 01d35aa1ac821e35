/* A launched program in which rank 1 misbehaves as the argument says, after two collectives. */
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <rota/rota.h>

enum {
	FLOATS = 16,
	OWN_FAILURE = 7,
};

/* So that the launcher hears of the failure that it has caused before it hears of its own. */
static void outlive(pid_t other)
{
	while (kill(other, 0) == 0)
		usleep(1000);
}

/* Returns the input for its next collective, if it goes on. */
static const float *misbehave(struct rota_rank *rank, const char *how, pid_t other, const float *in)
{
	if (strcmp(how, "crash") == 0) {
		signal(SIGSEGV, SIG_DFL); /* not a sanitizer's */
		prctl(PR_SET_DUMPABLE, 0);
		return mmap(NULL, sizeof(float[FLOATS]), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1,
			    0);
	}
	if (strcmp(how, "leave") == 0)
		rota_rank_leave(rank);
	else if (strcmp(how, "abort") == 0)
		(void)rota_rank_abort(rank, ROTA_INTERNAL, "the loss is NaN", NULL);
	else
		return in;
	outlive(other);
	_exit(OWN_FAILURE);
}

static int act(struct rota_rank *rank, const char *how, struct rota_error *err)
{
	struct rota_group *all = rota_rank_group(rank);
	const float own[FLOATS] = { (float)rota_rank_index(rank) + 1 }, *in = own;
	float sum[FLOATS];
	int32_t first = getpid();

	if (rota_broadcast(all, &first, 1, ROTA_INT32, 0, err) || rota_barrier(all, err))
		return 1;
	if (rota_rank_index(rank) == 1)
		in = misbehave(rank, how, first, own);
	if (rota_all_reduce(all, in, sum, FLOATS, ROTA_FLOAT32, ROTA_SUM, err))
		return 1;
	printf("sum %g\n", sum[0]);
	return 0;
}

int main(int argc, char **argv)
{
	struct rota_rank *rank = NULL;
	struct rota_error err;
	const int failed =
		rota_rank_join_launched(&rank, &err) || act(rank, argc > 1 ? argv[1] : "", &err);

	if (failed)
		fprintf(stderr, "%s\n", err.message);
	rota_rank_leave(rank);
	fflush(stdout);
	_exit(failed); /* at once: the launcher waits only so long to see who failed first */
}
