/* What can be checked against NVIDIA's own libraries and tools without a GPU. */
#include <dlfcn.h>
#include <netinet/in.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "device/cuda/blas.h"
#include "device/cuda/clique.h"
#include "device/cuda/discover.h"
#include "tests/support/suite.h"

#define STUB_DRIVER CUDA_DIR "/lib64/stubs/libcuda.so"

static struct rota_error err;

/* Whether the loader now has @file, from the toolkit's folder or from its own path. */
static bool load_real(const char *file)
{
	char path[4096];

	snprintf(path, sizeof(path), "%s/lib64/%s", CUDA_DIR, file);
	return dlopen(path, RTLD_LAZY) || dlopen(file, RTLD_LAZY);
}

/* The stub goes by the driver's name, so once it is loaded, it is what rota gets. */
START_TEST(the_stub_driver_has_every_symbol_and_is_named_as_a_stub)
{
	struct rota_gpu gpu;
	unsigned count;

	ck_assert_ptr_nonnull(dlopen(STUB_DRIVER, RTLD_LAZY));
	assert_ok(rota_library_load(&rota_cuda_library, &err));
	assert_fails(rota_cuda_list_gpus(&gpu, 1, &count, &err), ROTA_FAILED_PRECONDITION,
		     "stub library");
}
END_TEST

START_TEST(cublas_has_every_symbol)
{
	ck_assert_msg(load_real(rota_cublas_library.file), "%s", dlerror());
	assert_ok(rota_library_load(&rota_cublas_library, &err));
}
END_TEST

START_TEST(a_missing_library_or_symbol_is_named)
{
	void *pointers[2];
	struct rota_library library = {
		.title = "the example",
		.file = "librota-absent.so.1",
		.symbols = (const char *const[]){ "cos", "rota_absent", NULL },
		.pointers = pointers,
	};

	assert_fails(rota_library_load(&library, &err), ROTA_FAILED_PRECONDITION,
		     "cannot load the example: librota-absent.so.1");
	library.file = "libm.so.6";
	assert_fails(rota_library_load(&library, &err), ROTA_FAILED_PRECONDITION,
		     "libm.so.6 has no rota_absent");
}
END_TEST

START_TEST(the_embedded_kernels_assemble)
{
	FILE *ptx = tmpfile();
	int status;
	pid_t child;

	ck_assert_ptr_nonnull(ptx);
	ck_assert_int_ge(fputs(rota_cuda_ptx, ptx), 0);
	rewind(ptx);
	child = fork();
	if (child == 0) {
		dup2(fileno(ptx), STDIN_FILENO);
		execl(CUDA_DIR "/bin/ptxas", "ptxas", "--gpu-name=sm_90", "--warning-as-error",
		      "--output-file=/dev/null", "/dev/stdin", NULL);
		_exit(EXIT_FAILURE);
	}
	ck_assert_int_eq(waitpid(child, &status, 0), child);
	ck_assert_int_eq(status, 0);
	fclose(ptx);
}
END_TEST

#ifdef HAVE_NCCL
static bool is_loopback(const struct sockaddr_storage *address)
{
	if (address->ss_family == AF_INET6)
		return IN6_IS_ADDR_LOOPBACK(&((const struct sockaddr_in6 *)address)->sin6_addr);
	return ((const struct sockaddr_in *)address)->sin_addr.s_addr == htonl(INADDR_LOOPBACK);
}

/* Making an id needs no GPU, and opens the socket that the ranks will meet at. */
START_TEST(nccl_has_every_symbol_and_listens_on_loopback)
{
	uint8_t id[ROTA_CLIQUE_ID_BYTES];
	unsigned listeners = 0;

	unsetenv("NCCL_SOCKET_IFNAME");
	unsetenv("NCCL_COMM_ID");
	ck_assert_msg(load_real(rota_nccl_library.file), "%s", dlerror());
	assert_ok(rota_cuda_cliques_set_defaults(false, &err));
	assert_ok(rota_cuda_clique_id(NULL, id, &err));
	for (int fd = STDERR_FILENO + 1; fd < 1024; fd++) {
		struct sockaddr_storage address = { 0 };
		socklen_t size = sizeof(address);

		if (getsockname(fd, (struct sockaddr *)&address, &size) ||
		    (address.ss_family != AF_INET && address.ss_family != AF_INET6))
			continue;
		ck_assert(is_loopback(&address));
		listeners++;
	}
	ck_assert_uint_gt(listeners, 0);
}
END_TEST
#endif

Suite *test_suite(void)
{
	Suite *suite = suite_create("cuda toolkit");
	TCase *tests = tcase_create("toolkit");

	if (access(STUB_DRIVER, R_OK) == 0)
		tcase_add_test(tests, the_stub_driver_has_every_symbol_and_is_named_as_a_stub);
	tcase_add_test(tests, cublas_has_every_symbol);
	tcase_add_test(tests, a_missing_library_or_symbol_is_named);
	tcase_add_test(tests, the_embedded_kernels_assemble);
#ifdef HAVE_NCCL
	tcase_add_test(tests, nccl_has_every_symbol_and_listens_on_loopback);
#endif
	suite_add_tcase(suite, tests);
	return suite;
}
