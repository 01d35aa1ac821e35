# -rpath only makes libtool build a shared library; it is never installed.
check_LTLIBRARIES += tests/stage/plugin.la
tests_stage_plugin_la_LDFLAGS = -rpath /nowhere -module -avoid-version -shared
stage_cppflags = $(AM_CPPFLAGS) -DTEST_PLUGIN='"$(abs_top_builddir)/tests/stage/.libs/plugin.so"'

stage_tests = tests/stage/test_stages tests/stage/test_batches tests/stage/test_shards
stage_tests += tests/stage/test_gpus
check_PROGRAMS += $(stage_tests)
TESTS += $(stage_tests)
EXTRA_DIST += tests/stage/panel.h tests/stage/ring.h tests/stage/staging.h
tests_stage_test_stages_CPPFLAGS = $(stage_cppflags)
EXTRA_tests_stage_test_stages_DEPENDENCIES = tests/stage/plugin.la
tests_stage_test_batches_CPPFLAGS = $(stage_cppflags)
EXTRA_tests_stage_test_batches_DEPENDENCIES = tests/stage/plugin.la
tests_stage_test_shards_CPPFLAGS = $(stage_cppflags)
EXTRA_tests_stage_test_shards_DEPENDENCIES = tests/stage/plugin.la
tests_stage_test_gpus_CPPFLAGS = $(stage_cppflags)
tests_stage_test_gpus_LDADD = tests/cuda/librig.la $(LDADD)
EXTRA_tests_stage_test_gpus_DEPENDENCIES = tests/stage/plugin.la $(cuda_doubles)
