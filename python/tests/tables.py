"""Random tables of the kinds that people have. A seed fixes the table and its options."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

LOSSES = ["logistic", "hinge", "squared-hinge", "square", "unhinged", "t-logistic", "tangent"]
ESTIMATORS = ["plain", "smoothed", "corrected"]


@dataclass
class Table:
    x: np.ndarray
    y: np.ndarray
    weights: np.ndarray | None
    l2: float
    intercept: bool
    class_weights: str | None

    @property
    def frame(self):
        frame = pd.DataFrame(self.x).add_prefix("x").assign(y=self.y.astype(int))
        return frame if self.weights is None else frame.assign(count=self.weights)

    @property
    def options(self):
        return dict(l2=self.l2, intercept=self.intercept, class_weights=self.class_weights)


def category(random, n):
    levels = random.integers(2, 7)
    return np.eye(levels)[random.integers(levels, size=n)]


def rare_levels(random, n):
    levels = random.integers(3, 9)
    chances = 0.3 ** np.arange(levels)
    return np.eye(levels)[random.choice(levels, n, p=chances / chances.sum())]


def indicators(random, n):
    return (random.random((n, random.integers(1, 6))) < random.choice([0.03, 0.2, 0.5])).astype(float)


def skewed(random, n):
    values = random.lognormal(0, random.choice([1, 2]), (n, 1)) * 10.0 ** random.integers(-3, 5)
    return values * (random.random((n, 1)) < random.choice([0.2, 1]))


def counts(random, n):
    return random.poisson(random.choice([0.3, 3]), (n, 1)).astype(float)


def gaussian(random, n):
    return random.normal(random.choice([0, 50]), 10.0 ** random.integers(-1, 2), (n, random.integers(1, 4)))


def draw(seed):
    random = np.random.default_rng(seed)
    wide = random.random() < 0.15
    n = random.integers(12, 40) if wide else int(np.exp(random.uniform(np.log(30), np.log(400))))
    kinds = [category, rare_levels, indicators, skewed, counts, gaussian]
    kinds = random.choice(kinds[: random.choice([3, 6])], n // 2 if wide else random.integers(1, 7))
    x = np.hstack([kind(random, n) for kind in kinds])
    z = (x - x.mean(0)) / np.where(x.std(0) > 0, x.std(0), 1)
    signal = z @ (random.normal(size=x.shape[1]) * (random.random(x.shape[1]) < 0.6))
    # The largest strength makes the label a rule.
    y = random.choice([0.3, 1, 4, 1e6]) * (signal - np.quantile(signal, random.uniform(0.3, 0.85)))
    y = y + random.logistic(size=n) > 0
    for label in (False, True):
        y[np.argsort(y != label, kind="stable")[:3]] = label
    weights = [None, None, random.integers(1, 30, n).astype(float), random.lognormal(0, 1.5, n)][random.integers(4)]
    l2, class_weights = random.choice([0, 0, 0, 1e-4, 0.01, 1]), random.choice([None, None, None, "balanced", "1,3"])
    return Table(x, y, weights, float(l2), bool(random.random() < 0.85), class_weights)
