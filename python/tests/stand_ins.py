"""Small generated tables with the awkward features of the public data sets. Each gives x, and labels of 1 or -1."""

import numpy as np
import pandas as pd


def labels(score, share):
    """The rows of highest score are positive."""
    return np.where(score > np.quantile(score, 1 - share), 1.0, -1.0)


def one_hot(levels):
    return np.hstack([column[:, None] == np.unique(column) for column in levels.T]).astype(float)


def iris(random, n):
    """The classes are separable, and the rows are sorted by class."""
    y = np.where(np.arange(n) < n // 3, 1.0, -1.0)
    return (random.normal([5.8, 3, 3.5, 1.2], 0.4, (n, 4)) + np.outer(y, [-0.6, 0.3, -1.8, -0.7])).round(1), y


def ionosphere(random, n):
    """One column is all zeros, and an indicator separates some of the rows."""
    x, indicator = random.normal(0.2, 0.6, (n, 6)).clip(-1, 1), random.random(n) < 0.9
    return np.c_[indicator, np.zeros(n), x], labels(
        0.3 * random.logistic(size=n) - x[:, :3].sum(1) - 9 * indicator, 0.36
    )


def housing(random, n):
    """Columns differ in size, and positives are so rare and so unpredictable that the best hinge scorer is constant."""
    x = random.normal(size=(n, 5))
    return x * [0.1, 1, 7, 30, 170] + [0.5, 6, 12, 70, 400], labels(0.3 * x[:, 0] + random.logistic(size=n), 0.1)


def car_onehot(random, n):
    """The columns are dependent, rows repeat, and the label is a rule."""
    levels = random.integers(3, size=(n, 4))
    return one_hot(levels), np.where((levels[:, 0] == 2) & (levels[:, 1:].sum(1) > 2), 1.0, -1.0)


def usps_0_vs_7(random, n):
    """Neighbouring pixels are strongly correlated, and those at the edges are nearly always blank."""
    y, place = labels(random.random(n), 0.64), np.linspace(-1, 1, 16)
    ink = random.normal(size=(n, 16)) @ np.exp(-30 * np.subtract.outer(place, place) ** 2)
    return (0.6 * ink + np.outer(y, np.sin(5 * place)) - 3 * place**2 + 0.5).clip(-1, 1), y


def splice_onehot(random, n, places=5):
    """Each place has four common levels, and at times a fifth that only a row or two have."""
    chances = np.r_[np.full(4, (1 - 1 / n) / 4), 1 / n]
    levels = random.choice(5, (n, places), p=chances)
    return one_hot(levels), labels((levels[:, :3] == 0).sum(1) + 0.2 * random.logistic(size=n), 0.24)


def spambase(random, n, words=6):
    """Columns are mostly zero, with heavy tails whose outliers lie far on their own class's side."""
    y, signs = labels(random.random(n), 0.4), np.resize([1, -1], words)
    typical = np.outer(y, signs) > 0
    x = random.lognormal(-1, np.where(typical, 2.5, 1)) * (random.random((n, words)) < np.where(typical, 0.35, 0.1))
    x[y.argmax(), 0] = 1e6
    return np.c_[x.round(3), random.lognormal(4 + y / 2, 1.5).round()], y


# In the order of the paper's Tables 6 to 12, under the names of the files that `reproduce` looks for.
TABLES = [iris, ionosphere, housing, car_onehot, usps_0_vs_7, splice_onehot, spambase]


def write(path, x, y):
    pd.DataFrame(x).add_prefix("x").assign(y=(y > 0).astype(int)).to_csv(path, index=False)
