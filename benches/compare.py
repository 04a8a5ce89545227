"""Times flipfit beside its peers, one after the other on this machine, and prints the ratios."""

import argparse
import json
import os
from collections.abc import Callable
from functools import partial

import numpy as np
from timing import flipfit, peer, time_flipfit

# Trials per call that are tried for a peer, on a CPU and on a GPU. The fastest is then timed in full.
CHUNKS = {
    "tall": ([2, 5, 10, 20, 50], [2500, 10000]),
    "short": ([5, 10, 20, 50, 100], [2500, 10000]),
    "wide": ([1, 2], [24, 48]),
}


def show(work: str, solver: str, rate: float, ours: float, detail: str) -> None:
    print(f"{work:<10}{solver:<14}{rate:>14,.1f}{ours / rate:>10.1f}   {detail}", flush=True)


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
        settings = [["--chunk", chunk, "--precision", precision] for chunk in chunks for precision in precisions]
        best = max(settings, key=lambda setting: run(*setting, "--seconds", 2)["fits_per_second"])
        found = run(*best, "--seconds", args.seconds)
        detail = f"start-up {found['start_up_seconds']:.2f} s, worst gradient {found['worst_gradient']:.2e}"
        show(work, name, found["fits_per_second"], ours.fits_per_second, f"{detail}, chunk {found['chunk']}")


WORK: dict[str, Callable[[str, argparse.Namespace], None]] = {
    "tall": partial(sweep, 2000, 50, 21),
    "short": partial(sweep, 400, 50, 21),
    "wide": partial(sweep, 10240, 1024, 32),
}


def main() -> None:
    has_gpu = "for large jobs" in flipfit("devices").stdout
    peers = ["jax-tuned", "jax-lbfgs", "jax-newton", "torch-tuned", "sklearn"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", nargs="+", choices=WORK, default=list(WORK))
    parser.add_argument("--peers", nargs="*", choices=peers, default=["jax-tuned", "sklearn"], help="for the sweeps")
    parser.add_argument("--backend", choices=["cpu", "gpu"], default="gpu" if has_gpu else "cpu")
    parser.add_argument("--seconds", type=int, default=10, help="the length of each timed run")
    args = parser.parse_args()
    if args.backend == "cpu":
        os.environ.update(JAX_PLATFORMS="cpu", CUDA_VISIBLE_DEVICES="")
    print(f"{'work':<10}{'solver':<14}{'fits/s':>14}{'flipfit x':>10}")
    for work in args.work:
        WORK[work](work, args)


if __name__ == "__main__":
    main()
