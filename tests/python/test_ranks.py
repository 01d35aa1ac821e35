"""The rendezvous and the collectives. Each test runs as every rank of a job."""

import concurrent.futures
import functools
import os
import signal
import threading

import numpy as np
import pytest

import rota
from support import PATIENCE, ctrl_c_soon, run_forked, wait_until


def on_ranks(count, exits=None):
    def decorate(body):
        def test():
            def play(index):
                with rota.Rank(job.name, index, timeout=PATIENCE) as rank:
                    body(rank)

            with rota.Job(ranks=count) as job:
                codes = run_forked(*(functools.partial(play, i) for i in range(count)))
            assert codes == (exits or [0] * count)

        return test

    return decorate


def strided(values):
    """The same values, in memory that is not contiguous."""
    array = np.zeros((*values.shape, 2), values.dtype)[..., 1]
    array[...] = values
    return array


@on_ranks(3)
def test_collectives_agree_with_numpy(rank):
    world, me = rank.world, rank.index
    for size, layout, wait in [(2, np.array, True), (9001, strided, True), (5, strided, False)]:
        inputs = np.random.default_rng(size).integers(1, 9, (3, 3, size)).astype("float32")
        own, total = inputs[me], inputs.sum(0)
        cases = [
            (world.all_reduce, {}, None, total),
            (world.all_reduce, {"op": "max"}, own.shape, inputs.max(0)),
            (world.reduce, {"root": 1, "op": "product"}, None, inputs.prod(0) if me == 1 else own),
            (world.reduce_scatter, {}, [size], total[me]),
            (world.broadcast, {"root": 2}, None, inputs[2]),
            (world.all_gather, {}, inputs.shape, inputs),
            (world.all_to_all, {}, None, inputs[:, me]),
            (world.permute, {"destinations": [1, 2, None]}, None, inputs[me - 1] * (me > 0)),
        ]
        for call, options, out_shape, expected in cases:
            arrays = [layout(own)] + ([layout(np.zeros(out_shape, "float32"))] if out_shape else [])
            work = call(*arrays, wait=wait, **options)
            if not wait:
                work.wait()
                assert work.done()
            np.testing.assert_array_equal(arrays[-1], expected)


@on_ranks(2)
def test_a_work_that_is_dropped_goes_on(rank):
    arrays = [strided(np.full(50_000, i)) for i in range(4)]
    for array in arrays:
        rank.world.all_reduce(array, wait=False)
    rank.world.barrier()
    assert [set(array) for array in arrays] == [{0}, {2}, {4}, {6}]


@on_ranks(2)
def test_mistakes_leave_the_group_usable(rank):
    x = np.ones(4, "int32")
    for mistake, words in [
        (lambda: rank.world.all_gather(x, x), "should have 8 of int32"),
        (lambda: rank.world.all_reduce(x, x.astype("float32")), "has 4 of float32"),
        (lambda: rank.world.all_to_all(x[:3]), "shared equally"),
        (lambda: rank.world.all_reduce(np.broadcast_to(x, (2, 4))), "read-only"),
        (lambda: rank.world.all_reduce(x, op="add"), "no reduction"),
        (lambda: rank.world.permute(x, destinations=[0]), "1 destinations for 2"),
        (lambda: rank.world.broadcast(x, root=2), "root 2"),
        (lambda: rank.world.all_reduce(x[: 2 + rank.index]), r"rank 1 has .* int32\[3\]"),
        (lambda: rank.group([rank.index] * 2), "twice"),
    ]:
        with pytest.raises(ValueError, match=words):
            mistake()
    y = np.ones(2, "int32")
    rank.world.all_reduce(y)
    assert y.tolist() == [2, 2]


@on_ranks(3)
def test_messages(rank):
    if rank.index:
        for i in range(3):
            rank.send(0, "x", strided(np.full((2, 1000), 10 * rank.index + i)))
        rank.send(0, "last", rota.tensor("bye", "bytes"))
    else:
        received = [rank.receive_any([1, 2], "x") for _ in range(6)]
        for source in (1, 2):
            firsts = [np.asarray(t)[1, 999] for sender, t in received if sender == source]
            assert firsts == [10 * source + i for i in range(3)]
            assert rank.receive(source, "last").item() == b"bye"
        with pytest.raises(TimeoutError):
            rank.receive(1, "x", timeout=0.01)
    rank.world.barrier()


@on_ranks(2)
def test_threads_block_in_different_groups(rank):
    def add_up(group):
        x = np.zeros(1)
        for _ in range(100):
            x += 1
            group.all_reduce(x, op="mean")
        return x[0]

    groups = [rank.group([0, 1]) for _ in range(3)]
    with concurrent.futures.ThreadPoolExecutor(3) as pool:
        assert list(pool.map(add_up, groups[:: 1 if rank.index else -1])) == [100] * 3


@on_ranks(2)
def test_a_deadlock_is_explained(rank):
    groups = [rank.group([0, 1]) for _ in range(2)]
    with pytest.raises(rota.InvalidArgumentError, match="different orders"):
        groups[rank.index].barrier()


@on_ranks(2)
def test_ctrl_c_ends_a_receive_and_a_collective(rank):
    if rank.index == 0:
        for call in (lambda: rank.receive(1, "x"), rank.world.barrier):
            with pytest.raises(KeyboardInterrupt), ctrl_c_soon():
                call()
        with pytest.raises(rota.CancelledError):
            rank.world.barrier()
        rank.send(1, "x", b"")
    else:
        rank.receive(0, "x")
    rank.group([0, 1]).barrier()


def test_ctrl_c_ends_a_join():
    with rota.Job(ranks=2) as job, pytest.raises(KeyboardInterrupt), ctrl_c_soon():
        rota.Rank(job.name, 0, bind=False)


@on_ranks(2)
def test_leaving_ends_the_waits_of_other_threads_and_ranks(rank):
    if rank.index:
        with pytest.raises(rota.UnavailableError, match="rank 0 has left"):
            rank.receive(0, "x")
        return
    work = rank.group([0, 1]).all_reduce(np.ones(3), wait=False)
    threading.Timer(0.05, rank.leave).start()
    for call in (rank.world.barrier, work.wait, lambda: rank.send(1, "x", b"")):
        with pytest.raises(rota.FailedPreconditionError, match="the rank has been closed"):
            call()


@on_ranks(3, exits=[0, -signal.SIGKILL, 0])
def test_a_dead_rank_is_named_and_the_survivors_go_on(rank):
    if rank.index == 1:
        os.kill(os.getpid(), signal.SIGKILL)
    with pytest.raises(rota.UnavailableError, match="rank 1 has died"):
        rank.world.barrier()
    rank.group([2, 0]).barrier()


@on_ranks(2)
def test_abort(rank):
    with pytest.raises(rota.AbortedError, match="enough"):
        rank.world.barrier()  # which the abort may catch on its way out
        if rank.index:
            rank.abort("enough")
        rank.world.barrier()


@on_ranks(2)
def test_a_message_is_written_in_place_and_a_view_that_is_kept_stays_the_senders(rank):
    shape, kept = (300, 7), []

    def fill_and_keep(tensor):
        kept.append(np.asarray(tensor))
        kept[0][...] = 2

    if rank.index == 0:
        with pytest.raises(ZeroDivisionError):
            rank.send_in_place(1, "m", "int32", shape, lambda _: 1 / 0)
        rank.send_in_place(1, "m", "int32", shape, lambda t: np.asarray(t).fill(1))
        rank.send_in_place(1, "m", "int32", shape, fill_and_keep)
        kept[0][...] = 3
    rank.world.barrier()
    for value in [1, 2] if rank.index else []:
        assert np.array_equal(rank.receive(0, "m"), np.full(shape, value))


def test_hosts_meet_through_a_function_and_follow_the_leader(tmp_path, monkeypatch):
    monkeypatch.setenv("UCX_TLS", "tcp")
    monkeypatch.setenv("UCX_NET_DEVICES", "lo")
    cards = [tmp_path / "0", tmp_path / "1"]

    def play(index):
        def gather(card):
            cards[index].with_suffix(".new").write_bytes(card)
            cards[index].with_suffix(".new").rename(cards[index])
            wait_until(cards[1 - index].exists)
            return [path.read_bytes() for path in cards]

        with rota.Job(ranks=2, hosts=rota.Hosts(2, index, gather)) as job:
            with rota.Rank(job.name, index, timeout=PATIENCE) as rank:
                total = np.array([index + 1])
                rank.world.all_reduce(total)
                assert total == 3
            (tmp_path / f"done{index}").touch()
            if index:
                job.wait()
            else:
                wait_until((tmp_path / "done1").exists)

    with pytest.raises(rota.FailedPreconditionError) as refusal:
        rota.Job(ranks=2, hosts=rota.Hosts(2, 0, lambda card: [card, card]))
    if "UCX" in str(refusal.value):
        pytest.skip(str(refusal.value))
    assert refusal.match("takes itself for host 0")
    with pytest.raises(ZeroDivisionError):
        rota.Job(ranks=2, hosts=rota.Hosts(2, 0, lambda card: 1 / 0))
    with pytest.raises(ValueError, match="what each of the 2 hosts gave"):
        rota.Job(ranks=2, hosts=rota.Hosts(2, 0, lambda card: [card]))
    assert run_forked(functools.partial(play, 0), functools.partial(play, 1)) == [0, 0]
