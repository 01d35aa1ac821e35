#include "tools/bench/harness.h"

#include <math.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/error.h"
#include "tools/bench/floors.h"

enum {
	ROTA,
	FLOOR,
	FIRST_PEER,
	CONTENDERS = FIRST_PEER + BENCH_MAX_PEERS,
};

/* A schedule that shrinks moves about this much, which keeps a batch to some milliseconds. */
enum {
	SAMPLE_BYTES = 512 << 10,
	BATCH_BYTES = 32 << 20,
	MIN_SAMPLES = 3,
};

/* Long enough for the processes of the last batch to stop spinning. */
#define SETTLE_NS (3 * ROTA_MS)

static int start_subject(struct bench_contender *contender, const struct bench_subject *subject,
			 const struct bench *bench, struct rota_error *err)
{
	int rc;

	if (!subject->serve && !subject->program)
		return ROTA_OK;
	*contender = (struct bench_contender){
		.name = subject->name,
		.subject = subject,
		.peer = subject->program,
		.peer_work = subject->work,
		.units_per_call = subject->units_per_call,
		.on_two_hosts = bench && bench->on_two_hosts,
		.parked = bench && bench->parked,
	};
	rc = bench_contender_start(contender, err);
	if (!rc)
		rc = bench_contender_await(contender, err);
	if (rc)
		rota_error_prefix(err, "%s: ", contender->name);
	return rc;
}

int bench_start_gauge(struct bench_conditions *conditions, struct rota_error *err)
{
	static const struct bench_subject ring = { "ring", bench_serve_ring, .units_per_call = 2 };

	return start_subject(&conditions->gauge, &ring, NULL, err);
}

static bool is_absent(const struct bench_absences *absences, const struct bench_peer *peer)
{
	for (size_t i = 0; i < absences->count; i++)
		if (absences->entries[i].peer == peer)
			return true;
	return false;
}

static void note_absence(struct bench_absences *absences, const struct bench_peer *peer,
			 const struct rota_error *reason)
{
	if (absences->count == ROTA_COUNT(absences->entries))
		return;
	absences->entries[absences->count].peer = peer;
	absences->entries[absences->count++].reason = *reason;
}

/* Some take seconds to start, so all start at once. */
static void start_peers(struct bench_contender *contenders, const struct bench *bench,
			struct bench_absences *absences)
{
	struct rota_error err;

	for (size_t i = 0; bench->peers[i]; i++) {
		contenders[i] = (struct bench_contender){
			.name = bench->peers[i]->name,
			.peer = bench->peers[i],
			.peer_work = bench->peer_work,
			.units_per_call = bench->rota.units_per_call,
			.on_two_hosts = bench->on_two_hosts,
		};
		if (!is_absent(absences, bench->peers[i]) &&
		    bench_contender_start(&contenders[i], &err))
			note_absence(absences, bench->peers[i], &err);
	}
	for (size_t i = 0; bench->peers[i]; i++)
		if (contenders[i].channel && bench_contender_await(&contenders[i], &err))
			note_absence(absences, bench->peers[i], &err);
}

int bench_harness_open(struct bench_harness *harness, const struct bench *bench,
		       struct bench_conditions *conditions, struct rota_error *err)
{
	int rc;

	*harness = (struct bench_harness){ .bench = bench, .conditions = conditions };
	rc = start_subject(&harness->contenders[ROTA], &bench->rota, bench, err);
	if (!rc)
		rc = start_subject(&harness->contenders[FLOOR], &bench->floor, bench, err);
	if (rc)
		bench_harness_close(harness);
	else if (bench->peers && !conditions->no_peers)
		start_peers(&harness->contenders[FIRST_PEER], bench, &conditions->absences);
	return rc;
}

void bench_harness_close(struct bench_harness *harness)
{
	for (size_t i = 0; i < CONTENDERS; i++)
		bench_contender_end(&harness->contenders[i]);
}

static struct bench_schedule schedule_for(const struct bench_harness *harness,
					  const struct bench_point *point)
{
	struct bench_schedule schedule = harness->bench->schedule;
	double per_call = harness->bench->rota.units_per_call, calls, samples;
	const size_t bytes = point->bytes;

	if (point->rate) {
		/* The rate sets how long a batch takes, and rota and the floor each have one. */
		samples = (double)point->rate * (double)harness->conditions->row_ns / ROTA_SECOND /
			  (2 * BENCH_MIN_ROUNDS);
		schedule.samples =
			(size_t)fmin(fmax(samples, MIN_SAMPLES), (double)schedule.samples);
	}
	if (!schedule.shrinks || !bytes)
		return schedule;
	calls = floor(fmin(schedule.units_per_sample, SAMPLE_BYTES / (double)bytes) / per_call);
	schedule.units_per_sample = fmax(calls, 1) * per_call;
	samples = fmax(BATCH_BYTES / (schedule.units_per_sample * (double)bytes), MIN_SAMPLES);
	schedule.samples = ROTA_LESSER(schedule.samples, (size_t)samples);
	return schedule;
}

/* One row while it is measured. */
struct trial {
	const struct bench_point *point;
	struct bench_schedule schedule;
	struct bench_samples samples;
	double cpu_ns[CONTENDERS][BENCH_MAX_ROUNDS]; /* of each batch */
};

static struct bench_batch batch_for(const struct bench_contender *contender,
				    const struct trial *trial)
{
	const struct bench_subject *subject = contender->subject;

	return (struct bench_batch){
		.bytes = subject && subject->fixed_bytes ? subject->fixed_bytes
							 : trial->point->bytes,
		.samples = trial->schedule.samples,
		.calls = lround(
			fmax(trial->schedule.units_per_sample / contender->units_per_call, 1)),
		.pause_ns = trial->schedule.pause_ns,
		.rate = trial->point->rate,
		.poisson = trial->point->poisson,
	};
}

/* Gives the time of one unit in each sample. */
static int run_batch(struct bench_contender *contender, const struct bench_batch *batch,
		     double *out_ns, struct rota_error *err)
{
	int rc = bench_contender_run(contender, batch, out_ns, err);

	if (rc) {
		rota_error_prefix(err, "%s: ", contender->name);
		return rc;
	}
	for (size_t i = 0; i < batch->samples; i++)
		out_ns[i] /= (double)batch->calls * contender->units_per_call;
	return ROTA_OK;
}

/* An open loop's first process spins to keep time, so there only the others count. */
static double cpu_time_ns(const struct bench_contender *contender, bool open_loop)
{
	const struct bench_family first = { { contender->pid }, .count = !open_loop };
	const int64_t first_ns = bench_cpu_time_ns(&first);
	const int64_t others_ns = bench_cpu_time_ns(&contender->family);

	return first_ns < 0 || others_ns < 0 ? NAN : (double)(first_ns + others_ns);
}

static double calls_made_in(const struct bench_batch *batch)
{
	const struct bench_batch warm_up = bench_warm_up_for(batch);

	return (double)(1 + warm_up.samples * warm_up.calls + batch->samples * batch->calls);
}

/* CPU clocks are exact only while their processes sleep, so they are read between batches. */
static int take_turn(struct bench_contender *contender, const struct bench_batch *batch,
		     double *out_ns, double *out_cpu_ns, struct rota_error *err)
{
	const double before_ns = cpu_time_ns(contender, batch->rate);
	int rc = run_batch(contender, batch, out_ns, err);

	bench_sleep_ns(SETTLE_NS);
	*out_cpu_ns = cpu_time_ns(contender, batch->rate) - before_ns;
	return rc;
}

static struct bench_times *times_of(struct bench_samples *samples, size_t contender)
{
	if (contender >= FIRST_PEER)
		return &samples->peers[contender - FIRST_PEER];
	return contender == ROTA ? &samples->rota : &samples->floor;
}

/*
 * The CPU time of one more unit. What a batch costs whatever its length, such as the spinning that
 * follows it, is found from the shortest batch and taken off.
 */
static int find_cpu_cost(struct bench_harness *harness, size_t index, struct trial *trial,
			 struct rota_error *err)
{
	struct bench_contender *contender = &harness->contenders[index];
	const struct bench_batch batch = batch_for(contender, trial);
	const struct bench_batch shortest = { batch.bytes, .samples = 1, .calls = 1 };
	double cpu_ns = bench_median_of(trial->cpu_ns[index], trial->samples.rounds);
	double calls = calls_made_in(&batch), ns, fixed_ns;
	int rc = ROTA_OK;

	if (!batch.rate && !batch.pause_ns && calls > calls_made_in(&shortest)) {
		rc = take_turn(contender, &shortest, &ns, &fixed_ns, err);
		cpu_ns -= fixed_ns;
		calls -= calls_made_in(&shortest);
	}
	if (cpu_ns > 0)
		times_of(&trial->samples, index)->cpu_ns =
			cpu_ns / calls / contender->units_per_call;
	return rc;
}

static int read_gauge(struct bench_contender *gauge, double *out_ns, struct rota_error *err)
{
	double ns[3];
	int rc = run_batch(gauge, &(struct bench_batch){ .samples = ROTA_COUNT(ns), .calls = 64 },
			   ns, err);

	if (!rc)
		*out_ns = bench_median_of(ns, ROTA_COUNT(ns));
	return rc;
}

static int run_round(struct bench_harness *harness, struct trial *trial, struct rota_error *err)
{
	const unsigned round = trial->samples.rounds++;
	int rc = read_gauge(&harness->conditions->gauge, &trial->samples.cache_line_ns[round], err);

	for (size_t turn = 0; turn < CONTENDERS && !rc; turn++) {
		/* Every other round runs backwards, so that nobody is always first. */
		const size_t i = round % 2 ? CONTENDERS - 1 - turn : turn;
		struct bench_contender *contender = &harness->contenders[i];

		if (!contender->channel)
			continue;

		const struct bench_batch batch = batch_for(contender, trial);

		rc = take_turn(contender, &batch,
			       times_of(&trial->samples, i)->ns + round * batch.samples,
			       &trial->cpu_ns[i][round], err);
	}
	return rc;
}

static int run_rounds(struct bench_harness *harness, struct trial *trial, struct rota_error *err)
{
	const int64_t end_ns = rota_now_ns() + harness->conditions->row_ns;
	int rc = ROTA_OK;

	while (!rc && trial->samples.rounds < trial->schedule.rounds &&
	       (trial->samples.rounds < BENCH_MIN_ROUNDS || rota_now_ns() < end_ns))
		rc = run_round(harness, trial, err);
	for (size_t i = 0; i < CONTENDERS && !rc && !harness->bench->no_cpu_cost; i++)
		if (harness->contenders[i].channel)
			rc = find_cpu_cost(harness, i, trial, err);
	return rc;
}

int bench_harness_measure(struct bench_harness *harness, const struct bench_point *point,
			  struct bench_row *out, struct rota_error *err)
{
	const struct bench_schedule schedule = schedule_for(harness, point);
	const size_t each = schedule.rounds * schedule.samples;
	struct trial trial = {
		point,
		schedule,
		.samples = { .per_round = schedule.samples,
			     .units_per_sample = schedule.units_per_sample },
	};
	double *all_ns = calloc(CONTENDERS * each, sizeof(*all_ns));
	int rc;

	if (!all_ns)
		return rota_fail_memory(err);
	for (size_t i = 0; i < CONTENDERS; i++) {
		const struct bench_contender *contender = &harness->contenders[i];

		if (contender->channel)
			*times_of(&trial.samples, i) =
				(struct bench_times){ contender->name, all_ns + i * each,
						      contender->version, NAN };
	}
	rc = run_rounds(harness, &trial, err);
	if (!rc)
		bench_summarise(harness->bench, point, &trial.samples, out);
	free(all_ns);
	return rc;
}
