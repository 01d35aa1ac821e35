"""TensorFlow's executor: a loop that negates a scalar, on the last of some CPU devices.

Usage: INTER_OP_THREADS=N peer_tensorflow.py TRIPSxDEVICES

Graph rewriting is off, so that every node runs.
The time of a step without the loop is taken off, so that Python is not counted.
"""

import os
import sys
import time
from collections.abc import Callable
from typing import Any

import serve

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
        raise ValueError(serve.WRONG_ANSWER)
    return elapsed


def main() -> None:
    tf = serve.require("tensorflow.compat.v1")
    looped, bare = make_steps(tf, *map(int, sys.argv[1].split("x")))

    def take_samples(_size: int, samples: int) -> list[int]:
        values = range(1, samples + 1)
        return [max(time_step(looped, value) - time_step(bare, value), 0) for value in values]

    serve.serve(take_samples, tf.__version__)


if __name__ == "__main__":
    serve.run(main, quiet=True)
