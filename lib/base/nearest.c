#include "base/nearest.h"

#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "base/compiler.h"

enum {
	COMPARED_BYTES = 64, /* after the prefix that two names share */
	EDIT = 2,	     /* the cost of one; a change of case costs 1 */
};

static size_t replacement_cost(const char *a, const char *b)
{
	if (*a == *b)
		return 0;
	return strncasecmp(a, b, 1) ? EDIT : 1;
}

/* Edit distance, where swapping neighbours is one edit. Gives up on reaching @limit. */
static size_t distance(const char *a, const char *b, size_t limit)
{
	size_t rows[3][COMPARED_BYTES + 1] = { 0 };
	size_t a_length = strnlen(a, COMPARED_BYTES);
	size_t b_length = strnlen(b, COMPARED_BYTES);

	for (size_t j = 0; j <= b_length; j++)
		rows[0][j] = j * EDIT;
	for (size_t i = 1; i <= a_length; i++) {
		const size_t *above = rows[(i - 1) % 3];
		size_t *row = rows[i % 3];
		size_t least = i * EDIT;

		row[0] = least;
		for (size_t j = 1; j <= b_length; j++) {
			size_t cost = above[j - 1] + replacement_cost(&a[i - 1], &b[j - 1]);

			cost = ROTA_LESSER(cost, above[j] + EDIT);
			cost = ROTA_LESSER(cost, row[j - 1] + EDIT);
			if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
				cost = ROTA_LESSER(cost, rows[(i - 2) % 3][j - 2] + EDIT);
			row[j] = cost;
			least = ROTA_LESSER(least, cost);
		}
		if (least >= limit)
			return limit;
	}
	return rows[a_length % 3][b_length];
}

void rota_nearest_consider(struct rota_nearest *search, const char *candidate)
{
	size_t limit = search->best ? search->distance : SIZE_MAX;
	size_t shared = 0;
	size_t found;

	while (candidate[shared] && candidate[shared] == search->word[shared])
		shared++;
	found = distance(search->word + shared, candidate + shared, limit);
	if (found < limit) {
		search->best = candidate;
		search->distance = found;
	}
}

struct rota_hint rota_nearest_hint(const struct rota_nearest *search)
{
	struct rota_hint hint = { "" };

	if (!search->best)
		return hint;
	if (search->distance / EDIT <= (strlen(search->word) + 2) / 3)
		snprintf(hint.text, sizeof(hint.text), "; did you mean '%.255s'?", search->best);
	else
		snprintf(hint.text, sizeof(hint.text), "; the nearest is '%.255s'", search->best);
	return hint;
}

struct rota_hint rota_nearest_among(const char *word, const char *const *names, size_t count)
{
	struct rota_nearest search = { .word = word };

	for (size_t i = 0; i < count; i++)
		if (names[i])
			rota_nearest_consider(&search, names[i]);
	return rota_nearest_hint(&search);
}

size_t rota_name_index(const char *word, const char *const *names, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (names[i] && *word == *names[i] && !strcmp(word, names[i]))
			return i;
	return count;
}
