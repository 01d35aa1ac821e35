/*
 * Loading a vendor's library at run time, so that one binary runs with or without it.
 *
 * Each library has one list of functions, LIST(X), from which the macros below make a struct of
 * pointers and a table of symbols. Vendors' headers turn a function's name into its current
 * symbol (cuMemAlloc into cuMemAlloc_v2), and both expansions follow that, so a pointer always has
 * the type that the header gives its symbol, just as if it had been linked.
 */
#ifndef ROTA_BASE_LIBRARY_H
#define ROTA_BASE_LIBRARY_H

#include <stdbool.h>
#include <stddef.h>

#include <rota/status.h>

#define ROTA_QUOTE(text) #text
#define ROTA_QUOTE_EXPANDED(macro) ROTA_QUOTE(macro)
#define ROTA_LIBRARY_POINTER(function) __typeof__(function) *(function);
#define ROTA_LIBRARY_SYMBOL(function) ROTA_QUOTE_EXPANDED(function),

struct rota_library {
	const char *title; /* for messages */
	const char *file;
	const char *const *symbols; /* ends with NULL */
	void *pointers;		    /* a struct with one for each symbol, in order */
	bool loaded;
};

/*
 * Fills in the pointers, unless that has been done; the library then stays loaded. Thread-safe.
 * Returns ROTA_FAILED_PRECONDITION if the file or a symbol is missing.
 */
int rota_library_load(struct rota_library *library, struct rota_error *err);

#endif
