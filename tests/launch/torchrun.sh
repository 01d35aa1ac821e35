#!/bin/bash
# One script sees the same environment, and leaves the same logs, under torchrun and rota launch.
set -euo pipefail

# PyTorch listens on every interface, so it gets a network with only loopback.
if [[ ${1-} != isolated ]]; then
	"$PYTHON" -c 'import importlib.util as u, sys; sys.exit(not u.find_spec("torch"))' ||
		{ echo "$PYTHON has no torch" && exit 77; }
	unshare --map-root-user --net ip link set lo up || { echo 'no network namespace' && exit 77; }
	exec unshare --map-root-user --net "$0" isolated
fi
ip link set lo up
PYTHON_EXEC=$("$PYTHON" -c 'import sys; print(sys.executable)')
TMPDIR=$(mktemp -d)
export PYTHON_EXEC TMPDIR GLOO_SOCKET_IFNAME=lo
trap 'rm -r "$TMPDIR"' EXIT
cd "$TMPDIR"

cat > show.py << 'END'
import os, sys
for item in [*os.environ.items(), ("arguments", sys.argv), ("unbuffered", sys.stdout.write_through)]:
    os.write(1, f"{os.environ['RANK']} {item[0]}={item[1]!r}\n".encode())
END

# What docs/launch.md lists as different, what the shell sets, and what importing torch does.
differences='_|ROTA_JOB|TORCHELASTIC_USE_AGENT_STORE|KMP_.*|TORCHINDUCTOR_CACHE_DIR'

# view LAUNCHER...: what the ranks print, and the logs, without the parts that are random.
view() {
	"$@" show.py --rank "\${local_rank}" | grep -Ev "[0-9] ($differences)=" > shown
	mkdir -p logs
	find logs | cat shown - | sed -E 's/run_[A-Za-z0-9_]+/run/; s/[-0-9a-f]{36}/UUID/' | sort
	rm -r logs
}

compare() {
	view "$PYTHON_EXEC" -m torch.distributed.run "$@" > expected
	view "$ROTA_PROGRAM" launch "$@" > found
	grep -q '1 WORLD_SIZE=.2.$' found
	diff expected found
}

CUDA_VISIBLE_DEVICES=4,2 compare --nproc_per_node 2 --master-port 29777 --rdzv-id run --role w \
	--max-restarts 2 --log-dir logs --tee 1:1 -r 0:2 --virtual-local-rank
differences+='|MASTER_ADDR|MASTER_PORT|TORCHELASTIC_ERROR_FILE'
compare --nproc-per-node 2

# Two launchers, as two nodes, whose ranks meet through env:// with no store of the launchers'.
cat > sum.py << 'END'
import torch, torch.distributed as dist
dist.init_process_group("gloo")
total = torch.tensor(dist.get_rank() + 1)
dist.all_reduce(total)
dist.destroy_process_group()
assert total == 3
END
"$ROTA_PROGRAM" launch --nnodes 2 --node-rank 1 sum.py &
"$ROTA_PROGRAM" launch --nnodes 2 --node-rank 0 sum.py
wait $!

# The free port, which the launcher holds, can be listened on.
"$ROTA_PROGRAM" launch -n 2 sum.py
