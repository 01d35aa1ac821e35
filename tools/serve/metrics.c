#include "tools/serve/metrics.h"

#include <inttypes.h>

#include "base/clock.h"
#include "tools/serve/json.h"
#include "tools/serve/routes.h"

/* Success is first, and the last stands for any other. */
static const int statuses[COUNTED_STATUSES] = { 200, 400, 413, 415, 429, 499, 501, 503, 504, 500 };

/* The last bucket has no bound. */
static const int64_t bounds_us[DURATION_BUCKETS - 1] = {
	25,    50,     100,    250,    500,	1000,	 2500,	  5000,	    10000,    25000,
	50000, 100000, 250000, 500000, 1000000, 2500000, 5000000, 10000000, 30000000,
};

void count_answer(struct model_counts *counts, int status, int64_t duration_ns)
{
	unsigned kind = 0, bucket = 0;

	while (kind < COUNTED_STATUSES - 1 && statuses[kind] != status)
		kind++;
	counts->answers[kind]++;
	if (kind) {
		counts->failure_ns += (uint64_t)duration_ns;
		return;
	}
	while (bucket < DURATION_BUCKETS - 1 && duration_ns > bounds_us[bucket] * ROTA_US)
		bucket++;
	counts->successes[bucket]++;
	counts->success_ns += (uint64_t)duration_ns;
}

static void print_family(FILE *stream, const char *name, const char *type, const char *help)
{
	fprintf(stream, "# HELP rota_%s %s\n# TYPE rota_%s %s\n", name, help, name, type);
}

static void print_label(FILE *stream, const char *key, const char *text)
{
	fprintf(stream, "%s=\"", key);
	for (; *text; text++) {
		if (*text == '\\' || *text == '"' || *text == '\n')
			putc('\\', stream);
		putc(*text == '\n' ? 'n' : *text, stream);
	}
	putc('"', stream);
}

/* Up to the end of its first label. */
static void begin_sample(FILE *stream, const char *name, const struct served_model *model)
{
	fprintf(stream, "rota_%s{", name);
	print_label(stream, "model", model->signature->name);
}

static void print_answers(FILE *stream, const char *name, const struct served_model *model)
{
	for (unsigned i = 0; i < COUNTED_STATUSES; i++) {
		begin_sample(stream, name, model);
		fprintf(stream, ",code=\"%d\"} %" PRIu64 "\n", statuses[i],
			model->counts.answers[i]);
	}
}

static void print_durations(FILE *stream, const char *name, const struct served_model *model)
{
	char bucket[64], sum[64], count[64];
	uint64_t total = 0;

	snprintf(bucket, sizeof(bucket), "%s_bucket", name);
	snprintf(sum, sizeof(sum), "%s_sum", name);
	snprintf(count, sizeof(count), "%s_count", name);
	for (unsigned i = 0; i < DURATION_BUCKETS; i++) {
		total += model->counts.successes[i];
		begin_sample(stream, bucket, model);
		if (i < ROTA_COUNT(bounds_us))
			fprintf(stream, ",le=\"%g\"} %" PRIu64 "\n", (double)bounds_us[i] / 1e6,
				total);
		else
			fprintf(stream, ",le=\"+Inf\"} %" PRIu64 "\n", total);
	}
	begin_sample(stream, sum, model);
	fprintf(stream, "} %.9f\n", (double)model->counts.success_ns / ROTA_SECOND);
	begin_sample(stream, count, model);
	fprintf(stream, "} %" PRIu64 "\n", total);
}

static void print_in_progress(FILE *stream, const char *name, const struct served_model *model)
{
	begin_sample(stream, name, model);
	fprintf(stream, "} %u\n", model->counts.in_progress);
}

static void print_ready(FILE *stream, const char *name, const struct served_model *model)
{
	begin_sample(stream, name, model);
	fprintf(stream, "} %d\n", rota_model_check_ready(model->model, NULL) == ROTA_OK);
}

static const struct family {
	const char *name;
	const char *type;
	const char *help;
	void (*print)(FILE *stream, const char *name, const struct served_model *model);
} families[] = {
	{ "requests_total", "counter", "HTTP requests that have ended, by status.", print_answers },
	{ "request_seconds", "histogram",
	  "From the head of a request that succeeded to its answer.", print_durations },
	{ "requests_in_progress", "gauge",
	  "HTTP requests that have been admitted, and hold a place.", print_in_progress },
	{ "model_ready", "gauge", "Whether all the model's workers are up.", print_ready },
};

static const struct stage_family {
	const char *name;
	const char *type;
	const char *help;
	size_t offset; /* of its count in a meter */
	bool is_time;
} stage_families[] = {
#define METER(member) offsetof(struct rota_stage_meter, member)
	{ "stage_rows_total", "counter", "Requests, or iterations of them, that a stage has run.",
	  METER(rows), false },
	{ "stage_batches_total", "counter", "The batches that those ran in.", METER(batches),
	  false },
	{ "stage_failures_total", "counter", "Rows that failed.", METER(failures), false },
	{ "stage_queue_seconds_total", "counter",
	  "Time spent waiting for a batch, summed over rows.", METER(queue_ns), true },
	{ "stage_compute_seconds_total", "counter", "Time spent running, summed over batches.",
	  METER(compute_ns), true },
	{ "stage_rows_held", "gauge", "Rows that are waiting or running.", METER(held), false },
};

static void print_stages(FILE *stream, const struct stage_family *family,
			 const struct served_model *model)
{
	struct rota_stage_meter meter;

	for (unsigned i = 0; rota_model_read_stage(model->model, i, &meter); i++) {
		const uint64_t count = *(const uint64_t *)((const char *)&meter + family->offset);

		begin_sample(stream, family->name, model);
		print_label(stream, ",stage", meter.name);
		print_label(stream, ",device", meter.device);
		if (family->is_time)
			fprintf(stream, "} %.9f\n", (double)count / ROTA_SECOND);
		else
			fprintf(stream, "} %" PRIu64 "\n", count);
	}
}

static void print_gauge(FILE *stream, const char *name, const char *help, uint64_t value)
{
	print_family(stream, name, "gauge", help);
	fprintf(stream, "rota_%s %" PRIu64 "\n", name, value);
}

void serve_metrics(const struct visit *visit)
{
	const struct server *server = visit->server;
	FILE *stream = http_text(visit->connection);

	for (const struct family *family = families; family < families + ROTA_COUNT(families);
	     family++) {
		print_family(stream, family->name, family->type, family->help);
		for (unsigned i = 0; i < server->model_count; i++)
			family->print(stream, family->name, &server->models[i]);
	}
	for (const struct stage_family *family = stage_families;
	     family < stage_families + ROTA_COUNT(stage_families); family++) {
		print_family(stream, family->name, family->type, family->help);
		for (unsigned i = 0; i < server->model_count; i++)
			print_stages(stream, family, &server->models[i]);
	}
	print_gauge(stream, "connections", "Open HTTP connections.", server->http.connection_count);
	print_gauge(stream, "request_memory_bytes", "What counts against --max-memory.",
		    server->held_bytes);
	http_respond(visit->connection, 200,
		     "Content-Type: text/plain; version=0.0.4; charset=utf-8\r\n");
}

static void print_duration(FILE *stream, const char *key, uint64_t count, uint64_t sum_ns)
{
	fprintf(stream, "%s: {\"count\": %" PRIu64 ", \"ns\": %" PRIu64 "}", key, count, sum_ns);
}

static struct rota_stage_meter sum_of_stages(const struct rota_model *model)
{
	struct rota_stage_meter sum = { 0 }, meter;

	for (unsigned i = 0; rota_model_read_stage(model, i, &meter); i++) {
		sum.batches += meter.batches;
		sum.queue_ns += meter.queue_ns;
		sum.compute_ns += meter.compute_ns;
	}
	return sum;
}

/* perf_analyzer needs every key, even those that have no meaning here. */
static void print_statistics(FILE *stream, const struct served_model *model)
{
	const struct model_counts *counts = &model->counts;
	const struct rota_stage_meter stages = sum_of_stages(model->model);
	const uint64_t successes = counts->answers[0];
	uint64_t failures = 0;

	for (unsigned i = 1; i < COUNTED_STATUSES; i++)
		failures += counts->answers[i];
	json_print_text(stream, "{\"name\": ", model->signature->name);
	fprintf(stream,
		", \"version\": \"1\", \"inference_count\": %" PRIu64
		", \"execution_count\": %" PRIu64 ", \"inference_stats\": {",
		successes, stages.batches ? stages.batches : successes);
	print_duration(stream, "\"success\"", successes, counts->success_ns);
	print_duration(stream, ", \"fail\"", failures, counts->failure_ns);
	print_duration(stream, ", \"queue\"", successes, stages.queue_ns);
	print_duration(stream, ", \"compute_input\"", successes, 0);
	print_duration(stream, ", \"compute_infer\"", successes, stages.compute_ns);
	print_duration(stream, ", \"compute_output\"", successes, 0);
	print_duration(stream, ", \"cache_hit\"", 0, 0);
	print_duration(stream, ", \"cache_miss\"", 0, 0);
	fputs("}}", stream);
}

void serve_statistics(const struct visit *visit)
{
	const struct server *server = visit->server;
	const struct served_model *first = visit->model ? visit->model : server->models;
	FILE *stream = http_text(visit->connection);

	for (unsigned i = 0; i < (visit->model ? 1 : server->model_count); i++) {
		fputs(i ? ", " : "{\"model_stats\": [", stream);
		print_statistics(stream, first + i);
	}
	fputs("]}", stream);
	http_respond(visit->connection, 200, HTTP_JSON);
}
