"""Every loss and estimator on random tables, against the reference backend and against linear programs.

FLIPFIT_CAMPAIGN=0:5000 takes the tables of those seeds instead. The GPU gets every tenth.
"""

import json
import os

import flipfit
import numpy as np
import pandas as pd
import pytest
from flipfit import _native
from oracles import has_minimiser, is_separable, least_hinge
from tables import ESTIMATORS, LOSSES, draw

SEEDS = range(*map(int, os.environ.get("FLIPFIT_CAMPAIGN", "0:40").split(":")))
RHO = 0.15
AT_ZERO = {"logistic": np.log(2), "hinge": 1, "squared-hinge": 1, "square": 1}
# Scores within this share of the largest are tied.
TIED = 2e-3

pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.fixture(params=SEEDS)
def table(request, backend):
    if backend == "gpu" and request.param % 10:
        pytest.skip("the GPU takes every tenth table")
    return draw(request.param)


def with_ones(table):
    """With columns of one size too, which changes no linear program's answer."""
    x = table.x / np.where(table.x.any(0), np.abs(table.x).max(0), 1)
    return np.c_[x, np.ones(len(x))] if table.intercept else x


def status_by_linear_programs(x, y):
    return "converged" if has_minimiser(x, y) else "separable" if is_separable(x, y) else "quasi_separable"


def mean_weight(table, y, rho):
    """Of a row's two sides, under the plain or the smoothed estimator."""
    shares = np.bincount(y, table.weights, 2) / (len(y) if table.weights is None else table.weights.sum())
    classes = {None: [1, 1], "1,3": [1, 3], "balanced": 0.5 / shares}[table.class_weights]
    return (1 - rho) * shares @ classes + rho * shares[::-1] @ classes


def is_scored(status, loss):
    return ~np.isin(status, ["unbounded", "unfinished"]) | (loss == "unhinged")


def scores_and_ties(x, expected, found):
    """Asserts that two sets of weights score alike, and returns the share of rows that are tied with zero."""
    expected, found = (weights @ np.c_[x, np.ones(len(x))].T for weights in (expected, found))
    tolerance = TIED * np.abs(expected).max(initial=0) + 1e-6
    assert np.abs(found - expected).max(initial=0) <= 5 * tolerance
    return np.abs(expected) <= np.abs(found - expected) + 1e-5


def test_sweep(table, backend, tmp_path):
    frame, test = table.frame, table.frame.iloc[::3]
    options = dict(loss=LOSSES, estimator=ESTIMATORS, rho=[0, RHO], trials=2, keep="weights", **table.options)
    options["weight_column"] = None if table.weights is None else "count"
    train = frame.drop(test.index)
    if train.y.nunique() < 2:
        train = frame
    for name in (backend, "reference"):
        flipfit.sweep(train, test=test, backend=name, out=tmp_path / name, **options)
    found, expected = (pd.read_parquet(tmp_path / name / "fits") for name in (backend, "reference"))
    assert list(found.status) == list(expected.status)

    x, masses = test.filter(like="x").to_numpy(), test.get("count", pd.Series(1, test.index)).to_numpy()
    scored = is_scored(found.status, found.loss)
    for ours, theirs in zip(found[scored].itertuples(), expected[scored].itertuples(), strict=True):
        tied = scores_and_ties(x, theirs.weights, ours.weights)
        assert abs(ours.error - theirs.error) <= np.average(tied, weights=masses) + 1e-12, (ours.loss, ours.estimator)


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_fit_batch(table, backend, estimator):
    flips = np.random.default_rng(0).random((3, len(table.y))) < [[0], [0.02], [RHO]]
    labels, x = table.y ^ flips, with_ones(table)
    options = dict(estimator=estimator, rho=0 if estimator == "plain" else RHO, row_weights=table.weights)
    for loss in LOSSES:
        found, expected = (
            flipfit.fit_batch(table.x, labels, loss=loss, backend=name, **options, **table.options)
            for name in (backend, "reference")
        )
        assert list(found.status) == list(expected.status), loss
        for fit in np.flatnonzero(is_scored(found.status, loss)):
            scores_and_ties(table.x, *(np.r_[fits.weights[fit], fits.intercept[fit]] for fits in (expected, found)))
        separated = (found.status == "separable") & (estimator == "plain")
        assert ((found.weights @ table.x.T + found.intercept[:, None] > 0) == labels)[separated].all(), loss
        if estimator == "corrected":
            continue
        if loss in AT_ZERO:
            assert "unfinished" not in found.status, loss
            at_zero = [AT_ZERO[loss] * mean_weight(table, y, options["rho"]) for y in labels]
            assert (found.objective <= np.add(at_zero, 1e-6)).all(), loss
        if estimator == "plain" and table.l2 == 0 and loss in ("logistic", "t-logistic"):
            decided = found.status != "unfinished"
            assert list(found.status[decided]) == [status_by_linear_programs(x, y) for y in labels[decided]], loss
        if (estimator, table.l2, loss, table.class_weights) == ("plain", 0, "hinge", None):
            least = [least_hinge(x, y, table.weights) for y in labels]
            np.testing.assert_allclose(found.objective, least, atol=1e-7)


def test_fit(table, backend, tmp_path, capfd):
    table.frame.to_csv(tmp_path / "table.csv", index=False)
    words = ["flipfit", "fit", str(tmp_path / "table.csv"), "--format=json", f"--l2={table.l2}"]
    words += ["--no-intercept"] * (not table.intercept) + ["--weight-column=count"] * (table.weights is not None)
    words += [f"--class-weights={table.class_weights or '1,1'}"]
    for loss in LOSSES:
        for estimator in ESTIMATORS:
            reports = []
            for name in (backend, "reference"):
                rho = 0 if estimator == "plain" else RHO
                _native.main(
                    [*words, f"--loss={loss}", f"--estimator={estimator}", f"--rho={rho}", f"--backend={name}"]
                )
                reports.append(json.loads(capfd.readouterr().out))
            found, expected = reports
            assert (found["status"], found["diverging"]) == (expected["status"], expected["diverging"])
            for field in ("objective", "train_error", "train_auc") if is_scored(found["status"], loss) else ():
                near = None if expected[field] is None else pytest.approx(expected[field], rel=1e-12, abs=1e-7)
                assert found[field] == near, (loss, estimator, field)
