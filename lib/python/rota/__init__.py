"""rota runs a dataflow graph across pinned worker processes, and connects ranks."""

from rota._client import Client, Emission, Future, Model, Port, Request
from rota._errors import (
    AbortedError,
    AlreadyExistsError,
    CancelledError,
    DeadlineExceededError,
    Error,
    FailedPreconditionError,
    InternalError,
    InvalidArgumentError,
    NotFoundError,
    PermissionDeniedError,
    ResourceExhaustedError,
    UnavailableError,
    UnimplementedError,
)
from rota._graph import Graph, Value
from rota._job import Hosts, Job, LoadedGraph, load, parse
from rota._rank import Group, Rank, Work
from rota._rota import version as __version__
from rota._stage import Stage
from rota._tensor import Tensor, tensor

__all__ = [
    "AbortedError",
    "AlreadyExistsError",
    "CancelledError",
    "Client",
    "DeadlineExceededError",
    "Emission",
    "Error",
    "FailedPreconditionError",
    "Future",
    "Graph",
    "Group",
    "Hosts",
    "InternalError",
    "InvalidArgumentError",
    "Job",
    "LoadedGraph",
    "Model",
    "NotFoundError",
    "PermissionDeniedError",
    "Port",
    "Rank",
    "Request",
    "ResourceExhaustedError",
    "Stage",
    "Tensor",
    "UnavailableError",
    "UnimplementedError",
    "Value",
    "Work",
    "__version__",
    "load",
    "parse",
    "tensor",
]
