"""These run when FLIPFIT_DATA_DIR names a folder of the data sets in docs/papers.md."""

import os
from pathlib import Path

import flipfit
import numpy as np
import pandas as pd
import pytest

FOLDER = Path(os.environ.get("FLIPFIT_DATA_DIR", ""))
GOLDEN = pd.read_csv(Path(__file__).with_name("golden.csv"), comment="#")
pytestmark = pytest.mark.skipif("FLIPFIT_DATA_DIR" not in os.environ, reason="FLIPFIT_DATA_DIR is not set")


def splitmix64(count):
    z = 1 + np.arange(1, count + 1, dtype=np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> 30)) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> 27)) * np.uint64(0x94D049BB133111EB)
    return ((z ^ (z >> 31)) >> 11) / 2**53


@pytest.mark.parametrize("case", list(GOLDEN.itertuples()), ids=lambda case: f"{case.data}-{case.loss}-{case.rho}")
def test_golden_objectives(backend, case):
    """Every fifth row is left out, columns go to [0, 1], a penalised one is appended, and splitmix64 flips labels."""
    rows = pd.read_csv(FOLDER / f"{case.data}.csv")
    rows = rows[rows.index % 5 != 4]
    x, y = rows.drop(columns="y").to_numpy(float), rows.y.to_numpy() ^ (splitmix64(len(rows)) < case.rho)
    x = np.c_[(x - x.min(0)) / np.where(np.ptp(x, 0) > 0, np.ptp(x, 0), 1), np.ones(len(x))]
    options = dict(loss=case.loss, l2=case.l2, intercept=False, backend=backend)
    batched, exact = flipfit.fit_batch(x, y, **options).objective, flipfit.Classifier(**options).fit(x, y).objective_
    if case.loss in ("t-logistic", "tangent"):
        # Another path may end in another local minimum.
        assert batched <= case.objective + 1e-3
    else:
        assert batched == pytest.approx(case.objective, rel=1e-3 if case.loss == "hinge" else 1e-5)
        assert exact == pytest.approx(case.objective, abs=1e-6)


def test_the_tables_reproduce():
    result = flipfit.reproduce("uci", data_dir=FOLDER)
    assert result.passed and result.summary.agrees_with_recomputed.notna().sum() >= 60


@pytest.mark.parametrize(
    "name, loss, rho, trial", [("spambase", "logistic", 0.1, 78), ("splice_onehot", "squared-hinge", 0.4, 3)]
)
def test_weights_are_right_along_flat_directions(name, loss, rho, trial):
    options = dict(loss=loss, rho=rho, l2=[0, 0.001], first_trial=trial, trials=1, splits=10, backend="cpu")
    assert flipfit.verify(FOLDER / f"{name}.csv", **options).passed
