"""Checks and times this machine's GPU in under eight minutes, and writes a Markdown report.

It needs only Python and the two binaries that `benches/card --build` puts in target/card, here or on another machine.
The peers are timed if JAX is installed for a GPU. The exit status is 1 if a check failed or did not finish.
"""

import argparse
import json
import os
import platform
import re
import shutil
import subprocess
import sys
import time
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
SECONDS_IN_ALL = 465
TIMED_SECONDS = 3


@dataclass
class Shape:
    name: str
    n: int
    d: int
    rates: int
    # The peer's trials per call and its precision: the fastest that reach the tolerance on an H100.
    chunk: int
    precision: str

    def flags(self) -> list[object]:
        rho = ",".join(f"{0.2 * index / (self.rates - 1):.12g}" for index in range(self.rates))
        return ["--n", self.n, "--d", self.d, "--rho", rho]


SHAPES = [
    Shape("tall", 2000, 50, 21, 10000, "BF16_BF16_F32_X3"),
    Shape("short", 400, 50, 21, 2500, "highest"),
    Shape("wide", 10240, 1024, 32, 48, "BF16_BF16_F32_X3"),
]


@dataclass
class Outcome:
    passed: bool
    output: str
    seconds: float


@dataclass
class Report:
    flipfit: Path
    path: Path
    deadline: float = field(default_factory=lambda: time.monotonic() + SECONDS_IN_ALL)
    text: str = ""

    def run(self, limit: float, *command: object) -> Outcome:
        """Ends `command` after `limit` seconds, or when the time for the whole report is up."""
        started, variables = time.monotonic(), os.environ | {"FLIPFIT_BINARY": str(self.flipfit)}
        limit, variables["FLIPFIT_REQUIRE_GPU"] = max(0, min(limit, self.deadline - started)), "1"
        try:
            found = subprocess.run(
                list(map(str, command)),
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                timeout=limit,
                cwd=ROOT,
                env=variables,
            )
            passed, output = found.returncode == 0, found.stdout
        except subprocess.TimeoutExpired as ended:
            passed, output = False, (ended.stdout or b"") + f"\nNot finished within {limit:.0f} s.".encode()
        return Outcome(passed, output.decode(errors="replace").strip("\n"), time.monotonic() - started)

    def add(self, text: str) -> None:
        """The file is kept up to date, so that a run that is cut short leaves what it has found."""
        self.text += text + "\n\n"
        self.path.write_text(self.text, encoding="utf-8")
        print(text + "\n", flush=True)

    def quote(self, heading: str, output: str) -> None:
        self.add(f"{heading}\n\n```text\n{output}\n```")


def build(folder: Path) -> None:
    command = ["cargo", "test", "--release", "--locked", "--test", "backends", "--no-run", "--message-format", "json"]
    messages = subprocess.run(command, stdout=subprocess.PIPE, check=True, cwd=ROOT).stdout.splitlines()
    folder.mkdir(parents=True, exist_ok=True)
    for message in map(json.loads, messages):
        if message.get("executable"):
            shutil.copy(
                message["executable"], folder / (message["target"]["name"] + Path(message["executable"]).suffix)
            )


def check(report: Report, backends: Path) -> bool:
    verified = report.run(100, report.flipfit, "verify")
    report.quote(f"## verify: {'passed' if verified.passed else 'NOT PASSED'}", verified.output)
    skipped = [word for suite in ["cpu::", "reference::", "mock_cards::"] for word in ("--skip", suite)]
    tested = report.run(120, backends, *skipped, "--test-threads", min(8, os.cpu_count() or 1))
    lines = [line for line in tested.output.splitlines() if line and not line.endswith("... ok")]
    report.quote(f"## Backend tests: {'passed' if tested.passed else 'NOT PASSED'}", "\n".join(lines))
    return verified.passed and tested.passed


def time_sweep(report: Report, shape: Shape, units: str) -> tuple[float, str] | None:
    """Raises the number of trials until a run is long enough. Returns its fits per second, and its profile."""
    sweep = [report.flipfit, "sweep", *shape.flags(), "--backend", "gpu", "--matrix-units", units, "--format", "csv"]
    trials, ends = 1, time.monotonic() + 25
    while True:
        outcome = report.run(ends - time.monotonic(), *sweep, "--trials", trials)
        found = re.search(r"(\d+) fits on .+ in (\S+) s", outcome.output)
        if not found or (units == "always" and "matrix units are not used" in outcome.output):
            reasons = [line for line in outcome.output.splitlines() if re.match("note|error|Not finished", line)]
            report.quote(f"### {shape.name}, `--matrix-units {units}`: not timed", "\n".join(reasons))
            return None
        seconds = max(float(found[2]), 1e-3)
        # The first run's time is mostly the compiler's.
        if trials > 1 and seconds > 0.7 * TIMED_SECONDS:
            break
        trials = int(trials * max(2, min(100, TIMED_SECONDS / seconds)))
    profiled = report.run(10, *sweep, "--trials", trials, "--profile").output
    lines = [line for line in profiled.splitlines() if line.count(",") < 9]
    report.quote(f"### {shape.name}, `--matrix-units {units}`, {trials} trials", "\n".join(lines))
    busy = re.search(r"busy for ([\d.]+%)", profiled)
    return int(found[1]) / seconds, busy[1] if busy else ""


def time_peer(report: Report, shape: Shape) -> float | None:
    """The better of jax-tuned's two methods."""
    options = ["--n", shape.n, "--d", shape.d, "--rates", shape.rates, "--chunk", shape.chunk]
    peer = [sys.executable, "benches/peers.py", "jax-tuned", *options, "--precision", shape.precision]
    rates = []
    for memory in [0, 3]:
        outcome = report.run(45, *peer, "--memory", memory, "--seconds", TIMED_SECONDS)
        result = next((line for line in outcome.output.splitlines() if line.startswith("{")), None)
        report.quote(f"### {shape.name}, jax-tuned `--memory {memory}`", result or outcome.output[-1000:])
        rates += [json.loads(result)["fits_per_second"]] if result else []
    return max(rates, default=None)


def time_all(report: Report) -> None:
    report.add("## Timings")
    for backend in ["auto", "gpu"]:
        outcome = report.run(20, report.flipfit, "sweep", "--backend", backend)
        heading = f"### The default sweep under `--backend {backend}`: {outcome.seconds:.2f} s in all"
        report.quote(heading, outcome.output.splitlines()[-1])
    ours = {(shape.name, units): time_sweep(report, shape, units) for shape in SHAPES for units in ["never", "always"]}
    on_gpu = "import jax; assert jax.default_backend() != 'cpu'"
    has_jax = report.run(30, sys.executable, "-c", on_gpu).passed
    peers = {shape.name: time_peer(report, shape) if has_jax else None for shape in SHAPES}
    table = ["| Shape | Matrix units | fits/s | Busy | jax-tuned | Ratio |", "|---|---|---|---|---|---|"]
    for (name, units), timing in ours.items():
        peer, cells = peers[name], ["not timed", "", "", ""]
        if timing:
            cells = [
                f"{timing[0]:,.0f}",
                timing[1],
                *([f"{peer:,.0f}", f"{timing[0] / peer:.2f}"] if peer else ["", ""]),
            ]
        table.append(f"| {' | '.join([name, units, *cells])} |")
    report.add(
        "## Summary\n\n"
        + "\n".join(table)
        + ("" if has_jax else "\n\nJAX is not installed for a GPU, so no peer was timed.")
    )


def main() -> None:
    parser = argparse.ArgumentParser(prog="benches/card", description=__doc__)
    parser.add_argument("--build", action="store_true", help="build the binaries, and stop")
    parser.add_argument("--binaries", type=Path, default=ROOT / "target" / "card", metavar="DIR")
    parser.add_argument("--out", type=Path, default=Path("card.md"), metavar="FILE")
    args = parser.parse_args()
    if args.build:
        return build(args.binaries)
    flipfit, backends = (shutil.which(name, path=args.binaries.resolve()) for name in ["flipfit", "backends"])
    if not (flipfit and backends):
        parser.error(f"{args.binaries} lacks the binaries: run `benches/card --build` first")
    report = Report(Path(flipfit), args.out)
    version, devices = (report.run(20, flipfit, word).output for word in ["--version", "devices"])
    report.quote(f"# {version} on {platform.platform()}, {os.cpu_count()} cores, {time.strftime('%Y-%m-%d')}", devices)
    passed = check(report, Path(backends))
    time_all(report)
    sys.exit(0 if passed else 1)


if __name__ == "__main__":
    main()
