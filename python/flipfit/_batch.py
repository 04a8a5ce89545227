"""Many fits at once on your own arrays."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._data import aligned
from ._options import keywords
from ._progress import progress_bar

STATUSES = np.array(["converged", "separable", "quasi_separable", "unbounded", "unfinished", "invalid"])
NOT_A_LABEL = 2


@dataclass(frozen=True)
class BatchResult:
    """Each array has the shape of Y without its last axis, and `weights` then has one more, of length d.

    Only a fit whose status is "converged" has a minimiser. A separable or quasi-separable one has the weights that
    a tiny penalty gives, and the others have the last that the solver accepted.
    A fit whose X is not finite, or whose labels are not 0 and 1 or -1 and 1, is "invalid" and has NaN.
    """

    weights: NDArray[np.float64]
    intercept: NDArray[np.float64]
    status: NDArray[np.str_]
    objective: NDArray[np.float64]


def _unmasked(values: ArrayLike) -> NDArray[Any]:
    """A masked entry is missing, whatever lies under the mask."""
    masked = isinstance(values, np.ma.MaskedArray) and values.mask.any()
    return np.asarray(np.ma.asarray(values, dtype=float).filled(np.nan) if masked else values)


def _labels(y: NDArray[Any]) -> NDArray[np.int8]:
    if y.dtype in (np.int8, np.bool_):
        return np.ascontiguousarray(y).view(np.int8)
    with np.errstate(invalid="ignore"):
        labels = y.astype(np.int8, order="C")
    labels[labels != y] = NOT_A_LABEL
    return labels


def _row_weights(given: ArrayLike, for_each_trial: tuple[int, ...], for_each_fit: tuple[int, ...]) -> NDArray[Any]:
    weights = np.asarray(_unmasked(given), dtype=float)
    is_one_vector = weights.size == max(weights.shape, default=1) == for_each_fit[-1]
    if not is_one_vector and weights.shape not in (for_each_trial, for_each_fit):
        raise ValueError(f"row_weights must be (n,), (trials, n) or of Y's shape {for_each_fit}, not {weights.shape}")
    return aligned(weights).ravel()


def fit_batch(
    X: ArrayLike, Y: ArrayLike, *, row_weights: ArrayLike | None = None, quiet: bool = False, **options: Any
) -> BatchResult:
    """Fits a linear classifier to each label vector: for simulations, bootstraps and permutation tests.

    X is (n, d) with Y (fits, n), or X is (trials, n, d) with Y (trials, fits, n). A label is 1 or True for a
    positive, and 0, -1 or False for a negative. There is no intercept unless `intercept=True`.

    `row_weights` is (n,) for all fits, (trials, n) for each trial, or of Y's shape for each fit. The other keywords are
    these options of `flipfit fit`: `loss`, `l2`, `estimator`, `rho`, `class_weights`, the solver's and the hardware's.
    """
    x, y = _unmasked(X), _unmasked(Y)
    if x.dtype.kind not in "fiub" or y.dtype.kind not in "fiub":
        raise ValueError(f"X and Y must hold real numbers, not {x.dtype} and {y.dtype}")
    if (
        x.ndim not in (2, 3)
        or y.ndim not in (x.ndim - 1, x.ndim)
        or y.shape[-1] != x.shape[-2]
        or (x.ndim == 3 and len(y) != len(x))
    ):
        raise ValueError(
            f"X is (n, d) with Y (fits, n), or (trials, n, d) with (trials, fits, n), not {x.shape} with {y.shape}"
        )
    x = np.ascontiguousarray(x, dtype=np.float32 if x.dtype == np.float32 else np.float64)
    arguments = keywords({"intercept": False, **options})
    weights = None if row_weights is None else _row_weights(row_weights, x.shape[:-1], y.shape)
    with progress_bar(quiet) as progress:
        status, objective, found = _native.fit_batch(
            arguments, aligned(x).ravel(), _labels(y).ravel(), (x.shape[-2], x.shape[-1]), weights, progress
        )
    shape, found = y.shape[:-1], found.reshape(*y.shape[:-1], -1)
    return BatchResult(found[..., :-1], found[..., -1], STATUSES[status].reshape(shape), objective.reshape(shape))
