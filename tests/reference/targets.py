"""Writes the `recomputed` and `recomputed_error` columns of targets.csv, with which `flipfit reproduce` compares.

The rows and the other columns are transcribed from the papers, and are left alone.
"""

import argparse
import json
from collections.abc import Iterable, Iterator
from pathlib import Path

import held_out
import numpy as np
import pandas as pd
import table_four
import three_points
from files import LEE_BARBER, TARGETS, read_data

SEED = 0
# Each table's file, and its trials per split: for most losses, and for the hinge, which is slow on large files.
DATA_SETS = {
    "Table 6": ("iris", 20, 20),
    "Table 7": ("ionosphere", 10, 10),
    "Table 8": ("housing", 10, 10),
    "Table 9": ("car_onehot", 8, 8),
    "Table 10": ("usps_0_vs_7", 4, 1),
    "Table 11": ("splice_onehot", 4, 1),
    "Table 12": ("spambase", 5, 2),
}
EXACT = {
    "Proposition 1": three_points.proposition_one,
    "Appendix B": lambda: three_points.appendix_b(np.random.default_rng(SEED)),
    "Appendix F": three_points.appendix_f,
    "Appendix G": three_points.appendix_g,
    "Proposition 8": three_points.proposition_eight,
    "Proposition 9": three_points.proposition_nine,
}
ITEMS = ["Figure 1", "Table 4", "Table 4 as printed", "Table 5", "Table 5 as printed", *DATA_SETS, *EXACT]

# The case, the quantity, its value and its standard error.
Cell = tuple[str, str, float, float]


def figure_one() -> Iterator[Cell]:
    """Copied from the output of lee_barber.py."""
    stored = json.loads(LEE_BARBER.read_text())
    rates = [f"rho {values['rho']:g}" for values in stored["population"]]
    for rate, values in zip(rates, stored["population"], strict=True):
        yield rate, "population risk", values["logistic_risk"], 0
    for curve in stored["figure1"]:
        for rate, mean, error in zip(rates, curve["mean_logistic_risk"], curve["se"], strict=True):
            yield f"n {curve['n']} {rate}", "risk", mean, error
        mean, error = curve["paired_diff_rho01_minus_rho0"]
        yield f"n {curve['n']} rho 0.01", "paired change in risk from rho 0", mean, error


def recompute(item: str, data_dir: Path) -> Iterable[Cell]:
    # Each item has its own stream, so its values do not depend on which others are run.
    random = np.random.default_rng([SEED, *item.encode()])
    if item in EXACT:
        return [(case, quantity, value, 0) for case, quantity, value in EXACT[item]()]
    if item in DATA_SETS:
        name, trials, hinge_trials = DATA_SETS[item]
        splits = held_out.data_splits(*read_data(data_dir, name), name == "spambase", random)
        return held_out.table(splits, trials, hinge_trials, random)
    return {
        "Figure 1": figure_one,
        "Table 4": lambda: table_four.table(1 / 12, [0.25, 0.5, 0.25], random),
        "Table 4 as printed": lambda: table_four.table(1 / 2, [0.25, 0.25, 0.5], random),
        "Table 5": lambda: held_out.table(held_out.mease_splits(False, random), 20, 20, random),
        "Table 5 as printed": lambda: held_out.table(held_out.mease_splits(True, random), 8, 8, random),
    }[item]()


def digits(value: float, count: int) -> str:
    """A value as small as rounding error is written as zero."""
    return f"{value:.{count}g}" if abs(value) > 1e-13 else "0"


def store(item: str, cells: list[Cell]) -> None:
    rows = pd.read_csv(TARGETS, dtype=str, keep_default_na=False, index_col=["item", "case", "quantity"])
    for case, quantity, value, error in cells:
        texts = [digits(value, 5 if error > 0 else 10), digits(error, 3)]
        rows.iloc[rows.index.get_loc((item, case, quantity)), -2:] = texts
    rows.to_csv(TARGETS, lineterminator="\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data-dir", type=Path, help="the data sets in docs/papers.md, for Tables 6 to 12")
    parser.add_argument("--only", nargs="+", choices=ITEMS, default=ITEMS, help="keep the other items' rows")
    arguments = parser.parse_args()
    if arguments.data_dir is None and DATA_SETS.keys() & arguments.only:
        parser.error("Tables 6 to 12 need --data-dir")
    for item in arguments.only:
        store(item, list(recompute(item, arguments.data_dir)))
        print(item, flush=True)


if __name__ == "__main__":
    main()
