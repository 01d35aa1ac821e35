"""rota's side of `request_python`: what peer_ray.py does, through Identity on one worker.

It speaks the protocol of serve.h.
"""

import importlib
import sys
import time
from typing import Any


def take_samples(model: Any, size: int, samples: int) -> list[int]:
    times = []
    for sequence in range(samples):
        request = sequence.to_bytes(size, "little")
        start = time.perf_counter_ns()
        answer = model(request)["y"].tobytes()
        times.append(time.perf_counter_ns() - start)
        if answer != request:
            raise ValueError("the answer is wrong")
    return times


def serve(rota: Any) -> None:
    graph = rota.Graph()
    graph.output("y", graph.op("Identity", graph.input("x", "uint8", [-1])))
    with rota.Job(graph) as job:
        model = job.model()
        print("ready", flush=True)
        for line in sys.stdin:
            size, samples, calls, pause_ns = map(int, line.split())
            if calls != 1 or pause_ns:
                raise ValueError("times only single requests, back to back")
            take_samples(model, size, samples // 4 + 1)
            print("samples", *take_samples(model, size, samples), flush=True)


def main() -> None:
    try:
        serve(importlib.import_module("rota"))
    except ImportError as error:
        print(f"error {error}; install rota with pip, or set ROTA_BENCH_PYTHON")
    except Exception as error:
        print("error", repr(error))


if __name__ == "__main__":
    main()
