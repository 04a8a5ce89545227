"""The command line's studies. Its options are their keywords, with _ for -."""

import warnings
from contextlib import closing
from typing import Any

import pandas as pd

from . import _cluster, _native
from ._data import Inputs, as_inputs
from ._options import keywords, lists_options
from ._progress import progress_bar
from ._results import ReproduceResult, Result, VerifyResult, frame


def _warn(notes: list[str], depth: int) -> None:
    for note in notes:
        warnings.warn(note, stacklevel=depth)


def _run(job: _native.Job, inputs: Inputs, client: Any, quiet: bool) -> Result:
    cluster = None if client is None else _cluster.Cluster(client, job, inputs)
    with closing(job.start(cluster.backend if cluster else None)) as run:
        _warn(run.notes, 4)
        with progress_bar(quiet) as progress:
            if cluster is None:
                run.complete(progress)
            else:
                cluster.complete(run, progress)
        results = run.finish()
    _warn(results.caveats(), 4)
    return Result(frame(results.summary()), frame(results.pairs()), results.figures)


@lists_options
def sweep(data: Any = None, *, test: Any = None, client: Any = None, quiet: bool = False, **options: Any) -> Result:
    """Runs a Monte Carlo sweep over flip rates. With no arguments it is Figure 1 of Lee and Barber.

    `data` and `test` are each a file, a data frame, or a pair `(X, y)`. Without `data` the rows are synthetic.
    `client` is a Dask client whose workers then do the fitting.
    Bad input raises ValueError. With `out=`, an interrupted run goes on where it stopped.
    """
    paths, inputs = as_inputs(data, test, options.get("label"))
    return _run(_native.Job.sweep(keywords(options | paths), *inputs), inputs, client, quiet)


@lists_options
def threshold(*, client: Any = None, quiet: bool = False, **options: Any) -> Result:
    """Finds the flip rate at which the logistic minimiser begins to exist, with a proof for every verdict."""
    return _run(_native.Job.threshold(keywords(options)), (None, None), client, quiet)


@lists_options
def verify(data: Any = None, *, test: Any = None, quiet: bool = False, **options: Any) -> VerifyResult:
    """Checks a backend, by default the GPU, against the float64 reference, on a sweep or on built-in shapes."""
    paths, inputs = as_inputs(data, test, options.get("label"))
    with progress_bar(quiet) as progress:
        rows, passed, conclusion, notes, figures = _native.verify(keywords(options | paths), *inputs, progress)
    _warn(notes + [conclusion] * (not passed), 3)
    return VerifyResult(frame(rows), pd.DataFrame(), figures, passed, conclusion)


@lists_options
def reproduce(name: str = "all", *, quiet: bool = False, **options: Any) -> ReproduceResult:
    """Reproduces results of the two papers.

    The names are figure1, long-servedio, mease, uci, landscapes, counterexamples, limits and all.
    """
    with progress_bar(quiet) as progress:
        claims, passed, figures, notes = _native.reproduce(name, keywords(options), progress)
    _warn(notes, 3)
    return ReproduceResult(frame(claims), pd.DataFrame(), figures, passed)
