/* Seeded choices, so that a property test repeats exactly. */
#ifndef ROTA_TESTS_SUPPORT_RANDOM_H
#define ROTA_TESTS_SUPPORT_RANDOM_H

#include <stddef.h>
#include <stdint.h>

/* The next number below @bound of the sequence that *@state, at first a seed, stands for. */
static inline uint32_t random_below(uint64_t *state, size_t bound)
{
	*state = *state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
	return (uint32_t)((*state >> 33) % bound);
}

#endif
