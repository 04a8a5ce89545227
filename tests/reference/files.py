"""Where the reference values are stored, and how the public data sets are read."""

import math
from pathlib import Path

import numpy as np
import pandas as pd
from losses import Array

ROOT = Path(__file__).resolve().parents[2]
GOLDEN = ROOT / "python/tests/golden.csv"
LEE_BARBER = ROOT / "tests/fixtures/lee_barber.json"
TARGETS = ROOT / "src/study/reproduce/targets.csv"


def read_data(folder: Path, name: str) -> tuple[Array, Array]:
    """The features, and labels of 1 or -1."""
    rows = pd.read_csv(folder / f"{name}.csv")
    return rows.drop(columns="y").to_numpy(float), np.where(rows.y == 1, 1.0, -1.0)


def settled(new: float, stored: float | None) -> float:
    """The stored value if only rounding sets it apart from the new one, as the last digits depend on the machine."""
    return stored if stored is not None and math.isclose(new, stored, rel_tol=1e-10) else float(new)
