# The timed side, which rota's contenders and the peers share as object code.
noinst_LTLIBRARIES += tools/bench/libserve.la
tools_bench_libserve_la_CFLAGS = $(AM_CFLAGS) -ftree-vectorize -falign-loops=32
tools_bench_libserve_la_SOURCES = \
	tools/bench/collective_work.c tools/bench/collective_work.h \
	tools/bench/serve.c tools/bench/serve.h \
	tools/bench/touch.c tools/bench/touch.h

tools_rota_LDADD += tools/bench/libbench.la libcore.la
noinst_LTLIBRARIES += tools/bench/libbench.la
tools_bench_libbench_la_CPPFLAGS = $(AM_CPPFLAGS) -DBENCH_PEER_FOLDER='"$(pkglibexecdir)"'
tools_bench_libbench_la_LIBADD = tools/bench/libserve.la
tools_bench_libbench_la_SOURCES = \
	tools/bench/bench.h \
	tools/bench/command.c \
	tools/bench/commands.c tools/bench/commands.h \
	tools/bench/contender.c tools/bench/contender.h \
	tools/bench/floors.c tools/bench/floors.h \
	tools/bench/harness.c tools/bench/harness.h \
	tools/bench/peers.c tools/bench/peers.h \
	tools/bench/process.c tools/bench/process.h \
	tools/bench/report.c tools/bench/report.h \
	tools/bench/summary.c tools/bench/summary.h \
	tools/bench/rows/gpu.c tools/bench/rows/gpu.h \
	tools/bench/rows/graph_sizes.h \
	tools/bench/rows/graphs.c \
	tools/bench/rows/idle.c \
	tools/bench/rows/launch.c \
	tools/bench/rows/priority.c \
	tools/bench/rows/python.c \
	tools/bench/rows/collectives.c \
	tools/bench/rows/messages.c \
	tools/bench/rows/pair.c tools/bench/rows/pair.h \
	tools/bench/rows/recover.c \
	tools/bench/rows/session.c tools/bench/rows/session.h \
	tools/bench/rows/shapes.c tools/bench/rows/shapes.h \
	tools/bench/sweep/data.c tools/bench/sweep/flags.c tools/bench/sweep/run.c \
	tools/bench/sweep/sweep.h tools/bench/sweep/table.c
if HAVE_CUDA
tools_bench_libbench_la_SOURCES += tools/bench/rows/gpu_bare.c
endif
if HAVE_NCCL
tools_bench_libbench_la_SOURCES += tools/bench/rows/gpu_nccl.c
endif

pkglibexec_PROGRAMS =
dist_pkglibexec_SCRIPTS = tools/bench/peers/peer_ray.py tools/bench/peers/peer_tensorflow.py \
	tools/bench/peers/peer_torch.py tools/bench/peers/rota_request.py

if HAVE_OPENMPI
pkglibexec_PROGRAMS += tools/bench/peers/peer-openmpi
tools_bench_peers_peer_openmpi_CPPFLAGS = $(AM_CPPFLAGS) $(OPENMPI_CFLAGS)
tools_bench_peers_peer_openmpi_LDADD = tools/bench/libserve.la $(OPENMPI_LIBS)
tools_bench_peers_peer_openmpi_SOURCES = tools/bench/peers/mpi.c
endif

if HAVE_MPICH
pkglibexec_PROGRAMS += tools/bench/peers/peer-mpich
tools_bench_peers_peer_mpich_CPPFLAGS = $(AM_CPPFLAGS) $(MPICH_CFLAGS)
tools_bench_peers_peer_mpich_LDADD = tools/bench/libserve.la $(MPICH_LIBS)
tools_bench_peers_peer_mpich_SOURCES = tools/bench/peers/mpi.c
endif

if HAVE_TBB
pkglibexec_PROGRAMS += tools/bench/peers/peer-tbb
tools_bench_peers_peer_tbb_CPPFLAGS = $(AM_CPPFLAGS) $(TBB_CFLAGS)
tools_bench_peers_peer_tbb_LDADD = tools/bench/libserve.la $(TBB_LIBS)
tools_bench_peers_peer_tbb_SOURCES = tools/bench/peers/tbb.cc
endif
