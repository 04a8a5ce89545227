"""Looks for slow corners: times random cases of every kind, and prints them against their roofline, worst first.

Useful work is 4 n d operations for each round of each fit. A case's roofline is the lower of the machine's best
rate, measured on a shape that suits the kernels, and what one pass over the data per round allows at the rate measured
for a single fit. Work that is no round, such as drawing, whitening and scoring, therefore counts as loss.
"""

import argparse
import random
import re
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from timing import flipfit, peer

LOSSES = ["logistic", "hinge", "squared-hinge", "square", "unhinged", "t-logistic", "tangent"]


@dataclass
class Case:
    command: str
    front: str
    n: int
    d: int
    rates: int
    loss: str = "logistic"
    estimator: str = "plain"
    on_file: bool = False
    many_trials: bool = True

    def __str__(self) -> str:
        data = "file" if self.on_file else "synthetic"
        trials = "many" if self.many_trials else "few"
        shape = f"n {self.n}, d {self.d}, {self.rates} rates, {trials} trials"
        return f"{self.front} {self.command} {self.estimator} {self.loss}, {data}, {shape}"


def draw(chance: random.Random, most_entries: float) -> Case:
    while True:
        n, d = int(10 ** chance.uniform(2, 6)), chance.choice([2, 17, 50, 90, 200, 1000])
        if 4 * d <= n <= most_entries / d:
            break
    case = Case(
        chance.choice(["sweep"] * 5 + ["threshold", "fit", "verify"]), "cli", n, d, chance.choice([1, 5, 21, 100])
    )
    case.many_trials = chance.random() < 0.7 and case.command in ("sweep", "threshold")
    if case.command != "threshold":
        case.loss = chance.choice(LOSSES + ["logistic"] * 3)
        case.estimator = chance.choice(["plain"] * 4 + ["smoothed", "corrected"])
        case.on_file = case.command == "fit" or chance.random() < 0.3
    if case.command in ("sweep", "threshold") and chance.random() < 0.3:
        case.front = "python"
    return case


def options(case: Case, folder: Path, backend: str) -> dict[str, object]:
    found: dict[str, object] = dict(backend=backend, rho=",".join(map(str, np.linspace(0.2, 0, case.rates).round(6))))
    if case.command != "threshold":
        found |= dict(loss=case.loss, estimator=case.estimator)
    if not case.on_file:
        return found | dict(n=case.n, d=case.d)
    generator = np.random.default_rng(0)
    x = generator.standard_normal((case.n * 5 // 4, case.d)).cumsum(1)
    np.savez(folder / "rows.npz", X=x, y=3 * x[:, 0] > generator.logistic(size=len(x)))
    return found | dict(data=folder / "rows.npz")


def run(case: Case, given: dict[str, object], trials: int) -> tuple[float, float]:
    """The whole call's seconds, and its rounds over all fits where it reports them."""
    words = [word for name, value in given.items() for word in (f"--{name}", value)]
    started = time.perf_counter()
    if case.command == "fit":
        rho = 0.1 * (case.estimator != "plain")
        flipfit("fit", given["data"], "--loss", case.loss, "--estimator", case.estimator, "--rho", rho, check=False)
        return time.perf_counter() - started, 0
    report = flipfit(case.command, *words, "--trials", trials, check=False).stderr
    seconds, found = time.perf_counter() - started, re.search(r"(\d+) fits on .*; (\S+) rounds per fit", report)
    if case.front == "python":
        import flipfit as package

        started = time.perf_counter()
        getattr(package, case.command)(trials=trials, **given)
        seconds = time.perf_counter() - started
    return seconds, int(found[1]) * float(found[2]) if found else 0


def measure(case: Case, backend: str, budget: float) -> tuple[float, float, int]:
    """Useful operations per second, seconds and trials."""
    with tempfile.TemporaryDirectory() as folder:
        given, trials = options(case, Path(folder), backend), 2
        seconds, rounds = run(case, given, trials)
        while case.many_trials and seconds < budget / 2:
            trials = int(trials * min(30, 1.2 * budget / seconds))
            seconds, rounds = run(case, given, trials)
    return 4 * case.n * case.d * rounds / seconds, seconds, trials


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=60)
    parser.add_argument("--seed", type=int, default=random.randrange(10**6), help="a new one draws new shapes")
    parser.add_argument("--seconds", type=float, default=1.0, help="about how long a case with many trials runs")
    parser.add_argument("--most-entries", type=float, default=2e7, help="of one matrix")
    parser.add_argument("--backend", choices=["cpu", "gpu"], default="cpu")
    parser.add_argument("--jax", action="store_true", help="also time jax-tuned on the synthetic logistic sweeps")
    args = parser.parse_args()
    peak = measure(Case("sweep", "cli", 4096, 256, 30), args.backend, 2)[0]
    per_fit = measure(Case("sweep", "cli", 100_000, 256, 1), args.backend, 2)[0]
    print(f"seed {args.seed}: best rate {peak / 1e9:.0f} GFLOP/s, and {per_fit / 1e9:.0f} for a single fit")

    chance, lines = random.Random(args.seed), []
    for case in (draw(chance, args.most_entries) for _ in range(args.cases)):
        rate, seconds, trials = measure(case, args.backend, args.seconds)
        # On a file the trials share a matrix too.
        share, versus = rate / min(peak, per_fit * case.rates * (trials if case.on_file else 1)), ""
        is_main_job = (case.command, case.loss, case.estimator, case.on_file) == ("sweep", "logistic", "plain", False)
        # The peer's rate leaves out its start-up, which is all that a shorter run would show.
        if args.jax and is_main_job and seconds >= 0.05:
            chunk = max(1, min(trials, 10**6 // (case.n * max(case.d, case.rates))))
            shape = ["--n", case.n, "--d", case.d, "--rates", case.rates, "--chunk", chunk, "--seconds", 1]
            theirs = peer("peers.py", "jax-tuned", *shape)["fits_per_second"]
            versus = f", {trials * case.rates / seconds / theirs:.1f}x jax-tuned"
        figures = f"{share:>8.1%}{rate / 1e9:>9.1f}" if rate else f"{'':>17}"
        # Cases that report no rounds come last, the longest first.
        lines.append((share if rate else 1e3 - seconds, f"{figures}{seconds:>9.2f}  {case}{versus}"))
    print(f"roofline  GFLOP/s  seconds\n{chr(10).join(line for _, line in sorted(lines))}")


if __name__ == "__main__":
    main()
