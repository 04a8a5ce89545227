import os

import flipfit
import numpy as np
import pytest


@pytest.fixture(params=["cpu", "gpu"])
def backend(request):
    if request.param == "gpu" and "FLIPFIT_REQUIRE_GPU" not in os.environ:
        try:
            flipfit.sweep(n=5, d=2, rho=0.1, trials=1, backend="gpu")
        except RuntimeError:
            pytest.skip("there is no GPU adapter")
    return request.param


@pytest.fixture
def data():
    random = np.random.default_rng(0)
    x = random.normal(size=(300, 4)) * [1, 10, 0.1, 1] + [0, 50, 0, 0]
    return x, (x[:, 0] + 10 * x[:, 2] + random.logistic(size=300) > 0).astype(int)
