/* Errors quote files, and a file must not be able to steer the terminal that shows them. */
#ifndef ROTA_GRAPH_PRINTABLE_H
#define ROTA_GRAPH_PRINTABLE_H

#include <stdbool.h>

#include <rota/status.h>

static inline bool rota_char_is_control(char c)
{
	return (unsigned char)c < ' ' || c == '\x7f';
}

/* Replaces the control characters in the message of @err, which may be NULL. */
static inline void rota_error_make_printable(struct rota_error *err)
{
	if (err)
		for (char *at = err->message; *at; at++)
			if (rota_char_is_control(*at))
				*at = '?';
}

#endif
