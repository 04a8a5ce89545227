"""van Rooyen et al.'s Tables 5 to 12: fits to flipped labels, scored on clean held-out rows.

There is an intercept and no penalty, and the threshold is tuned on the flipped training labels.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from losses import TABLE_LOSSES, TABLE_RATES, Array
from scipy.stats import rankdata, sem
from solvers import hinge, lbfgs

SPLITS = 20


class Split(NamedTuple):
    x: Array
    y: Array
    test_x: Array
    test_y: Array


def mease_splits(uniform: bool, random: np.random.Generator) -> Iterator[Split]:
    for _ in range(SPLITS):
        x = random.random((1000, 20)) if uniform else random.normal(size=(1000, 20))
        y = np.where(x[:, :5].sum(1) > 2.5, 1.0, -1.0)
        yield Split(x[:800], y[:800], x[800:], y[800:])


def data_splits(x: Array, y: Array, min_max: bool, random: np.random.Generator) -> Iterator[Split]:
    """Each holds out a fifth of each class. Scaling is fitted on the training rows."""
    for _ in range(SPLITS):
        test = np.zeros(len(y), bool)
        for rows in (np.flatnonzero(y < 0), np.flatnonzero(y > 0)):
            test[random.choice(rows, round(len(rows) / 5), replace=False)] = True
        low, span = x[~test].min(0), np.ptp(x[~test], 0)
        scaled = (x - low) / np.where(span > 0, span, 1) if min_max else x
        yield Split(scaled[~test], y[~test], scaled[test], y[test])


def whitening(x: Array) -> Array:
    """A basis in which x has orthogonal columns of unit mean square. Dependent directions are dropped."""
    _, values, vectors = np.linalg.svd(x / np.sqrt(len(x)), full_matrices=False)
    kept = values > 1e-10 * values[0]
    return vectors[kept].T / values[kept]


def fit(loss: str, x: Array, y: Array, basis: Array, white: Array) -> Array:
    if loss == "unhinged":
        return y @ x / len(y)
    if loss == "square":
        return basis @ (y @ white) / len(y)
    return hinge(y[:, None] * x) if loss == "hinge" else basis @ lbfgs(loss, y[:, None] * white)


def tuned_threshold(scores: Array, y: Array) -> float:
    """The most accurate: midway between two scores, and the lowest of equals."""
    levels, level_of_row = np.unique(scores, return_inverse=True)
    # Raising the threshold past a row adds an error if the row is positive, and removes one if not.
    added_errors = np.r_[0, np.cumsum(np.bincount(level_of_row, weights=y))]
    return np.r_[-np.inf, (levels[:-1] + levels[1:]) / 2, np.inf][added_errors.argmin()]


def auc(scores: Array, y: Array) -> float:
    """The Mann-Whitney statistic, in which ties count half."""
    return (rankdata(scores)[y > 0].mean() - (np.sum(y > 0) + 1) / 2) / np.sum(y < 0)


def table(
    splits: Iterable[Split],
    trials: int,
    hinge_trials: int,
    random: np.random.Generator,
    losses: Sequence[str] = TABLE_LOSSES,
) -> Iterator[tuple[str, str, float, float]]:
    """Yields (case, quantity, mean, standard error). The trials are per split, and redraw only the flips."""
    split_means = defaultdict(list)
    for split in splits:
        x, test_x = (np.c_[rows, np.ones(len(rows))] for rows in (split.x, split.test_x))
        basis = whitening(x)
        white = x @ basis
        for rho in TABLE_RATES:
            labels = np.where(random.random((trials if rho > 0 else 1, len(x))) < rho, -split.y, split.y)
            for loss in losses:
                results = []
                for y in labels[:hinge_trials] if loss == "hinge" else labels:
                    w = fit(loss, x, y, basis, white)
                    # The hinge's scores are often tied, or even constant. Rounding error must not rank them.
                    scores, test_scores = (x @ w).round(9), (test_x @ w).round(9)
                    error = np.mean((test_scores > tuned_threshold(scores, y)) != (split.test_y > 0))
                    results.append([error, 1 - auc(test_scores, split.test_y)])
                split_means[f"{loss} rho {rho:g}"].append(np.mean(results, axis=0))
    # The trials of one split are correlated, so the standard error is that of the splits' means.
    for case, means in split_means.items():
        for quantity, values in zip(("error", "1 - AUC"), np.transpose(means), strict=True):
            yield case, quantity, values.mean(), sem(values)
