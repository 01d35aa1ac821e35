#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/compiler.h"
#include "tools/plan.h"

enum {
	WIDEST_COLUMN = 40 /* a longer name pushes its own row along, not every row */
};

struct columns {
	int number;
	int op;
	int name;
	int spec;
};

static const char *plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}

static void print_summary(const struct rota_plan *plan)
{
	const struct rota_plan_constant *constants = rota_plan_items(plan, plan->constants);
	uint64_t constant_bytes = 0;

	for (uint64_t i = 0; i < plan->constants.count; i++)
		constant_bytes += constants[i].size_bytes;
	printf("%s: %" PRIu64 " partition%s, %" PRIu64 " clique%s, %" PRIu64
	       " byte%s of weights and constants\n",
	       rota_plan_text(plan, plan->name), plan->partitions.count,
	       plural(plan->partitions.count), plan->cliques.count, plural(plan->cliques.count),
	       constant_bytes, plural(constant_bytes));
}

static void print_ports(const struct rota_plan *plan, const char *kind,
			struct rota_plan_array array)
{
	const struct rota_plan_port *ports = rota_plan_items(plan, array);

	for (uint64_t i = 0; i < array.count; i++)
		printf("  %-6s  %s  %s\n", kind, rota_plan_text(plan, ports[i].name),
		       rota_spec_text(rota_plan_spec(plan, ports[i].spec)).text);
}

static int widen(int width, const char *text)
{
	int length = (int)strnlen(text, WIDEST_COLUMN);

	return ROTA_GREATER(width, length);
}

static struct columns measure_columns(const struct rota_plan *plan,
				      const struct rota_partition_view *view)
{
	struct columns columns = { .number = snprintf(NULL, 0, "%u", view->node_count),
				   .op = (int)strlen("AllReduce") };

	for (uint32_t i = 0; i < view->node_count; i++) {
		columns.op = widen(columns.op, rota_ops[view->nodes[i].op].name);
		columns.name = widen(columns.name, rota_plan_text(plan, view->details[i].name));
		columns.spec = widen(columns.spec, rota_node_spec_text(plan, &view->nodes[i]).text);
	}
	return columns;
}

static void print_stage(const struct rota_plan *plan, const struct rota_stage_terms *terms)
{
	printf("  %s", (const char *)rota_plan_items(plan, plan->stage_text) + terms->source);
	if (terms->max_batch > 1)
		printf(", %s of %u", terms->stacks ? "stacks" : "lists", terms->max_batch);
}

/* What the node is linked to: its peer or instance, then its consumers, most urgent first. */
static void print_links(const struct rota_plan *plan, const struct rota_partition_view *view,
			const struct rota_plan_node *node)
{
	const struct rota_plan_instance *instances = rota_plan_items(plan, plan->instances);
	const struct rota_plan_port *outputs = rota_plan_items(plan, plan->outputs);

	if (node->op == ROTA_OP_RECV)
		printf("  from %s", rota_partition_text(plan, node->recv.partition).text);
	if (node->op == ROTA_OP_SEND)
		printf("  to %s", rota_partition_text(plan, node->send.partition).text);
	if (node->op == ROTA_OP_SEND && node->send.partition == ROTA_PLAN_CLIENT)
		printf(" as %s", rota_plan_text(plan, outputs[node->send.target].name));
	if (rota_op_is_collective(node->op))
		printf("  rank %u of %s", node->collective.rank,
		       rota_plan_text(plan, instances[node->collective.instance].name));
	if (node->op == ROTA_OP_STAGE)
		print_stage(plan, &rota_plan_stage(plan, node->stage)->terms);
	if (node->op == ROTA_OP_ENTER)
		printf("  %sinto %s", node->enter.constant ? "constant " : "",
		       rota_plan_text(plan, view->frames[node->enter.frame].name));
	for (uint32_t i = node->edge_count; i--;) {
		const struct rota_plan_edge *edge = &view->edges[node->first_edge + i];
		const char *output = rota_output_text(node, edge);

		printf("%s%s%u", i + 1 == node->edge_count ? "  -> " : ", ",
		       edge->slot == ROTA_PLAN_NONE ? "^" : "", edge->node);
		if (output)
			printf(" (%s)", output);
	}
}

static bool has_links(const struct rota_plan_node *node)
{
	return node->edge_count || node->op == ROTA_OP_RECV || node->op == ROTA_OP_SEND ||
	       rota_op_is_collective(node->op) || node->op == ROTA_OP_ENTER;
}

static void print_partitions(const struct rota_plan *plan, const char *lead,
			     struct rota_plan_array array)
{
	const uint32_t *partitions = rota_plan_items(plan, array);

	for (uint64_t i = 0; i < array.count; i++)
		printf("%s%s", i ? ", " : lead, rota_partition_text(plan, partitions[i]).text);
}

static void print_frame(const struct rota_plan *plan, const struct rota_partition_view *view,
			const struct rota_plan_frame *frame)
{
	const struct rota_plan_frame *parent = rota_view_parent(view, frame);

	printf("  Loop %s", rota_plan_text(plan, frame->name));
	if (parent)
		printf(" in %s", rota_plan_text(plan, parent->name));
	printf(": %u iteration%s at once", frame->parallel_iterations,
	       plural(frame->parallel_iterations));
	print_partitions(plan, "; from ", frame->senders);
	print_partitions(plan, "; to ", frame->receivers);
	putchar('\n');
}

static void print_partition(const struct rota_plan *plan, uint32_t index)
{
	struct rota_partition_view view = rota_partition_view(plan, index);
	struct columns columns = measure_columns(plan, &view);

	printf("\n%s: %u node%s\n", rota_partition_text(plan, index).text, view.node_count,
	       plural(view.node_count));
	for (uint32_t i = 0; i < view.node_count; i++) {
		const struct rota_plan_node *node = &view.nodes[i];
		const struct rota_plan_frame *frame = rota_view_frame_of(&view, i);

		if (frame && frame->first_node == i)
			print_frame(plan, &view, frame);
		printf("  %*u  %-*s  %-*s  %-*s", columns.number, i, columns.op,
		       rota_ops[node->op].name, columns.name,
		       rota_plan_text(plan, view.details[i].name),
		       has_links(node) ? columns.spec : 0, rota_node_spec_text(plan, node).text);
		print_links(plan, &view, node);
		putchar('\n');
	}
}

static void print_crossings(const struct rota_plan *plan)
{
	const char *heading = "\nEdges between workers\n";

	for (uint32_t index = 0; index < plan->partitions.count; index++) {
		struct rota_partition_view view = rota_partition_view(plan, index);

		for (uint32_t i = 0; i < view.node_count; i++) {
			const struct rota_plan_node *node = &view.nodes[i];
			const struct rota_plan_frame *frame = rota_view_frame_of(&view, i);

			if (node->op != ROTA_OP_SEND || node->send.partition == ROTA_PLAN_CLIENT)
				continue;
			printf("%s  %s -> %s  %s  %s%s%s\n", heading,
			       rota_partition_text(plan, index).text,
			       rota_partition_text(plan, node->send.partition).text,
			       rota_plan_text(plan, view.details[i].name),
			       rota_node_spec_text(plan, node).text, frame ? "  in loop " : "",
			       frame ? rota_plan_text(plan, frame->name) : "");
			heading = "";
		}
	}
}

static void print_collectives(const struct rota_plan *plan)
{
	const struct rota_plan_clique *cliques = rota_plan_items(plan, plan->cliques);
	const struct rota_plan_instance *instances = rota_plan_items(plan, plan->instances);

	if (!plan->cliques.count)
		return;
	puts("\nCliques");
	for (uint32_t i = 0; i < plan->cliques.count; i++) {
		const uint32_t *members = rota_plan_items(plan, cliques[i].partitions);

		printf("  %u  ", i);
		for (uint32_t rank = 0; rank < cliques[i].partitions.count; rank++)
			printf("%s%s", rank ? ", " : "",
			       rota_partition_text(plan, members[rank]).text);
		putchar('\n');
	}
	puts("\nInstances");
	for (uint32_t i = 0; i < plan->instances.count; i++) {
		printf("  %s  ", rota_plan_text(plan, instances[i].name));
		rota_print_operation(plan, &instances[i]);
		printf(" on clique %u\n", instances[i].clique);
	}
}

void rota_plan_print_text(const struct rota_plan *plan)
{
	print_summary(plan);
	print_ports(plan, "input", plan->inputs);
	print_ports(plan, "output", plan->outputs);
	print_ports(plan, "stream", plan->streams);
	for (uint32_t i = 0; i < plan->partitions.count; i++)
		print_partition(plan, i);
	print_crossings(plan);
	print_collectives(plan);
}
