/* The words that both forms of rota status use, and the line that says who is at fault. */
#include <inttypes.h>
#include <wchar.h>

#include "tools/status.h"

enum {
	MOST_NAMED_IN_CHAIN = 8
};

const char *const rota_graph_state_names[] = {
	[ROTA_GRAPH_READY] = "ready",
	[ROTA_GRAPH_STARTING] = "starting",
	[ROTA_GRAPH_RECOVERING] = "recovering",
	[ROTA_GRAPH_DOWN] = "down",
};

const char *const rota_clique_state_names[] = {
	[ROTA_CLIQUE_FORMED] = "formed",
	[ROTA_CLIQUE_FORMING] = "forming",
	[ROTA_CLIQUE_DOWN] = "down",
};

const char *const rota_member_state_names[] = {
	[ROTA_MEMBER_RUNNING] = "running",   [ROTA_MEMBER_ASLEEP] = "asleep",
	[ROTA_MEMBER_STARTING] = "starting", [ROTA_MEMBER_JOINING] = "joining",
	[ROTA_MEMBER_LEFT] = "left",	     [ROTA_MEMBER_ABSENT] = "absent",
	[ROTA_MEMBER_STOPPED] = "stopped",   [ROTA_MEMBER_RESTARTING] = "restarting",
	[ROTA_MEMBER_DEAD] = "dead",
};

struct rota_seat_text rota_member_text(const struct rota_snapshot *snapshot, unsigned seat)
{
	const struct rota_member_view *member = &snapshot->members[seat];
	struct rota_seat_text out;

	if (seat >= snapshot->device_count)
		snprintf(out.text, sizeof(out.text), "client %d", member->pid);
	else if (snapshot->has_ranks)
		snprintf(out.text, sizeof(out.text), "rank %u", seat);
	else
		snprintf(out.text, sizeof(out.text), "worker %s",
			 rota_device_text(member->device).text);
	return out;
}

/* Characters of no width go too: some of them reorder the line. */
void rota_print_escaped(FILE *stream, const char *text)
{
	for (size_t left = strlen(text), size; left; text += size, left -= size) {
		wchar_t character;

		size = mbrtowc(&character, text, left, &(mbstate_t){ 0 });
		if (size <= left && wcwidth(character) > 0) {
			fwrite(text, 1, size, stream);
		} else {
			size = 1;
			fprintf(stream, "\\x%02x", (unsigned char)*text);
		}
	}
}

void rota_print_duration(FILE *stream, int64_t duration_ns)
{
	const int64_t seconds = duration_ns / ROTA_SECOND;

	if (!seconds)
		fprintf(stream, "%" PRId64 " ms", duration_ns / ROTA_MS);
	else if (seconds < 120)
		fprintf(stream, "%.1f s", (double)duration_ns / ROTA_SECOND);
	else
		fprintf(stream, "%" PRId64 " min %" PRId64 " s", seconds / 60, seconds % 60);
}

void rota_print_node(FILE *stream, const struct rota_node_view *node)
{
	fprintf(stream, "%s '", node->op);
	rota_print_escaped(stream, node->name);
	fputc('\'', stream);
	if (!node->line)
		return;
	fputs(" (", stream);
	rota_print_escaped(stream, basename(node->graph->path));
	fprintf(stream, ":%u)", node->line);
}

static void print_halt(FILE *stream, const struct rota_member_view *member)
{
	if (member->state == ROTA_MEMBER_ABSENT)
		fputs("has not joined", stream);
	else if (member->state == ROTA_MEMBER_LEFT)
		fputs("has left the job", stream);
	else
		fprintf(stream, "is %s", rota_member_state_names[member->state]);
	if (member->node.op) {
		fputs(" in ", stream);
		rota_print_node(stream, &member->node);
	}
}

static void print_occupation(FILE *stream, const struct rota_snapshot *snapshot,
			     const struct rota_member_view *member)
{
	if (member->node.op || member->gpu_node.op) {
		fputs(member->node.op ? "is running " : "has its GPU at ", stream);
		rota_print_node(stream, member->node.op ? &member->node : &member->gpu_node);
	} else if (member->seat >= snapshot->device_count) {
		fputs("is busy elsewhere", stream);
	} else {
		fputs(snapshot->has_ranks ? "is running its own code" : "is busy", stream);
	}
}

static void print_chain(FILE *stream, const struct rota_snapshot *snapshot,
			const struct rota_blame *blame)
{
	const unsigned last = blame->length - 1;

	fprintf(stream, "%s has waited ", rota_member_text(snapshot, blame->chain[0]).text);
	rota_print_duration(stream, blame->lasted_ns);
	for (unsigned i = 1; i <= last; i++) {
		const struct rota_seat_text name = rota_member_text(snapshot, blame->chain[i]);

		if (i == 1)
			fprintf(stream, " for %s", name.text);
		else if (i < MOST_NAMED_IN_CHAIN || last == MOST_NAMED_IN_CHAIN)
			fprintf(stream, ", which waits for %s", name.text);
		else if (i == last)
			fprintf(stream, ", and so through %u more for %s", i - MOST_NAMED_IN_CHAIN,
				name.text);
	}
}

static void print_culprit(FILE *stream, const struct rota_snapshot *snapshot,
			  const struct rota_blame *blame)
{
	const struct rota_member_view *culprit =
		&snapshot->members[blame->chain[blame->length - 1]];

	fprintf(stream, "%s: %s ", blame->kind == ROTA_BLAME_HALTED ? "At fault" : "Held up",
		rota_member_text(snapshot, culprit->seat).text);
	if (blame->kind == ROTA_BLAME_HALTED)
		print_halt(stream, culprit);
	else
		print_occupation(stream, snapshot, culprit);
	if (blame->length > 1) {
		fputs("; ", stream);
		print_chain(stream, snapshot, blame);
	}
}

void rota_print_verdict(FILE *stream, const struct rota_snapshot *snapshot,
			const struct rota_blame *blame)
{
	if (snapshot->failure.code) {
		fputs("The job has failed: ", stream);
		rota_print_escaped(stream, snapshot->failure.message);
	} else if (blame->kind == ROTA_BLAME_DEADLOCK) {
		fputs("Deadlock: ", stream);
		print_chain(stream, snapshot, blame);
	} else if (blame->kind != ROTA_BLAME_NOBODY) {
		print_culprit(stream, snapshot, blame);
	} else if (snapshot->supervisor_is_stopped) {
		fputs("At fault: the supervisor is stopped, so nobody can join or be restarted",
		      stream);
	} else {
		fputs("Nothing is stuck", stream);
	}
	fputc('.', stream);
}
