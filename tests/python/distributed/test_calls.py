"""Each call of torch.distributed, beside Gloo where that has it."""

import os
import signal
import time
from datetime import timedelta

import numpy as np
import pytest
import torch
import torch.distributed as dist

import rota
from support import identity

Op = dist.ReduceOp


def draw(*shape, dtype=torch.float32):
    """Small whole numbers, so that no result depends on the order of a sum."""
    return torch.randint(0, 2 if dtype is torch.bool else 5, shape).to(dtype)


def every_collective(rank, dtype, count, async_op, group=None):
    size, root = dist.get_world_size(group), dist.get_process_group_ranks(group)[1]
    results, works = [], []

    def one(*lead):
        return draw(*lead, count, dtype=dtype)

    def many():
        return [one() for _ in range(size)]

    def call(function, *arguments, **options):
        works.append(function(*arguments, **options, group=group, async_op=async_op))
        results.append([argument for argument in arguments if argument is not None])

    for op in (Op.SUM, Op.PRODUCT, Op.MIN, Op.MAX):
        call(dist.all_reduce, one(), op=op)
    call(dist.reduce, one(), dst=root)
    if rank != root:
        results.pop()  # Gloo leaves partial sums there.
    call(dist.broadcast, one(), src=root)
    call(dist.all_gather, many(), one())
    call(dist.all_gather_into_tensor, one(size).flatten(), one())
    call(dist.reduce_scatter, one(), many())
    call(dist.reduce_scatter_tensor, one(), one(size).flatten())
    call(dist.gather, one(), many() if rank == root else None, dst=root)
    call(dist.scatter, one(), many() if rank == root else None, src=root)
    call(dist.all_to_all_single, one(size), one(size))
    call(dist.all_reduce_coalesced, [one(), one(2)])
    call(dist.barrier)
    for work in reversed(works) if async_op else []:
        work.wait()
    return results


@pytest.mark.parametrize("async_op", [False, True])
def test_collectives(same_as_gloo, async_op):
    cases = [(torch.float32, 20_001), (torch.bfloat16, 7), (torch.float16, 1), (torch.int64, 300)]
    same_as_gloo(3, lambda rank: [every_collective(rank, *case, async_op) for case in cases])


def test_overlapping_subgroups(same_as_gloo):
    def body(rank):
        members = [[0, 2], [1, 2], [0, 2], [0, 1, 2]]
        groups = [(ranks, dist.new_group(ranks)) for ranks in members]
        return [every_collective(rank, torch.int32, 5, True, g) for m, g in groups if rank in m]

    same_as_gloo(3, body)


def test_unusual_reductions_and_types(same_as_gloo):
    def body(rank):
        results = []
        for dtype, op in [
            *((torch.uint8, op) for op in (Op.BAND, Op.BOR, Op.BXOR)),
            *((torch.bool, op) for op in (Op.SUM, Op.PRODUCT, Op.MIN, Op.MAX)),
            (torch.complex64, Op.SUM),
            (torch.float64, Op.AVG),
        ]:
            results.append(draw(3, 50, dtype=dtype))
            dist.all_reduce(results[-1], op)
        results += [draw(6, 3).to_sparse(1), draw(0), draw(), draw(2, dtype=torch.complex128)]
        for tensor in results[-4:-1]:
            dist.all_reduce(tensor)
        dist.broadcast(results[-1], 1)
        results[-4] = results[-4].to_dense()
        rows, out = [[1, 3], [3, 0]][rank], torch.empty([4, 3][rank], 2)
        dist.all_to_all_single(out, draw(sum(rows), 2), rows, rows)
        return [*results, out]

    same_as_gloo(2, body)


def test_what_gloo_lacks(on_ranks):
    def body(rank):
        base = torch.arange(12.0).view(3, 4)
        parameter = torch.nn.Parameter(base * (rank + 1))
        dist.all_reduce(parameter.T[::2])
        assert torch.equal(parameter.data, base * torch.tensor([3, rank + 1] * 2))
        outs = [torch.empty(1), torch.empty(2)]
        dist.all_gather(outs, torch.full([rank + 1], float(rank)))
        assert [out.tolist() for out in outs] == [[0], [1, 1]]
        dist.reduce_scatter(outs[rank], [torch.ones(1), torch.ones(2)])
        assert outs[rank].tolist() == [2] * (rank + 1)
        outs = [torch.empty(rank + 1) for _ in range(2)]
        dist.all_to_all(outs, [torch.full([n], (rank + 1) * 1j).conj().imag for n in (1, 2)])
        assert [out[0] for out in outs] == [-1, -2]
        flags = torch.empty(2, dtype=torch.int32)
        dist.reduce_scatter_tensor(flags, torch.arange(4, dtype=torch.int32) + rank, Op.BXOR)
        assert flags.tolist() == [[1, 3], [1, 7]][rank]
        small = torch.full([2], rank + 1.0).to(torch.float8_e4m3fn)
        dist.broadcast(small, 1)
        assert small.float().tolist() == [2, 2]

    on_ranks("rota", 2, body)


def test_messages_and_objects(same_as_gloo):
    def body(rank):
        after, before = (rank + 1) % 3, (rank - 1) % 3
        got = [torch.empty(n, dtype=torch.bfloat16) for n in (3, 70_000, 3)]
        works = [dist.irecv(t, before, tag=tag) for t, tag in zip(got, (1, 2, 1), strict=True)]
        sent = [(draw(n, dtype=torch.bfloat16), tag) for n, tag in ((70_000, 2), (3, 1), (3, 1))]
        works += [dist.isend(tensor, after, tag=tag) for tensor, tag in sent]
        got.append(torch.empty(4))
        works += dist.batch_isend_irecv(
            [dist.P2POp(dist.isend, draw(4), after), dist.P2POp(dist.irecv, got[-1], before)]
        )
        for work in works:
            work.wait()
        pair = dist.new_group([1, 2])
        got.append(draw(2))
        if rank == 2:
            dist.send(got[-1], 1, pair, tag=9)
        if rank == 1:
            assert dist.recv(got[-1], group=pair, tag=9) == 2
        objects, chosen = [None] * 3, [rank, {"a": rank}]
        dist.all_gather_object(objects, [rank] * rank)
        dist.broadcast_object_list(chosen, 2)
        dist.group.WORLD.monitored_barrier(timedelta(seconds=60))
        return [got, objects, chosen]

    same_as_gloo(3, body)


def test_futures_and_dropped_works(on_ranks):
    def body(rank):
        def again(future):
            dist.all_reduce(future.value()[0], group=other)
            return future.value()[0] + 1

        other = dist.new_group()
        time.sleep(0.05 * rank)
        future = dist.all_reduce(torch.ones(50_000), async_op=True).get_future().then(again)
        assert future.wait().unique().tolist() == [5]
        outs = [torch.empty(1), torch.empty(1)]
        dist.all_gather(outs, torch.tensor([rank + 1.0]), async_op=True)
        dist.barrier()
        assert outs == [1, 2]
        inbox = torch.zeros(1)
        work = dist.irecv(inbox, 1 - rank)
        assert not work.is_completed()
        dist.barrier()
        dist.send(torch.ones(1), 1 - rank)
        assert work.get_future().wait() == [1] and work.is_completed()

    on_ranks("rota", 2, body)


def test_mistakes_and_lateness_are_explained(on_ranks):
    def body(rank):
        with pytest.raises(RuntimeError, match=r"rank 1 has .* float32\[2\]"):
            dist.all_reduce(torch.ones(rank + 1))
        with pytest.raises(ValueError, match="no .*BAND for torch.float32"):
            dist.all_reduce(torch.ones(1), Op.BAND)
        dist.send(torch.ones(2), 1 - rank)
        with pytest.raises(
            ValueError, match=f"from rank {1 - rank}: 8 bytes of float32 do not fit"
        ):
            dist.recv(torch.ones(3), 1 - rank)
        hasty, watched = dist.new_group(timeout=timedelta(seconds=0.1)), dist.new_group()
        if rank == 0:
            with pytest.raises(TimeoutError, match="waits for rank 1"):
                dist.barrier(hasty)
            with pytest.raises(TimeoutError, match=r"ranks \[1\] have not"):
                watched.monitored_barrier(timedelta(seconds=0.05))
            dist.send(torch.ones(1), 1)
        else:
            dist.recv(torch.ones(1), 0)
        dist.barrier()

    on_ranks("rota", 2, body)


@pytest.mark.parametrize("victim", [0, 2])
def test_a_dead_peer_is_named_and_the_others_go_on(on_ranks, victim):
    def body(rank):
        survivors = dist.new_group([other for other in range(3) if other != victim])
        dist.barrier()
        if rank == victim:
            os.kill(os.getpid(), signal.SIGKILL)
        for call in (
            lambda: dist.all_reduce(torch.ones(1), async_op=True).get_future().wait(),
            lambda: dist.all_reduce(torch.ones(1)),
            lambda: dist.recv(torch.ones(1), victim),
        ):
            with pytest.raises(RuntimeError, match=f"rank {victim} has died"):
                call()
        dist.barrier(survivors)

    on_ranks("rota", 3, body, [-signal.SIGKILL * (rank == victim) for rank in range(3)])


def test_a_rota_group_in_a_world_of_gloo(on_ranks):
    def body(rank):
        before = os.sched_getaffinity(0)
        group, total = dist.new_group([1, 2], backend="rota"), torch.tensor(rank)
        if rank:
            dist.all_reduce(total, group=group)
        assert os.sched_getaffinity(0) == before
        return total.item()

    assert on_ranks("gloo", 3, body) == [0, 3, 3]


def test_tensors_pass_through_a_graph():
    x = torch.randn(300, 200).bfloat16().T
    with rota.Job(identity("bfloat16"), identity(name="wide")) as job:
        assert torch.equal(torch.from_dlpack(job.model("identity")(x)["y"]), x)
        request = job.model("wide").request()
        torch.from_dlpack(request.input("x", x.shape)).copy_(x)
        y = request.submit().result()["y"]
    assert torch.from_dlpack(y).data_ptr() == np.asarray(y).ctypes.data
    assert torch.equal(torch.from_dlpack(y), x.float())
