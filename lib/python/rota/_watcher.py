"""The thread that waits for a client's requests on behalf of futures and asyncio."""

import os
import threading
from collections.abc import Callable

from rota import _rota
from rota._errors import Error

_IDLE_SECONDS = 1.0


class Watcher:
    """Calls back when a request may have news. The thread lasts only while it has work."""

    def __init__(self, client: _rota.Client) -> None:
        self._client = client
        self._callbacks: dict[int, list[Callable[[], object]]] = {}
        self._changed = threading.Condition()
        self._running = False
        self._process = os.getpid()

    def watch(self, request: _rota.Request, callback: Callable[[], object]) -> None:
        """Call `callback` once, when the request has a value, finishes or is closed, or sooner."""
        with self._changed:
            request.watch()
            self._callbacks.setdefault(id(request), []).append(callback)
            if not self._running:
                threading.Thread(target=self._run, name="rota watcher", daemon=True).start()
                self._running = True
            self._changed.notify()

    def wake(self, request: _rota.Request) -> None:
        """Call back now for a request that has been closed, which rota will not report."""
        # In a forked child, a thread that is not there may hold the lock.
        if self._callbacks and self._process == os.getpid():
            self._call_back([id(request)])

    def _call_back(self, tags: list[int] | None) -> None:
        with self._changed:
            due = [self._callbacks.pop(tag, []) for tag in tags or list(self._callbacks)]
        for callbacks in due:
            for callback in callbacks:
                callback()

    def _has_work(self) -> bool:
        with self._changed:
            self._running = bool(self._changed.wait_for(lambda: self._callbacks, _IDLE_SECONDS))
            return self._running

    def _run(self) -> None:
        while self._has_work():
            try:
                tags = [self._client.wait_any()]
            except Error:  # The client, or every watched request, has been closed.
                tags = None
            self._call_back(tags)
