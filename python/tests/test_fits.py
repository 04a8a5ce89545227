import flipfit
import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.utils.estimator_checks import check_estimator

LOSSES = ["logistic", "hinge", "squared-hinge", "square", "unhinged", "t-logistic", "tangent"]


def test_a_permutation_test_matches_scikit_learn(backend, data):
    x, y = data
    labels = np.random.default_rng(0).permuted(np.tile(y, (40, 1)), axis=1)
    found = flipfit.fit_batch(x, labels, l2=0.01, intercept=True, backend=backend)
    assert found.weights.shape == (40, 4) and (found.status == "converged").all()
    for y, weights, intercept in zip(labels, found.weights, found.intercept, strict=True):
        model = LogisticRegression(C=1 / 3, tol=1e-12, solver="newton-cholesky").fit(x, y)
        np.testing.assert_allclose(x @ weights + intercept, model.decision_function(x), atol=1e-3)


def test_one_bad_problem_never_loses_the_batch(backend):
    random = np.random.default_rng(0)
    x, y = random.normal(size=(5, 60, 3)).astype(np.float32), random.choice([-1.0, 1.0], (5, 35, 60))
    x[1, 7, 0], x[2, :, 2], x[3] = np.nan, x[2, :, 0], 0
    y[4, 33, 5], y[4, 2, 0], y[4, 3, 0], y[4, 4, 0] = 7, np.nan, 0, 99
    found = flipfit.fit_batch(x, np.ma.masked_equal(y, 99), loss="square", backend=backend)
    invalid = np.zeros((5, 35), bool)
    invalid[1], invalid[4, [2, 3, 4, 33]] = True, True
    assert (found.status == np.where(invalid, "invalid", "converged")).all() and np.isnan(found.weights[invalid]).all()
    for trial, fit in zip(*np.nonzero(~invalid), strict=True):
        least_norm = np.linalg.lstsq(x[trial].astype(float), y[trial, fit])[0]
        np.testing.assert_allclose(found.weights[trial, fit], least_norm, atol=1e-4)


def test_shapes_that_do_not_match_are_refused():
    with pytest.raises(ValueError, match=r"\(5, 2\) with \(3, 4\)"):
        flipfit.fit_batch(np.ones((5, 2)), np.ones((3, 4)))


@pytest.mark.parametrize("seed", range(20))
def test_whitening_never_changes_the_answer(seed):
    random = np.random.default_rng(seed)
    n, d = random.integers(3, 60), random.integers(2, 40)
    x = random.normal(size=(n, d)) * 10.0 ** random.integers(-4, 5, d) + random.normal(size=d)
    x[:, -1] = 2 * x[:, 0] if seed % 2 else 7
    y = np.r_[-1, 1, random.choice([-1, 1], n - 2)]
    ridge = Ridge(alpha=0.1 * n / 2, solver="svd").fit(x, y)
    np.testing.assert_allclose(
        flipfit.Classifier("square", l2=0.1).fit(x, y).coef_[0], ridge.coef_, rtol=1e-6, atol=1e-9
    )
    unhinged = flipfit.Classifier("unhinged", l2=0.1).fit(x, y)
    np.testing.assert_allclose(
        np.r_[unhinged.coef_[0], unhinged.intercept_], y @ np.c_[x, np.ones(n)] / n / 0.1, rtol=1e-7, atol=1e-9
    )


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "options", [{"loss": loss} for loss in LOSSES] + [dict(loss="unhinged", kernel="rbf", intercept=False)]
)
def test_the_classifier_passes_scikit_learns_checks(options):
    check_estimator(flipfit.Classifier(**options))


@pytest.mark.parametrize("scale", ["standard", "minmax"])
def test_scaling_adds_no_intercept(data, scale):
    x, y = data[0] + 5, data[1]
    found = flipfit.Classifier(intercept=False, scale=scale).fit(x, y)
    model = LogisticRegression(C=np.inf, fit_intercept=False, tol=1e-12, solver="newton-cholesky").fit(x, y)
    np.testing.assert_allclose(found.decision_function(x), model.decision_function(x), atol=1e-6)


def test_unaligned_arrays_give_the_same_fits(data):
    x, y = data
    packed = np.zeros(len(x), [("flag", "u1"), ("x", "f8", x.shape[1])])
    packed["x"] = x
    for odd in [packed["x"], np.frombuffer(b"\0" + x.tobytes(), offset=1).reshape(x.shape)]:
        assert not odd.flags.aligned
        assert (flipfit.fit_batch(odd, y).weights == flipfit.fit_batch(x, y).weights).all()
        found, expected = (flipfit.Classifier().fit(x, y).decision_function(x) for x in (odd, x))
        assert (found == expected).all()
        assert flipfit.sweep(data=(odd, y), trials=2).summary.equals(flipfit.sweep(data=data, trials=2).summary)


def test_class_weights_are_taken_by_label(data):
    x, y = data[0], data[1] + 1
    for weights in ({1: 10, 2: 1}, {2: 3}, "balanced"):
        model = LogisticRegression(C=np.inf, class_weight=weights, tol=1e-12, solver="newton-cholesky").fit(x, y)
        np.testing.assert_allclose(flipfit.Classifier(class_weights=weights).fit(x, y).coef_, model.coef_, rtol=1e-6)
    with pytest.raises(ValueError, match="not in class_weight"):
        flipfit.Classifier(class_weights={0: 10, 1: 1}).fit(x, y)
    with pytest.raises(ValueError, match="not a dict"):
        flipfit.fit_batch(*data, class_weights={1: 10, 2: 1})


def test_a_refit_with_a_kernel_has_no_coefficients(data):
    model = flipfit.Classifier("unhinged", l2=1).fit(*data).set_params(kernel="rbf").fit(*data)
    assert not hasattr(model, "coef_") and not hasattr(model, "intercept_")


@pytest.mark.parametrize("d", [3, 80])
@pytest.mark.parametrize("for_each_fit", [False, True])
def test_each_trial_or_fit_can_have_its_own_row_weights(backend, d, for_each_fit):
    random = np.random.default_rng(d)
    x = random.exponential(size=(4, 300, d))
    y = random.logistic(size=(4, 2, 300)) < x[:, None, :, 0] - 1
    weights = random.poisson(1, size=y.shape if for_each_fit else (4, 300))
    found = flipfit.fit_batch(x, y, row_weights=weights, l2=0.05, intercept=True, backend=backend)
    for trial, fit in np.ndindex(4, 2):
        counts = weights[trial, fit] if for_each_fit else weights[trial]
        model = LogisticRegression(C=1 / (0.05 * counts.sum()), tol=1e-12, max_iter=1000)
        model.fit(x[trial].repeat(counts, 0), y[trial, fit].repeat(counts))
        np.testing.assert_allclose(found.weights[trial, fit], model.coef_[0], atol=1e-3)
    with pytest.raises(ValueError, match="row_weights must be"):
        flipfit.fit_batch(x, y, row_weights=np.ones((2, 2, 300)))
