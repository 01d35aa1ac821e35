/*
 * The timeline as JSON. Each member is a process with one thread. What it runs are slices there;
 * what it waits for are spans on tracks of their own, since those overlap. An arrow needs a slice
 * at each end, so what takes no time lasts a nanosecond.
 */
#include <inttypes.h>
#include <string.h>

#include "collective/kinds.h"
#include "tools/tensor_json.h"
#include "tools/trace/timeline.h"

struct printer {
	const struct rota_timeline *timeline;
	FILE *stream;
};

static void print_us(FILE *stream, const char *key, int64_t ns)
{
	fprintf(stream, ",\"%s\":%" PRId64 ".%03d", key, ns / 1000, (int)(ns % 1000));
}

static void begin(struct printer printer, char phase, const struct rota_moment *moment)
{
	const int pid = printer.timeline->lanes.items[moment->lane].pid;

	fprintf(printer.stream, ",\n{\"ph\":\"%c\",\"pid\":%d,\"tid\":%d", phase, pid, pid);
	print_us(printer.stream, "ts", moment->ns);
}

static void print_title(struct printer printer, const char *category, const char *name)
{
	fprintf(printer.stream, ",\"cat\":\"%s\",\"name\":", category);
	rota_json_print_string(printer.stream, name, strlen(name));
}

static const char *call_name(const struct rota_moment *moment)
{
	return rota_collective_defs[rota_collective_kind_in((uint8_t)moment->event.node)].name;
}

static void print_node(struct printer printer, const struct rota_moment *moment)
{
	const struct rota_trace_event *event = &moment->event;
	const char *op = rota_ops[rota_moment_node(printer.timeline, moment)->op].name;
	const char *verbs[] = { [ROTA_TRACE_NODE] = op,
				[ROTA_TRACE_COMPLETE] = "Got",
				[ROTA_TRACE_ROW] = "Row of",
				[ROTA_TRACE_BATCH] = "Batch of" };
	char name[2 * ROTA_MESSAGE_BYTES];

	snprintf(name, sizeof(name), "%s %s", verbs[event->kind],
		 rota_moment_name(printer.timeline, moment));
	print_title(printer, op, name);
	if (event->kind == ROTA_TRACE_BATCH)
		fprintf(printer.stream, ",\"args\":{\"rows\":%u}", event->amount);
	else
		fprintf(printer.stream, ",\"args\":{\"request\":\"%u.%u\",\"iteration\":%u}",
			event->seat, event->sequence, event->amount);
}

static void print_slice(struct printer printer, const struct rota_moment *moment)
{
	static const char *const names[ROTA_TRACE_END] = {
		[ROTA_TRACE_SUBMIT] = "Submit", [ROTA_TRACE_FINISH] = "Finish",
		[ROTA_TRACE_CALL] = "Call",	[ROTA_TRACE_RETURN] = "Return",
		[ROTA_TRACE_SEND] = "Send",	[ROTA_TRACE_RECEIVE] = "Receive",
		[ROTA_TRACE_SLEEP] = "Asleep",
	};
	const struct rota_trace_event *event = &moment->event;
	const bool lasts = event->kind != ROTA_TRACE_ROW && moment->end_ns > moment->ns;

	begin(printer, 'X', moment);
	print_us(printer.stream, "dur", lasts ? moment->end_ns - moment->ns : 1);
	if (names[event->kind])
		print_title(printer, "rota", names[event->kind]);
	else
		print_node(printer, moment);
	if (event->kind == ROTA_TRACE_SUBMIT || event->kind == ROTA_TRACE_FINISH)
		fprintf(printer.stream, ",\"args\":{\"request\":\"%u.%u\",\"code\":\"%s\"}",
			event->seat, event->sequence, rota_code_name((int)event->amount));
	else if (event->kind == ROTA_TRACE_CALL)
		fprintf(printer.stream, ",\"args\":{\"number\":%u,\"bytes\":%u}", event->sequence,
			event->amount);
	else if (event->kind == ROTA_TRACE_SEND || event->kind == ROTA_TRACE_RECEIVE)
		fprintf(printer.stream, ",\"args\":{\"peer\":%u,\"bytes\":%u}", event->seat,
			event->amount);
	fputc('}', printer.stream);
}

static void print_span(struct printer printer, const struct rota_moment *end, size_t id)
{
	const struct rota_moment *ends[] = { &printer.timeline->moments.items[end->opening], end };
	const bool is_call = end->event.kind == ROTA_TRACE_RETURN;

	for (size_t i = 0; i < ROTA_COUNT(ends); i++) {
		begin(printer, "be"[i], ends[i]);
		print_title(printer, end->event.kind == ROTA_TRACE_FINISH ? "request" : "wait",
			    is_call ? call_name(end) : rota_moment_name(printer.timeline, end));
		fprintf(printer.stream, ",\"id2\":{\"local\":\"0x%zx\"}}", id);
	}
}

static void print_arrow(struct printer printer, const struct rota_moment *to, size_t id)
{
	const struct rota_moment *ends[] = { &printer.timeline->moments.items[to->cause], to };

	for (size_t i = 0; i < ROTA_COUNT(ends) && ends[0]->lane != to->lane; i++) {
		begin(printer, "sf"[i], ends[i]);
		fprintf(printer.stream,
			",\"cat\":\"rota\",\"name\":\"transfer\",\"bp\":\"e\",\"id\":%zu}", id);
	}
}

static void print_lane(struct printer printer, const struct rota_lane_view *lane, bool is_first)
{
	for (int is_thread = 0; is_thread < 2; is_thread++)
		fprintf(printer.stream,
			"%s\n{\"ph\":\"M\",\"pid\":%d,\"tid\":%d,\"name\":\"%s_name\","
			"\"args\":{\"name\":\"%s\"}}",
			is_first && !is_thread ? "" : ",", lane->pid, lane->pid,
			is_thread ? "thread" : "process", lane->name.text);
}

void rota_timeline_print_json(const struct rota_timeline *timeline, FILE *stream)
{
	const struct printer printer = { timeline, stream };

	fputs("{\"displayTimeUnit\":\"ns\",\"traceEvents\":[", stream);
	for (size_t i = 0; i < timeline->lanes.count; i++)
		print_lane(printer, &timeline->lanes.items[i], i == 0);
	for (size_t i = 0; i < timeline->moments.count; i++) {
		const struct rota_moment *moment = &timeline->moments.items[i];

		if (moment->event.kind == ROTA_TRACE_PAUSE || moment->event.kind == ROTA_TRACE_WAKE)
			continue;
		print_slice(printer, moment);
		if (moment->opening != ROTA_NO_MOMENT && moment->event.kind != ROTA_TRACE_ROW)
			print_span(printer, moment, i);
		if (moment->cause != ROTA_NO_MOMENT)
			print_arrow(printer, moment, i);
	}
	fputs("\n]}\n", stream);
}
