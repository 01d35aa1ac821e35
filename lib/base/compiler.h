/* Spellings of what C11 leaves to the compiler. */
#ifndef ROTA_BASE_COMPILER_H
#define ROTA_BASE_COMPILER_H

#include <stddef.h>

#define rota_likely(condition) __builtin_expect(!!(condition), 1)
#define rota_unlikely(condition) __builtin_expect(!!(condition), 0)
#define ROTA_COLD __attribute__((cold, noinline))
#define ROTA_ALWAYS_INLINE inline __attribute__((always_inline))
#define ROTA_PRINTF(format_at, first_at) __attribute__((format(printf, format_at, first_at)))
#define ROTA_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define ROTA_LESSER(a, b) ((a) < (b) ? (a) : (b))
#define ROTA_GREATER(a, b) ((a) > (b) ? (a) : (b))

/* The struct of @type whose @member @pointer points at. */
#define rota_container_of(pointer, type, member) \
	((type *)(void *)((char *)(pointer)-offsetof(type, member)))

#endif
