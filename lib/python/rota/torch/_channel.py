"""A process group's ways of moving tensors. Each returns the steps that are left to wait for."""

import functools
import threading
from collections.abc import Sequence
from typing import Any

import torch
import torch.distributed as dist
from torch import Tensor

from rota import _rota
from rota.torch._connection import Connection
from rota.torch._work import Inbox, Receive, Step, Then, readable, writable

_INBOXES_BETWEEN_SWEEPS = 1024

_Op = dist.ReduceOp
_REDUCTIONS = {
    _Op.SUM: _rota.ROTA_SUM,
    _Op.AVG: _rota.ROTA_MEAN,
    _Op.PRODUCT: _rota.ROTA_PRODUCT,
    _Op.MIN: _rota.ROTA_MIN,
    _Op.MAX: _rota.ROTA_MAX,
}
_BITWISE_FOLDS = {
    _Op.BAND: torch.bitwise_and,
    _Op.BOR: torch.bitwise_or,
    _Op.BXOR: torch.bitwise_xor,
}
_LOGICAL_FOLDS = {
    **_BITWISE_FOLDS,
    **dict.fromkeys([_Op.SUM, _Op.MAX], torch.bitwise_or),
    **dict.fromkeys([_Op.PRODUCT, _Op.MIN], torch.bitwise_and),
}


class Channel:
    """`opts` is any of torch.distributed's options. Without its `asyncOp`, collectives block."""

    def __init__(self, connection: Connection, members: Sequence[int], timeout: float) -> None:
        group = connection.rank.group(members)
        self.index, self.size = group.index, group.size
        self._members = group.members
        self._group = group._handle
        self._rank = connection.rank
        self._prefix = connection.name_group(members)
        self._inboxes: dict[tuple[int | None, int | str], Inbox] = {}
        self._inboxes_lock = threading.Lock()
        self.set_timeout(timeout)

    def set_timeout(self, timeout: float) -> None:
        self._timeout = timeout
        self._group.set_timeout(timeout)

    def close(self) -> None:
        self._group.close()

    def make(
        self, kind: int, source: Any, out: Any, background: bool, op: int = 0, root: int = 0
    ) -> list[Step]:
        if background:
            return [self._group.start(kind, source, out, op, root)]
        self._group.run(kind, source, out, op, root)
        return []

    def reduce(
        self, kind: int, tensor: Tensor, out: Tensor | None, opts: Any, root: int = 0
    ) -> list[Step]:
        op = _REDUCTIONS.get(opts.reduceOp.op)
        if op is None or tensor.dtype is torch.bool:
            return self._fold(kind, tensor, out, opts)
        target = None if out is None else writable(out)
        source = target if out is tensor else readable(tensor)
        return self.make(kind, source, target, opts.asyncOp, op, root)

    def gather_all(self, tensor: Tensor, opts: Any) -> tuple[list[Step], Tensor]:
        """Also returns a new tensor, which gets a row from each member."""
        rows = tensor.new_empty((self.size, tensor.numel()))
        return self.make(
            _rota.ROTA_ALL_GATHER, readable(tensor), writable(rows), opts.asyncOp
        ), rows

    def _fold(self, kind: int, tensor: Tensor, out: Tensor | None, opts: Any) -> list[Step]:
        """A reduction that rota lacks."""
        folds = _LOGICAL_FOLDS if tensor.dtype is torch.bool else _BITWISE_FOLDS
        fold = folds.get(opts.reduceOp.op)
        if not fold or tensor.is_floating_point():
            raise ValueError(f"the rota backend has no {opts.reduceOp.op} for {tensor.dtype}")
        steps, rows = self.gather_all(tensor, opts)
        if out is None:
            return steps
        if kind == _rota.ROTA_REDUCE_SCATTER:
            rows = rows.view(self.size, self.size, out.numel())[:, self.index]
        return [*steps, Then(lambda: out.copy_(functools.reduce(fold, rows).view(out.shape)))]

    def add_sparse(self, tensor: Tensor, opts: Any) -> list[Step]:
        """It blocks, since the members' parts differ in size."""
        if opts.reduceOp.op != _Op.SUM:
            raise ValueError("sparse tensors can only be summed")
        own = tensor.detach().coalesce()
        count = torch.tensor(own.values().shape[0], device=own.device)
        counts = count.new_empty(self.size)
        self.make(_rota.ROTA_ALL_GATHER, readable(count), writable(counts), False)
        parts = []
        for part in (own.indices().T, own.values()):
            parts.append(part.new_empty((int(counts.sum()), *part.shape[1:])))
            for step in self.exchange([part] * self.size, parts[-1].split(counts.tolist())):
                step.wait(None)
        total = torch.sparse_coo_tensor(parts[0].T, parts[1], own.shape, check_invariants=False)
        with torch.no_grad():
            tensor.copy_(total.coalesce())
        return []

    def exchange(
        self, tensors: Sequence[Tensor | None], outs: Sequence[Tensor | None]
    ) -> list[Step]:
        """Send each member its tensor, and take one from each, where there is not None."""
        if len(tensors) != self.size or len(outs) != self.size:
            raise ValueError(f"expected a tensor for each of {self.size} ranks")
        for other, tensor in enumerate(tensors):
            if tensor is not None:
                self.send(tensor, other, "exchange")
        wanted = ((other, out) for other, out in enumerate(outs) if out is not None)
        return [self.receive(out, other, "exchange") for other, out in wanted]

    def send(self, tensor: Tensor, destination: int, tag: int | str) -> None:
        key = self._rank._key(self._rank.index, self._member(destination), f"{self._prefix}/{tag}")
        key.send(readable(tensor), True)

    def receive(self, tensor: Tensor, source: int | None, tag: int | str) -> Receive:
        """With no `source`, from any other member."""
        with self._inboxes_lock:
            if (source, tag) not in self._inboxes:
                self._forget_empty_inboxes()
                self._inboxes[source, tag] = self._make_inbox(source, tag)
            return self._inboxes[source, tag].post(tensor, self._timeout)

    def _forget_empty_inboxes(self) -> None:
        """A program may use each tag only once."""
        if len(self._inboxes) % _INBOXES_BETWEEN_SWEEPS == 0:
            self._inboxes = {key: box for key, box in self._inboxes.items() if not box.is_empty()}

    def _make_inbox(self, source: int | None, tag: int | str) -> Inbox:
        others = [other for other in range(self.size) if other != self.index]
        places = {self._member(place): place for place in (others if source is None else [source])}
        return Inbox(self._rank, places, f"{self._prefix}/{tag}")

    def _member(self, place: int) -> int:
        if not 0 <= place < self.size:
            raise ValueError(f"the group's ranks are 0 to {self.size - 1}, not {place}")
        return self._members[place]
