"""Times an example end to end, beside the same stages in Ray Compiled Graphs.

Usage: race.py embeddings|generation [--clients N]... [--threads N]... [--rounds N]

It needs rota, ray and the example's requirements, and the model in the cache. Each client sends its
next request when it has an answer. The contenders take turns. Ray spins, so it is stopped between.
rota runs the example as it stands. The peer tries several counts of threads, and keeps its best.
"""

import argparse
import contextlib
import json
import os
import signal
import statistics
import subprocess
import sys
from pathlib import Path

import numpy

HERE = Path(__file__).parent
REQUESTS = {"embeddings": lambda n: max(96, 4 * n), "generation": lambda n: max(2, n)}
CORES = len(os.sched_getaffinity(0))
THREADS = sorted({max(count, 1) for count in (CORES // 2, CORES - 1, CORES)})
# Ray probes the network as it starts, so it gets an empty one.
ISOLATED = [
    *("unshare", "--map-root-user", "--net", "--pid", "--kill-child", "--mount-proc", "sh", "-c"),
    "ip link set lo up && mount -t tmpfs tmpfs /dev/shm && "
    'HF_HOME="${HF_HOME:-${XDG_CACHE_HOME:-$HOME/.cache}/huggingface}" '
    'PYTHONUSERBASE="${PYTHONUSERBASE:-$HOME/.local}" HOME=/dev/shm '
    'RAY_TMPDIR=/dev/shm RAY_USAGE_STATS_ENABLED=0 exec "$@"',
    "sh",
]


def family(pid):
    found = [pid]
    for path in Path(f"/proc/{pid}/task").glob("*/children"):
        with contextlib.suppress(OSError):
            found += [kin for child in path.read_text().split() for kin in family(int(child))]
    return found


class Contender:
    """A process that reads "CLIENTS REQUESTS THREADS", and writes a line of JSON for each."""

    def __init__(self, *command, is_restless=False):
        self.is_restless = is_restless
        self.process = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env=os.environ | {"HF_HUB_OFFLINE": "1"},
        )

    def take_turn(self, clients, requests, threads):
        self.signal(signal.SIGCONT)
        print(clients, requests, threads, file=self.process.stdin, flush=True)
        outcome = json.loads(self.process.stdout.readline() or sys.exit("a contender has failed"))
        self.signal(signal.SIGSTOP)
        return outcome

    def signal(self, number):
        for pid in family(self.process.pid)[1:] if self.is_restless else ():
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, number)

    def close(self):
        self.process.kill()
        self.process.wait()


def find_best(peer, clients, requests, choices):
    if len(choices) == 1:
        return choices[0]
    return min(choices, key=lambda threads: peer.take_turn(clients, requests, threads)["seconds"])


def race(contenders, clients, requests, threads, rounds):
    turns = [[], []]
    for index in range(2 * rounds):
        side = (index + index // 2) % 2
        turns[side].append(contenders[side].take_turn(clients, requests, threads))
    for ours, theirs in zip(*turns, strict=True):
        if not numpy.allclose(ours["answers"], theirs["answers"], rtol=0, atol=1e-5):
            sys.exit("the answers differ")
    cells = [f"{clients:7}"]
    for side in turns:
        p50, p99 = numpy.percentile([t for turn in side for t in turn["latencies"]], [50, 99])
        rate = statistics.median(requests / turn["seconds"] for turn in side)
        cells.append(f"{rate:8.2f} {p50 * 1e3:9.2f} {p99 * 1e3:9.2f}")
    ratios = [theirs["seconds"] / ours["seconds"] for ours, theirs in zip(*turns, strict=True)]
    print(
        *cells,
        f"{threads:8}",
        f"{statistics.median(ratios):6.2f} ({min(ratios):.2f} to {max(ratios):.2f})",
        flush=True,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("example", choices=REQUESTS)
    parser.add_argument("--clients", type=int, action="append")
    parser.add_argument("--threads", type=int, action="append")
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    choices = arguments.threads or THREADS
    ours = Contender(sys.executable, HERE / "on_rota.py", arguments.example)
    theirs = Contender(
        *ISOLATED, sys.executable, HERE / "on_ray.py", arguments.example, is_restless=True
    )
    with contextlib.closing(ours), contextlib.closing(theirs):
        for contender, threads in [(ours, 0), *((theirs, count) for count in choices)]:
            contender.take_turn(2, 2, threads)
        print("clients  rota /s    p50 ms    p99 ms   Ray /s    p50 ms    p99 ms  threads speedup")
        for clients in arguments.clients or (1, 8, 64):
            requests = REQUESTS[arguments.example](clients)
            threads = find_best(theirs, clients, requests, choices)
            race([ours, theirs], clients, requests, threads, arguments.rounds)


if __name__ == "__main__":
    main()
