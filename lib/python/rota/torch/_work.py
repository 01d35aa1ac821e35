"""What torch.distributed's calls return, and the parts that one is made of."""

from __future__ import annotations

import atexit
import os
import threading
import time
import weakref
from collections import deque
from collections.abc import Callable, Sequence
from datetime import timedelta
from typing import Any, Protocol

import torch
import torch.distributed as dist
from torch.utils.dlpack import to_dlpack

from rota import DeadlineExceededError, Rank


def readable(tensor: torch.Tensor) -> Any:
    """The tensor's memory as rota takes it. Unlike __dlpack__(), this suits parameters too."""
    return to_dlpack(tensor.resolve_conj().resolve_neg())


def writable(tensor: torch.Tensor) -> Any:
    if tensor.is_conj() or tensor.is_neg():
        raise ValueError("a lazily conjugated or negated view cannot take a result")
    return to_dlpack(tensor)


class Step(Protocol):
    """A collective, a receive, or what follows one. A wait comes after those of earlier steps."""

    def done(self) -> bool: ...

    def wait(self, timeout: float | None, /) -> None: ...


class Then:
    """Something to do, once, with the results of the steps before it."""

    def __init__(self, action: Callable[[], object]) -> None:
        self._action: Callable[[], object] | None = action
        self._lock = threading.Lock()

    def done(self) -> bool:
        return True

    def wait(self, timeout: float | None, /) -> None:
        # The results may be parameters, or have been made in inference mode on another thread.
        with self._lock, torch.inference_mode():
            if self._action:
                self._action()
            self._action = None


class Inbox:
    """The receives of one name and source, or of any of several, which are filled in order.

    rota keeps a message until it is asked for, so nothing has to happen before a wait.
    """

    def __init__(self, rank: Rank, places: dict[int, int], name: str) -> None:
        self._rank, self._name = rank, name
        self._sources, self._places = list(places), places  # from the job's ranks to the group's
        self._posted: deque[Receive] = deque()
        self._lock = threading.Lock()

    def is_empty(self) -> bool:
        return not self._posted

    def post(self, tensor: torch.Tensor, timeout: float) -> Receive:
        receive = Receive(self, writable(tensor), timeout)
        self._posted.append(receive)
        return receive

    def fill(self, wanted: Receive, timeout: float) -> None:
        if not self._lock.acquire(timeout=min(timeout, threading.TIMEOUT_MAX)):
            raise DeadlineExceededError(f"no message has come in {timeout} s")
        try:
            while wanted.source is None:
                source, message = self._rank.receive_any(self._sources, self._name, timeout=timeout)
                oldest = self._posted.popleft()
                try:
                    message.copy_to(oldest.memory)
                except ValueError as error:
                    oldest.error = ValueError(f"the message from rank {source}: {error}")
                oldest.source = self._places[source]
        finally:
            self._lock.release()


class Receive:
    def __init__(self, inbox: Inbox, memory: Any, timeout: float) -> None:
        self._inbox = inbox
        self._timeout = timeout
        self.memory = memory
        self.source: int | None = None
        self.error: Exception | None = None

    def done(self) -> bool:
        try:
            self.wait(0)
        except Exception as error:
            return not isinstance(error, DeadlineExceededError)
        return True

    def wait(self, timeout: float | None, /) -> None:
        if self.source is None:
            self._inbox.fill(self, self._timeout if timeout is None else timeout)
        if self.error:
            raise self.error


class Finisher:
    """Completes futures in order, on a thread that lasts while there are any."""

    _IDLE_SECONDS = 1.0

    def __init__(self) -> None:
        self._tasks: deque[Callable[[], None]] = deque()
        self._changed = threading.Condition()
        self._thread: threading.Thread | None = None
        self._exiting = False

    def add(self, task: Callable[[], None]) -> None:
        with self._changed:
            self._tasks.append(task)
            self._changed.notify()
            if not self._thread:
                self._thread = threading.Thread(target=self._run, name="rota futures", daemon=True)
                self._thread.start()
                _finishers.add(self)

    def join(self) -> None:
        with self._changed:
            self._exiting, thread = True, self._thread
            self._changed.notify()
        if thread:
            thread.join()

    def _has_task(self) -> bool:
        with self._changed:
            self._changed.wait_for(lambda: self._tasks or self._exiting, self._IDLE_SECONDS)
            if not self._tasks:
                self._thread = None
            return bool(self._tasks)

    def _run(self) -> None:
        while self._has_task():
            self._tasks.popleft()()


_finishers: weakref.WeakSet[Finisher] = weakref.WeakSet()
os.register_at_fork(after_in_child=_finishers.clear)


@atexit.register
def _join_finishers() -> None:
    """A thread that is inside PyTorch when Python ends aborts the process.

    This runs after the ranks have left, which ends every wait.
    """
    for finisher in list(_finishers):
        finisher.join()


class Work(dist.Work):
    """Steps that are under way, and the tensors that they fill."""

    def __init__(
        self,
        steps: Sequence[Step],
        results: Sequence[torch.Tensor],
        finisher: Finisher | None = None,
    ) -> None:
        super().__init__()
        self._steps = steps
        self._results = list(results)
        self._finisher = finisher
        self._future: Any = None

    def wait(self, timeout: timedelta | None = None) -> bool:
        deadline = time.monotonic() + timeout.total_seconds() if timeout else None
        for step in self._steps:
            step.wait(deadline and max(deadline - time.monotonic(), 0))
        return True

    def is_completed(self) -> bool:
        """If it has succeeded, its results are then in place."""
        return self._outcome()[0]

    def is_success(self) -> bool:
        return self._outcome() == (True, None)

    def exception(self) -> Exception | None:
        return self._outcome()[1]

    def result(self) -> list[torch.Tensor]:
        return self._results

    def _source_rank(self) -> int:
        receive = self._steps[0] if self._steps else None
        if not isinstance(receive, Receive) or receive.source is None:
            raise RuntimeError("only a receive that has finished has a source")
        return receive.source

    source_rank = _source_rank

    def get_future(self) -> Any:
        if self._future is None:
            inner: Any = torch.futures.Future()
            # C++ callers, as in DistributedDataParallel, see an error only if a callback raises it.
            self._future = inner.then(lambda done: done.value())
            if self.is_completed():
                self._complete(inner)
            else:
                (self._finisher or Finisher()).add(lambda: self._complete(inner))
        return self._future

    def _outcome(self) -> tuple[bool, Exception | None]:
        try:
            return all(step.done() for step in self._steps) and self.wait(), None
        except Exception as error:
            return True, error

    def _complete(self, future: Any) -> None:
        try:
            self.wait()
        except Exception as error:
            future.set_exception(error)
        else:
            future.set_result(self._results)
