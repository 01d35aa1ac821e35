#include "tools/launch/words.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Takes over @word, which is NULL if it could not be made. */
static void add(struct launch_words *words, char *word)
{
	if (!word || !rota_array_reserve(&words->list, 2)) {
		words->is_short = true;
		free(word);
		return;
	}
	words->list.items[words->list.count++] = word;
	words->list.items[words->list.count] = NULL;
}

void launch_words_add(struct launch_words *words, const char *format, ...)
{
	va_list arguments;
	char *word;

	va_start(arguments, format);
	if (vasprintf(&word, format, arguments) < 0)
		word = NULL;
	va_end(arguments);
	add(words, word);
}

void launch_words_add_expanded(struct launch_words *words, const char *text,
			       const struct launch_macro *macros)
{
	char *word = NULL;
	size_t size_bytes;
	FILE *stream = open_memstream(&word, &size_bytes);

	while (stream && *text) {
		const struct launch_macro *macro = macros;

		while (macro->name && strncmp(text, macro->name, strlen(macro->name)) != 0)
			macro++;
		if (macro->name)
			fputs(macro->value, stream);
		else
			fputc(*text, stream);
		text += macro->name ? strlen(macro->name) : 1;
	}
	words->is_short |= stream && fclose(stream);
	add(words, word);
}

void launch_words_free(struct launch_words *words)
{
	for (size_t i = 0; i < words->list.count; i++)
		free(words->list.items[i]);
	free(words->list.items);
	*words = (struct launch_words){ 0 };
}
