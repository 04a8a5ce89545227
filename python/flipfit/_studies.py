"""The command line's studies. Its options are their keywords, with _ for -: see `flipfit sweep --help`."""

import warnings
from collections.abc import Mapping
from contextlib import closing
from typing import Any

import pandas as pd
from typing_extensions import Unpack

from . import _cluster, _native
from ._data import Columns, as_input
from ._options import ReproduceOptions, SweepOptions, ThresholdOptions, VerifyOptions, words
from ._progress import progress_bar
from ._results import ReproduceResult, Result, VerifyResult, frame


def _warn(notes: list[str], depth: int) -> None:
    for note in notes:
        warnings.warn(note, stacklevel=depth)


def _inputs(data: Any, test: Any, label: str | None) -> tuple[list[str], Columns | None, Columns | None]:
    (data_words, data), (test_words, test) = as_input("data", data, label), as_input("test", test, label)
    return data_words + test_words, data, test


def _run(command: list[str], options: Mapping[str, Any], known: type, inputs: _cluster.Inputs, client: Any) -> Result:
    arguments = words(command, options, known)
    job = None if client is None else _cluster.Job(client, arguments, inputs)
    with closing(_native.Run(arguments, *inputs, job.backend if job else None)) as run:
        _warn(run.notes, 4)
        with progress_bar(options.get("quiet", False)) as progress:
            if job is None:
                run.complete(progress)
            else:
                job.complete(run, progress)
        results = run.finish()
    _warn(results.caveats(), 4)
    return Result(frame(results.summary()), frame(results.pairs()), results.figures)


def sweep(data: Any = None, *, test: Any = None, client: Any = None, **options: Unpack[SweepOptions]) -> Result:
    """Runs a Monte Carlo sweep over flip rates. With no arguments it is Figure 1 of Lee and Barber.

    `data` and `test` are each a file, a data frame, or a pair `(X, y)`. Without `data` the rows are synthetic.
    `client` is a Dask client whose workers then do the fitting.
    Bad input raises ValueError. With `out=`, an interrupted run goes on where it stopped.
    """
    named, data, test = _inputs(data, test, options.get("label"))
    return _run(["sweep", *named], options, SweepOptions, (data, test), client)


def threshold(*, client: Any = None, **options: Unpack[ThresholdOptions]) -> Result:
    """Finds the flip rate at which the logistic minimiser begins to exist, with a proof for every verdict."""
    return _run(["threshold"], options, ThresholdOptions, (None, None), client)


def verify(data: Any = None, *, test: Any = None, **options: Unpack[VerifyOptions]) -> VerifyResult:
    """Checks a backend, by default the GPU, against the float64 reference, on a sweep or on built-in shapes."""
    named, data, test = _inputs(data, test, options.get("label"))
    with progress_bar(options.get("quiet", False)) as progress:
        rows, passed, conclusion, notes, figures = _native.verify(
            words(["verify", *named], options, VerifyOptions), data, test, progress
        )
    _warn(notes + [conclusion] * (not passed), 3)
    return VerifyResult(frame(rows), pd.DataFrame(), figures, passed, conclusion)


def reproduce(name: str = "all", **options: Unpack[ReproduceOptions]) -> ReproduceResult:
    """Reproduces results of the two papers.

    The names are figure1, long-servedio, mease, uci, landscapes, counterexamples, limits and all.
    """
    with progress_bar(options.get("quiet", False)) as progress:
        claims, passed, figures, notes = _native.reproduce(
            words(["reproduce", name], options, ReproduceOptions), progress
        )
    _warn(notes, 3)
    return ReproduceResult(frame(claims), pd.DataFrame(), figures, passed)
