"""How a process group finds its job of ranks, or starts one."""

import atexit
import contextlib
import itertools
import math
import os
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch.distributed as dist

from rota import FailedPreconditionError, Hosts, Job, Rank


class Connection:
    """This process's rank in a job, which one or more process groups use."""

    def __init__(self, rank: Rank) -> None:
        self.rank = rank
        self._groups_made: Counter[tuple[int, ...]] = Counter()
        # So that the others hear that it has left, and not that it has died.
        atexit.register(rank.leave)

    def name_group(self, members: Sequence[int]) -> str:
        """A name for a new group's messages, which all its members choose alike."""
        self._groups_made[tuple(members)] += 1
        return f"torch{hash(tuple(members)):x}.{self._groups_made[tuple(members)]}"

    def close(self) -> None:
        # A launched job can be joined only once, and may be wanted for another process group.
        if self is not _launched:
            atexit.unregister(self.rank.leave)
            self.rank.leave()


_launched: Connection | None = None


def connect(store: Any, index: int, size: int, timeout: float) -> Connection:
    """Join a job whose ranks are those of a process group. All its members call this."""
    global _launched
    store = _fresh(store, size)
    store.set(f"host{index}", _host())
    store.set(f"launch{index}", _launched_job(index, size))
    jobs = set(_read_all(store, "launch", size))
    if len(jobs) == 1 and jobs != {b"none"}:
        _launched = _launched or Connection(Rank.launched())
        _launched.rank.world.barrier()  # Rank 0 may host the store, and must outlast its readers.
        return _launched
    each = _ranks_per_host(_read_all(store, "host", size))
    host, place = divmod(index, each)
    with contextlib.nullcontext() if place else _start_job(store, size, each, host) as job:
        # Where the process runs is its launcher's choice, as with Gloo.
        rank = Rank(_read_job(store, host), index, timeout=timeout, bind=False)
        if job:
            job.detach()
    return Connection(rank)


def _fresh(store: Any, size: int) -> Any:
    """torchrun's store keeps the keys of earlier attempts, and of groups that were destroyed."""
    attempt = f"rota/{os.environ.get('TORCHELASTIC_RESTART_COUNT', 0)}"
    return dist.PrefixStore(f"{attempt}/{(store.add(attempt, 1) - 1) // size}", store)


def _read_all(store: Any, name: str, count: int) -> list[bytes]:
    return [store.get(f"{name}{index}") for index in range(count)]


def _host() -> str:
    """Processes can meet if they share a kernel, and the namespace of its abstract sockets."""
    boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    return f"{boot}/{os.readlink('/proc/self/ns/net')}"


def _ranks_per_host(hosts: list[bytes]) -> int:
    """A job's hosts have equal runs of its ranks, so one machine may have to be several."""
    return math.gcd(*(len(list(run)) for _, run in itertools.groupby(hosts)))


def _launched_job(index: int, size: int) -> str:
    """The job of `rota launch`, if its ranks are the group's."""
    variable = os.environ.get
    place = [variable("RANK"), variable("WORLD_SIZE")]
    if not variable("ROTA_JOB") or place != [str(index), str(size)]:
        return "none"
    if variable("ROTA_HOSTS"):
        return f"run {variable('TORCHELASTIC_RUN_ID')}"
    return f"job {variable('ROTA_JOB')}" if variable("LOCAL_WORLD_SIZE") == str(size) else "none"


def _start_job(store: Any, size: int, each: int, host: int) -> Job:
    def gather(card: bytes) -> list[bytes]:
        store.set(f"card{host}", card)
        return _read_all(store, "card", size // each)

    try:
        job = Job(ranks=size, hosts=Hosts(size // each, host, gather))
    except Exception as error:
        store.set(f"job{host}", f"failed rank {host * each} could not start a job: {error}")
        raise
    store.set(f"job{host}", f"started {job.name}")
    return job


def _read_job(store: Any, host: int) -> str:
    outcome, text = store.get(f"job{host}").decode().split(" ", 1)
    if outcome == "failed":
        raise FailedPreconditionError(text)
    return str(text)
