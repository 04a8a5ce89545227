"""van Rooyen et al.'s exact results, on distributions of three points. Each yields (case, quantity, value)."""

from collections.abc import Iterator
from itertools import product

import numpy as np
from losses import Array, objective
from scipy.optimize import linprog
from scipy.spatial.distance import cdist
from solvers import lbfgs, minimiser, newton

Values = Iterator[tuple[str, str, float]]

MASSES = np.array([0.25, 0.25, 0.5])
# Appendix G's points, which have equal masses.
X, Y = np.array([[1.0, 2.0], [1.0, -4.0], [-1.0, 1.0]]), np.array([1.0, 1.0, -1.0])
Z = Y[:, None] * X


def long_servedio(gamma: float) -> Array:
    """All three points are positive."""
    return np.array([[1, 0], [gamma, 5 * gamma], [gamma, -gamma]])


def corrupted(z: Array, rho: float) -> tuple[Array, Array]:
    """Each point under both labels, and the six masses."""
    return np.r_[z, -z], np.r_[(1 - rho) * MASSES, rho * MASSES]


def weights(case: str, w: Array, prefix: str = "") -> Values:
    yield case, f"{prefix}w1", w[0]
    yield case, f"{prefix}w2", w[1]


def proposition_one() -> Values:
    clean = long_servedio(1 / 60)
    for rho, loss in product((0.1, 0.3, 0.49), ("hinge", "logistic", "square", "unhinged")):
        case, (z, masses) = f"{loss} rho {rho}", corrupted(clean, rho)
        # The unhinged loss needs a penalty, whose size does not change the classifier.
        w = minimiser(loss, z, 1 if loss == "unhinged" else 0, masses)
        yield case, "error", MASSES @ (clean @ w <= 0)
        if loss != "unhinged":
            yield case, "objective", float(objective(loss, z, w, masses=masses))


def appendix_b(random: np.random.Generator) -> Values:
    clean, axis = long_servedio(1 / 60), np.arange(-400, 401) / 40
    z, masses = corrupted(clean, 0.3)
    grid = np.stack(np.meshgrid(axis, axis), axis=-1).reshape(-1, 2)
    for loss in ("tangent", "t-logistic"):
        risks, w = objective(loss, z, grid, masses=masses), minimiser(loss, z, masses=masses)
        yield from weights(loss, grid[risks.argmin()], "grid ")
        yield loss, "grid risk", risks.min()
        yield from weights(loss, w)
        yield loss, "objective", float(objective(loss, z, w, masses=masses))
        yield loss, "error", MASSES @ (clean @ w <= 0)
        starts = random.uniform(-100, 100, (100, 2))
        ends = np.array([newton(loss, z, 0, masses, lbfgs(loss, z, 0, masses, start)) for start in starts])
        yield loss, "starts that reach it", np.sum(np.linalg.norm(ends - w, axis=1) < 0.01)


def appendix_f() -> Values:
    for name, gamma in {"1/60": 1 / 60, "1/24": 1 / 24, "0.08": 0.08, "0.09": 0.09, "1/2": 0.5}.items():
        case, z = f"square gamma {name}", long_servedio(gamma)
        w = minimiser("square", z, masses=MASSES)
        yield from weights(case, w)
        yield case, "error", MASSES @ (z @ w <= 0)


def kernel_scores(bandwidth: float) -> Array:
    """Under a unit penalty, the unhinged minimiser's score at x is the mean of y_i k(x_i, x)."""
    return np.exp(-cdist(X, X, "sqeuclidean") / (2 * bandwidth**2)) @ Y / len(Y)


def appendix_g() -> Values:
    unhinged = minimiser("unhinged", Z, 1)
    yield from weights("unhinged", unhinged)
    yield "unhinged", "error", float(np.mean(Z @ unhinged <= 0))
    yield from weights("square", minimiser("square", Z))
    # The least unhinged risk among scorers with |score| <= 1 at every point.
    bounded = linprog(-Z.mean(0), A_ub=np.r_[X, -X], b_ub=np.ones(6), bounds=(None, None)).x
    yield from weights("bounded scores", bounded)
    yield "bounded scores", "unhinged risk", float(objective("unhinged", Z, bounded))
    for number, score in enumerate(kernel_scores(1), 1):
        yield "rbf bandwidth 1", f"score {number}", score
    # These lie on either side of the largest bandwidth that makes no error.
    for bandwidth in (3.12298, 3.12299):
        yield f"rbf bandwidth {bandwidth}", "error", float(np.mean(Y * kernel_scores(bandwidth) <= 0))


def proposition_eight() -> Values:
    for l2 in (1, 4, 4.9, 5, 17, 100):
        case, w = f"hinge l2 {l2}", minimiser("hinge", Z, l2)
        yield from weights(case, w)
        yield case, "distance from unhinged", np.abs(w - minimiser("unhinged", Z, l2)).max()


def proposition_nine() -> Values:
    unhinged = Z.mean(0) / np.linalg.norm(Z.mean(0))
    for loss, l2 in product(("logistic", "square", "t-logistic", "tangent"), (1, 10, 100, 1000, 10000)):
        case, w = f"{loss} l2 {l2}", minimiser(loss, Z, l2)
        yield from weights(case, w)
        yield case, "squared distance of directions", np.sum((w / np.linalg.norm(w) - unhinged) ** 2)
