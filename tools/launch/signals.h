/*
 * The launcher's signals. The handlers pass them to the supervisor themselves, so they reach the
 * ranks even while the launcher is blocked on its output. A signal that the launcher was started
 * ignoring, as under nohup, stays ignored.
 *
 * Once a signal has ended the job, a blocked call is interrupted every second.
 */
#ifndef ROTA_LAUNCH_SIGNALS_H
#define ROTA_LAUNCH_SIGNALS_H

#include <signal.h>

void launch_signals_catch(const sigset_t *ending);

/* Puts back the actions that the launcher was started with. */
void launch_signals_restore(void);

/* Signals go to the supervisor on @socket from now on, or nowhere if it is -1. */
void launch_signals_route(int socket);

/* The first signal that has ended the job, or 0. */
int launch_signals_ending(void);

/* Dies of that signal, if there is one, so that a shell sees an interruption and not an exit. */
void launch_signals_obey(void);

#endif
