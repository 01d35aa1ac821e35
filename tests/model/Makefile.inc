TESTS += tests/model/check.py
EXTRA_DIST += tests/model/check.py tests/model/source.py tests/model/memory.pml \
	tests/model/ring.pml tests/model/wake.pml
