"""How a process group finds its job of ranks, or starts one."""

import atexit
import contextlib
import os
import socket
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch.distributed as dist

from rota import FailedPreconditionError, Job, Rank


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
    _check_one_host([store.get(f"host{other}").decode() for other in range(size)])
    jobs = {store.get(f"launch{other}") for other in range(size)}
    if len(jobs) == 1 and jobs != {b"none"}:
        _launched = _launched or Connection(Rank.launched())
        _launched.rank.world.barrier()  # Rank 0 may host the store, and must outlast its readers.
        return _launched
    with _start_job(store, size) if index == 0 else contextlib.nullcontext() as job:
        # Where the process runs is its launcher's choice, as with Gloo.
        rank = Rank(_read_job(store), index, timeout=timeout, bind=False)
        if job:
            job.detach()
    return Connection(rank)


def _fresh(store: Any, size: int) -> Any:
    """torchrun's store keeps the keys of earlier attempts, and of groups that were destroyed."""
    attempt = f"rota/{os.environ.get('TORCHELASTIC_RESTART_COUNT', 0)}"
    return dist.PrefixStore(f"{attempt}/{(store.add(attempt, 1) - 1) // size}", store)


def _host() -> str:
    """Processes can meet if they share a kernel, and the namespace of its abstract sockets."""
    boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    return f"{boot}/{os.readlink('/proc/self/ns/net')} {socket.gethostname()}"


def _check_one_host(hosts: list[str]) -> None:
    for index, host in enumerate(hosts):
        if host.split()[0] != hosts[0].split()[0]:
            raise FailedPreconditionError(
                f"the rota backend needs one host and network namespace, but rank 0 is on "
                f"{hosts[0].split()[-1]} and rank {index} on {host.split()[-1]}"
            )


def _launched_job(index: int, size: int) -> str:
    """The job of `rota launch`, if its ranks are the group's."""
    place = [os.environ.get(name) for name in ("RANK", "WORLD_SIZE", "LOCAL_WORLD_SIZE")]
    job = os.environ.get("ROTA_JOB")
    return f"job {job}" if job and place == [str(index), str(size), str(size)] else "none"


def _start_job(store: Any, size: int) -> Job:
    try:
        job = Job(ranks=size)
    except Exception as error:
        store.set("job", f"failed {error}")
        raise
    store.set("job", f"started {job.name}")
    return job


def _read_job(store: Any) -> str:
    outcome, text = store.get("job").decode().split(" ", 1)
    if outcome == "failed":
        raise FailedPreconditionError(f"rank 0 could not start a job: {text}")
    return str(text)
