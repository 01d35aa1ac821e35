fault_tests = tests/faults/test_deaths tests/faults/test_host tests/faults/test_races
fault_tests += tests/faults/test_processes tests/faults/test_recovery tests/faults/test_soak
fault_tests += tests/faults/test_stuck
check_PROGRAMS += $(fault_tests)
TESTS += $(fault_tests)
tests_faults_test_races_LDFLAGS = -Wl,--wrap=rota_reactor_wait,--wrap=rota_receipt_post
tests_faults_test_processes_SOURCES = tests/faults/test_processes.c tools/command.c tools/roles.c
tests_faults_test_processes_LDFLAGS = -Wl,--wrap=sendmsg,--wrap=fallocate,--wrap=fork
