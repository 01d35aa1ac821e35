"""torch.distributed's all_reduce between two processes, set up as torchrun would.

Usage: peer_torch.py gloo|rota

On the hosts of two_hosts.h, each has one of the two.

The tensor is filled before each call and checked after it, outside the timed part, since PyTorch
takes longer over that than rota does over the call.
"""

import ctypes
import functools
import os
import shutil
import sys
import tempfile
import time
from typing import Any

import serve

OTHER_HOST = os.environ.get("BENCH_OTHER_HOST", "")


def move_apart(rank: int) -> None:
    """Ranks that wake on one CPU would share it for longer than a batch lasts. None stays bound."""
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, [sorted(allowed)[rank]])
    os.sched_setaffinity(0, allowed)


def take_samples(torch: Any, size: int, samples: int) -> list[int]:
    dist = torch.distributed
    tensor, rank = torch.empty(size // 4), dist.get_rank()
    move_apart(rank)
    times = []
    for sequence in range(samples):
        tensor.fill_(sequence + rank)
        start = time.perf_counter_ns()
        dist.all_reduce(tensor)
        times.append(time.perf_counter_ns() - start)
        if (tensor.numpy()[::16] != 2 * sequence + 1).any():
            raise ValueError(serve.WRONG_ANSWER)
    return times


def enter_other_host() -> None:
    with open(OTHER_HOST) as namespace:
        if ctypes.CDLL(None).setns(namespace.fileno(), 0):
            raise OSError("cannot enter the other host's network namespace")


def join(torch: Any, folder: str, rank: int) -> serve.Sampler:
    if OTHER_HOST and rank == 1:
        enter_other_host()
    store = f"file://{folder}/store"
    try:
        torch.distributed.init_process_group(sys.argv[1], store, world_size=2, rank=rank)
        torch.distributed.barrier()
    finally:
        if rank == 0:
            shutil.rmtree(folder)
    return functools.partial(take_samples, torch)


def main() -> None:
    os.environ.update(OMP_NUM_THREADS="1", GLOO_SOCKET_IFNAME="wire" if OTHER_HOST else "lo")
    torch = serve.require("torch")
    if sys.argv[1] == "rota":
        serve.require("rota.torch")
    serve.serve_pair(functools.partial(join, torch, tempfile.mkdtemp()), torch.__version__)


if __name__ == "__main__":
    serve.run(main)
