#include "tools/bench/harness.h"

#include <math.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/error.h"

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
#define SETTLE_NS (4 * ROTA_MS)

static int start_subject(struct bench_contender *contender, const struct bench_subject *subject,
			 struct rota_error *err)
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
	};
	rc = bench_contender_start(contender, err);
	if (rc)
		rota_error_prefix(err, "%s: ", contender->name);
	return rc;
}

static void start_peer(struct bench_contender *contender, const struct bench *bench,
		       const struct bench_peer *peer, struct bench_absences *absences)
{
	struct rota_error err;

	for (size_t i = 0; i < absences->count; i++)
		if (absences->entries[i].peer == peer)
			return;
	*contender = (struct bench_contender){
		.name = peer->name,
		.peer = peer,
		.peer_work = bench->peer_work,
		.units_per_call = bench->rota.units_per_call,
	};
	if (bench_contender_start(contender, &err) &&
	    absences->count < ROTA_COUNT(absences->entries)) {
		absences->entries[absences->count].peer = peer;
		absences->entries[absences->count++].reason = err;
	}
}

int bench_harness_open(struct bench_harness *harness, const struct bench *bench,
		       struct bench_absences *absences, struct rota_error *err)
{
	int rc;

	*harness = (struct bench_harness){ .bench = bench };
	rc = start_subject(&harness->contenders[ROTA], &bench->rota, err);
	if (!rc)
		rc = start_subject(&harness->contenders[FLOOR], &bench->floor, err);
	if (rc) {
		bench_harness_close(harness);
		return rc;
	}
	for (size_t i = 0; absences && bench->peers && bench->peers[i]; i++)
		start_peer(&harness->contenders[FIRST_PEER + i], bench, bench->peers[i], absences);
	return ROTA_OK;
}

void bench_harness_close(struct bench_harness *harness)
{
	for (size_t i = 0; i < CONTENDERS; i++)
		bench_contender_end(&harness->contenders[i]);
}

static struct bench_schedule schedule_for(const struct bench *bench, size_t bytes)
{
	struct bench_schedule schedule = bench->schedule;
	double per_call = bench->rota.units_per_call, calls, samples;

	if (!schedule.shrinks || !bytes)
		return schedule;
	calls = floor(fmin(schedule.units_per_sample, SAMPLE_BYTES / (double)bytes) / per_call);
	schedule.units_per_sample = fmax(calls, 1) * per_call;
	samples = fmax(BATCH_BYTES / (schedule.units_per_sample * (double)bytes), MIN_SAMPLES);
	schedule.samples = ROTA_LESSER(schedule.samples, (size_t)samples);
	return schedule;
}

static int run_batch(struct bench_contender *contender, const struct bench_schedule *schedule,
		     size_t bytes, double *out_ns, struct rota_error *err)
{
	const struct bench_subject *subject = contender->subject;
	const struct bench_batch batch = {
		.bytes = subject && subject->fixed_bytes ? subject->fixed_bytes : bytes,
		.samples = schedule->samples,
		.calls = lround(fmax(schedule->units_per_sample / contender->units_per_call, 1)),
		.pause_ns = schedule->pause_ns,
	};
	int rc;

	bench_sleep_ns(SETTLE_NS);
	rc = bench_contender_run(contender, &batch, out_ns, err);
	if (rc) {
		rota_error_prefix(err, "%s: ", contender->name);
		return rc;
	}
	for (size_t i = 0; i < batch.samples; i++)
		out_ns[i] /= (double)batch.calls * contender->units_per_call;
	return ROTA_OK;
}

static struct bench_times *times_of(struct bench_samples *samples, size_t contender)
{
	if (contender >= FIRST_PEER)
		return &samples->peers[contender - FIRST_PEER];
	return contender == ROTA ? &samples->rota : &samples->floor;
}

int bench_harness_measure(struct bench_harness *harness, size_t bytes, struct bench_row *out,
			  struct rota_error *err)
{
	const struct bench_schedule schedule = schedule_for(harness->bench, bytes);
	const size_t each = schedule.rounds * schedule.samples;
	struct bench_samples samples = {
		.rounds = schedule.rounds,
		.per_round = schedule.samples,
		.units_per_sample = schedule.units_per_sample,
	};
	double *all_ns = calloc(CONTENDERS * each, sizeof(*all_ns));
	int rc = ROTA_OK;

	if (!all_ns)
		return rota_fail_memory(err);
	for (unsigned round = 0; round < schedule.rounds && !rc; round++) {
		for (size_t turn = 0; turn < CONTENDERS && !rc; turn++) {
			/* Every other round runs backwards, so that nobody is always first. */
			size_t i = round % 2 ? CONTENDERS - 1 - turn : turn;
			struct bench_contender *contender = &harness->contenders[i];
			struct bench_times *times = times_of(&samples, i);

			if (!contender->channel)
				continue;
			*times = (struct bench_times){ contender->name, all_ns + i * each };
			rc = run_batch(contender, &schedule, bytes,
				       times->ns + round * schedule.samples, err);
		}
	}
	if (!rc)
		bench_summarise(harness->bench, bytes, &samples, out);
	free(all_ns);
	return rc;
}
