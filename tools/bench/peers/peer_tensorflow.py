"""TensorFlow's executor: a loop that negates a scalar, on the last of some CPU devices.

Usage: INTER_OP_THREADS=N peer_tensorflow.py TRIPSxDEVICES

It speaks the protocol of serve.h. Graph rewriting is off, so that every node runs.
The time of a step without the loop is taken off, so that Python is not counted.
"""

import importlib
import os
import sys
import time
from collections.abc import Callable
from typing import Any

Step = Callable[[float], float]


def make_steps(tf: Any, trips: int, devices: int) -> tuple[Step, Step]:
    tf.disable_eager_execution()
    tf.disable_control_flow_v2()
    config = tf.ConfigProto(
        device_count={"CPU": devices},
        inter_op_parallelism_threads=int(os.environ["INTER_OP_THREADS"]),
    )
    config.graph_options.rewrite_options.disable_meta_optimizer = True
    config.graph_options.optimizer_options.opt_level = tf.OptimizerOptions.L0

    def body(i: Any, value: Any) -> tuple[Any, Any]:
        with tf.device(f"/cpu:{devices - 1}"):
            value = tf.negative(value)
        return i + 1, value

    with tf.device("/cpu:0"):
        x = tf.placeholder(tf.float32, [])
        looped = tf.while_loop(lambda i, _: i < trips, body, [0, x])[1]
        bare = tf.identity(x)
    session = tf.Session(config=config)
    return session.make_callable(looped, [x]), session.make_callable(bare, [x])


def time_step(step: Step, value: float) -> int:
    start = time.perf_counter_ns()
    answer = step(value)
    elapsed = time.perf_counter_ns() - start
    if answer != value:
        raise ValueError("the answer is wrong")
    return elapsed


def serve(trips: int, devices: int) -> None:
    looped, bare = make_steps(importlib.import_module("tensorflow.compat.v1"), trips, devices)
    print("ready", flush=True)
    for line in sys.stdin:
        _, samples, calls, pause_ns = map(int, line.split())
        if calls != 1 or pause_ns:
            raise ValueError("times only single steps, back to back")
        times = [time_step(looped, i + 1) - time_step(bare, i + 1) for i in range(samples + 1)]
        print("samples", *(max(elapsed, 0) for elapsed in times[1:]), flush=True)


def main() -> None:
    # TensorFlow remarks at length on the CPU's features. Its failures arrive as exceptions.
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stderr.fileno())
    try:
        serve(*map(int, sys.argv[1].split("x")))
    except ImportError as error:
        print(f"error {error}; `pip install tensorflow-cpu`, or set ROTA_BENCH_PYTHON")
    except Exception as error:
        print("error", repr(error))


if __name__ == "__main__":
    main()
