"""The work of the iceoryx2 rows, which is the same code for both contenders."""

import time
from collections.abc import Callable

import serve

LINE_BYTES = 64
# Below this, NumPy takes longer to start on a buffer than a memoryview takes to finish.
NUMPY_BYTES = 4096

Half = Callable[[int, int], None]

numpy = serve.require("numpy")


def produce(data: memoryview, stamp: int) -> None:
    """Stores `stamp` in each cache line."""
    if len(data) < NUMPY_BYTES:
        lines = data[::LINE_BYTES]
        lines[:] = stamp.to_bytes() * len(lines)
    else:
        numpy.frombuffer(data, numpy.uint8)[::LINE_BYTES] = stamp


def consume(data: memoryview, size: int, stamp: int) -> None:
    """Reads each cache line."""
    view = data if size < NUMPY_BYTES else numpy.frombuffer(data, numpy.uint8)
    lines = view[::LINE_BYTES].tobytes()
    if len(data) != size or lines != stamp.to_bytes() * len(lines):
        raise ValueError(serve.WRONG_ANSWER)


def round_trips(side: int, send: Half, receive: Half) -> serve.Sampler:
    """Each side in turn calls send(size, stamp), and the other receive(size, stamp)."""
    first, second = (send, receive) if side == 0 else (receive, send)

    def take_samples(size: int, samples: int) -> list[int]:
        times = []
        for sequence in range(samples):
            stamp = 2 * sequence % 256
            start = time.perf_counter_ns()
            first(size, stamp)
            second(size, stamp + 1)
            times.append(time.perf_counter_ns() - start)
        return times

    return take_samples


def answers(answer_one: Callable[[], None]) -> serve.Sampler:
    """The server for serve.requests(). It keeps no time."""

    def take_samples(_size: int, samples: int) -> list[int]:
        for _ in range(samples):
            answer_one()
        return []

    return take_samples
