#!/bin/bash
# The backend on two hosts, which are network namespaces with a veth pair between them.
#
# Usage: hosts.sh [torchrun | launch | mpirun | LAYOUT]...
#
# $PYTHON has torch and rota. A layout, such as 0110, gives the hosts of four forked ranks.
set -euo pipefail

if [[ ! ${OTHER_HOST-} ]]; then
	unshare --map-root-user --net ip link set lo up || { echo 'no network namespace' && exit 77; }
	# The descriptor holds the first namespace, which is host 1, and the script goes on in the second.
	# shellcheck disable=SC2016
	exec unshare --map-root-user --net bash -c \
		'exec 9< /proc/self/ns/net; OTHER_HOST=/proc/$$/fd/9 exec unshare --net --mount "$@"' \
		bash "$0" "$@"
fi
PYTHON=${PYTHON:-python3}
script=$(dirname "$0")/spread.py
export MASTER_ADDR=10.0.0.1 MASTER_PORT=29500 OMP_NUM_THREADS=1

there() {
	nsenter --net="$OTHER_HOST" "$@"
}

ip link add name wire type veth peer name wire netns "$OTHER_HOST"
ip address add 10.0.0.1/24 dev wire
there ip address add 10.0.0.2/24 dev wire
for link in lo wire; do
	ip link set $link up
	there ip link set $link up
done
# UCX lists the interfaces that it finds there.
mount -t sysfs sysfs /sys

on_both() {
	local flags=(--nnodes 2 --nproc-per-node 2 --master-addr "$MASTER_ADDR" --master-port "$MASTER_PORT")

	there "$@" "${flags[@]}" --node-rank 1 "$script" &
	"$@" "${flags[@]}" --node-rank 0 "$script" && wait $!
}

run() {
	# shellcheck disable=SC2016
	case $1 in
	torchrun) on_both "$PYTHON" -m torch.distributed.run ;;
	launch) on_both "$PYTHON" -m rota launch ;;
	mpirun)
		PMIX_MCA_ptl_base_if_include=wire PMIX_MCA_ptl_base_remote_connections=1 \
			mpirun --allow-run-as-root --oversubscribe -n 2 --bind-to none sh -c \
			'[ $PMIX_RANK = 0 ] || set -- nsenter --net=$OTHER_HOST "$@"; exec "$@"' sh \
			"$PYTHON" -m rota launch -n 2 --master-addr "$MASTER_ADDR" "$script"
		;;
	*) "$PYTHON" "$script" "$1" ;;
	esac
}

(($#)) || set -- 0011 0111 0101 torchrun launch mpirun
for way; do
	# The output ends only when both supervisors, which have it too, have exited.
	printed=$(run "$way")
	[[ $printed == $'total 2.0\ntotal 2.0' ]] || { echo "$way printed: $printed" && exit 1; }
	echo "$way: ok"
	MASTER_PORT=$((MASTER_PORT + 1))
done
