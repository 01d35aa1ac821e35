"""torch.distributed's all_reduce between two processes, set up as torchrun would.

Usage: peer_torch.py gloo|rota

It speaks the protocol of serve.h. The tensor is filled before each call and checked after it,
outside the timed part, since PyTorch takes longer over that than rota does over the call.
"""

import importlib
import multiprocessing
import os
import sys
import tempfile
import time
from typing import Any


def take_samples(torch: Any, size: int, samples: int) -> list[int]:
    dist = torch.distributed
    tensor, rank = torch.empty(size // 4), dist.get_rank()
    times = []
    for sequence in range(samples):
        tensor.fill_(sequence + rank)
        start = time.perf_counter_ns()
        dist.all_reduce(tensor)
        times.append(time.perf_counter_ns() - start)
        if (tensor.numpy()[::16] != 2 * sequence + 1).any():
            raise ValueError("the answer is wrong")
    return times


def run_batch(torch: Any, line: str) -> list[int]:
    size, samples, calls, pause_ns = map(int, line.split())
    if calls != 1 or pause_ns:
        raise ValueError("times only single calls, back to back")
    take_samples(torch, size, samples // 4 + 1)
    return take_samples(torch, size, samples)


def join(torch: Any, backend: str, folder: str, rank: int) -> None:
    store = f"file://{folder}/store"
    torch.distributed.init_process_group(backend, store, world_size=2, rank=rank)
    torch.distributed.barrier()


def follow(torch: Any, backend: str, folder: str, pipe: tuple[int, int]) -> None:
    os.close(pipe[1])
    join(torch, backend, folder, 1)
    with open(pipe[0]) as commands:
        for line in commands:
            run_batch(torch, line)


def lead(backend: str) -> None:
    torch = importlib.import_module("torch")
    if backend == "rota":
        importlib.import_module("rota.torch")
    pipe = os.pipe()
    with tempfile.TemporaryDirectory() as folder:
        follower = multiprocessing.get_context("fork").Process(
            target=follow, args=(torch, backend, folder, pipe), daemon=True
        )
        follower.start()
        join(torch, backend, folder, 0)
    print("ready", flush=True)
    for line in sys.stdin:
        os.write(pipe[1], line.encode())
        print("samples", *run_batch(torch, line), flush=True)


def main() -> None:
    os.environ.update(OMP_NUM_THREADS="1", GLOO_SOCKET_IFNAME="lo")
    try:
        lead(sys.argv[1])
    except ImportError as error:
        print(f"error {error}; install torch, numpy and rota, or set ROTA_BENCH_PYTHON")
    except Exception as error:
        print("error", repr(error))


if __name__ == "__main__":
    main()
