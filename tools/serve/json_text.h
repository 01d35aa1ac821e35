/* JSON's space and strings, in text that ends with a zero. */
#ifndef ROTA_TOOLS_SERVE_JSON_TEXT_H
#define ROTA_TOOLS_SERVE_JSON_TEXT_H

static inline const char *json_skip_space(const char *at)
{
	while ((unsigned char)*at <= ' ' &&
	       (*at == ' ' || *at == '\n' || *at == '\t' || *at == '\r'))
		at++;
	return at;
}

/* Just past the string whose quote is at @at. NULL if it has no end. */
const char *json_skip_string(const char *at);

/*
 * Passes the string whose quote is at *@at, and writes its bytes to @out, which may be that quote.
 * Returns their end, or NULL with *@at at the fault. Half a surrogate pair becomes U+FFFD, but
 * \udc80 to \udcff are the bytes that rota_json_print_string() writes so.
 */
char *json_read_string(const char **at, char *out);

#endif
