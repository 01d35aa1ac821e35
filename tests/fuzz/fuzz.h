/*
 * Fuzz targets. Each takes any bytes, checks what must hold of the result or of the refusal, and
 * says whether they were accepted. libFuzzer drives them, and so does test_corpus.
 */
#ifndef ROTA_TESTS_FUZZ_FUZZ_H
#define ROTA_TESTS_FUZZ_FUZZ_H

#include <stdbool.h>
#include <stddef.h>

#include <rota/status.h>

/* @data has no terminator, so that ASan sees a parser that reads past it. */
typedef bool fuzz_fn(const char *data, size_t size_bytes);

struct fuzz_target {
	const char *name; /* also of its folder in corpus/ */
	fuzz_fn *run;
};

extern const struct fuzz_target fuzz_targets[];
extern const size_t fuzz_target_count;

fuzz_fn fuzz_device_name, fuzz_graph, fuzz_key, fuzz_literal, fuzz_npy, fuzz_safetensors;
fuzz_fn fuzz_http, fuzz_kserve;
fuzz_fn fuzz_client, fuzz_rank, fuzz_worker;

/* Aborts, which both drivers report. Check's assertions need Check's runner. */
#define fuzz_require(condition) \
	((condition) ? (void)0 : fuzz_fail(#condition, "", __FILE__, __LINE__))

/* Needs a `struct rota_error err` in scope, for @call to fill. */
#define fuzz_require_ok(call) ((call) ? fuzz_fail(#call, err.message, __FILE__, __LINE__) : (void)0)

_Noreturn void fuzz_fail(const char *what, const char *why, const char *file, int line);

/* Whether @rc is ROTA_OK. Otherwise @err must blame the input. */
bool fuzz_accepted(int rc, const struct rota_error *err);

/* Likewise, in words that cannot steer a terminal. */
bool fuzz_accepted_printably(int rc, const struct rota_error *err);

/* A copy with a terminator. Free it. */
char *fuzz_text(const char *data, size_t size_bytes);

/* The path of a file that holds @data until the next call. */
const char *fuzz_file(const char *data, size_t size_bytes);

#endif
