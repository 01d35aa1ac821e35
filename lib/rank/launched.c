/* Joining the job that rota launch has described in the environment. */
#include <stdlib.h>

#include "rank/rank.h"

static int read_number(const char *variable, unsigned *out, struct rota_error *err)
{
	const char *text = getenv(variable) ?: "";
	const size_t digits = strspn(text, "0123456789");

	if (!digits || digits > 9 || text[digits])
		return rota_fail(err, ROTA_INVALID_ARGUMENT,
				 "%s is '%s'; expected the number that rota launch sets", variable,
				 text);
	*out = (unsigned)strtoul(text, NULL, 10);
	return ROTA_OK;
}

/* Not LOCAL_RANK, which is 0 for all under --virtual-local-rank. */
static int read_place(unsigned *index, unsigned *count, struct rota_error *err)
{
	unsigned local_count;

	if (read_number("RANK", index, err) || read_number("WORLD_SIZE", count, err) ||
	    read_number("LOCAL_WORLD_SIZE", &local_count, err))
		return ROTA_INVALID_ARGUMENT;
	if (local_count != *count && !getenv("ROTA_HOSTS"))
		return rota_fail(err, ROTA_FAILED_PRECONDITION,
				 "only %u of the %u ranks are on this node, and rota joins the "
				 "ranks of one node unless mpirun or srun starts its launchers",
				 local_count, *count);
	return ROTA_OK;
}

int rota_rank_join_launched(struct rota_rank **out, struct rota_error *err)
{
	const char *job = getenv("ROTA_JOB");
	struct rota_rank *rank = NULL;
	unsigned index, count;

	if (!job || !*job)
		return rota_fail(err, ROTA_FAILED_PRECONDITION,
				 "ROTA_JOB is not set; start this program with rota launch");

	int rc = read_place(&index, &count, err);

	if (!rc)
		rc = rota_rank_join_unbound(job, index, 0, &rank, err);
	/* As when another launcher runs under this one. */
	if (!rc && rota_rank_count(rank) != count)
		rc = rota_fail(err, ROTA_FAILED_PRECONDITION,
			       "WORLD_SIZE is %u, but job '%s' has %u", count, job,
			       rota_rank_count(rank));
	if (rc)
		rota_rank_leave(rank);
	else
		*out = rank;
	return rc;
}
