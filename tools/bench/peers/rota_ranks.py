"""rota's side of the iceoryx2 rows: two Python ranks, with send() and receive().

Usage: rota_ranks.py message|request
"""

import functools
import sys
from typing import Any

import exchanges
import serve

COPIED_BYTES = 16 << 10  # Above this, a copy costs more than a call of Python.


def messages(rank: Any) -> serve.Sampler:
    other = 1 - rank.index
    buffer_of = functools.cache(lambda size: memoryview(bytearray(size)))

    def send(size: int, stamp: int) -> None:
        def fill(tensor: Any) -> None:
            exchanges.produce(memoryview(tensor), stamp)

        if size > COPIED_BYTES:
            rank.send_in_place(other, "message", "uint8", (size,), fill)
        else:
            exchanges.produce(buffer_of(size), stamp)
            rank.send(other, "message", buffer_of(size))

    def receive(size: int, stamp: int) -> None:
        exchanges.consume(memoryview(rank.receive(other, "message")), size, stamp)

    return exchanges.round_trips(rank.index, send, receive)


def requests(rank: Any) -> serve.Sampler:
    def ask(request: bytes) -> Any:
        rank.send(1, "request", request)
        return rank.receive(1, "answer").tobytes()

    def answer() -> None:
        rank.send(0, "answer", rank.receive(0, "request"))

    return serve.requests(ask) if rank.index == 0 else exchanges.answers(answer)


def main() -> None:
    rota = serve.require("rota")
    work = {"message": messages, "request": requests}[sys.argv[1]]
    with rota.Job(ranks=2) as job:
        serve.serve_pair(lambda side: work(rota.Rank(job.name, side)))


if __name__ == "__main__":
    serve.run(main)
