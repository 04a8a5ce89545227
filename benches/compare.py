"""Times flipfit beside its peers, one after the other on this machine, and prints the ratios."""

import argparse
import json
import os
import time
from collections.abc import Callable
from functools import partial
from itertools import product

import numpy as np
from timing import flipfit, peer, time_flipfit

# Trials per call that are tried for a peer, on a CPU and on a GPU. The fastest is then timed in full.
CHUNKS = {
    "tall": ([2, 5, 10, 20, 50], [2500, 10000]),
    "short": ([5, 10, 20, 50, 100], [2500, 10000]),
    "wide": ([1, 2], [24, 48]),
}


def show(work: str, solver: str, rate: float, ours: float, detail: str) -> None:
    print(f"{work:<10}{solver:<16}{rate:>14,.1f}{ours / rate:>10.1f}   {detail}", flush=True)


def sweep(n: int, d: int, rates: int, work: str, args: argparse.Namespace) -> None:
    rho = ",".join(map(str, np.linspace(0, 0.2, rates).round(12)))
    options = ["--n", n, "--d", d, "--rho", rho, "--backend", args.backend]
    ours = time_flipfit("sweep", *options, seconds=args.seconds)
    checks = json.loads(flipfit("verify", *options, "--trials", 1 if d > 100 else 20, "--format", "json").stdout)
    gradient = next(check["worst"] for check in checks if check["check"] == "final_gradient")
    detail = f"start-up {ours.start_up_seconds:.2f} s, worst gradient {gradient:.2e}, on {ours.detail}"
    show(work, "flipfit", ours.fits_per_second, ours.fits_per_second, detail)

    on_gpu = args.backend == "gpu"
    for name in args.peers:
        run = partial(peer, "peers.py", name, "--n", n, "--d", d, "--rates", rates)
        precisions = ["highest", "BF16_BF16_F32_X3"] if on_gpu and name == "jax-tuned" else ["highest"]
        chunks = [4 * (os.cpu_count() or 1)] if name == "sklearn" else CHUNKS[work][on_gpu]
        memories = [0, 3] if name == "jax-tuned" else [0]
        settings = [
            ["--chunk", c, "--precision", p, "--memory", m] for c, p, m in product(chunks, precisions, memories)
        ]
        best = max(settings, key=lambda setting: run(*setting, "--seconds", 2)["fits_per_second"])
        found = run(*best, "--seconds", args.seconds)
        detail = f"start-up {found['start_up_seconds']:.2f} s, worst gradient {found['worst_gradient']:.2e}"
        show(work, name, found["fits_per_second"], ours.fits_per_second, " ".join(map(str, [detail, *best])))


def batch(work: str, args: argparse.Namespace) -> None:
    """The tall work again, through Python, on arrays that NumPy has drawn beforehand."""
    import flipfit as package

    random = np.random.default_rng(0)
    x = random.standard_normal((1000, 2000, 50), dtype=np.float32)
    clean = random.logistic(size=(1000, 2000)) < 3 * x[..., 0] + 0.5 * x[..., 1] ** 3
    y = clean[:, None] ^ (random.random((1000, 1, 2000)) < np.linspace(0, 0.2, 21)[:, None])
    started, fits = time.perf_counter(), 0
    while (seconds := time.perf_counter() - started) < args.seconds:
        fits += package.fit_batch(x, y, backend=args.backend).status.size
    show(work, "flipfit", fits / seconds, fits / seconds, "fit_batch, with whitening and proofs of existence")
    chunk = CHUNKS["tall"][args.backend == "gpu"][2 if args.backend == "cpu" else 1]
    show(
        work,
        "jax-tuned",
        peer("peers.py", "jax-tuned", "--chunk", chunk, "--seconds", args.seconds)["fits_per_second"],
        fits / seconds,
        "",
    )


def other_peer(work: str, name: str, ours: float, args: argparse.Namespace, *arguments: object) -> None:
    show(work, name, peer("other_peers.py", *arguments, "--seconds", args.seconds)["fits_per_second"], ours, "")


def verdicts(n: int, d: int, work: str, args: argparse.Namespace) -> None:
    options = ["--n", n, "--d", d]
    ours = time_flipfit(
        "threshold", *options, "--rho", "log:0.001:0.016:32", "--backend", args.backend, seconds=args.seconds
    )
    show(work, "flipfit", ours.fits_per_second, ours.fits_per_second, "")
    other_peer(work, "HiGHS", ours.fits_per_second, args, "verdicts", *options)


def whole_job(fits: int, work: str, args: argparse.Namespace, *arguments: object) -> float:
    started = time.perf_counter()
    flipfit("sweep", *arguments, "--backend", args.backend)
    rate = fits / (time.perf_counter() - started)
    show(work, "flipfit", rate, rate, f"the whole command, in {fits / rate:.2f} s")
    return rate


def on_file(loss: str, solvers: list[str], work: str, args: argparse.Namespace) -> None:
    if args.spambase is None:
        print(f"{work:<10}left out, since there is no --spambase")
        return
    ours = whole_job(6000, work, args, "--data", args.spambase, "--loss", loss, "--rho", "0:0.4:0.08", "--trials", 1000)
    for solver in solvers:
        other_peer(
            work, solver, ours, args, solver, "--data", args.spambase, "--chunk", 1000 if args.backend == "gpu" else 10
        )


def kernel(work: str, args: argparse.Namespace) -> None:
    shape = ["--n", 20000, "--d", 50]
    ours = whole_job(1000, work, args, *shape, "--kernel", "rbf", "--test-size", 20000, "--splits", 1, "--rho", 0.1)
    other_peer(work, "NumPy", ours, args, "kernel", *shape)


WORK: dict[str, Callable[[str, argparse.Namespace], None]] = {
    "tall": partial(sweep, 2000, 50, 21),
    "short": partial(sweep, 400, 50, 21),
    "wide": partial(sweep, 10240, 1024, 32),
    "batch": batch,
    "exists": partial(verdicts, 1000, 100),
    "exists4": partial(verdicts, 4000, 400),
    "logistic": partial(on_file, "logistic", ["lbfgs", "newton-cholesky", "newton-cg", "jax"]),
    "hinge": partial(on_file, "hinge", ["highs"]),
    "kernel": kernel,
}


def main() -> None:
    has_gpu = "for large jobs" in flipfit("devices").stdout
    peers = ["jax-tuned", "jax-lbfgs", "jax-newton", "torch-tuned", "sklearn"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", nargs="+", choices=WORK, default=list(WORK))
    parser.add_argument("--peers", nargs="*", choices=peers, default=["jax-tuned", "sklearn"], help="for the sweeps")
    parser.add_argument("--spambase", metavar="FILE", help="spambase.csv, prepared as in docs/papers.md")
    parser.add_argument("--backend", choices=["cpu", "gpu"], default="gpu" if has_gpu else "cpu")
    parser.add_argument("--seconds", type=int, default=10, help="the length of each timed run")
    args = parser.parse_args()
    if args.backend == "cpu":
        os.environ.update(JAX_PLATFORMS="cpu", CUDA_VISIBLE_DEVICES="")
    print(f"{'work':<10}{'solver':<16}{'fits/s':>14}{'flipfit x':>10}")
    for work in args.work:
        WORK[work](work, args)


if __name__ == "__main__":
    main()
