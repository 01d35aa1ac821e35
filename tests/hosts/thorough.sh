#!/bin/bash
# Run by hand, with the variables that `make check` sets. On two and three hosts under Open MPI:
# the conformance graphs, the GPT-2 examples, a rank that fails, and a host that is killed.
set -euo pipefail
# shellcheck source=tests/hosts/cluster.sh
. "$ROTA_SOURCE/tests/hosts/cluster.sh"
cd "$ROTA_CLUSTER"

# A program that stands for rota on $1 hosts.
wrap() {
	printf '#!/bin/sh\nexec rota_on %s "$@"\n' "$1" > "rota$1"
	chmod +x "rota$1"
	echo "$PWD/rota$1"
}

conformance() {
	cp -r "$ROTA_SHARED/conformance/graphs" "graphs$1"
	chmod -R u+w "graphs$1"
	for n in 0 1 2 3; do
		sed -i "s|\"/device:CPU:$n\"|\"/task:$((n % $1))/device:CPU:$((n / $1))\"|g" "graphs$1"/*.json
	done
	"$PYTHON" "$ROTA_SHARED/conformance/check" "$(wrap "$1")" "graphs$1"
}

# The hosts have no way out, so the weights must be in the hub's cache.
gpt2() {
	for workers in "$1" $((2 * $1)); do
		HF_HUB_OFFLINE=1 "$PYTHON" "$ROTA_SOURCE/docs/examples/gpt2/mlp.py" \
			--rota "$(wrap "$1")" --workers "$workers"
	done
}

# The second half of the model is on the last host. $PYTHON needs that example's packages.
generation() {
	cp -r "$ROTA_SOURCE/docs/examples/generation" "generation$1"
	sed "s|device: CPU:1|device: /task:$(($1 - 1))/cpu:0|" "generation$1/generate.yaml" \
		> "generation$1/spread.yaml"
	export HF_HUB_OFFLINE=1 PYTHON_EXEC=$PYTHON PYTHONPATH=$ROTA_BUILD/lib/python/site
	local inputs=(--input 'text_input="The scheduler"' --input max_tokens=16)
	"$ROTA_PROGRAM" run "generation$1/generate.yaml" "${inputs[@]}" | sort > expected
	rota_on "$1" run "generation$1/spread.yaml" "${inputs[@]}" | sort | diff expected -
	tail -n 3 expected
}

failures() {
	rota_on "$1" launch -q --max-restarts 1 "$ROTA_BUILD/tests/launch/actor" crash 2> errors &&
		return 1
	expect errors 'rank 1 \(pid [0-9]+\) on host 1 \(h1\) was killed by signal 11'
	[[ $(grep -c 'restart 1 of 1' errors) == "$1" ]]
	(($1 == 3)) || return 0

	rota_on 3 run "$ROTA_SOURCE/tests/hosts/forever.yaml" > output 2> errors &
	await grep -sq 10 output
	kill_host 2
	wait $! && return 1
	# Unless mpirun, which has lost its daemon, has ended the others first.
	grep 'host 2 (h2) is lost' errors || ! grep 'rota run' errors
	await all_have_exited
}

(($#)) || set -- conformance gpt2 generation failures
for part; do
	for hosts in 2 3; do
		echo "$part on $hosts hosts"
		"$part" "$hosts"
	done
done
