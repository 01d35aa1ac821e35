# The timed side, which rota's contenders and the peers share as object code.
noinst_LTLIBRARIES += tools/bench/libserve.la
tools_bench_libserve_la_CFLAGS = $(AM_CFLAGS) -ftree-vectorize -falign-loops=32
tools_bench_libserve_la_LIBADD = -lm
tools_bench_libserve_la_SOURCES = \
	tools/bench/collective_work.c tools/bench/collective_work.h \
	tools/bench/http_load.c tools/bench/http_load.h \
	tools/bench/load.c tools/bench/load.h \
	tools/bench/serve.c tools/bench/serve.h \
	tools/bench/touch.c tools/bench/touch.h

tools_rota_LDADD += tools/bench/libbench.la libcore.la
noinst_LTLIBRARIES += tools/bench/libbench.la
tools_bench_libbench_la_CPPFLAGS = $(AM_CPPFLAGS) -DBENCH_PEER_FOLDER='"$(pkglibexecdir)"'
tools_bench_libbench_la_LIBADD = tools/bench/libserve.la
tools_bench_libbench_la_SOURCES = \
	tools/bench/bench.h \
	tools/bench/catalogue.c tools/bench/catalogue.h \
	tools/bench/command.c \
	tools/bench/commands.c tools/bench/commands.h \
	tools/bench/contender.c tools/bench/contender.h \
	tools/bench/floors.c tools/bench/floors.h \
	tools/bench/harness.c tools/bench/harness.h \
	tools/bench/machine.c tools/bench/machine.h \
	tools/bench/options.c tools/bench/options.h \
	tools/bench/peers.c tools/bench/peers.h \
	tools/bench/process.c tools/bench/process.h \
	tools/bench/progress.c tools/bench/progress.h \
	tools/bench/row.c tools/bench/row.h \
	tools/bench/run.c tools/bench/run.h \
	tools/bench/summary.c tools/bench/summary.h \
	tools/bench/two_hosts.c tools/bench/two_hosts.h \
	tools/bench/graph/client.c tools/bench/graph/client.h \
	tools/bench/graph/graph.c tools/bench/graph/graph.h \
	tools/bench/output/axis.c tools/bench/output/axis.h \
	tools/bench/output/chart.c tools/bench/output/chart.h \
	tools/bench/output/compare.c tools/bench/output/compare.h \
	tools/bench/output/json_keys.c tools/bench/output/json_keys.h \
	tools/bench/output/outputs.c tools/bench/output/outputs.h \
	tools/bench/output/text.c tools/bench/output/text.h \
	tools/bench/output/formats.h \
	tools/bench/output/html.c \
	tools/bench/output/json_read.c \
	tools/bench/output/json_write.c \
	tools/bench/output/overview.c \
	tools/bench/output/style.c \
	tools/bench/output/table.c \
	tools/bench/rows/gpu.c tools/bench/rows/gpu.h \
	tools/bench/rows/graph_sizes.h \
	tools/bench/rows/graphs.c \
	tools/bench/rows/http.c \
	tools/bench/rows/hosts.c \
	tools/bench/rows/iceoryx2.c \
	tools/bench/rows/idle.c \
	tools/bench/rows/launch.c \
	tools/bench/rows/load.c \
	tools/bench/rows/priority.c \
	tools/bench/rows/trace.c \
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
dist_pkglibexec_SCRIPTS = \
	tools/bench/peers/exchanges.py \
	tools/bench/peers/peer_iceoryx2.py \
	tools/bench/peers/peer_ray.py \
	tools/bench/peers/peer_tensorflow.py \
	tools/bench/peers/peer_torch.py \
	tools/bench/peers/peer_triton.py \
	tools/bench/peers/peer_ucx.py \
	tools/bench/peers/rota_ranks.py \
	tools/bench/peers/rota_request.py \
	tools/bench/peers/serve.py
EXTRA_DIST += tools/bench/peers/requirements.txt tools/bench/with-peers

# So that a command which has not been installed finds the scripts.
EXTRA_tools_rota_DEPENDENCIES = tools/bench/scripts
CLEANFILES += tools/bench/scripts
tools/bench/scripts:
	$(AM_V_GEN)$(MKDIR_P) tools/bench && ln -sfn '$(abs_top_srcdir)/tools/bench/peers' $@

pkglibexec_PROGRAMS += tools/bench/peers/http-load tools/bench/peers/libtriton_negate.so
tools_bench_peers_http_load_LDADD = tools/bench/libserve.la
tools_bench_peers_http_load_SOURCES = tools/bench/peers/http_load.c
# Triton loads it, so it is built without sanitizers.
tools_bench_peers_libtriton_negate_so_CFLAGS = -Wall -fPIC -ftree-vectorize
tools_bench_peers_libtriton_negate_so_LDFLAGS = -XCClinker -shared
tools_bench_peers_libtriton_negate_so_LDADD =
tools_bench_peers_libtriton_negate_so_SOURCES = tools/bench/peers/triton_negate.c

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
