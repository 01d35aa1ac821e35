/* Lists of strings, as execve() takes them. A zeroed one is empty. */
#ifndef ROTA_LAUNCH_WORDS_H
#define ROTA_LAUNCH_WORDS_H

#include "base/array.h"
#include "base/compiler.h"

struct launch_words {
	ROTA_ARRAY(char *) list; /* a NULL follows the last */
	bool is_short;		 /* memory ran out, and a word is missing */
};

struct launch_macro {
	const char *name; /* such as "${rank}"; NULL after the last */
	const char *value;
};

ROTA_PRINTF(2, 3) void launch_words_add(struct launch_words *words, const char *format, ...);

/* Adds @text, with each of @macros replaced by its value. */
void launch_words_add_expanded(struct launch_words *words, const char *text,
			       const struct launch_macro *macros);

void launch_words_free(struct launch_words *words);

#endif
