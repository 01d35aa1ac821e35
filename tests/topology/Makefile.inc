topology_tests = \
	tests/topology/test_cgroup \
	tests/topology/test_device_name \
	tests/topology/test_gpus \
	tests/topology/test_hosts \
	tests/topology/test_placement \
	tests/topology/test_recordings \
	tests/topology/test_share
check_PROGRAMS += $(topology_tests)
TESTS += $(topology_tests)
EXTRA_DIST += tests/topology/sets.h
