/* An MPI library on the work of rota's messages and collectives: mpiexec -n 2 peer WORK */
#include <mpi.h>
#include <string.h>

#include "tools/bench/collective_work.h"
#include "tools/bench/touch.h"

/* MPI's default error handler ends the job, so no call here returns a failure. */

static const char *round_trip(const struct bench_call *call)
{
	const int count = (int)call->count, other = !call->side;
	const char *problem = NULL;

	for (unsigned turn = 0; turn < 2 && !problem; turn++) {
		if (call->side == turn) {
			bench_produce(call, call->in);
			MPI_Send(call->in, count, MPI_FLOAT, other, 0, MPI_COMM_WORLD);
		} else {
			MPI_Recv(call->out, count, MPI_FLOAT, other, 0, MPI_COMM_WORLD,
				 MPI_STATUS_IGNORE);
			problem = bench_consume(call, call->out, bench_stamp(call, other));
		}
	}
	return problem;
}

static enum rota_collective_kind chosen_kind;

static const char *exchange(const struct bench_call *call, enum rota_collective_kind kind)
{
	const int count = (int)call->count, other = !call->side;
	MPI_Comm all = MPI_COMM_WORLD;

	switch (kind) {
	case ROTA_ALL_REDUCE:
		MPI_Allreduce(call->in, call->out, count, MPI_FLOAT, MPI_SUM, all);
		break;
	case ROTA_REDUCE:
		MPI_Reduce(call->in, call->out, count, MPI_FLOAT, MPI_SUM, 0, all);
		break;
	case ROTA_REDUCE_SCATTER:
		MPI_Reduce_scatter_block(call->in, call->out, count, MPI_FLOAT, MPI_SUM, all);
		break;
	case ROTA_BROADCAST:
		MPI_Bcast(call->in, count, MPI_FLOAT, 0, all);
		break;
	case ROTA_ALL_GATHER:
		MPI_Allgather(call->in, count, MPI_FLOAT, call->out, count, MPI_FLOAT, all);
		break;
	case ROTA_ALL_TO_ALL:
		MPI_Alltoall(call->in, count, MPI_FLOAT, call->out, count, MPI_FLOAT, all);
		break;
	case ROTA_PERMUTE:
		MPI_Sendrecv(call->in, count, MPI_FLOAT, other, 0, call->out, count, MPI_FLOAT,
			     other, 0, all, MPI_STATUS_IGNORE);
		break;
	case ROTA_BARRIER:
		MPI_Barrier(all);
		break;
	}
	return NULL;
}

static const char *collective(const struct bench_call *call)
{
	return bench_collective(call, chosen_kind, exchange);
}

static bench_work *find_work(const char *name)
{
	for (chosen_kind = 0; chosen_kind <= ROTA_BARRIER; chosen_kind++)
		if (strcmp(bench_collective_names[chosen_kind], name) == 0)
			return collective;
	return strcmp(name, "round_trip") == 0 ? round_trip : NULL;
}

/* MPI's own waits spin, so between batches rank 1 sleeps on a semaphore in a shared window. */
static int serve(struct bench_server *server)
{
	MPI_Aint size_bytes = server->side == 0 ? sizeof(*server->pair) : 0;
	MPI_Win window;
	int unit_bytes, status;

	MPI_Win_allocate_shared(size_bytes, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &server->pair,
				&window);
	MPI_Win_shared_query(window, 0, &size_bytes, &unit_bytes, &server->pair);
	if (server->side == 0)
		bench_pair_init(server->pair);
	MPI_Barrier(MPI_COMM_WORLD);
	status = bench_serve(server);
	MPI_Win_free(&window);
	return status;
}

int main(int argc, char **argv)
{
	struct bench_server server = { .work = argc == 2 ? find_work(argv[1]) : NULL };
	const char *problem;
	int rank, ranks, status;

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &ranks);
	server.side = rank;
	problem = ranks == 2 && server.work ? bench_pin(0, rank) : "needs two ranks and known work";
	status = problem ? bench_give_up(problem) : serve(&server);
	MPI_Finalize();
	return status;
}
