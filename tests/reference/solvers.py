"""Minimisers of `losses.objective`, in float64. A row of z is y x, and rows have equal masses unless given."""

import numpy as np
from losses import SMOOTH, Array, objective
from scipy.optimize import linprog, minimize


def newton(loss: str, z: Array, l2: float = 0, masses: Array | None = None, start: Array | None = None) -> Array:
    """Newton's method with step halving. Given a row of `start` and of `masses` for each, it solves many problems."""
    smooth, (n, d) = SMOOTH[loss], z.shape
    masses = np.full(n, 1 / n) if masses is None else masses
    w = np.zeros(d) if start is None else start
    value = objective(loss, z, w, l2, masses)
    for _ in range(500):
        margins = w @ z.T
        gradient = (masses * smooth.slope(margins)) @ z + l2 * w
        if np.abs(gradient).max() < 1e-13:
            return w
        hessian = (z.T * (masses * smooth.curvature(margins))[..., None, :]) @ z + l2 * np.eye(d)
        if not smooth.convex:
            # With the eigenvalues' absolute values, the step goes downhill and away from saddles.
            eigenvalues, vectors = np.linalg.eigh(hessian)
            hessian = (vectors * np.abs(eigenvalues)[..., None, :]) @ vectors.swapaxes(-1, -2)
        step = np.linalg.solve(hessian, gradient[..., None])[..., 0]
        for _ in range(60):
            following = objective(loss, z, w - step, l2, masses)
            rises = following > value + 1e-14 * (1 + np.abs(value))
            if not rises.any():
                break
            step = np.where(rises[..., None], step / 2, step)
        w, value = w - step, following
    raise RuntimeError(f"Newton's method did not converge under the {loss} loss")


def lbfgs(loss: str, z: Array, l2: float = 0, masses: Array | None = None, start: Array | None = None) -> Array:
    """At most 500 iterations. Where no minimiser exists, the result depends on that limit."""
    smooth, (n, d) = SMOOTH[loss], z.shape
    mass = np.full(n, 1 / n) if masses is None else masses

    def value_and_gradient(w: Array) -> tuple[float, Array]:
        margins = z @ w
        value = float(mass @ smooth.value(margins) + l2 / 2 * w @ w)
        return value, (mass * smooth.slope(margins)) @ z + l2 * w

    options = {"maxiter": 500, "gtol": 1e-7, "ftol": 0}
    start = np.zeros(d) if start is None else start
    return minimize(value_and_gradient, start, jac=True, method="L-BFGS-B", options=options).x


def hinge(z: Array, masses: Array | None = None) -> Array:
    """A vertex among the unpenalised hinge's minimisers, from the dual linear program, which has only d constraints."""
    n, d = z.shape
    bounds = np.c_[np.zeros(n), np.ones(n) if masses is None else masses]
    dual = linprog(-np.ones(n), A_eq=z.T, b_eq=np.zeros(d), bounds=bounds, options={"presolve": False})
    if not dual.success:
        raise RuntimeError(dual.message)
    return -dual.eqlin.marginals


def penalised_hinge(z: Array, l2: float) -> Array:
    """Coordinate ascent on the support vector machine's dual. It is meant for a few rows."""
    multipliers = np.zeros(len(z))
    for _ in range(2000):
        for i, row in enumerate(z):
            change = (l2 - row @ (multipliers @ z)) / (row @ row)
            multipliers[i] = np.clip(multipliers[i] + change, 0, 1 / len(z))
    return multipliers @ z / l2


def minimiser(loss: str, z: Array, l2: float = 0, masses: Array | None = None) -> Array:
    """To full precision. If the loss is not convex, it is the local minimum that L-BFGS reaches from zero."""
    if loss != "hinge":
        return newton(loss, z, l2, masses, None if SMOOTH[loss].convex else lbfgs(loss, z, l2, masses))
    if l2 > 0 and masses is not None:
        raise NotImplementedError("the penalised hinge takes equal masses only")
    return penalised_hinge(z, l2) if l2 > 0 else hinge(z, masses)


def has_logistic_minimiser(z: Array) -> bool:
    """By Stiemke's lemma, no scorer separates the rows exactly when positive weights add them up to zero.

    The weights are t + a, with a >= 0. The largest t up to one is either one or zero.
    """
    n, d = z.shape
    costs, bounds = np.r_[-1, np.zeros(n)], [(0, 1)] + [(0, None)] * n
    result = linprog(costs, A_eq=np.c_[z.sum(0), z.T], b_eq=np.zeros(d), bounds=bounds, options={"presolve": False})
    if not result.success:
        raise RuntimeError(result.message)
    return bool(result.x[0] > 0.5)
