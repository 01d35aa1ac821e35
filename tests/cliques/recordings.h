/* Has hwloc read a recorded machine, here and in children. There must be a shared folder. */
#ifndef ROTA_TESTS_CLIQUES_RECORDINGS_H
#define ROTA_TESTS_CLIQUES_RECORDINGS_H

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/support/suite.h"

#define POWER8 "power8gpudistances.xml"

static inline const char *use_recording(const char *file)
{
	static char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/topologies/%s", suite_shared_folder(), file);
	setenv("HWLOC_XMLFILE", path, 1);
	return path;
}

/* The POWER8, with its NVLinks moved to join GPU 0 to 2 and 1 to 3: across its two packages. */
static inline void use_crossed_recording(void)
{
	static char text[1 << 17];
	FILE *file = fopen(use_recording(POWER8), "re");
	const int fd = memfd_create("crossed", MFD_CLOEXEC);

	require(file && fd >= 0);

	const size_t size = fread(text, 1, sizeof(text) - 1, file);
	char *gpus = strstr(text, "OSDev:333 OSDev:334");

	fclose(file);
	require(gpus);
	gpus[strlen("OSDev:33")] = '4';
	gpus[strlen("OSDev:333 OSDev:33")] = '3';
	require(write(fd, text, size) == (ssize_t)size);
	snprintf(text, sizeof(text), "/proc/%d/fd/%d", getpid(), fd);
	setenv("HWLOC_XMLFILE", text, 1);
}

#endif
