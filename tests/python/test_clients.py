"""Jobs, and the ways to submit to them."""

import asyncio
import concurrent.futures
import gc
import itertools
import os
import signal
import subprocess
import sys
import threading

import numpy as np
import pytest

import rota
from support import (
    PATIENCE,
    command_line,
    counter,
    ctrl_c_soon,
    descendants,
    identity,
    run_forked,
    wait_until,
)

FOR_EVER = 2**62


def start():
    return rota.Job(identity("int64", ()), counter(), counter("spin", streams=False))


@pytest.fixture
def job():
    with start() as job:
        yield job


def test_attaching_and_signatures(job):
    with rota.Client(job.name) as client:
        model = client.model("count")
        assert model.inputs == (rota.Port("limit", "int64", ()),)
        assert [port.name for port in model.streams + model.outputs] == ["w.i", "y"]
        assert model(limit=70_000)["y"].item() == 70_000  # more than rota keeps unread
        with pytest.raises(rota.NotFoundError, match="did you mean 'count'"):
            client.model("cont")
        for inputs, named in [((1, 2), {}), ((1,), {"limit": 1}), ((), {"z": 1})]:
            with pytest.raises(TypeError):
                model(*inputs, **named)
        with pytest.raises(rota.FailedPreconditionError, match="'limit' has not been set"):
            model()
    with pytest.raises(rota.NotFoundError):
        rota.Client(job.name + "x")
    with pytest.raises(rota.AlreadyExistsError):
        rota.Job(identity(), name=job.name)


def test_an_input_filled_in_place_outlives_its_request_and_client():
    with rota.Job(identity()) as job:
        request = job.model().request()
        room = np.asarray(request.input("x", (100, 100)))
        for value in (1, 2):
            room[:] = value
            assert np.asarray(request.submit().result()["y"]).sum() == value * room.size
        with pytest.raises(TypeError, match="filled in place"):
            request.submit(room)
        with pytest.raises(ValueError, match="shape"):
            request.input("x", (1, 1))
    del request
    room += 1
    assert room.sum() == 3 * room.size


def test_futures(job):
    futures = {job.model("identity").submit(i): i for i in range(500)}
    futures[job.model("count").submit(1000)] = 1000
    for future in concurrent.futures.as_completed(futures, PATIENCE):
        assert future.result()["y"].item() == futures[future]
    unsubmitted = job.model("spin").request().future()
    assert isinstance(unsubmitted.exception(PATIENCE), rota.FailedPreconditionError)
    endless = job.model("spin").submit(FOR_EVER)
    assert endless.cancel()
    assert concurrent.futures.wait([endless], PATIENCE).done == {endless}
    late = job.model("spin").with_options(time_limit=0.01).submit(FOR_EVER)
    assert isinstance(late.exception(PATIENCE), rota.DeadlineExceededError)


def test_asyncio(job):
    async def collect(limit):
        return [value.item() async for _, value in job.model("count").start(limit)]

    async def main():
        outputs = await asyncio.gather(*(job.model("identity").submit(i) for i in range(100)))
        assert [each["y"].item() for each in outputs] == list(range(100))
        assert await asyncio.gather(collect(300), collect(0)) == [list(range(300)), []]
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(job.model("spin").submit(FOR_EVER), 0.02)
        silent = job.model("spin").start(FOR_EVER)
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(anext(silent), 0.02)
        asyncio.get_running_loop().call_later(0.01, silent.close)
        with pytest.raises(rota.FailedPreconditionError, match="request has been closed"):
            await anext(silent)
        with pytest.raises(rota.DeadlineExceededError):
            await anext(job.model("spin").with_options(time_limit=0.01).start(FOR_EVER))

    asyncio.run(main())


def test_streams_timeouts_and_cancelling(job):
    request = job.model("count").start(FOR_EVER)
    assert [e.tensor.item() for e in itertools.islice(request, 200)] == list(range(200))
    request.cancel()
    with pytest.raises(rota.CancelledError):
        list(request)
    with job.model("spin").start(FOR_EVER) as request:
        with pytest.raises(TimeoutError, match="still running"):
            request.result(0.01)
        assert not request.done()
    request = job.model("count").start(3)
    assert request.result()["y"] is request.result()["y"]
    assert len(list(request)) == 3


def test_threads_share_a_model_while_another_waits(job):
    model = job.model("identity")
    with concurrent.futures.ThreadPoolExecutor(5) as pool:
        blocked = pool.submit(job.model("spin"), FOR_EVER)
        assert list(pool.map(lambda i: model(i)["y"].item(), range(400))) == list(range(400))
        job.stop()
        assert isinstance(blocked.exception(PATIENCE), rota.Error)


def test_closing_a_client_ends_its_waits_and_futures(job):
    client = rota.Client(job.name)
    model = client.model("spin")
    future = model.submit(FOR_EVER)
    threading.Timer(0.05, client.close).start()
    for call in (lambda: model(FOR_EVER), lambda: future.result(PATIENCE), lambda: model(1)):
        with pytest.raises(rota.FailedPreconditionError, match="the client has been closed"):
            call()


def test_ctrl_c_ends_a_call_and_its_request(job):
    with pytest.raises(KeyboardInterrupt), ctrl_c_soon():
        job.model("spin")(FOR_EVER)
    assert job.model("identity")(1)["y"].item() == 1


def test_a_signal_handler_may_use_the_client(job):
    request = job.model("spin").start(FOR_EVER)

    def handle(*_):
        assert job.model("identity")(5)["y"].item() == 5
        request.cancel()

    with pytest.raises(rota.CancelledError), ctrl_c_soon():
        signal.signal(signal.SIGINT, handle)
        request.result()


def test_a_lost_worker_is_named_and_replaced(job):
    model = job.model("spin")
    future = model.submit(FOR_EVER)
    (worker,) = [pid for pid in descendants() if "CPU:0" in " ".join(command_line(pid))]
    os.kill(worker, signal.SIGKILL)
    with pytest.raises(rota.UnavailableError, match="CPU:0"):
        future.result(PATIENCE)
    model.wait_ready(PATIENCE)
    assert model(5)["y"].item() == 5


def test_a_forked_child_is_refused_and_disturbs_nothing(job):
    model = job.model("identity")
    future = job.model("spin").submit(FOR_EVER)

    def child():
        with pytest.raises(rota.FailedPreconditionError, match="before fork"):
            model(1)
        assert rota.Client(job.name).model("identity")(2)["y"].item() == 2
        job.stop()

    assert run_forked(child) == [0]
    assert model(3)["y"].item() == 3
    assert future.cancel()


@pytest.mark.parametrize("order", list(itertools.permutations(range(4))))
def test_things_can_be_dropped_in_any_order_and_leave_nothing(order):
    gc.collect()
    before = set(descendants())
    job = start()
    things = [job, job.model("count"), job.model("count").start(FOR_EVER)]
    things.append(things[2].next().tensor)
    del job
    for index in order:
        assert not things[1] or things[1](2)["y"].item() == 2
        assert not things[2] or things[2].next()
        assert things[3] is None or things[3].item() == 0
        things[index] = None
    assert set(descendants()) <= before


def test_python_exits_with_calls_under_way():
    script = f"""
import sys, threading
sys.path.insert(0, {os.path.dirname(__file__)!r})
import rota, support
job = rota.Job(support.counter(streams=False))
future = job.model().submit({FOR_EVER})
threading.Thread(target=job.model(), args=({FOR_EVER},), daemon=True).start()
print(*support.descendants())
"""
    ended = subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=PATIENCE)
    assert (ended.returncode, ended.stderr) == (0, b"")
    wait_until(lambda: not any(any(command_line(int(pid))) for pid in ended.stdout.split()))
