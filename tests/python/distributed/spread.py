"""What hosts.sh launches: four ranks on two hosts. An argument gives each one's, and forks them."""

import ctypes
import os
import sys

import torch
import torch.distributed as dist

import rota.torch  # noqa: F401

SIZE = 4


def check_calls(rank):
    for count in (1, 300000):
        total = torch.arange(count) * (rank + 1)
        dist.all_reduce(total)
        assert torch.equal(total, torch.arange(count) * 10)
    ranks = [None] * SIZE
    dist.all_gather_object(ranks, rank)
    assert ranks == list(range(SIZE))
    swapped = torch.empty(SIZE)
    dist.all_to_all_single(swapped, torch.arange(4.0) + 10 * rank)
    assert swapped.tolist() == [rank + 10 * other for other in ranks]
    trio, total = dist.new_group([0, 2, 3]), torch.full([50000], rank, dtype=torch.bfloat16)
    if rank != 1:
        dist.all_reduce(total, group=trio, async_op=True).get_future().wait()
        assert (total == 5).all()


def check_training(rank):
    model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(3, 1))
    model(torch.full([3], float(rank))).backward()
    assert model.module.weight.grad.tolist() == [[1.5] * 3]


def check_departure(rank):
    """Rank 0 has started its host's part of the job, which outlasts it."""
    pair, total = dist.new_group([1, 2]), torch.ones(1)
    if rank == 0:
        return
    try:
        dist.recv(total, 0)
    except RuntimeError as error:
        assert "rank 0 has" in str(error), error
    if rank != 3:
        dist.all_reduce(total, group=pair)
        os.write(1, f"total {total.item()}\n".encode())


def main(rank=None):
    torch.set_num_threads(1)
    if rank is not None and sys.argv[1][rank] == "1":
        with open(os.environ["OTHER_HOST"]) as namespace:
            assert ctypes.CDLL(None).setns(namespace.fileno(), 0) == 0
    dist.init_process_group("rota", **({} if rank is None else {"rank": rank, "world_size": SIZE}))
    check_calls(dist.get_rank())
    if rank is None:  # It takes seconds to import what this needs.
        check_training(dist.get_rank())
    check_departure(dist.get_rank())


if __name__ == "__main__":
    if len(sys.argv) == 1:
        main()
    else:
        torch.multiprocessing.start_processes(main, nprocs=SIZE, start_method="fork")
