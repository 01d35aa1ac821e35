"""The protocol of serve.h, for contenders in Python. Each sample is one call."""

import importlib
import multiprocessing
import os
import sys
import time
from collections.abc import Callable, Iterable
from typing import Any, NoReturn

Sampler = Callable[[int, int], list[int]]
"""Given a size in bytes and a count, makes so many calls. Checks each, and returns their times."""

WRONG_ANSWER = "the answer is wrong"


def give_up(problem: str) -> NoReturn:
    print("error", problem, flush=True)
    os._exit(1)


def require(module: str) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        give_up(f"{error}; use tools/bench/with-peers, or set ROTA_BENCH_PYTHON")


def run(main: Callable[[], None], *, quiet: bool = False) -> None:
    """Calls `main`. With `quiet`, what its libraries remark on standard error is dropped."""
    if quiet:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stderr.fileno())
    try:
        main()
    except Exception as error:
        give_up(repr(error))


def requests(ask: Callable[[bytes], bytes]) -> Sampler:
    """The client of a server that answers with the request."""

    def take_samples(size: int, samples: int) -> list[int]:
        times = []
        for sequence in range(samples):
            request = sequence.to_bytes(size, "little")
            start = time.perf_counter_ns()
            answer = ask(request)
            times.append(time.perf_counter_ns() - start)
            if answer != request:
                raise ValueError(WRONG_ANSWER)
        return times

    return take_samples


def _run_batch(take_samples: Sampler, line: str, warms_up: bool = True) -> list[int]:
    size, samples, calls, *pacing = map(int, line.split())
    if calls != 1 or any(pacing):
        raise ValueError("times only single calls, back to back")
    if warms_up:
        take_samples(size, 1 + samples // 4 + (samples > 1))
    return take_samples(size, samples)


def serve(
    take_samples: Sampler,
    version: str = "",
    commands: Iterable[str] = sys.stdin,
    *,
    warms_up: bool = True,
) -> None:
    """Answers commands until they end. Without `warms_up`, that is left to `take_samples`."""
    print("ready", version, flush=True)
    for line in commands:
        print("samples", *_run_batch(take_samples, line, warms_up), flush=True)


def serve_pair(join: Callable[[int], Sampler], version: str = "") -> None:
    """Calls `join` here with 0 and in a child with 1. Both run each batch, and 0 keeps the time."""
    reader, writer = os.pipe()

    def follow() -> None:
        os.close(writer)
        take_samples = join(1)
        with open(reader) as commands:
            for line in commands:
                _run_batch(take_samples, line)

    def share(line: str) -> str:
        os.write(writer, line.encode())
        return line

    follower = multiprocessing.get_context("fork").Process(target=run, args=(follow,))
    follower.start()
    serve(join(0), version, map(share, sys.stdin))
    os.close(writer)
    follower.join()
