/* Identifiers are made of numbers, so users' names appear only inside labels. */
#include <stdio.h>

#include "tools/plan.h"

/* Inside quotes, Graphviz still reads escapes such as \N, and entities such as &lt;. */
static void print_name(const struct rota_plan *plan, uint32_t name)
{
	for (const char *at = rota_plan_text(plan, name); *at; at++) {
		if (*at == '"' || *at == '\\')
			putchar('\\');
		if (*at == '&')
			fputs("&amp;", stdout);
		else
			putchar(*at);
	}
}

static void print_ports(const struct rota_plan *plan, const char *kind,
			struct rota_plan_array array)
{
	const struct rota_plan_port *ports = rota_plan_items(plan, array);

	for (uint32_t i = 0; i < array.count; i++) {
		printf("  %s%u [shape=ellipse, label=\"", kind, i);
		print_name(plan, ports[i].name);
		printf("\\n%s\"];\n", rota_spec_text(rota_plan_spec(plan, ports[i].spec)).text);
	}
}

static void print_nodes(const struct rota_plan *plan, const struct rota_partition_view *view,
			uint32_t first, uint32_t count)
{
	for (uint32_t i = first; i < first + count; i++) {
		const struct rota_plan_node *node = &view->nodes[i];

		printf("    p%un%u [%slabel=\"", view->index, i,
		       rota_ops[node->op].internal ? "style=rounded, " : "");
		print_name(plan, view->details[i].name);
		printf("\\n%s %s\"];\n", rota_ops[node->op].name,
		       rota_node_spec_text(plan, node).text);
	}
}

/* Graphviz joins subgraphs of one name, so each loop reopens those around it. */
static void print_frame(const struct rota_plan *plan, const struct rota_partition_view *view,
			const struct rota_plan_frame *frame)
{
	uint32_t numbers[ROTA_MAX_LOOP_DEPTH];
	unsigned depth = 0;

	for (const struct rota_plan_frame *each = frame; each; each = rota_view_parent(view, each))
		numbers[depth++] = each->number;
	fputs("   ", stdout);
	for (unsigned i = depth; i--;)
		printf(" subgraph cluster%uloop%u {", view->index, numbers[i]);
	fputs("\n    color=darkgreen; labeljust=l; label=\"loop ", stdout);
	print_name(plan, frame->name);
	puts("\";");
	print_nodes(plan, view, frame->first_node, frame->node_count);
	fputs("    ", stdout);
	while (depth--)
		putchar('}');
	putchar('\n');
}

static void print_partition(const struct rota_plan *plan, const struct rota_partition_view *view)
{
	printf("  subgraph cluster%u {\n    label=\"%s\";\n", view->index,
	       rota_partition_text(plan, view->index).text);
	print_nodes(plan, view, 0,
		    view->frame_count ? view->frames[0].first_node : view->node_count);
	for (uint32_t i = 0; i < view->frame_count; i++)
		print_frame(plan, view, &view->frames[i]);
	puts("  }");
}

static void print_edges(const struct rota_partition_view *view, uint32_t index)
{
	const struct rota_plan_node *node = &view->nodes[index];

	for (uint32_t i = node->edge_count; i--;) {
		const struct rota_plan_edge *edge = &view->edges[node->first_edge + i];
		const char *output = rota_output_text(node, edge);

		/* Stated backwards, a back edge keeps its Merge at the top of the loop. */
		if (node->op == ROTA_OP_NEXT_ITERATION && edge->to_merge)
			printf("  p%un%u -> p%un%u [dir=back]", view->index, edge->node,
			       view->index, index);
		else
			printf("  p%un%u -> p%un%u", view->index, index, view->index, edge->node);
		if (output)
			printf(" [label=%s]", output);
		puts(edge->slot == ROTA_PLAN_NONE ? " [style=dashed];" : ";");
	}
	if (node->op == ROTA_OP_EMIT)
		printf("  p%un%u -> stream%u;\n", view->index, index, node->emit.stream);
	if (node->op != ROTA_OP_SEND)
		return;
	if (node->send.partition == ROTA_PLAN_CLIENT)
		printf("  p%un%u -> output%u;\n", view->index, index, node->send.target);
	else
		printf("  p%un%u -> p%un%u [color=blue%s];\n", view->index, index,
		       node->send.partition, node->send.target,
		       node->input_count ? "" : ", style=dashed");
}

static void print_instance(const struct rota_plan *plan, uint32_t index)
{
	const struct rota_plan_clique *cliques = rota_plan_items(plan, plan->cliques);
	const struct rota_plan_instance *instances = rota_plan_items(plan, plan->instances);
	const struct rota_plan_instance *instance = &instances[index];
	const uint32_t *partitions = rota_plan_items(plan, cliques[instance->clique].partitions);
	const uint32_t *nodes = rota_plan_items(plan, instance->nodes);

	printf("  instance%u [shape=hexagon, color=red, label=\"", index);
	print_name(plan, instance->name);
	fputs("\\n", stdout);
	rota_print_operation(plan, instance);
	printf("\\nclique %u\"];\n", instance->clique);
	for (uint32_t rank = 0; rank < instance->nodes.count; rank++)
		printf("  p%un%u -> instance%u [dir=none, color=red, label=%u];\n",
		       partitions[rank], nodes[rank], index, rank);
}

void rota_plan_print_dot(const struct rota_plan *plan)
{
	const struct rota_plan_feed *feeds = rota_plan_items(plan, plan->feeds);

	fputs("digraph plan {\n  labelloc=t;\n  node [shape=box];\n  label=\"", stdout);
	print_name(plan, plan->name);
	puts("\";");
	print_ports(plan, "input", plan->inputs);
	print_ports(plan, "output", plan->outputs);
	print_ports(plan, "stream", plan->streams);
	for (uint32_t index = 0; index < plan->partitions.count; index++) {
		struct rota_partition_view view = rota_partition_view(plan, index);

		print_partition(plan, &view);
		for (uint32_t i = 0; i < view.node_count; i++)
			print_edges(&view, i);
	}
	for (uint32_t i = 0; i < plan->feeds.count; i++)
		printf("  input%u -> p%un%u;\n", feeds[i].input, feeds[i].partition, feeds[i].node);
	for (uint32_t i = 0; i < plan->instances.count; i++)
		print_instance(plan, i);
	puts("}");
}
