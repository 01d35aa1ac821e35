"""torch.distributed's calls, as rota's collectives and messages."""

from __future__ import annotations

import contextlib
import threading
import time
from collections import deque
from collections.abc import Sequence
from datetime import timedelta
from typing import Any

import torch
import torch.distributed as dist
from torch import Tensor

from rota import DeadlineExceededError, Error, _rota
from rota.torch._channel import Channel
from rota.torch._connection import Connection, connect
from rota.torch._work import Finisher, Step, Then, Work, readable, writable

Tensors = Sequence[Tensor]

_CPU = torch.device("cpu")


class ProcessGroupRota(dist.ProcessGroup):
    """A process group whose members are ranks of a rota job."""

    supports_coalescing = False
    supports_splitting = False

    def __init__(self, options: Any) -> None:
        self._index, self._size = options.group_rank, options.group_size
        super().__init__(self._index, self._size)
        timeout = options.timeout.total_seconds()
        world = dist.group.WORLD
        self._connection: Connection
        if isinstance(world, ProcessGroupRota):
            self._connection, members = world._connection, options.global_ranks_in_group
        else:
            self._connection = connect(options.store, self._index, self._size, timeout)
            members = range(self._size)
        self._owns_connection = not isinstance(world, ProcessGroupRota)
        self._channel = Channel(self._connection, members, timeout)
        self._store = options.store
        self._name, self._description = str(options.group_id), ""
        self._started: deque[Work] = deque()  # A caller may drop one and expect it to go on.
        self._started_lock = threading.Lock()
        self._finisher = Finisher()
        self._done = Work([], [])

    # Reductions

    def allreduce(self, tensors: Tensors, opts: Any = None) -> Work:
        (tensor,) = tensors
        opts = opts or dist.AllreduceOptions()
        if tensor.is_sparse:
            return self._work(self._channel.add_sparse(tensor, opts), tensors, opts)
        steps = self._channel.reduce(_rota.ROTA_ALL_REDUCE, tensor, tensor, opts)
        return self._work(steps, tensors, opts)

    def allreduce_coalesced(self, tensors: Tensors, opts: Any) -> Work:
        reduce = self._channel.reduce
        steps = [step for t in tensors for step in reduce(_rota.ROTA_ALL_REDUCE, t, t, opts)]
        return self._work(steps, tensors, opts)

    def reduce(self, tensors: Tensors, opts: Any) -> Work:
        (tensor,) = tensors
        return self._work(self._reduce_to(opts.rootRank, tensor, tensor, opts), tensors, opts)

    def reduce_scatter_single(self, out: Tensor, tensor: Tensor, opts: Any) -> Work:
        return self.reduce_scatter_single_coalesced([out], [tensor], opts)

    def reduce_scatter_single_coalesced(self, outs: Tensors, tensors: Tensors, opts: Any) -> Work:
        steps = []
        for out, tensor in zip(outs, tensors, strict=True):
            steps += self._channel.reduce(_rota.ROTA_REDUCE_SCATTER, tensor, out, opts)
        return self._work(steps, outs, opts)

    def reduce_scatter(self, outs: Tensors, lists: Sequence[Tensors], opts: Any) -> Work:
        (out,), (blocks,) = outs, lists
        if self._are_even(blocks):
            whole = torch.cat([block.detach().reshape(-1) for block in blocks])
            return self.reduce_scatter_single(out, whole, opts)
        steps = []
        for root, block in enumerate(blocks):
            steps += self._reduce_to(root, block, out, opts)
        return self._work(steps, outs, opts)

    # Collectives that only move data

    def broadcast(self, tensors: Tensors, opts: Any) -> Work:
        (tensor,), root = tensors, opts.rootRank
        memory = readable(tensor) if root == self._index else writable(tensor)
        steps = self._channel.make(_rota.ROTA_BROADCAST, memory, memory, opts.asyncOp, root=root)
        return self._work(steps, tensors, opts)

    def all_gather_single(self, out: Tensor, tensor: Tensor, opts: Any) -> Work:
        return self.all_gather_single_coalesced([out], [tensor], opts)

    def all_gather_single_coalesced(self, outs: Tensors, tensors: Tensors, opts: Any) -> Work:
        steps = []
        for out, tensor in zip(outs, tensors, strict=True):
            source, target = readable(tensor), writable(out)
            steps += self._channel.make(_rota.ROTA_ALL_GATHER, source, target, opts.asyncOp)
        return self._work(steps, outs, opts)

    def allgather(self, lists: Sequence[Tensors], tensors: Tensors, opts: Any = None) -> Work:
        (outs,), (tensor,) = lists, tensors
        opts = opts or dist.distributed_c10d.AllgatherOptions()
        return self._work(self._gather_to_list(outs, tensor, opts), outs, opts)

    def allgather_coalesced(self, lists: Sequence[Tensors], tensors: Tensors, opts: Any) -> Work:
        steps = []
        for outs, tensor in zip(zip(*lists, strict=True), tensors, strict=True):
            steps += self._gather_to_list(outs, tensor, opts)
        return self._work(steps, [out for outs in lists for out in outs], opts)

    def gather(self, lists: Sequence[Tensors], tensors: Tensors, opts: Any) -> Work:
        (tensor,), root = tensors, opts.rootRank
        outs = lists[0] if root == self._index else []
        steps = self._channel.exchange(self._only(root, tensor), outs or [None] * self._size)
        return self._work(steps, outs, opts)

    def gather_single(self, out: Tensor, tensor: Tensor, opts: Any) -> Work:
        return self.gather([self._split(out, [])] if out.numel() else [[]], [tensor], opts)

    def scatter(self, outs: Tensors, lists: Sequence[Tensors], opts: Any) -> Work:
        (out,), root = outs, opts.rootRank
        blocks = lists[0] if root == self._index else [None] * self._size
        return self._work(self._channel.exchange(blocks, self._only(root, out)), outs, opts)

    def alltoall(self, outs: Tensors, tensors: Tensors, opts: Any) -> Work:
        return self._work(self._channel.exchange(tensors, outs), outs, opts)

    def all_to_all_single(
        self, out: Tensor, tensor: Tensor, out_rows: list[int], rows: list[int], opts: Any
    ) -> Work:
        # By messages even if its own shares are equal, since another member's may not be.
        steps = self._channel.exchange(self._split(tensor, rows), self._split(out, out_rows))
        return self._work(steps, [out], opts)

    def barrier(self, opts: Any = None) -> Work:
        opts = opts or dist.BarrierOptions()
        has_limit = opts.timeout > timedelta(0) and not opts.asyncOp
        steps = self._channel.make(_rota.ROTA_BARRIER, None, None, opts.asyncOp or has_limit)
        if has_limit:
            steps[0].wait(opts.timeout.total_seconds())
        return self._work(steps, [], opts)

    def monitored_barrier(self, timeout: timedelta, wait_all_ranks: bool = False) -> None:
        """Every member names all that are late."""
        deadline = time.monotonic() + timeout.total_seconds()
        nothing = [torch.empty(0, device=_CPU)] * self._size
        late = []
        for other, step in enumerate(self._channel.exchange(nothing, nothing)):
            try:
                step.wait(max(deadline - time.monotonic(), 0))
            except DeadlineExceededError:
                late.append(other)
        if late:
            raise DeadlineExceededError(f"ranks {late} have not reached the barrier in {timeout}")

    # Their names in earlier releases of PyTorch
    _allgather_base = all_gather_single
    _reduce_scatter_base = reduce_scatter_single
    allgather_into_tensor_coalesced = all_gather_single_coalesced
    alltoall_base = all_to_all_single
    reduce_scatter_tensor_coalesced = reduce_scatter_single_coalesced

    # Messages

    def send(self, tensors: Tensors, destination: int, tag: int) -> Work:
        (tensor,) = tensors
        self._channel.send(tensor, destination, tag)
        return Work([], tensors)

    def recv(self, tensors: Tensors, source: int | None, tag: int) -> Work:
        (tensor,) = tensors
        return Work([self._channel.receive(tensor, source, tag)], tensors)

    def recv_anysource(self, tensors: Tensors, tag: int) -> Work:
        return self.recv(tensors, None, tag)

    recvAnysource = recv_anysource

    # The group itself

    def shutdown(self) -> None:
        with contextlib.suppress(Error, ValueError):
            for work in list(self._started):
                work.wait()
        self.abort()

    def abort(self) -> None:
        self._channel.close()
        self._started.clear()
        if self._owns_connection:
            self._connection.close()

    def set_timeout(self, timeout: timedelta) -> None:
        self._channel.set_timeout(timeout.total_seconds())

    def get_group_store(self) -> Any:
        return self._store

    def getBackendName(self) -> str:
        return "rota"

    def getGroupName(self) -> str:
        return self._name

    def setGroupName(self, name: str) -> None:
        self._name = name

    def getGroupDesc(self) -> str:
        return self._description

    def setGroupDesc(self, description: str) -> None:
        self._description = description

    @property
    def _device_types(self) -> list[torch.device]:
        # While it makes a group, PyTorch takes a device to mean that there is a backend in C++.
        return [_CPU] if self in dist.distributed_c10d._world.pg_map else []

    def _get_backend(self, device: torch.device) -> ProcessGroupRota:
        if device.type != "cpu":
            raise RuntimeError(f"the rota backend takes only CPU tensors, not {device.type}")
        return self

    # What the calls are made of

    def _work(self, steps: list[Step], results: Tensors, opts: Any) -> Work:
        if opts.asyncOp:
            work = Work(steps, results, self._finisher)
            self._started.append(work)
        else:
            work = self._done  # Making one would take as long as a small collective.
            for step in steps:
                step.wait(None)
        if self._started:
            with self._started_lock:
                while self._started and self._started[0].is_completed():
                    self._started.popleft()
        return work

    def _reduce_to(self, root: int, tensor: Tensor, out: Tensor, opts: Any) -> list[Step]:
        target = out if root == self._index else None
        return self._channel.reduce(_rota.ROTA_REDUCE, tensor, target, opts, root)

    def _gather_to_list(self, outs: Tensors, tensor: Tensor, opts: Any) -> list[Step]:
        if not self._are_even(outs):
            return self._channel.exchange([tensor] * self._size, outs)
        if any(out.numel() != tensor.numel() or out.dtype != tensor.dtype for out in outs):
            raise ValueError(f"each output should have {tensor.numel()} of {tensor.dtype}")
        steps, rows = self._channel.gather_all(tensor, opts)
        pairs = list(zip(outs, rows, strict=True))
        return [*steps, Then(lambda: [out.copy_(row.view(out.shape)) for out, row in pairs])]

    def _are_even(self, blocks: Tensors) -> bool:
        if len(blocks) != self._size:
            raise ValueError(f"expected a tensor for each of {self._size} ranks, not {len(blocks)}")
        return all(block.numel() == blocks[0].numel() for block in blocks)

    def _only(self, place: int, tensor: Tensor) -> list[Tensor | None]:
        return [tensor if other == place else None for other in range(self._size)]

    def _split(self, tensor: Tensor, rows: list[int]) -> Tensors:
        if not rows and len(tensor) % self._size:
            raise ValueError(f"{len(tensor)} rows cannot be shared equally by {self._size} ranks")
        return list(tensor.detach().split(rows or [len(tensor) // self._size] * self._size))
