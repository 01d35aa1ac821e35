/*
 * Finds the wire that a term stands for, and carries it into loops and branches. The recursion
 * follows the nesting of terms, and passes through at most one reference at each level.
 */
#include <string.h>

#include "base/nearest.h"
#include "graph/short/lowering.h"

struct request {
	const char *members; /* what is left of ".member.member"; in the syntax's texts */
	uint32_t user;
	struct rota_site site;
	uint32_t rank;	 /* that the user chose, or ROTA_GRAPH_NONE */
	uint32_t output; /* of a stage */
};

/* What a node that is made on the spot is known by. */
struct wire_key {
	uint32_t op;
	uint32_t name;
	uint32_t output;
	uint32_t cause; /* a loop, or a predicate's name */
	uint32_t cause_output;
	struct rota_device_id device;
};

static const struct rota_site open_site = { ROTA_PLACE_OPEN, 0 };

static struct rota_device_id device_at(const struct rota_syntax *syntax, struct rota_site site)
{
	const struct rota_place *place = &syntax->places.items[site.place];

	if (!place->device_count)
		return (struct rota_device_id){ ROTA_GRAPH_NONE, ROTA_GRAPH_NONE, 0 };
	return syntax->devices.items[place->first_device + site.rank];
}

/*
 * Which copy of the term at @index serves @user. Returns whether that stands in for others, as it
 * does unless the user's copies take one each.
 */
static bool choose_copy(const struct rota_lowering *lowering, uint32_t index, struct rota_site user,
			struct rota_site *out)
{
	const struct rota_syntax *syntax = lowering->syntax;
	struct rota_place place = rota_lower_place(lowering, index);
	const struct rota_place *users = &syntax->places.items[user.place];
	struct rota_device_id device = device_at(syntax, user);

	*out = (struct rota_site){ rota_term(syntax, index)->setting.place, 0 };
	if (!place.replicated)
		return false;
	if (out->place == user.place) {
		*out = user;
		return false;
	}
	for (uint32_t i = 0; i < place.device_count; i++) {
		if (!memcmp(&syntax->devices.items[place.first_device + i], &device,
			    sizeof(device))) {
			out->rank = i;
			return !users->replicated || users->device_count < place.device_count;
		}
	}
	return true;
}

/* Sends @wire through @node, of which there is one for each @key. @other is its second input. */
static int pass_through(struct rota_lowering *lowering, struct wire_key key, uint32_t term,
			const char *suffix, struct rota_graph_node node, struct rota_site site,
			struct rota_graph_edge other, struct rota_wire *wire)
{
	const struct rota_graph_edge inputs[] = { rota_wire_edge(*wire, node.line), other };
	bool is_new;
	int rc;

	key.op = node.op;
	key.name = wire->name;
	key.output = wire->output;
	rc = rota_lower_name(lowering, &key, sizeof(key), term, suffix, &node.name, &is_new);
	if (!rc && is_new)
		rc = rota_lower_append(lowering, node, site, inputs);
	wire->name = node.name;
	wire->output = 0;
	return rc;
}

/* Each device gets an Enter of its own, so that the value travels once, not in each iteration. */
int rota_lower_enter(struct rota_lowering *lowering, uint32_t loop, struct rota_site site,
		     struct rota_wire *wire)
{
	struct wire_key key = { .cause = loop, .device = device_at(lowering->syntax, site) };
	struct rota_graph_node node;
	int rc;

	if (wire->loop == loop)
		return ROTA_OK;
	rc = rota_lower_enter(lowering, rota_term(lowering->syntax, loop)->setting.loop, site,
			      wire);
	if (!rc)
		rc = rota_lower_enter_node(lowering, loop, &node);
	if (rc)
		return rc;
	node.attributes.constant = true;
	wire->loop = loop;
	return pass_through(lowering, key, loop, "/Enter", node, site,
			    (struct rota_graph_edge){ 0 }, wire);
}

static int find_predicate(struct rota_lowering *lowering, uint32_t block, struct rota_site user,
			  struct rota_wire *out)
{
	const struct rota_term *term = rota_term(lowering->syntax, block);
	struct rota_site site;
	bool one_of_several = choose_copy(lowering, block, user, &site);
	int rc;

	if (term->kind == ROTA_TERM_WHILE)
		return rota_lower_need(lowering, (struct rota_need){ .term = block }, block,
				       &out->name);
	rc = rota_lower_value(lowering, term->block.condition, 0, term->block.condition, site, out);
	if (!rc && one_of_several)
		rc = rota_lower_assume_same(lowering, *out, term->block.condition);
	return rc ? rc : rota_lower_guard(lowering, term->setting.region, site, out);
}

static int add_switch(struct rota_lowering *lowering, struct rota_region region,
		      struct rota_site site, struct rota_wire *wire)
{
	const struct rota_term *block = rota_term(lowering->syntax, region.block);
	const struct rota_graph_node node = {
		.line = rota_term(lowering->syntax, block->block.condition)->line,
		.op = ROTA_OP_SWITCH,
		.input_count = 2,
		.data_count = 2,
	};
	struct rota_wire predicate = { 0 };
	int rc = find_predicate(lowering, region.block, site, &predicate);

	/* A Switch belongs with its data, which then goes nowhere if the region does not run. */
	if (!rc)
		rc = pass_through(lowering,
				  (struct wire_key){ .cause = predicate.name,
						     .cause_output = predicate.output },
				  region.block, block->kind == ROTA_TERM_IF ? "/if" : "/Switch",
				  node, wire->constant ? site : open_site,
				  rota_wire_edge(predicate, node.line), wire);
	wire->output = region.taken;
	return rc;
}

/* A loop's condition has no predicate. It runs whenever the loop's variables do. */
static int await_variable(struct rota_lowering *lowering, uint32_t loop, struct rota_site user,
			  struct rota_wire *wire)
{
	const struct rota_graph_node node = {
		.line = rota_term(lowering->syntax, loop)->line,
		.op = ROTA_OP_IDENTITY,
		.input_count = 2,
		.data_count = 1,
	};
	struct rota_graph_edge merge = { .output = ROTA_GRAPH_CONTROL, .line = node.line };
	struct rota_site site;
	int rc;

	choose_copy(lowering, loop + 1, user, &site);
	rc = rota_lower_need(lowering, (struct rota_need){ .term = loop + 1, .rank = site.rank },
			     loop, &merge.source);
	return rc ? rc
		  : pass_through(lowering, (struct wire_key){ .cause = merge.source }, loop,
				 "/Identity", node, user, merge, wire);
}

int rota_lower_guard(struct rota_lowering *lowering, struct rota_region region,
		     struct rota_site site, struct rota_wire *wire)
{
	const struct rota_term *block = rota_term(lowering->syntax, region.block);
	bool loops = block->kind == ROTA_TERM_WHILE;
	int rc;

	if (rota_region_is(wire->region, region))
		return ROTA_OK;
	rc = rota_lower_enter(lowering, loops ? region.block : block->setting.loop, site, wire);
	if (!rc)
		rc = loops && !region.taken ? await_variable(lowering, region.block, site, wire)
					    : add_switch(lowering, region, site, wire);
	wire->region = region;
	wire->constant = false;
	return rc;
}

/* A variable is its Merge in the loop's condition, its Switch in the body, and then its Exit. */
static enum rota_role see_variable(const struct rota_syntax *syntax, uint32_t loop, uint32_t user,
				   struct rota_wire *wire)
{
	if (!rota_term_holds(syntax, loop, user))
		return ROTA_ROLE_EXIT;
	wire->loop = loop;
	wire->output = !rota_term_holds(syntax, rota_term(syntax, loop)->block.condition, user);
	wire->region = (struct rota_region){ loop, wire->output };
	return wire->output ? ROTA_ROLE_SWITCH : ROTA_ROLE_MAIN;
}

/* The Identity marks, for the check of shards, that the user chose this copy. */
static int mark_pick(struct rota_lowering *lowering, uint32_t user, struct rota_site site,
		     struct rota_wire *wire)
{
	const struct rota_graph_node node = {
		.line = rota_term(lowering->syntax, user)->line,
		.op = ROTA_OP_IDENTITY,
		.input_count = 1,
		.data_count = 1,
	};
	int rc = pass_through(lowering, (struct wire_key){ .cause = ROTA_GRAPH_NONE }, user,
			      "/Identity", node, site, (struct rota_graph_edge){ 0 }, wire);

	if (!rc && !rota_array_push(&lowering->picks, wire->name))
		return rota_fail_memory(lowering->err);
	return rc;
}

/* For a term that has a node of its own on each of its devices. */
static int find_copy(struct rota_lowering *lowering, uint32_t index, const struct request *request,
		     struct rota_wire *out)
{
	struct rota_syntax *syntax = lowering->syntax;
	const struct rota_term *term = rota_term(syntax, index);
	const struct rota_place *place = &syntax->places.items[term->setting.place];
	bool picked = request->rank != ROTA_GRAPH_NONE;
	struct rota_need need = { .term = index };
	struct rota_site site;
	bool one_of_several = choose_copy(lowering, index, request->site, &site);
	char members[ROTA_GRAPH_MAX_NAME_BYTES + 1];
	int rc;

	if (picked && !place->replicated)
		return rota_term_refuse(syntax, request->user,
					"'%s' has no 'devices', so no copy %u",
					rota_term_label(syntax, index), request->rank);
	if (picked && request->rank >= place->device_count)
		return rota_term_refuse(
			syntax, request->user, "'%s' has no copy %u; its last is %u",
			rota_term_label(syntax, index), request->rank, place->device_count - 1);
	if (picked && rota_lower_place(lowering, index).replicated)
		site.rank = request->rank;
	need.rank = site.rank;
	/* Interning moves the texts, in which the members lie. */
	need.members = rota_intern_add(&syntax->texts, members,
				       (size_t)(stpcpy(members, request->members) - members));
	if (need.members == ROTA_INTERN_NONE)
		return rota_fail_memory(lowering->err);
	if (term->kind == ROTA_TERM_LITERAL || rota_term_is_constant(term))
		*out = (struct rota_wire){ .constant = true };
	else
		*out = (struct rota_wire){ .output = request->output,
					   .loop = term->setting.loop,
					   .region = term->setting.region };
	if (term->kind == ROTA_TERM_VARIABLE)
		need.role = see_variable(syntax, term->variable.loop, request->user, out);
	rc = rota_lower_need(lowering, need, request->user, &out->name);
	if (!rc && picked)
		return mark_pick(lowering, request->user, site, out);
	return !rc && one_of_several ? rota_lower_assume_same(lowering, *out, request->user) : rc;
}

/* Steps from the group or loop at *@index to the member that the request names next. */
static int descend(struct rota_syntax *syntax, uint32_t *index, struct request *request)
{
	const char *label = rota_term_label(syntax, *index);
	const char *name = request->members + 1;
	uint32_t owner = *index;
	size_t length;

	if (!*request->members)
		return rota_term_refuse(
			syntax, request->user,
			"'%s' is a %s, which has no value of its own; name one of its %s", label,
			rota_term(syntax, owner)->kind == ROTA_TERM_WHILE ? "loop" : "group",
			rota_term(syntax, owner)->kind == ROTA_TERM_WHILE ? "variables after a dot"
									  : "nodes after a dot");
	length = strcspn(name, ".");
	request->members = name + length;
	*index = rota_syntax_member(syntax, owner, name, length);
	return *index == ROTA_GRAPH_NONE
		       ? rota_syntax_fail_member(syntax, request->user, owner, name, length)
		       : ROTA_OK;
}

/* The rest of the request names an output, whatever that holds. One alone needs no name. */
static int choose_output(struct rota_lowering *lowering, uint32_t index, struct request *request)
{
	struct rota_syntax *syntax = lowering->syntax;
	const struct rota_graph *graph = lowering->graph;
	const struct rota_graph_stage *stage =
		rota_graph_stage(graph, &rota_term(syntax, index)->node);
	const struct rota_term *user = rota_term(syntax, request->user);
	const char *label = rota_term_label(syntax, index);
	struct rota_nearest search = { .word = request->members + 1 };

	if (!*request->members && (stage->outputs.count == 1 ||
				   (user->kind == ROTA_TERM_REFERENCE && user->reference.control)))
		return ROTA_OK;
	if (!*request->members)
		return rota_term_refuse(
			syntax, request->user,
			"'%s' has %u outputs; name one after a dot, such as '%.100s'", label,
			stage->outputs.count,
			rota_graph_stage_text(graph,
					      rota_graph_stage_output(graph, stage, 0)->name));
	for (; request->output < stage->outputs.count; request->output++) {
		const char *name = rota_graph_stage_text(
			graph, rota_graph_stage_output(graph, stage, request->output)->name);

		if (!strcmp(name, search.word)) {
			request->members = "";
			return ROTA_OK;
		}
		rota_nearest_consider(&search, name);
	}
	return rota_term_refuse(syntax, request->user, "'%s' has no output '%.100s'%s", label,
				search.word, rota_nearest_hint(&search).text);
}

static int find_value(struct rota_lowering *lowering, uint32_t index, struct request request,
		      struct rota_wire *out)
{
	struct rota_syntax *syntax = lowering->syntax;
	const struct rota_term *term = rota_term(syntax, index);
	bool is_block = term->kind == ROTA_TERM_IF || term->kind == ROTA_TERM_WHILE;
	int rc;

	if (is_block && index != request.user && rota_term_holds(syntax, index, request.user))
		return rota_term_refuse(syntax, request.user,
					"the result of '%s' cannot be used inside it",
					rota_term_label(syntax, index));
	if (term->kind == ROTA_TERM_GROUP || term->kind == ROTA_TERM_WHILE) {
		rc = descend(syntax, &index, &request);
		return rc ? rc : find_value(lowering, index, request, out);
	}
	if (term->kind == ROTA_TERM_NODE && term->node.op == ROTA_OP_STAGE) {
		rc = choose_output(lowering, index, &request);
		return rc ? rc : find_copy(lowering, index, &request, out);
	}
	if (term->kind != ROTA_TERM_IF && *request.members)
		return rota_term_refuse(syntax, request.user,
					"'%s' is one value, with no member '%s'",
					rota_term_label(syntax, index), request.members + 1);
	if (term->kind == ROTA_TERM_REFERENCE)
		return find_value(
			lowering, term->reference.target,
			(struct request){ rota_syntax_text(syntax, term->reference.members), index,
					  request.site, term->reference.rank, 0 },
			out);
	if (term->kind != ROTA_TERM_INPUT || request.rank != ROTA_GRAPH_NONE)
		return find_copy(lowering, index, &request, out);
	*out = (struct rota_wire){ .name = term->node.name };
	return ROTA_OK;
}

int rota_lower_value(struct rota_lowering *lowering, uint32_t index, uint32_t members,
		     uint32_t user, struct rota_site site, struct rota_wire *out)
{
	const struct request request = { rota_syntax_text(lowering->syntax, members), user, site,
					 ROTA_GRAPH_NONE, 0 };

	return find_value(lowering, index, request, out);
}

/* A Switch's control edges are always live, so this ends with an Identity. */
int rota_lower_pivot(struct rota_lowering *lowering, uint32_t user, struct rota_site site,
		     struct rota_wire *out)
{
	const struct rota_term *term = rota_term(lowering->syntax, user);
	const struct rota_region region = term->setting.region;
	const struct rota_graph_node node = {
		.line = term->line,
		.op = ROTA_OP_IDENTITY,
		.input_count = 1,
		.data_count = 1,
	};
	const size_t assumption_count = lowering->assumptions.count;
	int rc;

	*out = (struct rota_wire){ 0 };
	if (rota_term(lowering->syntax, region.block)->kind == ROTA_TERM_WHILE) {
		rc = rota_lower_value(lowering, region.block + 1, 0, user, site, out);
		lowering->assumptions.count = assumption_count; /* only its deadness counts */
	} else {
		rc = find_predicate(lowering, region.block, site, out);
	}
	if (!rc)
		rc = rota_lower_guard(lowering, region, site, out);
	return rc ? rc
		  : pass_through(
			    lowering,
			    (struct wire_key){ .cause = user, .cause_output = ROTA_GRAPH_CONTROL },
			    user, "/Identity", node, site, (struct rota_graph_edge){ 0 }, out);
}
