"""Spreads a run's trials over the workers of a Dask cluster. Only sums come back, and the client keeps the folder."""

import queue
import threading
import uuid
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from . import _native
from ._data import Inputs, aligned

# Enough tasks that a lost worker costs little, and that the fast ones can take over from the slow.
TASKS_PER_THREAD = 8
# For each thread: one that runs, and one that waits for it.
TASKS_IN_FLIGHT = 2

_lock = threading.Lock()
_latest: dict[str, _native.Worker] = {}


def _open(request: str, inputs: Inputs) -> _native.Worker:
    data, test = (
        columns and [(name, values if isinstance(values, list) else aligned(values)) for name, values in columns]
        for columns in inputs
    )
    return _native.Worker(request, data, test)


def _worker(token: str, request: str, inputs: Inputs) -> _native.Worker:
    """A process opens its backend once for a run, not once for each task."""
    with _lock:
        if token not in _latest:
            _latest.clear()
            _latest[token] = _open(request, inputs)
        return _latest[token]


def _backend(request: str, inputs: Inputs) -> str:
    return _open(request, inputs).backend()


def _run(trials: str, token: str, request: str, inputs: Inputs) -> str:
    return _worker(token, request, inputs).run(trials)


class Cluster:
    def __init__(self, client: Any, job: _native.Job, inputs: Inputs) -> None:
        request = job.request(None)
        self.client = client
        # A task's result, unlike scattered data, is made again if the worker that held it dies.
        self.inputs = client.submit(lambda: inputs, pure=False)
        self.backend: str = client.submit(_backend, request, self.inputs, pure=False).result()
        self.request = job.request(self.backend)

    def complete(self, run: _native.Run, progress: Callable[[float], None]) -> None:
        token, done = uuid.uuid4().hex, 0.0
        shares: dict[Any, float] = {}
        finished: queue.SimpleQueue[Any] = queue.SimpleQueue()
        try:
            while True:
                # Workers are counted afresh, so that those that join get work, in pieces that suit their number.
                threads = max(1, sum(self.client.nthreads().values()))
                while len(shares) < TASKS_IN_FLIGHT * threads and (piece := run.next_range(TASKS_PER_THREAD * threads)):
                    future = self.client.submit(_run, piece[0], token, self.request, self.inputs, pure=False)
                    shares[future] = piece[1]
                    future.add_done_callback(finished.put)
                if not shares:
                    return
                with suppress(queue.Empty):
                    future = finished.get(timeout=1)
                    run.add(future.result())
                    done += shares.pop(future)
                    progress(done)
        finally:
            self.client.cancel(list(shares))
