"""Spreads a run's trials over the workers of a Dask cluster. Only sums come back, and the client keeps the folder."""

import json
import threading
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeAlias

from . import _native
from ._data import Columns, aligned

Inputs: TypeAlias = tuple[Columns | None, Columns | None]

# Enough tasks that a lost worker costs little, and that the fast ones can take over from the slow.
TASKS_PER_THREAD = 8

_lock = threading.Lock()
_latest: dict[str, _native.Worker] = {}


def _open(arguments: list[str], inputs: Inputs) -> _native.Worker:
    data, test = (
        columns and [(name, values if isinstance(values, list) else aligned(values)) for name, values in columns]
        for columns in inputs
    )
    return _native.Worker(arguments, data, test)


def _worker(token: str, arguments: list[str], inputs: Inputs) -> _native.Worker:
    """A process opens its backend once for a run, not once for each task."""
    with _lock:
        if token not in _latest:
            _latest.clear()
            _latest[token] = _open(arguments, inputs)
        return _latest[token]


def _backend(arguments: list[str], inputs: Inputs) -> str:
    return _open(arguments, inputs).backend()


def _run(task: str, token: str, arguments: list[str], inputs: Inputs) -> str:
    return _worker(token, arguments, inputs).run(task)


class Job:
    def __init__(self, client: Any, arguments: list[str], inputs: Inputs) -> None:
        # Workers may not see the folder, so they are sent the spec that supplies the options which are not given.
        specs = (Path(word.removeprefix("--out="), "spec.json") for word in arguments if word.startswith("--out="))
        earlier = [path.read_text(encoding="utf-8") for path in specs if path.exists()]
        arguments = [word for word in arguments if not word.startswith("--out=")]
        arguments += [f"--earlier-run={text}" for text in earlier]
        keeps_fits = any(json.loads(text).get("keep") for text in earlier)
        if keeps_fits or any(word.startswith(("--keep=", "--export=")) for word in arguments):
            raise ValueError("keep= and export= do not work with client=: use shard= and `flipfit merge`")
        self.client = client
        # A task's result, unlike scattered data, is made again if the worker that held it dies.
        self.inputs = client.submit(lambda: inputs, pure=False)
        self.backend: str = client.submit(_backend, arguments, self.inputs, pure=False).result()
        self.arguments = [word for word in arguments if not word.startswith("--backend=")]
        self.arguments.append(f"--backend={self.backend}")
        # Dask already runs a task on each of a worker's threads.
        if self.backend != "gpu" and not any(word.startswith("--threads=") for word in arguments):
            self.arguments.append("--threads=1")

    def complete(self, run: _native.Run, progress: Callable[[float], None]) -> None:
        from distributed import as_completed

        tasks = run.tasks(TASKS_PER_THREAD * max(1, sum(self.client.nthreads().values())))
        token = uuid.uuid4().hex
        futures = [self.client.submit(_run, task, token, self.arguments, self.inputs, pure=False) for task in tasks]
        try:
            for count, (_, part) in enumerate(as_completed(futures, with_results=True, loop=self.client.loop), 1):
                run.add(part)
                progress(count / len(tasks))
        finally:
            self.client.cancel(futures)
