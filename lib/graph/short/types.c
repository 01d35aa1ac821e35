/*
 * Gives each literal the type of the values that it meets. No op converts by itself, so values fall
 * into families of one type. Families that disagree are left apart, for the compiler to refuse.
 */
#include <stdlib.h>
#include <string.h>

#include "base/scalar.h"
#include "graph/literal.h"
#include "graph/safetensors.h"
#include "graph/short/lowering.h"

/* A forest, with an entry for each node. The root of a tree speaks for it. */
struct family {
	uint32_t parent;
	uint32_t weight;  /* a node whose file knows the type, or ROTA_GRAPH_NONE */
	uint8_t dtype;	  /* 0 if no node states it */
	uint8_t spelling; /* the widest enum spelling of its literals */
};

enum spelling {
	TRUTH,
	WHOLE,
	FRACTION
};

struct typing {
	struct rota_lowering *lowering;
	struct family *families;
	struct rota_safetensors **files; /* by weight name; opened only if a literal needs it */
};

static struct family *family_of(const struct typing *typing, uint32_t index)
{
	struct family *all = typing->families;

	while (all[index].parent != index)
		index = all[index].parent = all[all[index].parent].parent;
	return &all[index];
}

static void unite(const struct typing *typing, uint32_t first, uint32_t second)
{
	struct family *a = family_of(typing, first);
	struct family *b = family_of(typing, second);

	if (a->dtype && b->dtype)
		return;
	a->dtype |= b->dtype;
	a->weight = ROTA_LESSER(a->weight, b->weight);
	b->parent = a->parent;
}

static bool compares(const struct rota_graph_node *node)
{
	return node->op == ROTA_OP_LESS || node->op == ROTA_OP_EQUAL;
}

static uint8_t stated_dtype(const struct rota_graph *graph, const struct rota_graph_node *node)
{
	if (rota_graph_node_is_input(node))
		return (uint8_t)graph->inputs.items[node->operand].spec.dtype;
	if (node->op == ROTA_OP_CONFIGURE)
		return ROTA_INT32;
	return compares(node) ? ROTA_BOOL : node->attributes.dtype;
}

static void state_dtype(const struct typing *typing, uint32_t index,
			const struct rota_graph_port *port)
{
	struct family *family = family_of(typing, index);

	if (!family->dtype)
		family->dtype = (uint8_t)port->spec.dtype;
}

/* The ports of a stage each have a type of their own, so it joins no family. */
static const struct rota_graph_port *port_on(const struct rota_graph *graph,
					     const struct rota_graph_edge *edge)
{
	const struct rota_graph_node *source = &graph->nodes.items[rota_graph_source(graph, edge)];

	return source->op == ROTA_OP_STAGE
		       ? rota_graph_stage_output(graph, rota_graph_stage(graph, source),
						 edge->output)
		       : NULL;
}

static void feed_stage(const struct typing *typing, const struct rota_graph_node *node)
{
	const struct rota_graph *graph = typing->lowering->graph;
	const struct rota_graph_stage *stage = rota_graph_stage(graph, node);

	for (uint32_t at = 0; at < stage->inputs.count; at++)
		state_dtype(typing,
			    rota_graph_source(graph, &graph->edges.items[node->first_input + at]),
			    rota_graph_stage_input(graph, stage, at));
}

static void join_inputs(const struct typing *typing, uint32_t index)
{
	const struct rota_graph *graph = typing->lowering->graph;
	const struct rota_graph_node *node = &graph->nodes.items[index];

	for (uint32_t at = 0; at < (node->op == ROTA_OP_SWITCH ? 1 : node->data_count); at++) {
		const struct rota_graph_edge *edges = &graph->edges.items[node->first_input];
		const struct rota_graph_edge *other = compares(node) ? &edges[!at] : NULL;
		const struct rota_graph_port *port = port_on(graph, &edges[at]);
		const uint32_t kin = other ? rota_graph_source(graph, other) : index;

		if (port)
			state_dtype(typing, kin, port);
		else if (!other || !port_on(graph, other))
			unite(typing, kin, rota_graph_source(graph, &edges[at]));
	}
}

static void form_families(const struct typing *typing)
{
	const struct rota_graph *graph = typing->lowering->graph;

	for (uint32_t i = 0; i < graph->nodes.count; i++)
		typing->families[i] = (struct family){
			.parent = i,
			.weight = graph->nodes.items[i].from_file ? i : ROTA_GRAPH_NONE,
			.dtype = stated_dtype(graph, &graph->nodes.items[i]),
		};
	for (uint32_t i = 0; i < graph->nodes.count; i++) {
		if (graph->nodes.items[i].op == ROTA_OP_STAGE)
			feed_stage(typing, &graph->nodes.items[i]);
		else if (graph->nodes.items[i].op != ROTA_OP_CAST)
			join_inputs(typing, i);
	}
}

static enum spelling spelling_of(const struct rota_document *document,
				 const struct rota_item *literal)
{
	enum spelling widest = TRUTH;

	for (const struct rota_item *item = literal; item < rota_item_next(literal); item++) {
		const char *text =
			item->kind == ROTA_ITEM_SCALAR ? rota_item_text(document, item) : "";
		bool truth;

		if (!text[strspn(text, "+-0123456789")] || strpbrk(text, "xX"))
			widest = *text ? WHOLE : widest;
		else if (rota_scalar_parse(text, ROTA_BOOL, &truth, NULL) || !strchr("tTfF", *text))
			return FRACTION;
	}
	return widest;
}

static int read_weight_dtype(const struct typing *typing, struct family *family)
{
	const struct rota_lowering *lowering = typing->lowering;
	const struct rota_graph *graph = lowering->graph;
	const struct rota_graph_node *node = &graph->nodes.items[family->weight];
	const struct rota_graph_weight *weight = &graph->weights.items[node->operand];
	struct rota_safetensors **file = &typing->files[weight->path];
	struct rota_safetensors_slice slice;
	int rc = *file ? ROTA_OK
		       : rota_safetensors_open(rota_intern_text(&graph->weight_names, weight->path),
					       file, lowering->err);

	if (!rc)
		rc = rota_safetensors_find(*file,
					   rota_intern_text(&graph->weight_names, weight->tensor),
					   &weight->slice, &slice, lowering->err);
	if (!rc)
		family->dtype = (uint8_t)slice.spec.dtype;
	lowering->syntax->loader->line = node->line;
	lowering->syntax->blamed = ROTA_GRAPH_NONE;
	return rota_graph_blame(node->op, rota_graph_text(graph, node->name), rc, lowering->err);
}

static int give_type(const struct typing *typing, const struct rota_origin *literal)
{
	static const uint8_t defaults[] = {
		[TRUTH] = ROTA_BOOL, [WHOLE] = ROTA_INT64, [FRACTION] = ROTA_FLOAT64
	};
	struct rota_syntax *syntax = typing->lowering->syntax;
	struct rota_loader *loader = syntax->loader;
	const struct rota_term *term = rota_term(syntax, literal->term);
	struct rota_graph_node *node = &loader->graph->nodes.items[literal->node];
	struct family *family = family_of(typing, literal->node);
	struct rota_tensor value;
	int rc = ROTA_OK;

	if (!family->dtype && family->weight != ROTA_GRAPH_NONE)
		rc = read_weight_dtype(typing, family);
	if (rc)
		return rc;
	syntax->blamed = term->setting.owner;
	node->attributes.dtype = family->dtype ? family->dtype : defaults[family->spelling];
	rc = rota_literal_read(&loader->document, term->item, node->attributes.dtype, &value,
			       &loader->line, loader->err);
	if (rc)
		return rc;
	rc = rota_graph_add_literal(loader->graph, &value, &node->operand, loader->err);
	free(value.data);
	return rc;
}

static int give_types(const struct typing *typing)
{
	const struct rota_lowering *lowering = typing->lowering;
	int rc = ROTA_OK;

	form_families(typing);
	for (size_t i = 0; i < lowering->literals.count; i++) {
		const struct rota_origin *literal = &lowering->literals.items[i];
		struct family *family = family_of(typing, literal->node);
		uint8_t spelling = spelling_of(&lowering->syntax->loader->document,
					       rota_term(lowering->syntax, literal->term)->item);

		family->spelling = ROTA_GREATER(family->spelling, spelling);
	}
	for (size_t i = 0; !rc && i < lowering->literals.count; i++)
		rc = give_type(typing, &lowering->literals.items[i]);
	return rc;
}

int rota_lower_type_literals(struct rota_lowering *lowering)
{
	size_t name_count = lowering->graph->weight_names.keys.count;
	struct typing typing = {
		.lowering = lowering,
		.families = calloc(lowering->graph->nodes.count + 1, sizeof(*typing.families)),
		.files = calloc(name_count + 1, sizeof(struct rota_safetensors *)),
	};
	int rc = typing.families && typing.files ? give_types(&typing)
						 : rota_fail_memory(lowering->err);

	for (size_t i = 0; typing.files && i < name_count; i++)
		rota_safetensors_close(typing.files[i]);
	free(typing.files);
	free(typing.families);
	return rc;
}
