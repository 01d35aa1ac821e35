#include "tools/bench/peers.h"

#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "tools/bench/commands.h"
#include "tools/bench/two_hosts.h"

#define WORDS(...) ((const char *const[]){ __VA_ARGS__, NULL })

#define MPIRUN                                                                                  \
	BENCH_OPENMPI_LAUNCHER, "-n", "2", "--allow-run-as-root", "--use-hwthread-cpus",        \
		"--bind-to", "none", "--mca", "oob_tcp_if_include", "lo", "--mca", "osc", "sm", \
		"--mca", "odls_base_sigkill_timeout", "0"
#define OVER_UCX \
	"--mca", "pml", "ucx", "--mca", "pml_ucx_tls", "any", "--mca", "pml_ucx_devices", "any"

/* Each MPI is kept to shared memory and loopback. Its ranks bind themselves to the two CPUs. */
#define OPEN_MPI MPIRUN, "--mca", "btl", "self,vader"

/* Rank 1 moves to the other host, from where it reaches mpirun over the wire. */
#define OPEN_MPI_ON_HOSTS(...)                                                              \
	WORDS("env", ("PMIX_MCA_ptl_base_if_include=" BENCH_WIRE),                          \
	      "PMIX_MCA_ptl_base_remote_connections=1", MPIRUN, "--mca", "btl", "self,tcp", \
	      "--mca", "btl_tcp_if_include", BENCH_WIRE, __VA_ARGS__, "sh", "-c",           \
	      ("[ $OMPI_COMM_WORLD_RANK = 0 ] || set -- nsenter --net=$" BENCH_OTHER_HOST   \
	       " \"$@\"; exec \"$@\""),                                                     \
	      "sh")

#define MPICH                                                                                      \
	BENCH_MPICH_LAUNCHER, "-n", "2", "-launcher", "fork", "-hosts", "127.0.0.1", "-localhost", \
		"127.0.0.1"

static const struct bench_peer open_mpi = {
	.name = "Open MPI",
	.file = "peer-openmpi",
	.launcher = WORDS(OPEN_MPI, "--mca", "pml", "ob1"),
};

static const struct bench_peer open_mpi_ucx = {
	.name = "Open MPI UCX",
	.file = "peer-openmpi",
	.launcher = WORDS(OPEN_MPI, OVER_UCX, "-x", "UCX_TLS=sm,self"),
};

static const struct bench_peer open_mpi_tcp = {
	.name = "Open MPI",
	.file = "peer-openmpi",
	.launcher = OPEN_MPI_ON_HOSTS("--mca", "pml", "ob1"),
};

static const struct bench_peer open_mpi_ucx_tcp = {
	.name = "Open MPI UCX",
	.file = "peer-openmpi",
	.launcher = OPEN_MPI_ON_HOSTS(OVER_UCX, "-x", "UCX_TLS=tcp,self"),
};

static const struct bench_peer mpich = {
	.name = "MPICH",
	.file = "peer-mpich",
	.launcher = WORDS(MPICH, "-genv", "UCX_TLS", "sm,self"),
};

static const struct bench_peer mpirun = { .name = "Open MPI", .launcher = WORDS(OPEN_MPI) };
static const struct bench_peer hydra = { .name = "MPICH", .launcher = WORDS(MPICH) };

/* It listens on every interface, so it gets an empty network, at a thousandth of its time. */
static const struct bench_peer torchrun = {
	.name = "torchrun",
	.launcher = WORDS("unshare", "--map-root-user", "--net", "sh", "-c",
			  ("ip link set lo up && exec \"$1\" -m torch.distributed.run "
			   "--nproc-per-node 2 --master-port 29500 --log-dir /dev/null "
			   "--no-python \"$2\""),
			  "sh"),
	.python = true,
	.module = "torch",
};

const struct bench_peer bench_torch = {
	.name = "Gloo",
	.file = "peer_torch.py",
	.python = true,
	.module = "torch",
};

static const struct bench_peer tbb = { .name = "oneTBB", .file = "peer-tbb" };

const char *const bench_isolated[] = {
	"unshare",
	"--map-root-user",
	"--net",
	"--pid",
	"--kill-child",
	"--mount-proc",
	"sh",
	"-c",
	("ip link set lo up && mount -t tmpfs tmpfs /dev/shm && "
	 "PYTHONUSERBASE=\"${PYTHONUSERBASE:-$HOME/.local}\" HOME=/dev/shm exec \"$@\""),
	"sh",
	NULL,
};

static const struct bench_peer ray = {
	.name = "Ray",
	.file = "peer_ray.py",
	.launcher = bench_isolated,
	.python = true,
	.module = "ray",
	.restless = true,
};

static const struct bench_peer tensorflow_inline = {
	.name = "TF inline",
	.file = "peer_tensorflow.py",
	.launcher = WORDS("env", "INTER_OP_THREADS=-1"),
	.python = true,
	.module = "tensorflow",
};

static const struct bench_peer tensorflow_pool = {
	.name = "TF pool",
	.file = "peer_tensorflow.py",
	.launcher = WORDS("env", "INTER_OP_THREADS=2"),
	.python = true,
	.module = "tensorflow",
};

const struct bench_peer *const bench_tensorflow_peers[] = { &tensorflow_inline, &tensorflow_pool,
							    NULL };
const struct bench_peer *const bench_mpi_peers[] = { &open_mpi, &open_mpi_ucx, &mpich, NULL };
const struct bench_peer *const bench_mpi_tcp_peers[] = { &open_mpi_tcp, &open_mpi_ucx_tcp, NULL };
const struct bench_peer *const bench_gloo_peers[] = { &bench_torch, NULL };
const struct bench_peer *const bench_mpi_launchers[] = { &mpirun, &hydra, NULL };
const struct bench_peer *const bench_torch_launchers[] = { &torchrun, NULL };
const struct bench_peer *const bench_tbb_peers[] = { &tbb, NULL };
const struct bench_peer *const bench_ray_peers[] = { &ray, NULL };

static bool exists(char path[PATH_MAX], const char *folder, const char *below, const char *file)
{
	return snprintf(path, PATH_MAX, "%s%s/%s", folder, below, file) < PATH_MAX &&
	       access(path, R_OK) == 0;
}

/* The build tree comes first, so that an older installation is not timed by mistake. */
static bool find_file(const char *file, char path[PATH_MAX])
{
	char program[PATH_MAX];
	const char *folder = realpath("/proc/self/exe", program) ? dirname(program) : NULL;

	if (folder && (exists(path, folder, "/bench/scripts", file) ||
		       exists(path, folder, "/bench/peers", file)))
		return true;
	return exists(path, BENCH_PEER_FOLDER, "", file);
}

static bool has_module(const char *python, const char *module)
{
	static const char probe[] =
		"import importlib.util, sys; sys.exit(not importlib.util.find_spec(sys.argv[1]))";

	return bench_command_succeeds(WORDS(python, "-c", probe, module));
}

/* The first in $ROTA_BENCH_PYTHON that has @module; or the last, which will say what it lacks. */
static void choose_python(const char *module, char out[PATH_MAX])
{
	const char *list = getenv("ROTA_BENCH_PYTHON");

	for (const char *at = list && *list ? list : "python3";; at += strcspn(at, ":") + 1) {
		snprintf(out, PATH_MAX, "%.*s", (int)strcspn(at, ":"), at);
		if (!module || !strchr(at, ':') || has_module(out, module))
			return;
	}
}

int bench_peer_command_line(const struct bench_peer *peer, const char *work,
			    struct bench_command_line *out, struct rota_error *err)
{
	const char **word = out->words;

	if (peer->file && !find_file(peer->file, out->path))
		return rota_fail(err, ROTA_UNAVAILABLE,
				 "not built; tools/bench/with-peers builds it");
	for (size_t i = 0; peer->launcher && peer->launcher[i]; i++)
		*word++ = peer->launcher[i];
	if (peer->python) {
		choose_python(peer->module, out->python);
		*word++ = out->python;
	}
	if (peer->file)
		*word++ = out->path;
	*word++ = work;
	*word = NULL;
	return ROTA_OK;
}
