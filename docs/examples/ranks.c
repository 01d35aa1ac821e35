/* Run it with: rota launch -n 2 ./ranks */
#include <stdio.h>

#include <rota/rota.h>

int main(void)
{
	struct rota_rank *rank;
	struct rota_error err;
	float mine = 1, sum;

	if (rota_rank_join_launched(&rank, &err) ||
	    rota_all_reduce(rota_rank_group(rank), &mine, &sum, 1, ROTA_FLOAT32, ROTA_SUM, &err)) {
		fprintf(stderr, "%s\n", err.message);
		return 1;
	}
	printf("rank %u: the sum is %g\n", rota_rank_index(rank), sum);
	rota_rank_leave(rank);
}
