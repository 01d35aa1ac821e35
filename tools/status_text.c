/* rota status, for people. */
#include <inttypes.h>

#include "base/compiler.h"
#include "collective/kinds.h"
#include "tools/status.h"
#include "topology/machine.h"

#define COLUMNS "  %-*s %-8s %-10s %-8s %-8s %5s %5s %6s %9s %9s %9s\n"

enum {
	MOST_NAMED = 8, /* of the members that one wait is for */
	MOST_WAITS = 8, /* of one member */
};

struct cell {
	char text[32];
};

static struct cell count_cell(const char *prefix, uint64_t count, bool is_known)
{
	struct cell out = { "-" };

	if (is_known)
		snprintf(out.text, sizeof(out.text), "%s%" PRIu64, prefix, count);
	return out;
}

static struct cell size_cell(uint64_t size_bytes)
{
	static const char *const units[] = { "B", "KiB", "MiB", "GiB", "TiB" };
	double size = (double)size_bytes;
	struct cell out;
	size_t unit = 0;

	for (; size >= 1000 && unit + 1 < ROTA_COUNT(units); unit++)
		size /= 1024;
	snprintf(out.text, sizeof(out.text), "%.*f %s", unit > 0, size, units[unit]);
	return out;
}

static void print_quoted(FILE *stream, const char *before, const char *name)
{
	fprintf(stream, "%s'", before);
	rota_print_escaped(stream, name);
	fputc('\'', stream);
}

/* Says whether @set has any of the host and type of @like. */
static bool find_indices(const struct rota_snapshot *snapshot, const struct rota_device_set *set,
			 struct rota_device_id like, cpu_set_t *out)
{
	CPU_ZERO(out);
	for (unsigned seat = 0; seat < snapshot->device_count; seat++) {
		const struct rota_device_id device = snapshot->members[seat].device;

		if (rota_device_set_has(set, seat) && device.host == like.host &&
		    device.type == like.type)
			CPU_SET(device.index, out);
	}
	return CPU_COUNT(out);
}

/* Such as "CPU:0-3,6,GPU:0,/task:1/device:GPU:0-7"; for ranks, "0-3,6". */
static void print_devices(FILE *stream, const struct rota_snapshot *snapshot,
			  const struct rota_device_set *set)
{
	const char *separator = "";
	cpu_set_t indices;

	for (uint32_t i = 0; i < 2 * (snapshot->host_count ?: 1); i++) {
		const struct rota_device_id first = { i % 2 ? ROTA_DEVICE_GPU : ROTA_DEVICE_CPU, 0,
						      i / 2 };
		const struct rota_device_text name = rota_device_text(first);

		if (!find_indices(snapshot, set, first, &indices))
			continue;
		if (!snapshot->has_ranks)
			fprintf(stream, "%s%.*s", separator, (int)strlen(name.text) - 1, name.text);
		fputs(rota_set_text(&indices).text, stream);
		separator = ",";
	}
}

static void print_hosts(FILE *stream, const struct rota_snapshot *snapshot)
{
	fputs(snapshot->host_count ? "\nHosts\n" : "", stream);
	for (unsigned host = 0; host < snapshot->host_count; host++) {
		struct rota_device_set own = { 0 };

		for (unsigned seat = 0; seat < snapshot->device_count; seat++)
			if (snapshot->members[seat].host == host)
				rota_device_set_add(&own, seat);
		fprintf(stream, "  %u", host);
		print_quoted(stream, " ", snapshot->host_names[host]);
		fprintf(stream, "%s: %s", host == snapshot->host ? " (this one)" : "",
			snapshot->has_ranks ? "ranks " : "");
		print_devices(stream, snapshot, &own);
		fputc('\n', stream);
	}
}

static int name_width(const struct rota_snapshot *snapshot)
{
	return (int)strlen(snapshot->host_count && !snapshot->has_ranks ? "/task:10/device:GPU:0"
									: "rank 100");
}

static void print_graphs(FILE *stream, const struct rota_snapshot *snapshot)
{
	fputs(snapshot->graph_count ? "\nGraphs\n" : "", stream);
	for (unsigned i = 0; i < snapshot->graph_count; i++) {
		const struct rota_graph_view *graph = &snapshot->graphs[i];

		print_quoted(stream, "  ", graph->name);
		fputs(" on ", stream);
		print_devices(stream, snapshot, &graph->workers);
		fprintf(stream, ": %s%s", rota_graph_state_names[graph->state],
			graph->cause.message[0] ? ": " : "");
		rota_print_escaped(stream, graph->cause.message);
		fputc('\n', stream);
	}
}

static void print_cliques(FILE *stream, const struct rota_snapshot *snapshot)
{
	fputs(snapshot->cliques.count ? "\nCliques\n" : "", stream);
	for (size_t i = 0; i < snapshot->cliques.count; i++) {
		const struct rota_clique_view *clique = &snapshot->cliques.items[i];

		fputs("  ", stream);
		print_devices(stream, snapshot, &clique->members);
		if (clique->graph)
			print_quoted(stream, " of ", clique->graph->name);
		fprintf(stream, ": %s", rota_clique_state_names[clique->state]);
		if (clique->incarnation)
			fprintf(stream, ", incarnation %u", clique->incarnation);
		fputc('\n', stream);
	}
}

static void print_activity(FILE *stream, const char *what, const struct rota_node_view *node)
{
	if (!node->op)
		return;
	fprintf(stream, "    %s ", what);
	rota_print_node(stream, node);
	fputc('\n', stream);
}

static void print_member(FILE *stream, const struct rota_snapshot *snapshot,
			 const struct rota_member_view *member)
{
	const bool is_device = member->seat < snapshot->device_count;
	const bool is_worker = rota_seat_is_worker(snapshot, member->seat);

	fprintf(stream, COLUMNS, name_width(snapshot),
		is_worker   ? rota_device_text(member->device).text
		: is_device ? count_cell("rank ", member->seat, true).text
			    : "client",
		count_cell("", (uint32_t)member->pid, member->pid).text,
		rota_member_state_names[member->state],
		count_cell("", member->restarts, is_worker).text,
		is_device && member->host == snapshot->host
			? rota_set_text(&member->placement.cpus).text
			: "-",
		count_cell("", member->steps, member->has_counts).text,
		count_cell("", member->ready_steps, member->has_counts && is_worker).text,
		count_cell(member->is_current || !member->unread ? "" : "<=", member->unread, true)
			.text,
		size_cell(member->held_bytes).text, size_cell(member->lent_bytes).text,
		size_cell(member->reserved_bytes).text);
	print_activity(stream, "in", &member->node);
	print_activity(stream, "its GPU is at", &member->gpu_node);
	if (!member->last_loss[0])
		return;
	fputs("    last lost: ", stream);
	rota_print_escaped(stream, member->last_loss);
	fputc('\n', stream);
}

static void print_members(FILE *stream, const struct rota_snapshot *snapshot)
{
	fprintf(stream, "\n" COLUMNS, name_width(snapshot), "MEMBER", "PID", "STATE", "RESTARTS",
		"CPUS", snapshot->has_ranks ? "CALLS" : "STEPS", "READY", "UNREAD", "HELD", "LENT",
		"RESERVED");
	for (unsigned seat = 0; seat < snapshot->seat_count; seat++)
		if (seat < snapshot->device_count || snapshot->members[seat].incarnation)
			print_member(stream, snapshot, &snapshot->members[seat]);
}

static void print_awaited(FILE *stream, const struct rota_snapshot *snapshot,
			  const struct rota_wait_view *wait)
{
	unsigned count = 0;

	for (unsigned seat = 0; seat < snapshot->seat_count; seat++)
		if (rota_wait_is_for(wait, seat) && count++ < MOST_NAMED)
			fprintf(stream, "%s%s", count > 1 ? ", " : "",
				rota_member_text(snapshot, seat).text);
	if (count > MOST_NAMED)
		fprintf(stream, " and %u more", count - MOST_NAMED);
	if (wait->record.kind == ROTA_AWAITS_STAGE)
		fputs("its batch", stream);
	else if (!count)
		fputs(wait->record.kind == ROTA_AWAITS_DEVICE ? "its GPU" : "its turn", stream);
}

static void print_step(FILE *stream, const struct rota_snapshot *snapshot,
		       const struct rota_wait_view *wait)
{
	const struct rota_wait_record *record = &wait->record;

	if (record->kind == ROTA_AWAITS_CREDIT)
		fputs(" to catch up", stream);
	if (record->kind == ROTA_AWAITS_READER)
		fputs(" to read its stream", stream);
	if (wait->node.op) {
		fputs(" at ", stream);
		rota_print_node(stream, &wait->node);
	}
	fprintf(stream, ", step %" PRIu64, record->envelope.step.sequence);
	if (record->kind != ROTA_AWAITS_ANSWER)
		fprintf(stream, " of %s",
			rota_member_text(snapshot, record->envelope.step.seat).text);
	if (snapshot->graph_count > 1)
		print_quoted(stream, " in graph ", wait->graph->name);
	for (unsigned i = 0; i < record->loop_count; i++) {
		fprintf(stream, ", iteration %" PRIu64, wait->loops[i].number);
		print_quoted(stream, " of ", wait->loops[i].loop);
	}
}

static void print_wait(FILE *stream, const struct rota_snapshot *snapshot, unsigned seat,
		       const struct rota_wait_view *wait)
{
	const struct rota_wait_record *record = &wait->record;

	fprintf(stream, "  %s", rota_member_text(snapshot, seat).text);
	/* What it waited for may have come since. */
	if (rota_member_is_halted(&snapshot->members[seat]))
		fprintf(stream, " (%s)", rota_member_state_names[snapshot->members[seat].state]);
	fputs(", ", stream);
	rota_print_duration(stream, wait->lasted_ns);
	fputs(": for ", stream);
	print_awaited(stream, snapshot, wait);
	if (rota_wait_has_step(wait)) {
		print_step(stream, snapshot, wait);
	} else if (record->kind == ROTA_AWAITS_KEY) {
		print_quoted(stream, " on key ", record->key);
	} else {
		fprintf(stream, " in %s, call %" PRIu64 " of group ",
			rota_call_text(&record->envelope, &record->call.spec).text,
			record->number + 1);
		print_devices(stream, snapshot, &record->call.group);
	}
	fputs(record->in_background ? ", in the background\n" : "\n", stream);
}

static void print_waits(FILE *stream, const struct rota_snapshot *snapshot)
{
	const char *heading = "\nWaits\n";

	for (unsigned seat = 0; seat < snapshot->seat_count; seat++) {
		const struct rota_member_view *member = &snapshot->members[seat];

		if (!member->waits.count)
			continue;
		fputs(heading, stream);
		heading = "";
		for (size_t i = 0; i < member->waits.count && i < MOST_WAITS; i++)
			print_wait(stream, snapshot, seat, &member->waits.items[i]);
		if (member->waits.count > MOST_WAITS)
			fprintf(stream, "  %s: %zu%s more\n", rota_member_text(snapshot, seat).text,
				member->waits.count - MOST_WAITS,
				member->has_more_waits ? " or" : "");
	}
}

static void print_title(FILE *stream, const struct rota_job_address *job, bool is_stopped)
{
	print_quoted(stream, "Job ", job->name);
	fprintf(stream, ", supervisor %d%s\n", job->supervisor, is_stopped ? " (stopped)" : "");
}

void rota_snapshot_print_text(FILE *stream, const struct rota_snapshot *snapshot)
{
	struct rota_blame blame;

	rota_snapshot_blame(snapshot, &blame);
	print_title(stream, &snapshot->job, snapshot->supervisor_is_stopped);
	rota_print_verdict(stream, snapshot, &blame);
	fputc('\n', stream);
	print_members(stream, snapshot);
	print_hosts(stream, snapshot);
	print_graphs(stream, snapshot);
	print_cliques(stream, snapshot);
	print_waits(stream, snapshot);
}

void rota_unreadable_print_text(FILE *stream, const struct rota_job_address *job,
				const struct rota_error *why)
{
	print_title(stream, job, false);
	fprintf(stream, "Unreadable: %s.\n", why->message);
}
