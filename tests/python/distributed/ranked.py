"""What test_launchers.py launches. Rank 0 is gone before the others have finished."""

import os
import sys
import time

import torch
import torch.distributed as dist

import rota.torch  # noqa: F401


def main(rank=None):
    place = {} if rank is None else {"rank": rank, "world_size": 3}
    dist.init_process_group("rota", **place)
    # Where rank 0 serves the store, it goes with the group, and the others may reach the old one.
    if os.environ.get("TORCHELASTIC_USE_AGENT_STORE") == "True":
        dist.destroy_process_group()
        dist.init_process_group("rota")
    pair, total = dist.new_group([1, 2]), torch.ones(1)
    dist.all_reduce(total)
    if dist.get_rank() == 0:
        dist.send(torch.tensor(os.getpid()), 1)
        return
    if dist.get_rank() == 1:
        first = torch.tensor(0)
        dist.recv(first, 0)
        while is_running(first.item()):
            time.sleep(0.01)
    dist.all_reduce(total, group=pair)
    sys.stdout.write(f"total {total.item()}\n")
    # Python then exits with a thread waiting for this, or completing it.
    dist.irecv(total, 3 - dist.get_rank()).get_future()


def is_running(pid):
    try:
        return bool(os.readlink(f"/proc/{pid}/exe"))
    except OSError:
        return False


if __name__ == "__main__":
    if "RANK" in os.environ:
        main()
    else:
        torch.multiprocessing.start_processes(main, nprocs=3, start_method="fork")
