#!/bin/sh
# The Python package in the build tree, apart from what needs PyTorch or an installation.
set -eu

"$PYTHON" -c 'import numpy, pytest' || exit 77
export PYTHONPATH="$ROTA_BUILD/lib/python/site"
# Each worker with a stage would compile its imports again, so cache them if there is a place.
[ -n "${PYTHONPYCACHEPREFIX:-}" ] || export PYTHONDONTWRITEBYTECODE=1

if ldd "$PYTHONPATH/rota/_rota.abi3.so" | grep -q libasan; then
	# Python does not free everything before it exits, and ONNX Runtime throws exceptions.
	LD_PRELOAD="$($ROTA_CC -print-file-name=libasan.so) libstdc++.so.6"
	export LD_PRELOAD PYTHONMALLOC=malloc ASAN_OPTIONS="${ASAN_OPTIONS:-}:detect_leaks=0"
fi
exec "$PYTHON" -m pytest -q "$ROTA_SOURCE/tests/python"
