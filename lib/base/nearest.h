/* Which known name a user most likely meant, for the end of an error message. */
#ifndef ROTA_BASE_NEAREST_H
#define ROTA_BASE_NEAREST_H

#include <stddef.h>

/* A search. Begin it as { .word = unknown_name }. It borrows the strings. */
struct rota_nearest {
	const char *word;
	const char *best;
	size_t distance;
};

/* "; did you mean 'MatMul'?", "; the nearest is 'Mul'" if far off, or "" with no candidates. */
struct rota_hint {
	char text[288];
};

/* Ties go to the earlier candidate. Takes a bounded time, however long the names are. */
void rota_nearest_consider(struct rota_nearest *search, const char *candidate);
struct rota_hint rota_nearest_hint(const struct rota_nearest *search);

/* The whole search over an array, whose NULL entries are skipped. */
struct rota_hint rota_nearest_among(const char *word, const char *const *names, size_t count);

/* Where @word is among @names, exactly; @count if it is not. */
size_t rota_name_index(const char *word, const char *const *names, size_t count);

#endif
