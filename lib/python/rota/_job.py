"""Loading graphs, and starting and stopping jobs."""

import os
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Self

from rota import _rota
from rota._client import Client, Model
from rota._graph import Graph

LoadedGraph = _rota.Graph
_Path = str | os.PathLike[str]

# In the C API, 0 stands for a default and this for none.
_NONE = -1

_rota.set_program(os.fsencode(os.path.join(os.path.dirname(__file__), "bin", "rota")))
if sys.executable:
    _rota.set_python(os.fsencode(sys.executable))


def load(path: _Path, *, workers: int | None = None) -> LoadedGraph:
    """Read a graph file, or an ONNX model as one. `workers` replaces the file's own count."""
    return _rota.load_graph(os.fsencode(path), None, workers or 0)


def parse(text: str, *, path: _Path = "graph", workers: int | None = None) -> LoadedGraph:
    """Like load(), given the file's text. `path` is for errors, the default name, and weights."""
    return _rota.load_graph(os.fsencode(path), text, workers or 0)


def _loaded(graph: Graph | LoadedGraph | _Path) -> LoadedGraph:
    if isinstance(graph, Graph):
        return parse(graph._text(), path=f"<{graph.name}>")
    return graph if isinstance(graph, LoadedGraph) else load(graph)


def _nanoseconds(seconds: float | None) -> int:
    if seconds is not None and seconds < 0:
        raise ValueError(f"expected seconds, got {seconds}")
    return 0 if seconds is None else max(round(seconds * 1e9), 1)


@dataclass(frozen=True)
class Hosts:
    """How one of `count` hosts meets the others. Each starts the same job; host 0 leads."""

    count: int
    index: int
    gather: Callable[[bytes], Iterable[bytes]]
    """Given this host's bytes, waits for every host's and returns them in order of index."""


class Job:
    """A supervisor, with workers for `graphs` or with places for so many `ranks` to join.

    It is ready once it has been made. It ends at stop(), when it and its models have been dropped,
    or when this process ends. Each option is that of the C API's `struct rota_job_options`, with
    times in seconds; None is the default, and a `stuck_limit` of infinity is no limit.
    """

    def __init__(
        self,
        *graphs: Graph | LoadedGraph | _Path,
        ranks: int = 0,
        name: str | None = None,
        cpu: bool = False,
        max_restarts: int | None = None,
        restart_delay: float | None = None,
        stuck_limit: float | None = None,
        hosts: Hosts | None = None,
    ) -> None:
        if max_restarts is not None and max_restarts < 0:
            raise ValueError(f"max_restarts is {max_restarts}; expected a count")
        self._handle = _rota.start_job(
            tuple(map(_loaded, graphs)),
            ranks,
            name,
            cpu,
            0 if max_restarts is None else max_restarts or _NONE,
            _nanoseconds(restart_delay),
            _NONE if stuck_limit == float("inf") else _nanoseconds(stuck_limit),
            (hosts.count, hosts.index, lambda own: b"".join(hosts.gather(own))) if hosts else None,
        )
        self._client: Client | None = None
        self.name = self._handle.name()
        """What Client() attaches to and Rank() joins, in any process of the same user."""

    def model(self, name: str | None = None) -> Model:
        """The graph of that name, or the only one, through a client of the job's own."""
        client = self._client or Client(self.name)
        client._job, self._client = self._handle, client
        return client.model(name)

    def detach(self) -> None:
        """Give a job of ranks over to them, once all have joined. It ends with the last."""
        self._handle.detach()

    def wait(self) -> None:
        """Wait until host 0 stops a job of several hosts. If it fails instead, raise the cause."""
        self._handle.wait()

    def stop(self) -> None:
        """End the job and wait for its processes. Requests in flight fail; tensors stay valid."""
        self._handle.close()
        if self._client:
            self._client.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()
