hosts_tests = tests/hosts/test_collectives tests/hosts/test_graphs tests/hosts/test_net \
	tests/hosts/test_ranks tests/hosts/test_stages
tests_hosts_test_stages_CPPFLAGS = $(stage_cppflags)
EXTRA_tests_hosts_test_stages_DEPENDENCIES = tests/stage/plugin.la
if HAVE_NCCL
hosts_tests += tests/hosts/test_gpus
tests_hosts_test_gpus_LDADD = tests/cuda/librig.la $(LDADD)
EXTRA_tests_hosts_test_gpus_DEPENDENCIES = $(cuda_doubles)
endif
check_PROGRAMS += $(hosts_tests)
TESTS += $(hosts_tests)

tests_hosts_test_ranks_LDADD = tests/rank/libtrial.la $(LDADD)
tests_hosts_test_collectives_LDADD = tests/rank/libtrial.la $(LDADD)

TESTS += tests/hosts/alone.sh tests/hosts/mpirun.sh
EXTRA_DIST += tests/hosts/alone.sh tests/hosts/cluster.sh tests/hosts/forever.yaml \
	tests/hosts/mpirun.sh tests/hosts/thorough.sh
