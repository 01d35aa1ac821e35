/*
 * Letting go of a departed member's memory. Whoever does so last has to free it, at about a tenth
 * of a second for each GiB, which no thread that serves requests can spare.
 */
#ifndef ROTA_TRANSPORT_DISPOSAL_H
#define ROTA_TRANSPORT_DISPOSAL_H

/* Calls @release, which is to close @memory_fd: on a thread of its own if the segment is large. */
void rota_dispose(int memory_fd, void *(*release)(void *item), void *item);

#endif
