"""Looks for slow corners: times random cases of every kind, and prints them against their roofline, worst first.

Useful work is 4 d + 20 operations for each row in each round of each fit. In float64, where they count twice, there
are 2 n d^2 to whiten a file, and n d^2 for the Hessian of each fit of `fit` and `verify`. The roofline is the lower of
the machine's best rate, measured on a shape that suits the kernels, and what one pass over the data per round allows
at the rate measured for a single fit. A file must also be read once. All else, such as scoring, counts as loss.
"""

import argparse
import random
import sys
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from cases import STUDIES, Case, draw, timed
from timing import peer

# Nobody waits for a shorter job, whatever its share of the roofline.
INSTANT = 0.1


@dataclass
class Measure:
    seconds: float
    trials: int
    in_rounds: float
    in_float64: float
    reading_seconds: float

    def rate(self) -> float:
        return (self.in_rounds + self.in_float64) / self.seconds


def measure(case: Case, backend: str, budget: float) -> Measure:
    with tempfile.TemporaryDirectory() as name:
        folder, trials = Path(name), 2
        case.prepare(folder, backend)
        seconds, rounds = case.run(folder, trials)
        while case.many_trials and seconds < budget / 2:
            trials = int(trials * min(30, 1.2 * budget / seconds))
            seconds, rounds = case.run(folder, trials)
        reading = timed(lambda: np.load(folder / "rows.npz")["X"]) if case.on_file else 0
    splits = min(trials, 10) if case.command in STUDIES else int(case.command in ("fit", "fit_batch"))
    hessians = {"fit": 1, "verify": trials * case.rates}.get(case.command, 0) * (case.loss != "unhinged")
    in_float64 = 2 * case.n * case.d**2 * (2 * splits * case.on_file + hessians)
    return Measure(seconds, trials, (4 * case.d + 20) * case.n * rounds, in_float64, reading)


def beside_jax(case: Case, backend: str) -> float:
    """Both at their steady rates, on enough trials for two seconds."""
    ours = measure(replace(case, many_trials=True), backend, 2)
    chunk = max(1, min(ours.trials, 10**6 // (case.n * max(case.d, case.rates))))
    shape = ["--n", case.n, "--d", case.d, "--rates", case.rates, "--chunk", chunk, "--seconds", 1]
    return ours.trials * case.rates / ours.seconds / peer("peers.py", "jax-tuned", *shape)["fits_per_second"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--cases", type=int, default=60)
    parser.add_argument("--seed", type=int, default=random.randrange(10**6), help="a new one draws new shapes")
    parser.add_argument("--seconds", type=float, default=1.0, help="about how long a case with many trials runs")
    parser.add_argument("--most-entries", type=float, default=2e7, help="of one matrix")
    parser.add_argument("--fronts", nargs="+", choices=["cli", "python"], default=["cli", "cli", "python"])
    parser.add_argument("--backend", choices=["cpu", "gpu"], default="cpu")
    parser.add_argument("--jax", action="store_true", help="draw only logistic sweeps, and time jax-tuned on them too")
    args = parser.parse_args()
    peak = measure(Case("sweep", "cli", 4096, 256, 30), args.backend, 2).rate()
    per_fit = measure(Case("sweep", "cli", 100_000, 256, 1), args.backend, 2).rate()
    print(f"seed {args.seed}: best rate {peak / 1e9:.0f} GFLOP/s, and {per_fit / 1e9:.0f} for a single fit")

    chance, lines = random.Random(args.seed), []
    for case in (draw(chance, args.most_entries, args.fronts) for _ in range(args.cases)):
        case = Case("sweep", case.front, case.n, case.d, case.rates) if args.jax else case
        print(case, file=sys.stderr)
        found = measure(case, args.backend, args.seconds)
        # On a file the trials share a matrix too.
        sharing = 1 if case.command in ("fit", "predict") else case.rates * (found.trials if case.on_file else 1)
        least = found.in_rounds / min(peak, per_fit * sharing) + found.in_float64 / peak + found.reading_seconds
        share, versus = least / found.seconds, f", {beside_jax(case, args.backend):.1f}x jax-tuned" if args.jax else ""
        line = f"{share:>8.1%}{found.rate() / 1e9:>9.1f}{found.seconds:>9.2f}  {case}{versus}"
        lines.append((found.seconds < INSTANT, share, line))
    print("roofline  GFLOP/s  seconds", *(line for *_, line in sorted(lines)), sep="\n")


if __name__ == "__main__":
    main()
