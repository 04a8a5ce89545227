"""van Rooyen et al.'s Table 4: samples from Long and Servedio's three points, with no intercept and no penalty."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np
from losses import TABLE_LOSSES, TABLE_RATES, Array, objective
from scipy.stats import sem
from solvers import newton
from three_points import long_servedio

TRIALS, TRAINING_ROWS, TEST_ROWS = 10_000, 800, 1000


def fit(loss: str, z: Array, shares: Array) -> Array:
    """A minimiser for each trial's row of shares."""
    if loss == "unhinged":
        return shares @ z
    if loss != "hinge":
        return newton(loss, z, masses=shares, start=np.zeros((len(shares), 2)))
    # In the plane, the hinge has a minimum where two margins are one, so all such vertices are tried.
    pairs = [np.array(pair) for pair in combinations(z, 2)]
    vertices = np.array([np.linalg.solve(pair, np.ones(2)) for pair in pairs if np.linalg.matrix_rank(pair) == 2])
    return vertices[np.argmin([objective(loss, z, w, masses=shares) for w in vertices], axis=0)]


def table(gamma: float, masses: list[float], random: np.random.Generator) -> Iterator[tuple[str, str, float, float]]:
    """Yields (case, quantity, mean, standard error). A sample is just the count of each point under each label."""
    clean = long_servedio(gamma)
    for rho in TABLE_RATES:
        training = random.multinomial(TRAINING_ROWS, np.outer([1 - rho, rho], masses).ravel(), TRIALS) / TRAINING_ROWS
        test = random.multinomial(TEST_ROWS, masses, TRIALS) / TEST_ROWS
        for loss in TABLE_LOSSES:
            # A margin of zero is an error, and rounding must not decide otherwise.
            errors = (test * (fit(loss, np.r_[clean, -clean], training) @ clean.T <= 1e-12)).sum(1)
            yield f"{loss} rho {rho:g}", "error", errors.mean(), sem(errors)
