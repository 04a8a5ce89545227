"""Writes tests/fixtures/lee_barber.json: population values, Figure 1, and how often the logistic minimiser exists."""

import argparse
import json
from typing import Any

import numpy as np
import population
from files import LEE_BARBER, settled
from scipy.stats import sem
from solvers import has_logistic_minimiser, newton

SEED = 0
SOURCE = (
    "Computed apart from flipfit, in float64 with NumPy and SciPy: population values by quadrature, "
    "Figure 1 from 1000 trials, existence by linear programs."
)
FIGURE_RATES = [step / 100 for step in range(21)]
BOUNDARY_RATES = [1e-4, 2e-4, 5e-4, 0.001, 0.002, 0.005, 0.01, 0.02, 0.03, 0.05, 0.075] + [k / 20 for k in range(2, 11)]

Record = dict[str, Any]


def population_values(rho: float) -> Record:
    w = population.corrupted_minimiser(rho)
    risks = {"logistic_risk": population.logistic_risk(w), "zero_one_risk": population.zero_one_risk(w)}
    return {"rho": rho, "w1": w[0], "w2": w[1], "norm": np.linalg.norm(w), **risks}


def figure_one(n: int, d: int = 50, trials: int = 1000) -> Record:
    """A row has one draw for all rates, so flips are nested and the differences between rates are paired."""
    random = np.random.default_rng([SEED, n, d])
    risks = np.empty((trials, len(FIGURE_RATES)))
    for trial in range(trials):
        x, draws, w = random.normal(size=(n, d)), random.random(n), np.zeros(d)
        y = np.where(random.random(n) < population.chance_of_positive(x), 1, -1)
        for index, rho in enumerate(FIGURE_RATES):
            w = newton("logistic", np.where(draws < rho, -y, y)[:, None] * x, start=w)
            risks[trial, index] = population.logistic_risk(w)
    change = risks[:, 1] - risks[:, 0]
    return {
        "n": n,
        "mean_logistic_risk": risks.mean(0).round(5).tolist(),
        "se": sem(risks).round(5).tolist(),
        "paired_diff_rho01_minus_rho0": [round(change.mean(), 8), round(sem(change), 8)],
    }


def existence(n: int, d: int, trials: int, rates: list[float]) -> Record:
    """Counts the trials that have a minimiser, when Y = sign(x1) is flipped at each rate."""
    random = np.random.default_rng([SEED, n, d])
    counts = [0] * len(rates)
    for _ in range(trials):
        x, draws = random.normal(size=(n, d)), random.random(n)
        # Flips are nested, so their number says which they are. With none, x1 separates the classes.
        verdicts = {0: False}
        for index, rho in enumerate(rates):
            flips = int(np.sum(draws < rho))
            if flips not in verdicts:
                verdicts[flips] = has_logistic_minimiser(np.where(draws < rho, -1, 1)[:, None] * np.sign(x[:, :1]) * x)
            counts[index] += verdicts[flips]
    return {"n": n, "d": d, "trials": trials, "rho": rates, "exists": counts}


def merged(new: Any, stored: Any) -> Any:
    """`settled`, for every number in a JSON value."""
    if isinstance(new, dict) and isinstance(stored, dict):
        return {key: merged(value, stored.get(key)) for key, value in new.items()}
    if isinstance(new, list) and isinstance(stored, list) and len(new) == len(stored):
        return [merged(*pair) for pair in zip(new, stored, strict=True)]
    return settled(new, stored) if isinstance(new, float) else new


def layout(value: Any) -> str:
    """One record to a line."""
    if isinstance(value, list):
        return "[\n" + ",\n".join(f"  {json.dumps(record)}" for record in value) + "\n ]"
    return json.dumps(value)


PARTS = {
    "population": lambda: [population_values(rho) for rho in FIGURE_RATES],
    "figure1": lambda: [figure_one(400), figure_one(2000)],
    "existence": lambda: [
        existence(1000, 100, 200, [0.001, 0.002, 0.003, 0.004, 0.006, 0.008, 0.012, 0.02]),
        existence(4000, 100, 100, [0.00005, 0.0001, 0.0002, 0.0004, 0.0008, 0.0016]),
    ],
    "boundary": lambda: [{"rho": rho, "kappa_star": population.sign_boundary(rho)} for rho in BOUNDARY_RATES],
    "figure1_kappa_star": population.figure_one_boundary,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS), help="keep the other parts")
    parts = parser.parse_args().only
    values = json.loads(LEE_BARBER.read_text()) | {"source": SOURCE}
    for part in parts:
        values[part] = merged(PARTS[part](), values.get(part))
    LEE_BARBER.write_text("{\n" + ",\n".join(f' "{key}": {layout(value)}' for key, value in values.items()) + "\n}\n")


if __name__ == "__main__":
    main()
