/* rota status, for programs. Members refer to each other by seat. */
#include <inttypes.h>
#include <stdlib.h>

#include "collective/kinds.h"
#include "tools/status.h"
#include "tools/tensor_json.h"

static const char *const wait_kinds[ROTA_AWAITS_END] = {
	[ROTA_AWAITS_VALUE] = "value",	    [ROTA_AWAITS_COLLECTIVE] = "collective",
	[ROTA_AWAITS_VOTES] = "collective", [ROTA_AWAITS_CREDIT] = "credit",
	[ROTA_AWAITS_READER] = "reader",    [ROTA_AWAITS_DEVICE] = "device",
	[ROTA_AWAITS_ANSWER] = "answer",    [ROTA_AWAITS_CALL] = "call",
	[ROTA_AWAITS_KEY] = "key",	    [ROTA_AWAITS_STAGE] = "stage",
};

static const char *const blame_kinds[] = {
	[ROTA_BLAME_NOBODY] = "none",
	[ROTA_BLAME_HALTED] = "halted",
	[ROTA_BLAME_BUSY] = "busy",
	[ROTA_BLAME_DEADLOCK] = "deadlock",
};

static void print_text(FILE *stream, const char *text)
{
	if (text && text[0])
		rota_json_print_string(stream, text, strlen(text));
	else
		fputs("null", stream);
}

/* Begins an item of a list, and counts it. */
static void separate(FILE *stream, unsigned *count)
{
	fputs((*count)++ ? ", " : "", stream);
}

/* Begins an object with its name. Each of those below prints a member that follows another. */
static void begin_named(FILE *stream, const char *name)
{
	fputs("{\"name\": ", stream);
	rota_json_print_string(stream, name, strlen(name));
}

static void print_string(FILE *stream, const char *key, const char *text)
{
	fprintf(stream, ", \"%s\": ", key);
	print_text(stream, text);
}

static void print_number_if(FILE *stream, const char *key, uint64_t number, bool is_known)
{
	if (is_known)
		fprintf(stream, ", \"%s\": %" PRIu64, key, number);
	else
		print_string(stream, key, NULL);
}

static void print_number(FILE *stream, const char *key, uint64_t number)
{
	print_number_if(stream, key, number, true);
}

static void print_flag(FILE *stream, const char *key, bool flag)
{
	fprintf(stream, ", \"%s\": %s", key, flag ? "true" : "false");
}

static void print_cpu_set(FILE *stream, const char *key, const cpu_set_t *set)
{
	fprintf(stream, ", \"%s\": [", key);
	for (unsigned i = 0, count = 0; i < CPU_SETSIZE; i++)
		if (CPU_ISSET(i, set))
			fprintf(stream, "%s%u", count++ ? ", " : "", i);
	fputc(']', stream);
}

static void print_seats(FILE *stream, const char *key, const struct rota_device_set *set)
{
	cpu_set_t seats = { 0 };

	for (unsigned seat = 0; seat < ROTA_MAX_DEVICES; seat++)
		if (rota_device_set_has(set, seat))
			CPU_SET(seat, &seats);
	print_cpu_set(stream, key, &seats);
}

static void print_node(FILE *stream, const char *key, const struct rota_node_view *node)
{
	if (!node->op) {
		print_string(stream, key, NULL);
		return;
	}
	fprintf(stream, ", \"%s\": ", key);
	begin_named(stream, node->name);
	print_string(stream, "op", node->op);
	print_string(stream, "graph", node->graph->name);
	print_number_if(stream, "line", node->line, node->line);
	fputc('}', stream);
}

static void print_step(FILE *stream, const struct rota_wait_view *wait)
{
	print_string(stream, "graph", wait->graph->name);
	print_number(stream, "client", wait->record.envelope.step.seat);
	print_number(stream, "step", wait->record.envelope.step.sequence);
	print_node(stream, "node", &wait->node);
	fputs(", \"loops\": [", stream);
	for (unsigned i = 0, count = 0; i < wait->record.loop_count; i++) {
		separate(stream, &count);
		begin_named(stream, wait->loops[i].loop);
		print_number(stream, "iteration", wait->loops[i].number);
		fputc('}', stream);
	}
	fputc(']', stream);
}

static void print_call(FILE *stream, const struct rota_wait_record *record)
{
	print_string(stream, "collective",
		     rota_collective_defs[rota_collective_kind_in(record->envelope.flags)].name);
	print_string(stream, "description",
		     rota_call_text(&record->envelope, &record->call.spec).text);
	print_number(stream, "call", record->number + 1);
	print_seats(stream, "group", &record->call.group);
}

static void print_wait(FILE *stream, const struct rota_snapshot *snapshot,
		       const struct rota_wait_view *wait)
{
	fprintf(stream, "{\"kind\": \"%s\", \"for\": [", wait_kinds[wait->record.kind]);
	for (unsigned seat = 0, count = 0; seat < snapshot->seat_count; seat++)
		if (rota_wait_is_for(wait, seat))
			fprintf(stream, "%s%u", count++ ? ", " : "", seat);
	fputc(']', stream);
	print_number(stream, "lasted_ns", (uint64_t)wait->lasted_ns);
	print_flag(stream, "background", wait->record.in_background);
	if (rota_wait_has_step(wait))
		print_step(stream, wait);
	else if (wait->record.kind == ROTA_AWAITS_CALL)
		print_call(stream, &wait->record);
	else
		print_string(stream, "key", wait->record.key);
	fputc('}', stream);
}

static void print_worker(FILE *stream, const struct rota_member_view *worker)
{
	print_string(stream, "device", rota_device_text(worker->device).text);
	print_number(stream, "restarts", worker->restarts);
	print_string(stream, "last_loss", worker->last_loss);
	print_node(stream, "node", &worker->node);
	print_node(stream, "gpu_node", &worker->gpu_node);
	print_number_if(stream, "ready_steps", worker->ready_steps, worker->has_counts);
}

static void print_member(FILE *stream, const struct rota_snapshot *snapshot,
			 const struct rota_member_view *member)
{
	begin_named(stream, rota_member_text(snapshot, member->seat).text);
	print_number(stream, "seat", member->seat);
	print_number_if(stream, "host", member->host, true);
	print_number_if(stream, "pid", (uint32_t)member->pid, member->pid);
	print_string(stream, "state", rota_member_state_names[member->state]);
	if (member->seat < snapshot->device_count) {
		print_cpu_set(stream, "cpus", &member->placement.cpus);
		print_cpu_set(stream, "numa_nodes", &member->placement.numa_nodes);
		if (!snapshot->has_ranks)
			print_worker(stream, member);
	}
	print_number_if(stream, "steps", member->steps, member->has_counts);
	print_number(stream, "unread", member->unread);
	print_flag(stream, "current", member->is_current);
	print_number(stream, "held_bytes", member->held_bytes);
	print_number(stream, "lent_bytes", member->lent_bytes);
	print_number(stream, "reserved_bytes", member->reserved_bytes);
	fputs(", \"waits\": [", stream);
	for (unsigned i = 0, count = 0; i < member->waits.count; i++) {
		separate(stream, &count);
		print_wait(stream, snapshot, &member->waits.items[i]);
	}
	fputc(']', stream);
	print_flag(stream, "more_waits", member->has_more_waits);
	fputc('}', stream);
}

static void print_members(FILE *stream, const char *key, const struct rota_snapshot *snapshot,
			  unsigned first, unsigned end)
{
	fprintf(stream, ", \"%s\": [", key);
	for (unsigned seat = first, count = 0; seat < end; seat++) {
		if (seat >= snapshot->device_count && !snapshot->members[seat].incarnation)
			continue;
		separate(stream, &count);
		print_member(stream, snapshot, &snapshot->members[seat]);
	}
	fputc(']', stream);
}

static void print_graphs(FILE *stream, const struct rota_snapshot *snapshot)
{
	fputs(", \"graphs\": [", stream);
	for (unsigned i = 0, count = 0; i < snapshot->graph_count; i++) {
		const struct rota_graph_view *graph = &snapshot->graphs[i];

		separate(stream, &count);
		begin_named(stream, graph->name);
		print_string(stream, "path", graph->path);
		print_string(stream, "state", rota_graph_state_names[graph->state]);
		print_string(stream, "cause", graph->cause.message);
		print_seats(stream, "workers", &graph->workers);
		fputc('}', stream);
	}
	fputc(']', stream);
}

static void print_cliques(FILE *stream, const struct rota_snapshot *snapshot)
{
	fputs(", \"cliques\": [", stream);
	for (unsigned i = 0, count = 0; i < snapshot->cliques.count; i++) {
		const struct rota_clique_view *clique = &snapshot->cliques.items[i];

		separate(stream, &count);
		fprintf(stream, "{\"state\": \"%s\"", rota_clique_state_names[clique->state]);
		print_number_if(stream, "incarnation", clique->incarnation, clique->incarnation);
		print_seats(stream, "members", &clique->members);
		print_string(stream, "graph", clique->graph ? clique->graph->name : NULL);
		fputc('}', stream);
	}
	fputc(']', stream);
}

static void print_blame(FILE *stream, const struct rota_snapshot *snapshot)
{
	struct rota_blame blame;
	char *verdict = NULL;
	size_t length;
	FILE *line = open_memstream(&verdict, &length);

	rota_snapshot_blame(snapshot, &blame);
	if (line) {
		rota_print_verdict(line, snapshot, &blame);
		fclose(line);
	}
	print_string(stream, "verdict", verdict);
	free(verdict);
	fprintf(stream, ", \"blame\": {\"kind\": \"%s\", \"chain\": [", blame_kinds[blame.kind]);
	for (unsigned i = 0; i < blame.length; i++)
		fprintf(stream, "%s%u", i ? ", " : "", blame.chain[i]);
	fputc(']', stream);
	print_number_if(stream, "lasted_ns", (uint64_t)blame.lasted_ns, blame.length > 1);
	fputc('}', stream);
}

static void begin_job(FILE *stream, const struct rota_job_address *job, const char *error)
{
	begin_named(stream, job->name);
	print_number(stream, "supervisor", (uint32_t)job->supervisor);
	print_string(stream, "error", error);
}

static void print_hosts(FILE *stream, const struct rota_snapshot *snapshot)
{
	print_number_if(stream, "host", snapshot->host, true);
	fputs(", \"hosts\": [", stream);
	for (unsigned host = 0; host < snapshot->host_count; host++) {
		fputs(host ? ", " : "", stream);
		print_text(stream, snapshot->host_names[host]);
	}
	fputc(']', stream);
}

void rota_snapshot_print_json(FILE *stream, const struct rota_snapshot *snapshot)
{
	const unsigned devices = snapshot->device_count;

	begin_job(stream, &snapshot->job, NULL);
	print_flag(stream, "supervisor_stopped", snapshot->supervisor_is_stopped);
	print_string(stream, "failure", snapshot->failure.message);
	print_hosts(stream, snapshot);
	print_blame(stream, snapshot);
	print_graphs(stream, snapshot);
	print_cliques(stream, snapshot);
	print_members(stream, "workers", snapshot, 0, snapshot->has_ranks ? 0 : devices);
	print_members(stream, "ranks", snapshot, 0, snapshot->has_ranks ? devices : 0);
	print_members(stream, "clients", snapshot, devices, snapshot->seat_count);
	fputc('}', stream);
}

void rota_unreadable_print_json(FILE *stream, const struct rota_job_address *job,
				const struct rota_error *why)
{
	begin_job(stream, job, why->message);
	fputc('}', stream);
}
