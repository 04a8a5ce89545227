"""Verdicts and hinge objectives, fit by fit, against linear programs."""

from functools import cache

import flipfit
import numpy as np
import pandas as pd
import pytest
from oracles import has_minimiser, least_hinge

# n, d, rates and trials: 2,128 fits, of which 528 have d = 100.
NEAR_THE_THRESHOLD = [
    (400, 100, "log:0.025:0.08:16", 33),
    (250, 25, "log:0.002:0.02:16", 50),
    (60, 2, "log:0.004:0.06:16", 50),
]


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    @cache
    def trial(number, **options):
        path = tmp_path_factory.mktemp("trial") / "rows.csv"
        flipfit.sweep(first_trial=number, trials=1, export=path, **options)
        rows = pd.read_csv(path)
        labels = {float(name.removeprefix("y_at_")): rows[name] for name in rows if name.startswith("y_at_")}
        return rows.filter(regex="^x").to_numpy(), {0.0: rows.y, **labels}

    return trial


@pytest.fixture(scope="module")
def verdicts(exported):
    found = []
    for n, d, rho, trials in NEAR_THE_THRESHOLD:
        for trial in range(trials):
            x, labels = exported(trial, n=n, d=d, rho=rho, signal="x1", labels="sign")
            found += [(n, trial, rate, has_minimiser(x, y)) for rate, y in labels.items() if rate > 0]
    return pd.DataFrame(found, columns=["n", "trial", "rho", "exists"])


def test_no_verdict_differs_from_a_linear_programs(backend, verdicts, tmp_path):
    for n, d, rho, trials in NEAR_THE_THRESHOLD:
        flipfit.threshold(n=n, d=d, rho=rho, trials=trials, backend=backend, keep="fits", out=tmp_path / str(n))
    fits = pd.concat(pd.read_parquet(folder / "fits") for folder in tmp_path.iterdir()).merge(verdicts)
    assert len(fits) >= 2000 and (fits.d >= 100).sum() >= 500 and 0.2 < fits.exists.mean() < 0.8
    assert (fits.status == np.where(fits.exists, "converged", "separable")).all()


@pytest.mark.parametrize("model", [dict(n=300, d=20), dict(source="mease", n=300, test_size=10, splits=2)])
def test_hinge_objectives_in_a_sweep_are_near_the_optimum(backend, exported, model, tmp_path):
    options = dict(rho="0,0.02,0.1,0.4", intercept=True, **model)
    flipfit.sweep(loss="hinge", trials=8, backend=backend, keep="weights", out=tmp_path, **options)
    for fit in pd.read_parquet(tmp_path / "fits").itertuples():
        x, labels = exported(fit.trial, **options)
        x, y = np.c_[x, np.ones(len(x))], labels[fit.rho]
        objective = np.maximum(0, 1 - (2 * y - 1) * (x @ fit.weights)).mean()
        assert fit.status == "converged" and fit.objective == pytest.approx(objective, abs=1e-5)
        assert objective == pytest.approx(least_hinge(x, y), rel=1e-3, abs=1e-9)


@pytest.mark.parametrize("seed", range(30))
def test_an_exact_hinge_fit_is_the_optimum(seed):
    random = np.random.default_rng(seed)
    n, d = random.integers(10, 300), random.integers(1, 30)
    # Few distinct values make the program degenerate, and the optimum often a constant.
    x = random.integers(0, 3, (n, d)) if seed % 2 else random.normal(size=(n, d)) * 10.0 ** random.integers(-3, 4, d)
    y = np.r_[0, 1, x[2:, 0] / x[:, 0].std() + random.normal(size=n - 2) > random.uniform(0, 2)]
    objective = flipfit.Classifier("hinge").fit(x, y).objective_
    assert objective == pytest.approx(least_hinge(np.c_[x / x.std(0), np.ones(n)], y), abs=1e-7)


@pytest.mark.parametrize("loss", ["logistic", "t-logistic"])
def test_quasi_separation_is_never_called_converged(backend, loss):
    random = np.random.default_rng(0)
    # Sparse indicators, mixed so that no single column shows the separation.
    x = (random.random((60, 50, 5)) < 0.1) @ random.integers(-2, 3, (60, 5, 5)).astype(float)
    y = random.integers(0, 2, (60, 4, 50))
    status = flipfit.fit_batch(x, y, loss=loss, intercept=True, backend=backend).status
    exists = np.array(
        [[has_minimiser(np.c_[x, np.ones(50)], y) for y in labels] for x, labels in zip(x, y, strict=True)]
    )
    assert 0.2 < exists.mean() < 0.8
    assert (status == np.where(exists, "converged", "quasi_separable")).all()


@pytest.mark.parametrize("outlier", [1e2, 1e4, 1e5, 1e7])
def test_an_outlier_does_not_stop_a_hinge_fit_early(backend, outlier):
    random = np.random.default_rng(1)
    x = random.normal(size=(300, 4))
    y = x[:, 0] + x[:, 1] + random.normal(size=300) > 0
    x[y.argmax(), 0] = outlier
    found = flipfit.fit_batch(x, y, loss="hinge", intercept=True, backend=backend)
    assert found.status == "converged"
    assert found.objective == pytest.approx(least_hinge(np.c_[x, np.ones(300)], y), rel=1e-3)
