/* A short-form file as one array of terms, each followed by those written inside it. */
#ifndef ROTA_GRAPH_SHORT_SYNTAX_H
#define ROTA_GRAPH_SHORT_SYNTAX_H

#include "graph/loader.h"

enum {
	ROTA_SHORT_MAX_DEPTH = ROTA_DOCUMENT_MAX_DEPTH, /* which aliases could otherwise pass */
	ROTA_SHORT_MAX_LABEL_BYTES = 200,		/* leaves a node's name room for suffixes */
	ROTA_TERM_ROOT = 0,				/* the group that is the whole file */
	ROTA_PLACE_OPEN = 0,				/* the place of no stated device */
};

enum rota_term_kind {
	ROTA_TERM_GROUP,
	ROTA_TERM_INPUT,
	ROTA_TERM_REFERENCE,
	ROTA_TERM_LITERAL,
	ROTA_TERM_NODE, /* its inputs follow it */
	ROTA_TERM_IF,
	ROTA_TERM_WHILE,    /* its first variable follows it */
	ROTA_TERM_VARIABLE, /* its first value follows it */
};

/* Part of a block, which runs or is dead as a whole. Outside all blocks, it is all zeros. */
struct rota_region {
	uint32_t block;
	uint32_t taken; /* 1 for 'then' or a loop's body; 0 for 'else' or a loop's condition */
};

/* What a term takes from those around it. */
struct rota_setting {
	uint32_t scope; /* the nearest group or loop whose names it sees */
	uint32_t loop;	/* the nearest around it, or ROTA_TERM_ROOT */
	struct rota_region region;
	uint32_t place;
	uint32_t owner; /* the label of the nearest term that has a name */
	uint32_t depth;
};

/* A reference is ^name.member.member@rank, of which only the name is required. */
struct rota_reference {
	uint32_t target;  /* the term that the name stands for */
	uint32_t members; /* in the syntax's texts: ".member.member", or "" */
	uint32_t rank;	  /* or ROTA_GRAPH_NONE */
	bool control;
};

struct rota_term {
	enum rota_term_kind kind;
	uint32_t end;	/* the term after all those inside it */
	uint32_t label; /* in the syntax's texts: "loop.a", or "loop.a/Mul" if it has no name */
	uint32_t line;
	bool required; /* it runs even where nothing uses it */
	struct rota_setting setting;
	const struct rota_item *item;
	union {
		struct rota_graph_node node; /* a node's op and attributes, or an input's name */
		struct rota_reference reference;
		struct {
			uint32_t condition;
			uint32_t branches[2]; /* by 'taken'; ROTA_GRAPH_NONE for no 'else' */
			uint16_t parallel_iterations;
		} block;
		struct {
			uint32_t loop;
			uint32_t next;
		} variable;
	};
};

/* Where a term runs. */
struct rota_place {
	uint32_t first_device;
	uint32_t device_count;
	bool replicated; /* stated by 'devices', even if there is one */
};

struct rota_short_output {
	const struct rota_item *name;
	uint32_t term;
};

struct rota_syntax {
	struct rota_loader *loader;
	uint32_t workers;    /* 0 if the file has no count */
	const char *weights; /* the default file, or NULL */
	uint32_t blamed;     /* the label that an error names, or ROTA_GRAPH_NONE */
	ROTA_ARRAY(struct rota_term) terms;
	ROTA_ARRAY(struct rota_short_output) outputs;
	struct rota_intern texts;
	struct rota_intern member_keys; /* struct member_key, in names.c */
	ROTA_ARRAY(uint32_t) members;	/* the term of each key */
	ROTA_ARRAY(struct rota_place) places;
	ROTA_ARRAY(struct rota_device_id) devices;
	uint32_t worker_places[2]; /* of 'devices: CPU' and 'devices: GPU', once they are used */
};

int rota_syntax_read(struct rota_syntax *syntax, const struct rota_item *const *fields);

/* Sets the target of each reference. */
int rota_syntax_resolve(struct rota_syntax *syntax);

/* The term that @owner, a group or loop, calls @name; or ROTA_GRAPH_NONE. */
uint32_t rota_syntax_member(const struct rota_syntax *syntax, uint32_t owner, const char *name,
			    size_t length);

/* Fails, on behalf of the term @user, because @owner has no such member. */
int rota_syntax_fail_member(struct rota_syntax *syntax, uint32_t user, uint32_t owner,
			    const char *name, size_t length);

/* Cuts @text to at most @limit bytes, between characters. Returns its length. */
size_t rota_label_cut(char *text, size_t limit);

static inline struct rota_term *rota_term(const struct rota_syntax *syntax, uint32_t index)
{
	return &syntax->terms.items[index];
}

static inline const char *rota_syntax_text(const struct rota_syntax *syntax, uint32_t number)
{
	return rota_intern_text(&syntax->texts, number);
}

static inline const char *rota_term_label(const struct rota_syntax *syntax, uint32_t index)
{
	return rota_syntax_text(syntax, rota_term(syntax, index)->label);
}

/* Whether @term is a node that is the same wherever it is, and so stays outside all blocks. */
static inline bool rota_term_is_constant(const struct rota_term *term)
{
	return term->kind == ROTA_TERM_NODE && !term->node.data_count &&
	       term->node.op != ROTA_OP_BARRIER && term->node.op != ROTA_OP_STAGE;
}

static inline bool rota_term_holds(const struct rota_syntax *syntax, uint32_t outer, uint32_t inner)
{
	return outer <= inner && inner < rota_term(syntax, outer)->end;
}

/* Fails, as a mistake in the term at @index. */
#define rota_term_refuse(syntax, index, ...)                         \
	((syntax)->blamed = rota_term(syntax, index)->setting.owner, \
	 rota_loader_refuse((syntax)->loader, rota_term(syntax, index)->line, __VA_ARGS__))

#endif
