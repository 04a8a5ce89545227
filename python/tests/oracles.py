"""Linear programs, solved by HiGHS."""

import numpy as np
from scipy import sparse
from scipy.optimize import linprog


def signed(x, y):
    return np.where(np.asarray(y)[:, None] > 0, x, -x)


def has_minimiser(x, y):
    """By Stiemke's lemma: some weights of at least one on the rows add them up to zero."""
    result = linprog(np.zeros(len(x)), A_eq=signed(x, y).T, b_eq=np.zeros(x.shape[1]), bounds=(1, None))
    assert result.status in (0, 2), result.message
    return result.status == 0


def is_separable(x, y):
    result = linprog(np.zeros(x.shape[1]), A_ub=-signed(x, y), b_ub=-np.ones(len(x)), bounds=(None, None))
    assert result.status in (0, 2), result.message
    return result.status == 0


def separable_rows(x, y):
    """Those that some scorer puts on their own side, while it puts no row on the other."""
    n, d = x.shape
    constraints, bounds = sparse.hstack([-signed(x, y), sparse.eye(n)]), [(None, None)] * d + [(0, 1)] * n
    return linprog(np.r_[np.zeros(d), -np.ones(n)], A_ub=constraints, b_ub=np.zeros(n), bounds=bounds).x[d:] > 0.5


def least_hinge(x, y, weights=None):
    n, d = x.shape
    constraints = sparse.hstack([-signed(x, y), -sparse.eye(n)])
    bounds = [(None, None)] * d + [(0, None)] * n
    costs = np.ones(n) / n if weights is None else weights / weights.sum()
    return linprog(np.r_[np.zeros(d), costs], A_ub=constraints, b_ub=-np.ones(n), bounds=bounds).fun
