# The adapters' other tests are in tests/python.
if HAVE_ONNX_HEADER
check_PROGRAMS += tests/adapters/test_onnx_abi
TESTS += tests/adapters/test_onnx_abi
tests_adapters_test_onnx_abi_SOURCES = tests/adapters/test_onnx_abi.c
tests_adapters_test_onnx_abi_CPPFLAGS = $(AM_CPPFLAGS) $(ONNX_CPPFLAGS)
tests_adapters_test_onnx_abi_LDADD =
endif

EXTRA_DIST += \
	docs/examples/embeddings/embed.py \
	docs/examples/embeddings/embed.yaml \
	docs/examples/embeddings/requirements.txt \
	docs/examples/generation/generate.py \
	docs/examples/generation/generate.yaml \
	docs/examples/generation/gpt2.py \
	docs/examples/generation/requirements.txt \
	tests/adapters/examples/on_ray.py \
	tests/adapters/examples/on_rota.py \
	tests/adapters/examples/race.py \
	tests/adapters/examples/test_answers.py \
	tests/adapters/examples/work.py
