"""Random jobs of every kind, and how to run each through the command line or Python."""

import random
import re
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from timing import flipfit

LOSSES = ["logistic", "hinge", "squared-hinge", "square", "unhinged", "t-logistic", "tangent"]
STUDIES = ["sweep", "threshold", "verify"]
# For commands that do not report their rounds. Other losses count as ten.
USUAL_ROUNDS = {"square": 2, "unhinged": 1}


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
    options: dict[str, Any] = field(default_factory=dict)

    def __str__(self) -> str:
        parts = [f"{self.front} {self.command} {self.estimator} {self.loss}", "file" if self.on_file else "synthetic"]
        parts += [
            f"n {self.n}",
            f"d {self.d}",
            f"{self.rates} rates",
            f"{'many' if self.many_trials else 'few'} trials",
        ]
        return ", ".join(parts[: 4 if self.command in ("fit", "predict") else None])

    def prepare(self, folder: Path, backend: str) -> None:
        """Writes any file that it reads, and settles its options."""
        self.options = dict(backend=backend)
        if self.command != "threshold":
            self.options |= dict(loss=self.loss, estimator=self.estimator)
        if self.command in ("fit", "predict", "fit_batch"):
            self.options |= dict(rho=0.1 * (self.estimator != "plain"))
        else:
            self.options |= dict(rho=",".join(map(str, np.linspace(0.2, 0, self.rates).round(6))))
            self.options |= dict(data=folder / "rows.npz") if self.on_file else dict(n=self.n, d=self.d)
        if self.on_file:
            generator = np.random.default_rng(0)
            # A study holds a fifth of the rows out.
            x = generator.standard_normal((self.n * 5 // 4 if "data" in self.options else self.n, self.d)).cumsum(1)
            y = (3 * x[:, 0] > generator.logistic(size=len(x))) ^ (generator.random(len(x)) < 0.1)
            np.savez(folder / "rows.npz", X=x, y=y)

    def run(self, folder: Path, trials: int) -> tuple[float, float]:
        """The call's seconds, and its rounds over all fits."""
        if self.command in STUDIES:
            return self._study(trials)
        if self.command in ("merge", "plot"):
            return self._on_folders(folder), 0
        seconds = timed(self._in_python(folder, trials) if self.front == "python" else self._on_model(folder))
        rounds = USUAL_ROUNDS.get(self.loss, 10)
        return seconds, {"fit": rounds, "predict": 0.5}.get(self.command, rounds * trials * self.rates)

    def _words(self) -> list[Any]:
        return [word for name, value in self.options.items() for word in (f"--{name}", value)]

    def _study(self, trials: int) -> tuple[float, float]:
        started = time.perf_counter()
        report = flipfit(self.command.replace("verify", "sweep"), *self._words(), "--trials", trials).stderr
        seconds, found = time.perf_counter() - started, re.search(r"(\d+) fits on .*; (\S+) rounds per fit", report)
        assert found, report
        if self.front == "python":
            import flipfit as package

            seconds = timed(partial(getattr(package, self.command), trials=trials, **self.options))
        elif self.command == "verify":
            seconds = timed(partial(flipfit, "verify", *self._words(), "--trials", trials))
        # The reference repeats each round in float64, which counts twice.
        return seconds, int(found[1]) * float(found[2]) * (3 if self.command == "verify" else 1)

    def _on_folders(self, folder: Path) -> float:
        shards = [folder / "0", folder / "1"]
        for shard in shards:
            flipfit("sweep", *self._words(), "--trials", 2, "--shard", f"{shard.name}/2", "--out", shard)
        merging = timed(partial(flipfit, "merge", *shards, "--out", folder / "whole"))
        return merging if self.command == "merge" else timed(partial(flipfit, "plot", folder / "whole"))

    def _on_model(self, folder: Path) -> Callable[[], object]:
        fit = partial(flipfit, "fit", folder / "rows.npz", *self._words(), "--out", folder / "model.json", check=False)
        if self.command == "fit":
            return fit
        fit()
        return partial(flipfit, "predict", folder / "model.json", folder / "rows.npz", "--format", "csv")

    def _in_python(self, folder: Path, trials: int) -> Callable[[], object]:
        import flipfit as package

        x, y = np.load(folder / "rows.npz").values()
        if self.command == "fit_batch":
            labels = y ^ (np.random.default_rng(1).random((trials * self.rates, self.n), dtype=np.float32) < 0.1)
            return partial(package.fit_batch, x, labels, **self.options)
        model = package.Classifier(**self.options)
        return partial(model.fit, x, y) if self.command == "fit" else partial(model.fit(x, y).predict, x)


def timed(job: Callable[[], object]) -> float:
    with warnings.catch_warnings(action="ignore"):
        started = time.perf_counter()
        job()
        return time.perf_counter() - started


def draw(chance: random.Random, most_entries: float, fronts: list[str]) -> Case:
    while True:
        n, d = int(10 ** chance.uniform(2, 6)), chance.choice([2, 17, 50, 90, 200, 1000])
        if 4 * d <= n <= most_entries / d:
            break
    front = chance.choice(fronts)
    others = ["fit_batch"] * 2 if front == "python" else ["merge", "plot"]
    command = chance.choice(["sweep"] * 8 + ["threshold", "fit", "verify"] * 2 + ["predict", *others])
    case = Case(command, front, n, d, chance.choice([1, 5, 21, 100]))
    case.many_trials = chance.random() < 0.7 and command in ("sweep", "threshold", "fit_batch")
    if command != "threshold":
        case.loss = chance.choice(LOSSES + ["logistic"] * 3)
        case.estimator = chance.choice(["plain"] * 4 + ["smoothed", "corrected"])
        case.on_file = command in ("fit", "predict", "fit_batch") or chance.random() < 0.3
    # On a file the smoothed estimator flips no labels, so further trials only repeat its fits.
    case.many_trials &= not (case.on_file and case.estimator == "smoothed" and command == "sweep")
    return case
