"""iceoryx2, through its makers' Python binding: publish and subscribe, or request and response.

Usage: peer_iceoryx2.py message|request

Each side has a CPU of its own and polls, which is iceoryx2's quickest way to wait. A message is
written and read where it lies in shared memory. `rota bench` gives it a /dev/shm of its own.
"""

import ctypes
import importlib.metadata
import multiprocessing
import os
import sys
from typing import Any

import exchanges
import serve

MAX_BYTES = 1 << 20

iox2 = serve.require("iceoryx2")
both_ready = multiprocessing.get_context("fork").Barrier(2)


class Request(ctypes.Structure):
    _fields_ = [("data", ctypes.c_uint8 * 16)]


def view_of(sample: Any) -> memoryview:
    view: memoryview = sample.payload().as_memory_view()
    return view.cast("B")


def messages(node: Any, side: int) -> serve.Sampler:
    def topic(sender: int) -> Any:
        service = node.service_builder(iox2.ServiceName.new(f"from {sender}"))
        return service.publish_subscribe(iox2.Slice[ctypes.c_uint8]).open_or_create()

    publisher = topic(side).publisher_builder().initial_max_slice_len(MAX_BYTES).create()
    subscriber = topic(1 - side).subscriber_builder().create()

    def send(size: int, stamp: int) -> None:
        sample = publisher.loan_slice_uninit(size)
        exchanges.produce(view_of(sample), stamp)
        sample.assume_init().send()

    def receive(size: int, stamp: int) -> None:
        while (sample := subscriber.receive()) is None:
            continue
        exchanges.consume(view_of(sample), size, stamp)
        sample.delete()

    return exchanges.round_trips(side, send, receive)


def requests(node: Any, side: int) -> serve.Sampler:
    builder = node.service_builder(iox2.ServiceName.new("echo"))
    service = builder.request_response(Request, Request).open_or_create()
    port = (service.server_builder() if side else service.client_builder()).create()

    def ask(request: bytes) -> bytes:
        pending = port.send_copy(Request.from_buffer_copy(request))
        while (response := pending.receive()) is None:
            continue
        return ctypes.string_at(response.payload_ptr, len(request))

    def answer() -> None:
        while (request := port.receive()) is None:
            continue
        request.send_copy(Request.from_address(request.payload_ptr))

    return exchanges.answers(answer) if side else serve.requests(ask)


def join(side: int) -> serve.Sampler:
    os.sched_setaffinity(0, [sorted(os.sched_getaffinity(0))[side]])
    config = iox2.config.default()
    config.global_cfg.root_path = iox2.Path.new("/dev/shm/iceoryx2")
    node = iox2.NodeBuilder.new().config(config).create(iox2.ServiceType.Ipc)
    take_samples = {"message": messages, "request": requests}[sys.argv[1]](node, side)
    # What is sent before the other side has its port is dropped.
    both_ready.wait()
    return take_samples


def main() -> None:
    iox2.set_log_level(iox2.LogLevel.Error)
    serve.serve_pair(join, importlib.metadata.version("iceoryx2"))


if __name__ == "__main__":
    serve.run(main)
