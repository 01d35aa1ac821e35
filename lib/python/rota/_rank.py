"""A process as one rank of a job: the rendezvous and the collectives."""

from __future__ import annotations

import functools
import threading
from collections import deque
from collections.abc import Callable, Sequence
from typing import Literal, Self

from rota import _rota
from rota._errors import Error, InvalidArgumentError
from rota._tensor import Tensor

Reduction = Literal["sum", "product", "min", "max", "mean"]

_REDUCTIONS = {
    "sum": _rota.ROTA_SUM,
    "product": _rota.ROTA_PRODUCT,
    "min": _rota.ROTA_MIN,
    "max": _rota.ROTA_MAX,
    "mean": _rota.ROTA_MEAN,
}
_OPEN_KEYS = 4096


class Rank:
    """Rank `index` of the job of that name. Joining waits for all the others. Threads may share it.

    With `bind`, the calling thread and its memory are bound to the rank's share of the cores.
    """

    def __init__(
        self, job: str, index: int, *, timeout: float | None = None, bind: bool = True
    ) -> None:
        self._adopt(_rota.join(job, index, timeout, bind))

    @classmethod
    def launched(cls) -> Self:
        """Join the job of the `rota launch` that started this process."""
        rank = cls.__new__(cls)
        rank._adopt(_rota.join_launched())
        return rank

    def _adopt(self, handle: _rota.Rank) -> None:
        self._handle = handle
        self._open_key = functools.lru_cache(_OPEN_KEYS)(handle.key)
        self.index, self.count = handle.place()
        self.world = Group(handle.group(None), range(self.count), self.index)
        """The group of all ranks."""

    def group(self, members: Sequence[int]) -> Group:
        """A group of these ranks, in this order. Each of them makes the same call; none waits."""
        return Group(self._handle.group(members), members, self.index)

    def send(self, destination: int, name: str, array: object) -> None:
        """Send a copy of `array`. It never waits. Messages of one name arrive in order."""
        self._key(self.index, destination, name).send(array, False)

    def send_in_place(
        self,
        destination: int,
        name: str,
        dtype: str,
        shape: Sequence[int],
        fill: Callable[[Tensor], object],
    ) -> None:
        """Like send(), with no copy: `fill` writes the message where its receiver will read it.

        If `fill` raises, nothing is sent. If it keeps a view, a copy is sent after all.
        """
        self._key(self.index, destination, name).send_in_place(dtype, tuple(shape), fill)

    def receive(self, source: int, name: str, *, timeout: float | None = None) -> Tensor:
        """Wait for the oldest message of that name from `source`."""
        return self.receive_any([source], name, timeout=timeout)[1]

    def receive_any(
        self, sources: Sequence[int], name: str, *, timeout: float | None = None
    ) -> tuple[int, Tensor]:
        """Wait for a message of that name from any of `sources`. Returns its source too."""
        keys = tuple([self._key(source, self.index, name) for source in sources])
        index, tensor = self._handle.receive(keys, timeout)
        if tensor is None:
            raise InvalidArgumentError(f"rank {sources[index]} has sent a dead value as {name!r}")
        return sources[index], tensor

    def abort(self, message: str) -> None:
        """Fail every call, now and later, on every rank, with AbortedError(message)."""
        self._handle.abort(message)

    def leave(self) -> None:
        """Leave the job. What has been sent still arrives, and tensors stay valid."""
        self._handle.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.leave()

    def _key(self, source: int, destination: int, name: str) -> _rota.Key:
        return self._open_key(
            f"/device:CPU:{source};0000000000000001;/device:CPU:{destination};{name};0:0"
        )


class Work:
    """A collective that has been started. Leave its arrays alone until wait() has returned."""

    def __init__(self, handle: _rota.Work) -> None:
        self._handle = handle

    def done(self) -> bool:
        """Whether wait() would return, or raise, at once."""
        return self._handle.done()

    def wait(self, timeout: float | None = None) -> None:
        """Wait for it. After a timeout it is still running."""
        self._handle.wait(timeout)


class Group:
    """Ranks that make the same collectives in the same order.

    Arrays have DLPack or the buffer protocol, and any shape and strides: only their types and the
    order of their elements count. Without `out`, the result replaces the input. `root` and
    `destinations` are places among the members. With `wait=False`, a call returns a Work at once.
    """

    def __init__(self, handle: _rota.Group, members: Sequence[int], rank: int) -> None:
        self._handle = handle
        self._started: deque[_rota.Work] = deque()  # Dropping one would cancel it.
        self._lock = threading.Lock()
        self.members = tuple(members)
        self.index = self.members.index(rank)
        self.size = len(self.members)

    def all_reduce(
        self, array: object, out: object = None, *, op: Reduction = "sum", wait: bool = True
    ) -> Work | None:
        return self._make(_rota.ROTA_ALL_REDUCE, array, _either(out, array), wait, op)

    def reduce(
        self,
        array: object,
        out: object = None,
        *,
        root: int,
        op: Reduction = "sum",
        wait: bool = True,
    ) -> Work | None:
        """Only the root gets the result."""
        out = _either(out, array) if root == self.index else None
        return self._make(_rota.ROTA_REDUCE, array, out, wait, op, root)

    def reduce_scatter(
        self, array: object, out: object, *, op: Reduction = "sum", wait: bool = True
    ) -> Work | None:
        """`array` has a block for each member, which gets the reduction of its blocks."""
        return self._make(_rota.ROTA_REDUCE_SCATTER, array, out, wait, op)

    def broadcast(self, array: object, *, root: int, wait: bool = True) -> Work | None:
        return self._make(_rota.ROTA_BROADCAST, array, array, wait, route=root)

    def all_gather(self, array: object, out: object, *, wait: bool = True) -> Work | None:
        """`out` gets a block from each member."""
        return self._make(_rota.ROTA_ALL_GATHER, array, out, wait)

    def all_to_all(self, array: object, out: object = None, *, wait: bool = True) -> Work | None:
        """`array` has a block for each member, and `out` gets a block from each."""
        return self._make(_rota.ROTA_ALL_TO_ALL, array, _either(out, array), wait)

    def permute(
        self,
        array: object,
        out: object = None,
        *,
        destinations: Sequence[int | None],
        wait: bool = True,
    ) -> Work | None:
        """Member i's array goes to `destinations[i]`. One that is sent nothing gets zeros."""
        return self._make(_rota.ROTA_PERMUTE, array, _either(out, array), wait, route=destinations)

    def barrier(self, *, wait: bool = True) -> Work | None:
        return self._make(_rota.ROTA_BARRIER, None, None, wait)

    def set_timeout(self, timeout: float | None) -> None:
        """How many seconds a collective may wait before the group fails; at first, 1800."""
        self._handle.set_timeout(timeout)

    def close(self) -> None:
        """Free the group. Its unfinished collectives fail."""
        self._handle.close()

    def _make(
        self,
        kind: int,
        array: object,
        out: object,
        wait: bool,
        op: str = "sum",
        route: int | Sequence[int | None] = 0,
    ) -> Work | None:
        if op not in _REDUCTIONS:
            raise ValueError(f"{op!r} is no reduction; expected one of {[*_REDUCTIONS]}")
        work = None
        if wait:
            self._handle.run(kind, array, out, _REDUCTIONS[op], route)
        else:
            work = Work(self._handle.start(kind, array, out, _REDUCTIONS[op], route))
            self._started.append(work._handle)
        if self._started:
            self._settle()
        return work

    def _settle(self) -> None:
        """Let go of those that have finished, with their results in place."""
        with self._lock:
            while self._started and self._started[0].done():
                try:
                    self._started.popleft().wait(0)
                except Error:
                    continue  # That is for whoever waits for it.


def _either(out: object, array: object) -> object:
    return array if out is None else out
