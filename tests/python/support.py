"""What the tests share."""

import contextlib
import multiprocessing
import os
import signal
import threading
import time
from pathlib import Path

import rota

SOURCE = Path(__file__).parents[2]
PATIENCE = 60


def identity(dtype="float32", shape=(-1, -1), name="identity"):
    graph = rota.Graph(name)
    graph.output("y", graph.op("Identity", graph.input("x", dtype, shape)))
    return graph


def counter(name="count", streams=True):
    """Counts to its input, which may take for ever."""
    graph = rota.Graph(name)
    limit = graph.input("limit", "int64")
    visit = (lambda i: graph.emit(i, "i")) if streams else (lambda i: i)
    graph.output("y", graph.while_loop(lambda i: i < limit, lambda i: visit(i) + 1, 0, name="w"))
    return graph


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def command_line(pid):
    with contextlib.suppress(OSError):
        return Path(f"/proc/{pid}/cmdline").read_text().split("\0")
    return []


def descendants(pid="self"):
    found = []
    for path in Path(f"/proc/{pid}/task").glob("*/children"):
        with contextlib.suppress(OSError):
            for child in map(int, path.read_text().split()):
                found += [child, *descendants(child)]
    return found


@contextlib.contextmanager
def ctrl_c_soon():
    timer = threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT))
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    timer.start()
    try:
        yield
    finally:
        timer.cancel()
        signal.signal(signal.SIGINT, before)


def run_forked(*functions):
    """Runs each in a child of its own, and returns their exit codes."""
    children = [multiprocessing.get_context("fork").Process(target=f) for f in functions]
    for child in children:
        child.start()
    for child in children:
        child.join(PATIENCE)
        child.kill()
    return [child.exitcode for child in children]
