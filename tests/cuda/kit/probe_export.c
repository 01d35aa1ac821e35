/* Whether exported device memory outlives the SIGKILL of the process that made it. */
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/cuda/kit/probe.h"

#define FUNCTIONS(X)                      \
	X(cuMemAddressReserve)            \
	X(cuMemCreate)                    \
	X(cuMemExportToShareableHandle)   \
	X(cuMemGetAllocationGranularity)  \
	X(cuMemImportFromShareableHandle) \
	X(cuMemMap)                       \
	X(cuMemSetAccess)

static struct {
	FUNCTIONS(ROTA_LIBRARY_POINTER)
} driver;

#define call(function, ...) \
	probe_try(rota_cuda_check(&probe_error, driver.function(__VA_ARGS__), #function))

static const char pattern[] = "written by the exporter";

struct side {
	struct rota_device *gpu;
	CUmemAllocationProp properties;
	size_t size_bytes;
};

static struct side open_side(void)
{
	struct rota_library library = {
		.title = rota_cuda_library.title,
		.file = rota_cuda_library.file,
		.symbols = (const char *const[]){ FUNCTIONS(ROTA_LIBRARY_SYMBOL) NULL },
		.pointers = &driver,
	};
	struct side side = { .gpu = probe_open() };

	probe_try(rota_library_load(&library, &probe_error));
	side.properties = (CUmemAllocationProp){
		.type = CU_MEM_ALLOCATION_TYPE_PINNED,
		.requestedHandleTypes = CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR,
		.location = { CU_MEM_LOCATION_TYPE_DEVICE, rota_cuda_gpu_of(side.gpu)->handle },
	};
	call(cuMemGetAllocationGranularity, &side.size_bytes, &side.properties,
	     CU_MEM_ALLOC_GRANULARITY_MINIMUM);
	return side;
}

static void *map(const struct side *side, CUmemGenericAllocationHandle handle)
{
	const CUmemAccessDesc access = { side->properties.location,
					 CU_MEM_ACCESS_FLAGS_PROT_READWRITE };
	CUdeviceptr address;

	call(cuMemAddressReserve, &address, side->size_bytes, 0, 0, 0);
	call(cuMemMap, address, side->size_bytes, 0, handle, 0);
	call(cuMemSetAccess, address, side->size_bytes, &access, 1);
	return (void *)(uintptr_t)address;
}

/* Sends @fd, or if that is -1 receives one. */
static int pass_descriptor(int socket, int fd)
{
	_Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(fd))] = { 0 };
	struct msghdr message = { .msg_iov = &(struct iovec){ &(char){ 0 }, 1 },
				  .msg_iovlen = 1,
				  .msg_control = control,
				  .msg_controllen = sizeof(control) };
	struct cmsghdr *header = (struct cmsghdr *)control;

	*header = (struct cmsghdr){ CMSG_LEN(sizeof(fd)), SOL_SOCKET, SCM_RIGHTS };
	memcpy(CMSG_DATA(header), &fd, sizeof(fd));
	if ((fd < 0 ? recvmsg(socket, &message, 0) : sendmsg(socket, &message, 0)) != 1)
		probe_give_up("no descriptor was passed");
	memcpy(&fd, CMSG_DATA(header), sizeof(fd));
	return fd;
}

static _Noreturn void export(int socket)
{
	const struct side side = open_side();
	CUmemGenericAllocationHandle handle;
	int fd;

	call(cuMemCreate, &handle, side.size_bytes, &side.properties, 0);
	probe_try(rota_cuda_ops.copy(side.gpu, ROTA_COPY_TO_DEVICE, map(&side, handle), pattern,
				     sizeof(pattern), &probe_error));
	probe_finish(side.gpu);
	call(cuMemExportToShareableHandle, &fd, handle, CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR,
	     0);
	pass_descriptor(socket, fd);
	for (;;)
		pause();
}

void probe_exported_memory(void)
{
	CUmemGenericAllocationHandle handle;
	char found[sizeof(pattern)];
	int ends[2];

	probe_need(!socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends), "make a socket");

	const pid_t exporter = probe_fork();

	if (!exporter)
		export(ends[1]);
	close(ends[1]);

	const int fd = pass_descriptor(ends[0], -1);
	const struct side side = open_side();

	call(cuMemImportFromShareableHandle, &handle, (void *)(intptr_t)fd,
	     CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR);

	const void *memory = map(&side, handle);

	kill(exporter, SIGKILL);
	waitpid(exporter, NULL, 0);
	probe_try(rota_cuda_ops.copy(side.gpu, ROTA_COPY_TO_HOST, found, memory, sizeof(found),
				     &probe_error));
	probe_finish(side.gpu);
	puts(memcmp(found, pattern, sizeof(found)) ? "no: its contents have changed" : "yes");
}
