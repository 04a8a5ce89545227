"""A progress bar, on terminals and in notebooks, for jobs that take a while."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

DELAY_SECONDS = 0.5


@contextmanager
def progress_bar(quiet: bool) -> Iterator[Callable[[float], None]]:
    """Yields a function that takes the share of the work that is done."""
    shown = not quiet and ("ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty()))
    started = time.monotonic()
    bar: Any = None

    def update(done: float) -> None:
        nonlocal bar
        if bar is None and shown and time.monotonic() - started > DELAY_SECONDS:
            from tqdm.auto import tqdm

            layout = "{bar} {percentage:3.0f}%  {remaining} left"
            bar = stack.enter_context(tqdm(total=1.0, initial=min(done, 1.0), leave=False, bar_format=layout))
        if bar is not None:
            bar.update(min(done, 1.0) - bar.n)

    with ExitStack() as stack:
        yield update
