"""Calls of a stage that finish later, on an event loop with a thread of its own."""

import asyncio
import concurrent.futures
import functools
import sys
import threading
from collections.abc import Callable
from typing import Any

from rota import _rota
from rota._errors import CancelledError

_PATIENCE = 0.05  # seconds between looks at whether anybody still waits


def start(pending: Any, batch: _rota.Batch) -> Callable[[], Any]:
    """Wakes `batch` when the awaitable or future is done. Returns what gives its result then."""
    outcome = asyncio.run_coroutine_threadsafe(_watch(pending, batch), _event_loop())
    outcome.add_done_callback(lambda _: batch.wake())
    return lambda: _result(outcome.result())


def _result(task: asyncio.Future[Any]) -> Any:
    if task.cancelled():
        raise CancelledError("the stage's call has been cancelled")
    return task.result()


async def _watch(pending: Any, batch: _rota.Batch) -> asyncio.Future[Any]:
    is_future = isinstance(pending, concurrent.futures.Future)
    task = asyncio.wrap_future(pending) if is_future else asyncio.ensure_future(pending)
    while not task.done():
        await asyncio.wait([task], timeout=_PATIENCE)
        if not task.done() and batch.is_abandoned():
            task.cancel()
            await asyncio.wait([task])
    return task


def _run_for_ever(loop: asyncio.AbstractEventLoop) -> None:
    if torch := sys.modules.get("torch"):
        torch.set_grad_enabled(False)  # which holds for one thread
    while True:
        try:
            loop.run_forever()
        except (KeyboardInterrupt, SystemExit):  # a task has raised it, and holds it
            continue


@functools.cache
def _event_loop() -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    threading.Thread(target=_run_for_ever, args=(loop,), name="rota-stages", daemon=True).start()
    return loop
