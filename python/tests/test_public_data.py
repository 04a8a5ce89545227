"""These run when FLIPFIT_DATA_DIR names a folder of the data sets in docs/papers.md."""

import os
from pathlib import Path

import flipfit
import pandas as pd
import pytest
from test_stand_ins import assert_objective, files, golden

FOLDER = Path(os.environ.get("FLIPFIT_DATA_DIR", ""))
GOLDEN = pd.read_csv(Path(__file__).with_name("golden.csv"), comment="#")
pytestmark = pytest.mark.skipif("FLIPFIT_DATA_DIR" not in os.environ, reason="FLIPFIT_DATA_DIR is not set")


@pytest.mark.parametrize("case", list(GOLDEN.itertuples()), ids=lambda case: f"{case.data}-{case.loss}-{case.rho}")
def test_golden_objectives(backend, case):
    x, y = golden.training_rows(*files.read_data(FOLDER, case.data), case.rho)
    assert_objective(x, y, case.loss, case.l2, backend, case.objective)


def test_the_tables_reproduce():
    result = flipfit.reproduce("uci", data_dir=FOLDER)
    assert result.passed and result.summary.agrees_with_recomputed.notna().sum() >= 60


@pytest.mark.parametrize(
    "name, loss, rho, trial", [("spambase", "logistic", 0.1, 78), ("splice_onehot", "squared-hinge", 0.4, 3)]
)
def test_weights_are_right_along_flat_directions(name, loss, rho, trial):
    options = dict(loss=loss, rho=rho, l2=[0, 0.001], first_trial=trial, trials=1, splits=10, backend="cpu")
    assert flipfit.verify(FOLDER / f"{name}.csv", **options).passed
