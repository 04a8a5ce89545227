"""Population values of Lee and Barber's models, by quadrature.

In Figure 1, X is standard normal and P(Y = 1 | X) = sigmoid(3 x1 + x2^3 / 2). As log(1 + exp(-m)) is an even function
less m / 2, the logistic risk is R(|w|) - w . E[Y X] / 2, where R(r) = E log(1 + exp(r Z)) for a standard normal Z.
"""

import numpy as np
from losses import Array
from scipy.optimize import brentq, minimize
from scipy.special import expit, roots_legendre
from scipy.stats import norm


def normal_rule(count: int = 300) -> tuple[Array, Array]:
    """Gauss-Legendre nodes and masses on each half of [-10, 10], so that an integrand may jump at zero."""
    nodes, weights = roots_legendre(count)
    half = 5 * (nodes + 1)
    return np.r_[-half, half], np.tile(5 * weights * norm.pdf(half), 2)


LINE, LINE_MASSES = normal_rule()
PLANE = np.stack(np.meshgrid(LINE, LINE), axis=-1).reshape(-1, 2)
PLANE_MASSES = np.outer(LINE_MASSES, LINE_MASSES).ravel()


def chance_of_positive(x: Array) -> Array:
    return expit(3 * x[:, 0] + 0.5 * x[:, 1] ** 3)


MEAN_YX = (PLANE_MASSES * (2 * chance_of_positive(PLANE) - 1)) @ PLANE


def logistic_risk(w: Array) -> float:
    """On clean labels, in two dimensions or more."""
    return float(LINE_MASSES @ np.logaddexp(0, np.linalg.norm(w) * LINE) - w[:2] @ MEAN_YX / 2)


def zero_one_risk(w: Array) -> float:
    """The nodes are rotated so that their first axis lies along w, where the prediction jumps at zero."""
    cosine, sine = w / np.linalg.norm(w)
    positive = chance_of_positive(PLANE @ np.array([[cosine, sine], [-sine, cosine]]))
    return float(PLANE_MASSES @ np.where(PLANE[:, 0] > 0, 1 - positive, positive))


def corrupted_minimiser(rho: float) -> Array:
    """Flips shrink E[Y X] by 1 - 2 rho. The minimiser lies along it, where R'(r) is half of that length."""
    length = np.linalg.norm(MEAN_YX)
    radius = brentq(lambda r: LINE_MASSES @ (LINE * expit(r * LINE)) - (1 - 2 * rho) * length / 2, 0, 10, xtol=1e-15)
    return radius * MEAN_YX / length


def phase_boundary(x: Array, masses: Array, positive: Array) -> float:
    """The d / n above which the logistic minimiser stops existing: min over t of E (Z - Y t . X)_+^2.

    See Candes and Sur (2020). The mean over Z has a closed form.
    """
    z, mass = np.r_[x, -x], np.r_[masses * positive, masses * (1 - positive)]

    def value_and_gradient(t: Array) -> tuple[float, Array]:
        m = z @ t
        tail, density = norm.sf(m), norm.pdf(m)
        return mass @ ((1 + m**2) * tail - m * density), (2 * mass * (m * tail - density)) @ z

    return float(minimize(value_and_gradient, np.zeros(x.shape[1]), jac=True, tol=1e-10).fun)


def sign_boundary(rho: float) -> float:
    """For Y = sign(x1), flipped at the rate rho."""
    return phase_boundary(LINE[:, None], LINE_MASSES, np.where(LINE > 0, 1 - rho, rho))


def figure_one_boundary() -> float:
    return phase_boundary(PLANE, PLANE_MASSES, chance_of_positive(PLANE))
