/*
 * The soak: random SIGKILLs and SIGSTOPs of workers and clients under load. Every answer is
 * checked, every request must have one outcome in time, and the survivors must not grow.
 *
 * $ROTA_SOAK_FAULTS replaces the number of faults, and $ROTA_SOAK_SEED the seed.
 */
#ifndef ROTA_TESTS_SUPPORT_SOAK_H
#define ROTA_TESTS_SUPPORT_SOAK_H

/* On four devices of @type, "CPU" or "GPU". It prints what happened. */
void run_soak(const char *type, unsigned fault_count);

#endif
