check_LTLIBRARIES += tests/ops/libkernels.la
tests_ops_libkernels_la_SOURCES = \
	tests/ops/kernels.c tests/ops/kernels.h \
	tests/ops/reference.c tests/ops/reference.h
ops_ldadd = tests/ops/libkernels.la $(LDADD)

ops_tests = \
	tests/ops/test_elementwise \
	tests/ops/test_float16 \
	tests/ops/test_mat_mul \
	tests/ops/test_norm \
	tests/ops/test_reduce \
	tests/ops/test_shapes
check_PROGRAMS += $(ops_tests)
TESTS += $(ops_tests)
tests_ops_test_elementwise_LDADD = $(ops_ldadd)
tests_ops_test_float16_LDADD = $(ops_ldadd)
tests_ops_test_mat_mul_LDADD = $(ops_ldadd)
tests_ops_test_norm_LDADD = $(ops_ldadd)
tests_ops_test_reduce_LDADD = $(ops_ldadd)
tests_ops_test_shapes_LDADD = $(ops_ldadd)

TESTS += tests/ops/gpt2_example.sh
EXTRA_DIST += docs/examples/gpt2/mlp.py docs/examples/gpt2/mlp.yaml \
	docs/examples/gpt2/requirements.txt tests/ops/gpt2_example.sh
