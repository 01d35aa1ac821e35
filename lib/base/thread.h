/* Threads of rota's own. They block every signal, which is left to the user's threads. */
#ifndef ROTA_BASE_THREAD_H
#define ROTA_BASE_THREAD_H

#include <pthread.h>
#include <stdbool.h>

/* Returns as pthread_create() does. */
int rota_thread_start(pthread_t *out, void *(*work)(void *item), void *item);

/* Likewise for one that is never joined. False if it cannot be started. */
bool rota_run_aside(void *(*work)(void *item), void *item);

#endif
