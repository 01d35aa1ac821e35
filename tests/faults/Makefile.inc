fault_tests = tests/faults/test_deaths tests/faults/test_host tests/faults/test_races
fault_tests += tests/faults/test_processes tests/faults/test_recovery tests/faults/test_soak
fault_tests += tests/faults/test_limits tests/faults/test_stuck tests/faults/test_users
check_PROGRAMS += $(fault_tests)
TESTS += $(fault_tests)
tests_faults_test_races_LDFLAGS = -Wl,--wrap=rota_reactor_wait,--wrap=rota_receipt_post
tests_faults_test_processes_SOURCES = tests/faults/test_processes.c tools/command.c tools/roles.c
tests_faults_test_processes_LDFLAGS = -Wl,--wrap=sendmsg,--wrap=fallocate,--wrap=fork

# The rota command and a test, in both of which calls can be made to fail.
shortage_calls = tests/faults/shortage/calls.h
shortage_wraps = $$(sed -n 's/^[A-Z_]*CALL(\([a-z0-9_]*\),.*/-Wl,--wrap=\1/p' \
	$(top_srcdir)/$(shortage_calls))
check_PROGRAMS += tests/faults/shortage/rota tests/faults/test_shortages
TESTS += tests/faults/test_shortages
tests_faults_shortage_rota_SOURCES = $(tools_rota_SOURCES) $(shortage_calls) \
	tests/faults/shortage/shortage.c tests/faults/shortage/shortage.h
tests_faults_shortage_rota_LDADD = $(tools_rota_LDADD)
tests_faults_shortage_rota_LDFLAGS = $(shortage_wraps)
tests_faults_test_shortages_SOURCES = tests/faults/test_shortages.c \
	tests/faults/shortage/commands.c tests/faults/shortage/graphs.c \
	tests/faults/shortage/lives.h tests/faults/shortage/ranks.c tests/faults/shortage/shortage.c
tests_faults_test_shortages_LDFLAGS = $(shortage_wraps)
EXTRA_tests_faults_test_shortages_DEPENDENCIES = tests/faults/shortage/rota tests/stage/plugin.la
tests_faults_test_shortages_CPPFLAGS = $(stage_cppflags)
