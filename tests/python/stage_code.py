"""The stages of test_stages.py."""

import asyncio
import os
import sys
import time
import weakref
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Annotated, NamedTuple

import numpy

import rota

Vector = Annotated[numpy.ndarray, "float32[-1]"]
living = weakref.WeakSet()
events = []


def affine(x, scale: float = 1, offset=0):
    return x[::-1] * numpy.float32(scale) + offset


class Words(NamedTuple):
    upper: Annotated[list[str], "bytes[-1]"]
    size: int


def shout(words: list[str], raw: bytes) -> Words:
    return Words([word.upper() for word in words], len(raw))


def make_adder(amount: int):
    return lambda x: {"other": None, "sum": x + amount}


class Facts:
    built = 0

    def __init__(self, flag: bool, file: Path, stage: rota.Stage):
        Facts.built += 1
        threads = os.environ["OMP_NUM_THREADS"] == str(stage.cores)
        self.facts = [flag, file == stage.folder / "f", threads, stage.name, stage.device]

    def __call__(self, x: rota.Tensor) -> str:
        command = Path("/proc/self/cmdline").read_text().split("\0")
        return repr([*self.facts, Facts.built, type(x), sys.executable, "CPU:0" in command])


def recurse(depth):
    return recurse(depth - 1) if depth else 1 / 0


def misbehave(x, how: str) -> Vector:
    if how == "write":
        x[0] = 1
    elif how == "exit":
        sys.exit(3)
    elif how == "deep":
        recurse(50)
    elif how == "long":
        raise KeyError("é\0" * 2000)
    elif how == "refuse":
        raise rota.InvalidArgumentError("not that")
    return {"wide": x.astype("float64"), "two": (x, x), "none": None}.get(how, x)


def stacked(x) -> tuple[Vector, Vector]:
    if (x < 0).any():
        raise ValueError("negative")
    return x * 2, numpy.full_like(x, len(x))


def listed(rows: list[int]) -> list[int | Exception]:
    if -1 in rows:
        raise ValueError("raised")
    return [ValueError("returned") if row == -2 else len(rows) for row in rows]


class Cache:
    def __init__(self):
        living.add(self)
        self.inputs = []


def accumulate(x, state) -> float:
    """Keeps views of all its inputs."""
    cache = state.setdefault("cache", Cache())
    state["cycle"] = state
    cache.inputs.append(x)
    if x.sum() < 0 and len(cache.inputs) == 2:
        raise ValueError("negative")
    return float(sum(kept.sum() for kept in cache.inputs))


def report() -> str:
    return repr((len(living), events))


def dawdle(stage) -> bool:
    events.append("dawdling")
    while not stage.abandoned:
        time.sleep(0.001)
    return True


class Meet:
    """Its calls finish only in pairs."""

    def __init__(self):
        self.barrier = asyncio.Barrier(2)

    async def __call__(self, n: int) -> int:
        try:
            events.append(n)
            await self.barrier.wait()
        except asyncio.CancelledError:
            events.append("cancelled")
            raise
        return 10 // n


class Aside:
    def __init__(self):
        self.pool = ThreadPoolExecutor(1)

    def __call__(self, x):
        return self.pool.submit(numpy.negative, x)


def share(x, stage) -> Vector:
    total = x * (stage.rank + 1)
    ranks = numpy.zeros(stage.size, "float32")
    stage.group.all_reduce(total)
    stage.group.all_gather(numpy.float32([stage.rank]), ranks)
    return numpy.concatenate([total, ranks])


def process() -> int:
    return os.getpid()


def on_host(x, stage) -> Vector:
    assert stage.device == "cuda:0"
    return x * 2


def on_device(x: rota.Tensor) -> tuple[Vector, str]:
    try:
        return x, repr(x.tolist())
    except BufferError:
        return x, repr(x.__dlpack_device__())
