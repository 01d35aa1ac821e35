/* probe NAME: prints the answer to one question, or why it has none. */
#include "tests/cuda/kit/probe.h"

#include <dlfcn.h>
#include <link.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "device/cuda/blas.h"
#include "device/cuda/clique.h"
#include "device/cuda/discover.h"

enum {
	MOST_GPUS = 64,
	MEMFD_BYTES = 1 << 20,
};

struct rota_error probe_error;

void probe_give_up(const char *why)
{
	printf("no answer: %s\n", why);
	fflush(stdout);
	_exit(EXIT_FAILURE);
}

struct rota_device *probe_open(void)
{
	struct rota_device *gpu;

	probe_try(rota_cuda_ops.open(&(struct rota_device_config){ 0, .core_count = 1 }, &gpu,
				     &probe_error));
	return gpu;
}

pid_t probe_fork(void)
{
	const pid_t child = fork();

	probe_need(child > 0 || (child == 0 && !prctl(PR_SET_PDEATHSIG, SIGKILL)), "fork");
	return child;
}

void probe_finish(struct rota_device *gpu)
{
	uint64_t mark, reached = 0;

	probe_try(gpu->ops->mark(gpu, &mark, &probe_error));
	while (reached < mark)
		probe_try(gpu->ops->poll(gpu, &reached, &probe_error));
}

/* A double is known by a function of their own, which each defines or links with. */
static void describe_library(struct rota_library *library)
{
	const struct link_map *map = NULL;

	if (rota_library_load(library, &probe_error)) {
		printf("missing: %s\n", probe_error.message);
		return;
	}

	void *handle = dlopen(library->file, RTLD_NOW | RTLD_NOLOAD);

	probe_need(handle && !dlinfo(handle, RTLD_DI_LINKMAP, &map), "find a library again");
	printf("%s: %s\n", dlsym(handle, "double_setting") ? "double" : "real",
	       realpath(map->l_name, NULL) ?: map->l_name);
}

static void probe_machine(void)
{
	struct rota_gpu gpus[MOST_GPUS];
	unsigned count;

	describe_library(&rota_cuda_library);
	describe_library(&rota_cublas_library);
#ifdef HAVE_NCCL
	describe_library(&rota_nccl_library);
#endif
	probe_try(rota_cuda_list_gpus(gpus, MOST_GPUS, &count, &probe_error));
	for (unsigned i = 0; i < count; i++)
		printf("GPU:%u %s, %zu MiB, %s\n", i, gpus[i].name,
		       (size_t)(gpus[i].memory_bytes >> 20), gpus[i].pci_bus_id);
}

/* The GPU writes through one mapping and the host reads through another, as a peer would. */
static void probe_memfd(void)
{
	static char pattern[MEMFD_BYTES];
	const int fd = memfd_create("probe", MFD_CLOEXEC);

	probe_need(fd >= 0 && !ftruncate(fd, MEMFD_BYTES), "make a memfd");

	void *pinned = mmap(NULL, MEMFD_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	const void *other = mmap(NULL, MEMFD_BYTES, PROT_READ, MAP_SHARED, fd, 0);
	struct rota_device *gpu = probe_open();
	void *memory = gpu->ops->allocate(gpu, MEMFD_BYTES);

	probe_need(pinned != MAP_FAILED && other != MAP_FAILED && memory, "get memory");
	if (!gpu->ops->pin(gpu, pinned, MEMFD_BYTES)) {
		puts("no: the driver refuses to register it");
		return;
	}
	memset(pattern, 'p', sizeof(pattern));
	probe_try(gpu->ops->copy(gpu, ROTA_COPY_TO_DEVICE, memory, pattern, MEMFD_BYTES,
				 &probe_error));
	probe_try(gpu->ops->copy(gpu, ROTA_COPY_TO_PINNED, pinned, memory, MEMFD_BYTES,
				 &probe_error));
	probe_finish(gpu);
	if (memcmp(other, pattern, MEMFD_BYTES) != 0)
		probe_give_up("THE DRIVER TOOK IT, BUT ANOTHER MAPPING LACKS WHAT THE GPU WROTE");
	puts("yes");
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} probes[] = {
		{ "machine", probe_machine },	     { "memfd", probe_memfd },
		{ "export", probe_exported_memory }, { "syscalls", probe_system_calls },
		{ "slices", probe_time_slices },
	};

	for (size_t i = 0; argc == 2 && i < ROTA_COUNT(probes); i++) {
		if (!strcmp(argv[1], probes[i].name)) {
			probes[i].run();
			fflush(stdout);
			_exit(EXIT_SUCCESS); /* with the device open */
		}
	}
	probe_give_up("usage: probe machine|memfd|export|syscalls|slices");
}
