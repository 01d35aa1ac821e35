if HAVE_PYTHON
TESTS += tests/python/binding.sh
endif

EXTRA_DIST += \
	tests/python/binding.sh \
	tests/python/distributed/conftest.py \
	tests/python/distributed/hosts.sh \
	tests/python/distributed/ranked.py \
	tests/python/distributed/spread.py \
	tests/python/distributed/test_calls.py \
	tests/python/distributed/test_launchers.py \
	tests/python/distributed/test_models.py \
	tests/python/installed/test_torch_stages.py \
	tests/python/installed/test_wheel.py \
	tests/python/onnx_file.py \
	tests/python/pytest.ini \
	tests/python/stage_code.py \
	tests/python/support.py \
	tests/python/test_clients.py \
	tests/python/test_graphs.py \
	tests/python/test_onnx.py \
	tests/python/test_ranks.py \
	tests/python/test_stages.py \
	tests/python/test_tensors.py \
	docs/examples/collatz.py
