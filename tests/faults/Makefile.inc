fault_tests = tests/faults/test_deaths tests/faults/test_host tests/faults/test_races
check_PROGRAMS += $(fault_tests)
TESTS += $(fault_tests)
tests_faults_test_races_LDFLAGS = -Wl,--wrap=rota_reactor_wait,--wrap=rota_receipt_post
