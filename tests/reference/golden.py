"""Writes python/tests/golden.csv: the least objective of each loss on four public data sets, with fixed flips."""

import argparse
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from files import GOLDEN, read_data, settled
from losses import TABLE_LOSSES, Array, objective
from solvers import minimiser

DATA_SETS = ("iris", "ionosphere", "car_onehot", "usps_0_vs_7")
HEADER = """\
# Objectives computed apart from flipfit, in float64 with NumPy and SciPy, by tests/reference/golden.py.
data,rho,loss,l2,objective"""


def splitmix64(count: int) -> Array:
    """Uniform draws from the seed 1. Unlike NumPy's streams, they cannot change between versions."""
    z = 1 + np.arange(1, count + 1, dtype=np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> 30)) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> 27)) * np.uint64(0x94D049BB133111EB)
    return ((z ^ (z >> 31)) >> 11) / 2**53


def training_rows(x: Array, y: Array, rho: float) -> tuple[Array, Array]:
    """Every fifth row is left out, columns go to [0, 1], a penalised one is appended, and splitmix64 flips labels."""
    kept = np.arange(len(x)) % 5 != 4
    x, y = x[kept], y[kept]
    scaled = (x - x.min(0)) / np.where(np.ptp(x, 0) > 0, np.ptp(x, 0), 1)
    return np.c_[scaled, np.ones(len(x))], np.where(splitmix64(len(y)) < rho, -y, y)


def penalty(loss: str) -> float:
    """Without one the hinge is a linear program. With one, every other loss has a minimiser."""
    return 0.0 if loss == "hinge" else 0.001


def least_objective(loss: str, x: Array, y: Array) -> float:
    z = y[:, None] * x
    return float(objective(loss, z, minimiser(loss, z, penalty(loss)), penalty(loss)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data-dir", type=Path, required=True, help="the data sets in docs/papers.md")
    folder = parser.parse_args().data_dir
    stored = pd.read_csv(GOLDEN, comment="#", index_col=["data", "rho", "loss"], converters={"objective": float})
    lines = [HEADER]
    for name, rho in product(DATA_SETS, (0.1, 0.3)):
        x, y = training_rows(*read_data(folder, name), rho)
        for loss in TABLE_LOSSES:
            value = settled(least_objective(loss, x, y), stored.objective.get((name, rho, loss)))
            lines.append(f"{name},{rho},{loss},{penalty(loss)},{value}")
    GOLDEN.write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main()
