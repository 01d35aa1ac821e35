/* The keys of a row in JSON, for writing and reading alike. */
#ifndef ROTA_BENCH_OUTPUT_JSON_KEYS_H
#define ROTA_BENCH_OUTPUT_JSON_KEYS_H

#include <stddef.h>

enum bench_key_type {
	BENCH_KEY_TEXT,	   /* an array of char; empty is null */
	BENCH_KEY_COUNT,   /* 64 bits */
	BENCH_KEY_NUMBER,  /* a double; NaN is null */
	BENCH_KEY_WHOLE,   /* a double that is whole */
	BENCH_KEY_FLAG,	   /* a bool */
	BENCH_KEY_VERDICT, /* true, false or null */
	BENCH_KEY_CURVE,   /* an object, by percent */
	BENCH_KEY_ROUNDS,  /* a list of numbers */
	BENCH_KEY_FIGURE,  /* an object, or null */
	BENCH_KEY_PEERS,   /* a list of figures */
};

struct bench_key {
	const char *name;
	enum bench_key_type type;
	size_t offset;
	size_t size_bytes;
};

/* Each ends with an entry that has no name. */
extern const struct bench_key bench_row_keys[];
extern const struct bench_key bench_figure_keys[];
extern const struct bench_key bench_machine_keys[];

#endif
