"""Losses as functions of the margin m = y w.x, with their first two derivatives."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

Array = NDArray[np.float64]


@dataclass(frozen=True)
class Smooth:
    value: Callable[[Array], Array]
    slope: Callable[[Array], Array]
    curvature: Callable[[Array], Array]
    convex: bool = True


def t_logistic(m: Array) -> Array:
    """log(1 - m + sqrt(1 + m^2)), in a form that does not cancel at large margins."""
    return np.log1p(np.exp(-np.arcsinh(m)))


def t_logistic_slope(m: Array) -> Array:
    return -expit(-np.arcsinh(m)) / np.sqrt(1 + m**2)


def t_logistic_curvature(m: Array) -> Array:
    p = expit(-np.arcsinh(m))
    return p * (1 - p + m / np.sqrt(1 + m**2)) / (1 + m**2)


SMOOTH = {
    "logistic": Smooth(lambda m: np.logaddexp(0, -m), lambda m: -expit(-m), lambda m: 0.25 - (expit(m) - 0.5) ** 2),
    "square": Smooth(lambda m: (1 - m) ** 2, lambda m: 2 * (m - 1), lambda m: np.full_like(m, 2)),
    "squared-hinge": Smooth(
        lambda m: np.minimum(m - 1, 0) ** 2, lambda m: 2 * np.minimum(m - 1, 0), lambda m: np.where(m < 1, 2.0, 0.0)
    ),
    "unhinged": Smooth(lambda m: 1 - m, lambda m: np.full_like(m, -1), np.zeros_like),
    "t-logistic": Smooth(t_logistic, t_logistic_slope, t_logistic_curvature, convex=False),
    "tangent": Smooth(
        lambda m: (2 * np.arctan(m) - 1) ** 2,
        lambda m: 4 * (2 * np.arctan(m) - 1) / (1 + m**2),
        lambda m: 8 * (1 - m * (2 * np.arctan(m) - 1)) / (1 + m**2) ** 2,
        convex=False,
    ),
}

# The columns and rows of van Rooyen et al.'s tables.
TABLE_LOSSES = ("hinge", "logistic", "square", "t-logistic", "tangent", "unhinged")
TABLE_RATES = (0.0, 0.1, 0.2, 0.3, 0.4, 0.49)


def objective(loss: str, z: Array, w: Array, l2: float = 0, masses: Array | None = None) -> Array:
    """The mean loss plus l2 / 2 |w|^2, for each row of w. A row of z is y x, with y = 1 or -1."""
    margins = w @ z.T
    values = np.maximum(1 - margins, 0) if loss == "hinge" else SMOOTH[loss].value(margins)
    return (values.mean(-1) if masses is None else (masses * values).sum(-1)) + l2 / 2 * (w**2).sum(-1)
