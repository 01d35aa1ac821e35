#include "tools/bench/rows/pair.h"

#include "base/clock.h"
#include "tools/bench/process.h"
#include "tools/bench/two_hosts.h"

const struct bench_target bench_half_of_mpi = {
	"half of MPI's cost above the floor",
	{ { BENCH_P50, .floors = 0.5, .peers = 0.5 } },
};

static int open_key(struct bench_rank *member, unsigned sender)
{
	static const char *const devices[] = { "/device:CPU:0", "/device:CPU:1" };
	const struct rota_key_parts parts = {
		.source = devices[sender],
		.incarnation = 1,
		.destination = devices[!sender],
		.name = "message",
	};
	char text[128];

	rota_key_format(text, sizeof(text), &parts);
	return rota_key_open(member->rank, text, &member->from[sender], &member->err);
}

static int serve_rank(struct bench_server *server)
{
	struct bench_rank *member = server->context;
	int status;

	if (rota_rank_join(member->job, server->side, 30 * ROTA_SECOND, &member->rank,
			   &member->err))
		return bench_give_up(member->err.message);
	member->group = rota_rank_group(member->rank);
	if (open_key(member, 0) || open_key(member, 1))
		status = bench_give_up(member->err.message);
	else
		status = bench_serve(server);
	rota_rank_leave(member->rank);
	return status;
}

int bench_serve_ranks(bench_work *work)
{
	const struct rota_job_options options = { .size = sizeof(options), .rank_count = 2 };
	struct bench_rank member = { 0 };
	struct rota_job *job;
	int status;

	if (rota_job_start(&options, &job, &member.err))
		return bench_give_up(member.err.message);
	member.job = rota_job_name(job);
	status = bench_serve_pair(serve_rank, work, &member);
	rota_job_stop(job);
	return status;
}

static int serve_host(struct bench_server *server)
{
	const struct rota_job_options options = { .size = sizeof(options), .rank_count = 2 };
	struct bench_rank *member = server->context;
	struct rota_job *job;
	int status;

	if (bench_start_on_host(server->side, options, &job, &member->err))
		return bench_give_up(member->err.message);
	member->job = rota_job_name(job);
	status = serve_rank(server);
	rota_job_stop(job);
	return status;
}

int bench_serve_hosts(bench_work *work)
{
	return bench_serve_pair(serve_host, work, &(struct bench_rank){ 0 });
}
