"""Running a job's graphs: clients, models and requests."""

from __future__ import annotations

import concurrent.futures
import copy
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Self, cast

from rota import _rota
from rota._errors import DeadlineExceededError
from rota._tensor import LITERAL_TYPES, Tensor, tensor
from rota._watcher import Watcher

Outputs = dict[str, Tensor]

_NOT_YET = object()


class Port(NamedTuple):
    """An input, an output or a stream. In its shape, -1 is any size."""

    name: str
    dtype: str
    shape: tuple[int, ...]


class Emission(NamedTuple):
    """One value from an Emit node."""

    stream: str
    tensor: Tensor


class Client:
    """A connection to the running job of that name. Threads may share it and its models."""

    def __init__(self, job: str) -> None:
        self._handle = _rota.open_client(job)
        self._watcher = Watcher(self._handle)
        self._job: _rota.Job | None = None  # that it keeps running

    def model(self, name: str | None = None) -> Model:
        """The job's graph of that name, or its only one."""
        return Model(self, self._handle.model(name))

    def close(self) -> None:
        """Detach, and abandon every request. Tensors stay valid."""
        self._handle.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


class Model:
    """One of a job's graphs.

    Inputs are given in order or by name. Each is an array with DLPack or the buffer protocol, which
    must have the input's type, or a number, text or nested lists, which are converted to it.
    """

    def __init__(self, client: Client, handle: _rota.Model) -> None:
        self._client = client
        self._handle = handle
        self._priority = 0
        self._time_limit: float | None = None
        self.name, inputs, outputs, streams = handle.signature()
        self.inputs = tuple(map(Port._make, inputs))
        self.outputs = tuple(map(Port._make, outputs))
        self.streams = tuple(map(Port._make, streams))
        self._indices = {port.name: index for index, port in enumerate(self.inputs)}
        self._output_names = [port.name for port in self.outputs]

    def __call__(self, /, *inputs: Any, **named: Any) -> Outputs:
        """Run the graph and return its outputs by name. Streamed values are dropped."""
        request = self._handle.request(self._priority, self._time_limit)
        try:
            self._set_inputs(request, inputs, named)
            request.submit()
            while self.streams and request.next(None):
                pass
            return self._wait(request, None)
        finally:
            request.close()

    def submit(self, /, *inputs: Any, **named: Any) -> Future:
        """Start the graph, and return a future of its outputs. Streamed values are dropped."""
        return self.start(*inputs, **named).future()

    def start(self, /, *inputs: Any, **named: Any) -> Request:
        """Start the graph, and return the request. Iterate over that for the streamed values."""
        return self.request().submit(*inputs, **named)

    def request(self) -> Request:
        """A request that has not been submitted, for filling inputs in place."""
        return Request(self, self._handle.request(self._priority, self._time_limit))

    def with_options(self, *, priority: int = 0, time_limit: float | None = None) -> Model:
        """The same graph, whose requests have this priority, and stop after so many seconds."""
        model = copy.copy(self)
        model._priority, model._time_limit = priority, time_limit
        return model

    def wait_ready(self, timeout: float | None = None) -> None:
        """Wait until the graph takes requests, as after a worker has been lost."""
        self._handle.wait_ready(timeout)

    def _index(self, name: str) -> int:
        if name not in self._indices:
            raise TypeError(f"graph {self.name!r} has no input {name!r}, only {[*self._indices]}")
        return self._indices[name]

    def _set_inputs(
        self, request: _rota.Request, inputs: Sequence[Any], named: Mapping[str, Any]
    ) -> None:
        if len(inputs) > len(self.inputs):
            raise TypeError(f"graph {self.name!r} has {len(self.inputs)} inputs, not {len(inputs)}")
        for index, value in enumerate(inputs):
            self._set_input(request, index, value)
        for name, value in named.items():
            if (index := self._index(name)) < len(inputs):
                raise TypeError(f"input {name!r} is given twice")
            self._set_input(request, index, value)

    def _set_input(self, request: _rota.Request, index: int, value: Any) -> None:
        port = self.inputs[index]
        if type(value) in LITERAL_TYPES or (port.dtype == "bytes" and type(value) in (str, bytes)):
            try:
                value = tensor(value, port.dtype)
            except ValueError as error:
                raise ValueError(f"input {port.name!r}: {error}") from None
        request.copy_input(index, value)

    def _wait(self, request: _rota.Request, timeout: float | None) -> Outputs:
        return dict(zip(self._output_names, request.wait(timeout)))  # noqa: B905 (it is slower)


class Request:
    """One run of a graph. Closing it, or dropping it, cancels the run.

    Iterating over it, with `for` or `async for`, gives its streamed values and then raises the
    error that ended it, if any.
    """

    def __init__(self, model: Model, handle: _rota.Request) -> None:
        self._model = model
        self._handle = handle
        self._rooms: dict[str, Tensor] = {}

    def input(self, name: str, shape: Sequence[int] | None = None) -> Tensor:
        """The input's place in shared memory, where workers read it without a copy.

        Fill it before each submit, and leave it alone while the request runs. `shape` is needed if
        the graph's is not fixed, and cannot change.
        """
        index = self._model._index(name)
        port = self._model.inputs[index]
        if name not in self._rooms:
            wanted = port.shape if shape is None else tuple(shape)
            self._rooms[name] = self._handle.input(index, port.dtype, wanted)
        elif shape is not None and tuple(shape) != self._rooms[name].shape:
            raise ValueError(f"input {name!r} has been given the shape {self._rooms[name].shape}")
        return self._rooms[name]

    def submit(self, /, *inputs: Any, **named: Any) -> Self:
        """Start the request, or start it again. Inputs that are not given keep their values."""
        for name in self._rooms:
            if name in named or self._model._index(name) < len(inputs):
                raise TypeError(f"input {name!r} is filled in place")
        self._model._set_inputs(self._handle, inputs, named)
        self._handle.submit()
        return self

    def done(self) -> bool:
        return self._handle.poll()

    def result(self, timeout: float | None = None) -> Outputs:
        """Wait for the outputs. Streamed values are kept. After a timeout it is still running."""
        return self._model._wait(self._handle, timeout)

    def future(self) -> Future:
        """A future of the outputs. Streamed values that have not been read are dropped."""
        return Future(self)

    def next(self, timeout: float | None = None) -> Emission | None:
        """Wait for the next streamed value. Returns None after the last."""
        emission = self._handle.next(timeout)
        return emission and Emission(self._model.streams[emission[0]].name, emission[1])

    def cancel(self) -> None:
        """Stop it on every worker. Unless that is too late, it ends with CancelledError."""
        self._handle.cancel()

    def close(self) -> None:
        self._handle.close()
        self._model._client._watcher.wake(self._handle)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __iter__(self) -> Iterator[Emission]:
        return iter(self.next, None)

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> Emission:
        import asyncio  # which is slow to import, and has been if this runs

        await asyncio.sleep(0)  # A fast stream must not starve the loop.
        while (emission := self._if_ready(self.next)) is _NOT_YET:
            await asyncio.wrap_future(self._news())
        if emission is None:
            raise StopAsyncIteration
        return cast(Emission, emission)

    def _if_ready(self, wait: Callable[[float], object]) -> object:
        try:
            return wait(0)
        except DeadlineExceededError:  # That of the wait, or of the request itself.
            return wait(0) if self.done() else _NOT_YET

    def _news(self) -> concurrent.futures.Future[None]:
        news: concurrent.futures.Future[None] = concurrent.futures.Future()
        news.set_running_or_notify_cancel()  # so that it can be set after its waiter has gone
        self._watch(lambda: news.set_result(None))
        return news

    def _watch(self, callback: Callable[[], object]) -> None:
        self._model._client._watcher.watch(self._handle, callback)


class Future(concurrent.futures.Future[Outputs]):
    """A request's outputs, which can also be awaited. Cancelling it cancels the request.

    Its callbacks run on the client's one background thread, so they must not wait for another.
    """

    def __init__(self, request: Request) -> None:
        super().__init__()
        self._request: Request | None = request
        request._watch(lambda: self._look(request))

    def cancel(self) -> bool:
        request = self._request
        cancelled = super().cancel()
        if cancelled and request:
            request.cancel()
        return cancelled

    def __await__(self) -> Generator[Any, None, Outputs]:
        import asyncio  # which is slow to import, and has been if this runs

        return asyncio.wrap_future(self).__await__()

    def _look(self, request: Request) -> None:
        try:
            if request._model.streams:
                request._if_ready(request.next)
            if (outputs := request._if_ready(request.result)) is _NOT_YET:
                request._watch(lambda: self._look(request))
            else:
                self._finish(self.set_result, outputs)
        except Exception as error:
            self._finish(self.set_exception, error.with_traceback(None))

    def _finish(self, setter: Any, outcome: object) -> None:
        self._request = None
        if self.set_running_or_notify_cancel():
            setter(outcome)
