/* Hints to the processor about cache lines and spinning. None changes what a program does. */
#ifndef ROTA_BASE_CACHE_H
#define ROTA_BASE_CACHE_H

#include <stddef.h>

enum {
	ROTA_LINE_BYTES = 64
};

static inline void rota_prefetch_to_read(const void *start, size_t size_bytes)
{
	for (size_t at = 0; at < size_bytes; at += ROTA_LINE_BYTES)
		__builtin_prefetch((const char *)start + at);
}

/* Takes the lines from other caches. Without -march, the builtin would only read them on x86. */
static inline void rota_prefetch_to_write(const void *start, size_t size_bytes)
{
	for (size_t at = 0; at < size_bytes; at += ROTA_LINE_BYTES) {
#ifdef __x86_64__
		__asm__ volatile("prefetchw (%0)" : : "r"((const char *)start + at));
#else
		__builtin_prefetch((const char *)start + at, 1);
#endif
	}
}

/* Leaves the core to its other hardware thread for a moment. */
static inline void rota_relax(void)
{
#if defined(__x86_64__)
	__builtin_ia32_pause();
#elif defined(__aarch64__)
	__asm__ volatile("yield");
#endif
}

#endif
