"""The checks of test_public_data.py, on generated tables. Expected values come from the solvers in tests/reference."""

import sys
from pathlib import Path

import flipfit
import numpy as np
import pandas as pd
import pytest
import stand_ins

sys.path.append(str(Path(__file__).resolve().parents[2] / "tests" / "reference"))
import files
import golden
import held_out
import losses
import solvers


def assert_objective(x, y, loss, l2, backend, expected):
    options = dict(loss=loss, l2=l2, intercept=False, backend=backend)
    batched = flipfit.fit_batch(x, y[None], **options).objective[0]
    exact = flipfit.Classifier(**options).fit(x, y).objective_
    if loss in ("t-logistic", "tangent"):
        # Another path may end in another local minimum.
        assert batched <= expected + 1e-3
    else:
        assert batched == pytest.approx(expected, rel=1e-3 if loss == "hinge" else 1e-5)
        assert exact == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("loss", [*losses.TABLE_LOSSES, "squared-hinge"])
@pytest.mark.parametrize(
    "table, rho",
    [(stand_ins.iris, 0.1), (stand_ins.ionosphere, 0.1), (stand_ins.car_onehot, 0.1), (stand_ins.usps_0_vs_7, 0.3)],
)
def test_objectives(backend, table, rho, loss):
    x, y = golden.training_rows(*table(np.random.default_rng(0), 200), rho)
    assert_objective(x, y, loss, golden.penalty(loss), backend, golden.least_objective(loss, x, y))


@pytest.mark.parametrize(
    "table, loss, l2",
    [
        (stand_ins.spambase, "logistic", 0),
        (stand_ins.splice_onehot, "logistic", 1e-9),
        (stand_ins.splice_onehot, "squared-hinge", 1e-5),
    ],
)
def test_weights_are_right_along_flat_directions(backend, table, loss, l2):
    """A row far on its own side adds no curvature, so a small gradient says little about an outlier's weight."""
    random = np.random.default_rng(0)
    x, y = table(random, 400)
    x = np.c_[(x - x.mean(0)) / x.std(0), np.ones(len(x))]
    labels = np.where(random.random((12, len(y))) < 0.1, -y, y)
    expected = np.array([solvers.minimiser(loss, flipped[:, None] * x, l2) for flipped in labels])
    found = flipfit.fit_batch(x, labels, loss=loss, l2=l2, backend=backend)
    assert (found.status == "converged").all()
    # This is the tolerance of `flipfit verify`.
    assert (np.linalg.norm(found.weights - expected, axis=1) / np.linalg.norm(expected, axis=1)).max() < 1e-2


@pytest.fixture(scope="module")
def reproduced(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    for table in stand_ins.TABLES:
        stand_ins.write(folder / f"{table.__name__}.csv", *table(np.random.default_rng(0), 200))
    return folder, flipfit.reproduce("uci", data_dir=folder, trials=20, backend="cpu")


def test_every_cell_is_reported_and_other_data_do_not_pass_for_the_papers(reproduced):
    _, result = reproduced
    assert result.summary.groupby("item").flipfit.count().to_dict() == {f"Table {k}": 72 for k in range(6, 13)}
    assert not result.passed


@pytest.mark.parametrize("number, table", list(enumerate(stand_ins.TABLES, 6)))
def test_the_tables_follow_the_protocol(reproduced, number, table):
    (folder, result), random = reproduced, np.random.default_rng(0)
    splits = held_out.data_splits(*files.read_data(folder, table.__name__), table is stand_ins.spambase, random)
    # These losses are quick to fit. The unhinged one also shows how the columns were scaled.
    cells = held_out.table(splits, 1, 1, random, ["hinge", "square", "unhinged"])
    expected = pd.DataFrame(cells, columns=["case", "quantity", "mean", "error"])
    both = expected.merge(result.summary[result.summary["item"] == f"Table {number}"], on=["case", "quantity"])
    # The splits and flips differ, so this is the rule by which `reproduce` compares Monte Carlo means.
    agrees = (both.flipfit - both["mean"]).abs() <= 0.005 + 4 * np.hypot(both.standard_error, both.error)
    assert len(both) == 36 and agrees.all(), both[~agrees].to_string()
