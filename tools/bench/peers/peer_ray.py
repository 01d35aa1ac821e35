"""Ray Compiled Graphs: requests through a chain of worker processes.

Usage: peer_ray.py STAGES

It speaks the protocol of serve.h. `rota bench` starts it as the first process of
new namespaces, so Ray sees no network and ends when it does.
"""

import importlib
import os
import sys
import time
from typing import Any, NoReturn


class Stage:
    def forward(self, value: bytes) -> bytes:
        return value


def give_up(problem: str) -> NoReturn:
    print("error", problem, flush=True)
    os._exit(1)


def compile_chain(ray: Any, stages: int) -> Any:
    actor = ray.remote(num_cpus=0)(Stage)
    with importlib.import_module("ray.dag").InputNode() as node:
        for _ in range(stages):
            node = actor.remote().forward.bind(node)
    return node.experimental_compile()


def take_samples(ray: Any, graph: Any, size: int, samples: int) -> list[int]:
    times = []
    for sequence in range(samples):
        request = sequence.to_bytes(size, "little")
        start = time.perf_counter_ns()
        answer = ray.get(graph.execute(request))
        times.append(time.perf_counter_ns() - start)
        if answer != request:
            give_up("the answer is wrong")
    return times


def serve(ray: Any, stages: int) -> None:
    ray.init(
        address="local",
        include_dashboard=False,
        log_to_driver=False,
        num_cpus=len(os.sched_getaffinity(0)),
        _node_ip_address="127.0.0.1",
    )
    graph = compile_chain(ray, stages)
    print("ready", flush=True)
    for line in sys.stdin:
        size, samples, calls, pause_ns = map(int, line.split())
        if calls != 1 or pause_ns:
            give_up("times only single requests, back to back")
        take_samples(ray, graph, size, samples // 4 + 1)
        print("samples", *take_samples(ray, graph, size, samples), flush=True)


def main() -> None:
    if os.getpid() != 1:
        give_up("not in namespaces of its own; start it with `rota bench`")
    # Ray remarks at length on the missing network. Its failures arrive as exceptions.
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stderr.fileno())
    sys.excepthook = lambda _type, error, _traceback: give_up(repr(error))
    try:
        ray = importlib.import_module("ray")
    except ImportError as error:
        give_up(f"{error}; `pip install ray numpy`, or set ROTA_BENCH_PYTHON")
    serve(ray, int(sys.argv[1]))
    # The kernel ends the rest of the namespace, sooner than Ray's own shutdown would.
    os._exit(0)


if __name__ == "__main__":
    main()
