"""The scorer of a fit without a unique minimiser, recomputed from the rule in docs/sweep.md, and weights as copies."""

import flipfit
import numpy as np
import pandas as pd
import pytest
from oracles import least_hinge, separable_rows
from scipy.optimize import LinearConstraint, minimize
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC
from tables import LOSSES, draw

pytestmark = pytest.mark.filterwarnings("ignore")


def lower_median(values, weights):
    return np.quantile(values, 0.5, weights=weights, method="inverted_cdf")


def spread(column, weights):
    distances = np.abs(column - lower_median(column, weights))
    return lower_median(distances[distances > 0], weights[distances > 0]) if distances.any() else 1


def standardised(table):
    weights = np.ones(len(table.y)) if table.weights is None else table.weights
    spreads = np.array([spread(column, weights) for column in table.x.T])
    return (table.x - np.average(table.x, 0, weights)) / spreads, spreads, weights


def fit(table, backend, **options):
    return flipfit.fit_batch(table.x, table.y, row_weights=table.weights, intercept=True, backend=backend, **options)


def test_a_separated_fit_is_the_one_under_a_tiny_penalty(backend):
    statuses = []
    for table in map(draw, range(40)):
        z, spreads, weights = standardised(table)
        fits = [fit(table, backend, tol=tol) for tol in (1e-2, 1e-5)]
        if fits[0].status == "converged":
            continue
        for penalty in (1e-6, 1e-8, 1e-10):
            model = LogisticRegression(C=1 / penalty / weights.sum(), tol=1e-14, solver="newton-cholesky", max_iter=500)
            if (model.fit(z, table.y, weights).predict(z) == table.y)[
                separable_rows(np.c_[z, np.ones(len(z))], table.y)
            ].all():
                break
        for found in fits:
            np.testing.assert_allclose(found.weights * spreads, model.coef_[0], rtol=1e-4, atol=1e-4)
            statuses.append(str(found.status))
    assert statuses.count("separable") >= 10 and statuses.count("quasi_separable") >= 10


def test_of_many_hinge_minimisers_the_shortest_is_taken(backend):
    checked = 0
    for table in (table for table in map(draw, range(60)) if len(table.y) <= 60):
        (z, spreads, weights), n, d = standardised(table), *table.x.shape
        signed = np.where(table.y[:, None], 1, -1) * np.c_[z, np.ones(n)]
        least = least_hinge(np.c_[z, np.ones(n)], table.y, weights)
        # The variables are the coefficients, the intercept and each row's loss.
        rows = np.block([[signed, np.eye(n)], [np.zeros(d + 1), -weights / weights.sum()]])
        shortest = minimize(
            lambda v, d=d: (v[:d] @ v[:d] / 2, np.r_[v[:d], np.zeros(len(v) - d)]),
            np.r_[np.zeros(d + 1), np.ones(n)],
            jac=True,
            method="SLSQP",
            bounds=[(None, None)] * (d + 1) + [(0, None)] * n,
            constraints=LinearConstraint(rows, np.r_[np.ones(n), -least - 1e-11]),
            options=dict(ftol=1e-13, maxiter=1000),
        )
        if shortest.success:
            found, checked = fit(table, backend, loss="hinge"), checked + 1
            np.testing.assert_allclose(
                z @ (found.weights * spreads), z @ shortest.x[:d], atol=1e-4 * (1 + shortest.fun)
            )
    assert checked >= 10


@pytest.mark.parametrize("loss", ["logistic", "t-logistic", "hinge", "squared-hinge"])
def test_a_long_tail_does_not_spoil_the_scorer(backend, loss):
    random = np.random.default_rng(0)
    x = random.normal(size=(1200, 3))
    y, tailed, planted = x[:, 0] > 0, np.c_[np.exp(3 * x[:, 0]), x[:, 1:]], x.copy()
    planted[y.argmax(), 0] = 999_999
    for x in (tailed, planted):
        model = flipfit.Classifier(loss, backend=backend).fit(x[:200], y[:200])
        assert model.score(x[:200], y[:200]) == 1 and model.score(x[200:], y[200:]) > 0.97


def test_a_free_intercept_is_the_middle_of_its_range(backend):
    x, y = np.random.default_rng(0).lognormal(size=(40, 3)), np.arange(40) % 2
    found = flipfit.fit_batch(x, y, loss="hinge", l2=10, intercept=True, backend=backend)
    assert found.intercept == pytest.approx(SVC(C=1 / 400, kernel="linear", tol=1e-9).fit(x, y).intercept_[0], abs=1e-6)


@pytest.mark.parametrize("intercept, l2", [(False, 0), (True, 0), (True, 1e-6)])
def test_a_wide_square_fit_is_the_least_norm_interpolant(backend, intercept, l2, tmp_path):
    options = dict(loss="square", l2=l2, n=10, d=500, rho=0.1, intercept=intercept, backend=backend)
    summary = flipfit.sweep(trials=20, **options).summary
    assert (summary.costless[0], summary.scored[0], summary.conditional[0]) == (0, 20, False)
    flipfit.sweep(trials=1, keep="weights", out=tmp_path, export=tmp_path / "rows.csv", **options)
    rows, weights = pd.read_csv(tmp_path / "rows.csv"), pd.read_parquet(tmp_path / "fits").weights[0]
    x, y = rows.filter(like="x").to_numpy(), 2.0 * rows["y_at_0.1"].to_numpy() - 1
    least_norm = np.linalg.lstsq(x - intercept * x.mean(0), y - intercept * y.mean(), rcond=1e-10)[0]
    np.testing.assert_allclose(weights[:500], least_norm, atol=1e-6)


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("scale", ["standard", "minmax"])
def test_a_row_of_weight_k_is_k_copies(seed, scale):
    table = draw(seed)
    frame = table.frame.assign(count=np.random.default_rng(seed).integers(0, 4, len(table.y)))
    copies = frame.loc[frame.index.repeat(frame["count"])].drop(columns="count")
    options = dict(rho=0, trials=1, scale=scale, threshold="tuned", class_weights="balanced", backend="reference")
    convex = [loss for loss in LOSSES if loss not in ("t-logistic", "tangent")]
    for model in (dict(loss=convex, l2=[0, 0.01], tol=1e-9), dict(kernel="rbf", l2=1)):
        weighted = flipfit.sweep(frame, test=frame, weight_column="count", **options, **model).summary
        repeated = flipfit.sweep(copies, test=copies, **options, **model).summary
        columns = ["converged", "separable", "risk", "error", "balanced_error", "auc", "norm"]
        pd.testing.assert_frame_equal(weighted[columns], repeated[columns], atol=1e-5)


def test_refitting_an_export_gives_the_kept_weights(data, tmp_path):
    x, y = data
    frame = pd.DataFrame(x, columns=["y", "y_at_0.1", "weight", "intercept"]).assign(
        outcome=y, w=1 + np.arange(300) % 3
    )
    options = dict(label="outcome", weight_column="w", clean_fraction=0.3, noisy_weight=0.5, l2=0.1, rho=0.1, trials=1)
    for _ in range(2):
        flipfit.sweep(frame, keep="weights", out=tmp_path / "run", export=tmp_path / "rows.csv", **options)
    rows = pd.read_csv(tmp_path / "rows.csv")
    assert list(rows) == [*frame.columns[:4], "y_", "y_at_0.1_", "weight_"]
    x, weights = rows.iloc[:, :4].to_numpy(), rows.weight_.to_numpy()
    deviations = np.sqrt(np.cov(x.T, aweights=weights, ddof=0).diagonal())
    model = LogisticRegression(C=10 / weights.sum(), tol=1e-12, solver="newton-cholesky")
    model.fit(x / deviations, rows["y_at_0.1_"], weights)
    kept = pd.read_parquet(tmp_path / "run" / "fits").weights[0]
    np.testing.assert_allclose(kept, np.r_[model.coef_[0] / deviations, model.intercept_], rtol=1e-3, atol=1e-5)
    with pytest.raises(ValueError, match="rho_negative"):
        flipfit.sweep(n=50, trials=1, rho=0.1, rho_negative=[0.1, 0.2], independent=True, export=tmp_path / "b.csv")
