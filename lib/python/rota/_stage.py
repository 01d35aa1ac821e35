"""What a stage's code can learn of its place, and ask of its worker."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, NoReturn, cast

from rota import _rota
from rota._errors import FailedPreconditionError
from rota._rank import Group


class Settings(NamedTuple):
    """The C API's `struct rota_stage_config`."""

    name: str
    source: str
    folder: str
    options: Sequence[tuple[str, str]]
    input_types: Sequence[str]
    outputs: Sequence[tuple[str, str]]
    max_batch: int
    stacks: bool
    takes_lists: bool
    cores: int
    rank: int
    size: int
    gpu: int
    on_device: bool
    stream: int


class Stage:
    """What a parameter called `stage` is given, when a stage is built or called."""

    def __init__(self, settings: Settings) -> None:
        self.name = settings.name
        self.folder = Path(settings.folder)
        """That of the graph file."""
        self.rank, self.size = settings.rank, settings.size
        """Its place among its copies on several devices; else 0 of 1."""
        self.device = "cpu" if settings.gpu < 0 else f"cuda:{settings.gpu}"
        """Its worker's, as PyTorch spells it."""
        self.stream = settings.stream
        """On a GPU, the CUstream in whose order inputs are ready and outputs are due."""
        self.cores = settings.cores
        """How many it may keep busy."""
        self.max_batch = settings.max_batch
        self.group = Group(cast(_rota.Group, _Clique(self)), range(self.size), self.rank)
        """The collectives of its copies, for use during a call. They always wait."""
        self._batch: _rota.Batch | None = None

    @property
    def abandoned(self) -> bool:
        """Whether nobody waits for the call any more, so that a long one may give up."""
        return self._current().is_abandoned()

    def _current(self) -> _rota.Batch:
        if self._batch is None:
            raise FailedPreconditionError(
                "this works only during the stage's call: not while it is built, or in a coroutine"
            )
        return self._batch


class _Clique:
    """Stands for a group's handle."""

    def __init__(self, stage: Stage) -> None:
        self._stage = stage

    def run(
        self, kind: int, array: object, out: object, op: int, route: int | Sequence[int | None]
    ) -> None:
        self._stage._current().collective(kind, array, out, op, route)

    def start(self, *arguments: object) -> NoReturn:
        raise FailedPreconditionError("a stage's group is the worker's, and its collectives wait")

    set_timeout = close = start
