/* The parts of rota_syntax_read(). They recurse no deeper than ROTA_SHORT_MAX_DEPTH. */
#ifndef ROTA_GRAPH_SHORT_READER_H
#define ROTA_GRAPH_SHORT_READER_H

#include "graph/short/syntax.h"

/* Appends a term whose label is its owner's. It is then the last. */
int rota_read_begin(struct rota_syntax *syntax, enum rota_term_kind kind,
		    const struct rota_item *item, struct rota_setting setting);

/* Reads any value as the next term. If it is @named, the setting's owner is its own label. */
int rota_read_value(struct rota_syntax *syntax, const struct rota_item *item,
		    struct rota_setting setting, bool named);

/* Reads a mapping from names to values, as members of the group that is @setting's scope. */
int rota_read_members(struct rota_syntax *syntax, const struct rota_item *mapping,
		      struct rota_setting setting);

/* Each fills in the term at @index from its mapping. */
int rota_read_node(struct rota_syntax *syntax, uint32_t index, bool named);
int rota_read_if(struct rota_syntax *syntax, uint32_t index);
int rota_read_while(struct rota_syntax *syntax, uint32_t index);

/* Replaces *@place, if there is a value for either key. */
int rota_read_place(struct rota_syntax *syntax, const struct rota_item *device,
		    const struct rota_item *devices, uint32_t *place);

/* Checks the name @key, gives it to the next term as a member of @owner, and labels @setting. */
int rota_read_name(struct rota_syntax *syntax, const struct rota_item *key, uint32_t owner,
		   struct rota_setting *setting);

/* Makes the next term the member of @owner that is called @name. */
int rota_syntax_bind(struct rota_syntax *syntax, uint32_t owner, const char *name, uint32_t line);

/* Yields the label @base, then @separator, then @name; just @name if @base is empty. */
int rota_syntax_label(struct rota_syntax *syntax, uint32_t base, char separator, const char *name,
		      uint32_t *out);

/* Whether @text is a number or a truth value, or meant as one, and so no name. */
bool rota_spells_literal(const char *text);

/* The value of the key @name in @mapping, or NULL. */
const struct rota_item *rota_read_find(const struct rota_syntax *syntax,
				       const struct rota_item *mapping, const char *name);

static inline uint32_t rota_next_term(const struct rota_syntax *syntax)
{
	return (uint32_t)syntax->terms.count;
}

#endif
