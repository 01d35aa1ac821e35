#!/bin/sh
# The GPT-2 example, with the real weights, matches NumPy on 1, 2, 3 and 5 workers.
# Skips without the example's Python packages, or if the weights are neither cached nor reachable.
set -u

download_failed=3
skip=77
doubles=$ROTA_BUILD/tests/cuda/doubles/.libs

example() {
	"$PYTHON" "$ROTA_SOURCE/docs/examples/gpt2/mlp.py" --rota "$ROTA_PROGRAM" "$@"
	status=$?
	[ "$status" = "$download_failed" ] && exit "$skip"
	[ "$status" = 0 ] || exit 1
}

"$PYTHON" -c 'import huggingface_hub, numpy, safetensors' || exit "$skip"

example --workers 1
# The weights are cached now.
export HF_HUB_OFFLINE=1
example --workers 2
example --workers 3
# Five do not divide the hidden units evenly.
example --workers 5

if [ -e "$doubles/libnccl.so.2" ]; then
	export LD_LIBRARY_PATH="$doubles${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}" ROTA_DOUBLE_GPUS=2
	example --workers 2 --gpu
fi
