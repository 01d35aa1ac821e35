# shellcheck shell=bash
# For a test to source: hosts h0, h1 and h2, each with network and UTS namespaces of its own, on one
# bridge. The test is run again inside namespaces that hold them all, and that end with it.
# It is skipped where that is not permitted.

skip() {
	echo "skipped: $*"
	exit 77
}

if [[ -z ${ROTA_CLUSTER:-} ]]; then
	for library in UCX PMIX; do
		grep -q "define HAVE_$library 1" "$ROTA_BUILD/lib/config.h" ||
			skip "rota was built without $library"
	done
	command -v mpirun.openmpi > /dev/null || skip 'there is no mpirun.openmpi'
	isolate=(unshare --map-root-user --net --mount --pid --fork --kill-child --mount-proc)
	"${isolate[@]}" sh -c 'mount -t tmpfs none /run && ip link add x0 type bridge &&
		ip link add x1 type veth peer name x2 && ip netns add x && ip netns exec x unshare -u true' ||
		skip 'namespaces cannot be made here'
	ROTA_CLUSTER=$(mktemp -d)
	export ROTA_CLUSTER
	trap 'rm -rf "$ROTA_CLUSTER"' EXIT
	"${isolate[@]}" "$0" "$@"
	exit
fi

mount -t tmpfs none /run
ip link set lo up
# Otherwise it has that of a port, and loses it when that link is cut.
ip link add bridge0 address 02:00:00:00:00:01 up type bridge
ip address add 10.0.0.100/24 dev bridge0
echo '127.0.0.1 localhost' > "$ROTA_CLUSTER/hosts"
for i in 0 1 2; do
	ip netns add "h$i"
	ip link add "port$i" up master bridge0 type veth peer name eth0 netns "h$i"
	ip -n "h$i" address add "10.0.0.$((i + 1))/24" dev eth0
	ip -n "h$i" link set eth0 up
	ip -n "h$i" link set lo up
	echo "10.0.0.$((i + 1)) h$i" >> "$ROTA_CLUSTER/hosts"
done
echo "10.0.0.100 $(hostname)" >> "$ROTA_CLUSTER/hosts"
mount --bind "$ROTA_CLUSTER/hosts" /etc/hosts

# In place of ssh: on HOST COMMAND...
cat > "$ROTA_CLUSTER/on" << 'END'
#!/bin/sh
host=$1
shift
exec ip netns exec "$host" unshare --uts sh -c "hostname $host; $*"
END

# rota_on COUNT ARGUMENT..., as `mpirun -n COUNT rota ARGUMENT...` with one on each host.
cat > "$ROTA_CLUSTER/rota_on" << 'END'
#!/bin/sh
count=$1
shift
exec timeout 60 mpirun.openmpi --allow-run-as-root --quiet --stdin none --host h0,h1,h2 \
	--mca plm_rsh_agent "$ROTA_CLUSTER/on" --mca plm_rsh_no_tree_spawn 1 \
	--mca odls_base_sigkill_timeout 0 --mca orte_tmpdir_base "$ROTA_CLUSTER" \
	-n "$count" --bind-to none "$ROTA_PROGRAM" "$@"
END
chmod +x "$ROTA_CLUSTER/on" "$ROTA_CLUSTER/rota_on"
PATH=$ROTA_CLUSTER:$PATH

# PMIx_Finalize() leaves a few bytes behind.
echo 'leak:libpmix.so' > "$ROTA_CLUSTER/leaks"
export LSAN_OPTIONS=${LSAN_OPTIONS:-}:suppressions=$ROTA_CLUSTER/leaks:print_suppressions=0

cut_link() {
	ip link set "port$1" nomaster
}

mend_link() {
	ip link set "port$1" master bridge0
}

# All of its processes, the launcher's daemon too. They are all this test's own.
kill_host() {
	ip netns pids "h$1" | xargs kill -KILL
}

all_have_exited() {
	[[ -z $(ip netns pids h0 && ip netns pids h1 && ip netns pids h2) ]]
}

# await COMMAND...
await() {
	for _ in {1..3000}; do
		"$@" && return
		sleep 0.01
	done
	echo "gave up waiting for: $*"
	return 1
}

# expect FILE PATTERN
expect() {
	grep -qE -- "$2" "$1" || { echo "no '$2' in:" && cat "$1" && return 1; }
}
