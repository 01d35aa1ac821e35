/*
 * Plain, slow arithmetic to check kernels against, which shares no code with them. A long double
 * holds any element of any type exactly.
 */
#ifndef ROTA_TESTS_OPS_REFERENCE_H
#define ROTA_TESTS_OPS_REFERENCE_H

#include "base/spec.h"

/* From a fixed seed, so each test sees the same numbers on every run. */
uint64_t random_bits(void);
size_t random_below(size_t limit);
long double random_between(long double low, long double high);

/* A value of @dtype, often an extreme one or one of a few small ones. */
long double random_value(enum rota_dtype dtype);

/* @x as @dtype holds it: floats round to nearest even, integers truncate and saturate. */
long double round_to(enum rota_dtype dtype, long double x);

/* The low bits of @x, as the integer type @dtype. */
long double wrap_to(enum rota_dtype dtype, uint64_t x);
uint64_t bits_of_integer(long double x);

/* The gap between 1 and the next value of a float type. */
long double epsilon_of(enum rota_dtype dtype);

long double get_element(enum rota_dtype dtype, const void *array, size_t index);
/* Stores round_to(@dtype, @x). */
void set_element(enum rota_dtype dtype, void *array, size_t index, long double x);

/* Equal with the same sign, or both NaN. */
bool same_value(long double a, long double b);

/* Fails the test, naming @what, unless @found is the same as @expected or within a @tolerance. */
void expect_value(const char *what, enum rota_dtype dtype, size_t index, long double found,
		  long double expected, long double tolerance);

#endif
