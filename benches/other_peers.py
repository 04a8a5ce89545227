"""What a researcher would use for existence verdicts, for sweeps on a file, and for kernel scorers.

Each prints one line of JSON. Start-up is not counted, and the CPU peers use every core.
"""

import argparse
import json
import os
import time
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from joblib import Parallel, delayed
from scipy import sparse
from scipy.optimize import linprog

Array = Any
RATES = np.linspace(0, 0.4, 6)


def verdicts(seed: int, n: int, d: int) -> int:
    """One linear program for each of four rates, which over many seeds cover log:0.001:0.016:32."""
    random = np.random.default_rng(seed)
    x, draws = random.standard_normal((n, d)), random.random(n)
    rates = np.geomspace(0.001, 0.016, 32)[seed % 8 :: 8]
    for rho in rates:
        signed = x * (np.sign(x[:, 0]) * np.where(draws < rho, -1, 1))[:, None]
        linprog(np.zeros(n), A_eq=signed.T, b_eq=np.zeros(d), bounds=(1, None))
    return len(rates)


def split(path: str) -> tuple[Array, ...]:
    """Standardised training rows, their labels as signs, and the same for a fifth that is held out."""
    rows = np.random.default_rng(0).permutation(np.loadtxt(path, delimiter=",", skiprows=1))
    x, y, cut = rows[:, :-1], 2 * rows[:, -1] - 1, len(rows) * 4 // 5
    x = (x - x[:cut].mean(0)) / x[:cut].std(0)
    return x[:cut], y[:cut], x[cut:], y[cut:]


def file_trial(seed: int, solver: str, data: tuple[Array, ...]) -> int:
    """Like flipfit, it leaves out the fit without noise, which all trials share, and counts it all the same."""
    from sklearn.linear_model import LogisticRegression
    from sklearn.metrics import roc_auc_score

    warnings.simplefilter("ignore")
    x, clean, test_x, test_y = data
    draws = np.random.default_rng(seed).random(len(x))
    for rho in RATES[1:]:
        y = np.where(draws < rho, -clean, clean)
        if solver == "highs":
            # The dual of the hinge's program, which HiGHS solves faster than the primal.
            signed = sparse.csr_array((np.c_[x, np.ones(len(x))] * y[:, None]).T)
            weights = -linprog(
                -np.ones(len(x)), A_eq=signed, b_eq=np.zeros(signed.shape[0]), bounds=(0, 1)
            ).eqlin.marginals[:-1]
        else:
            weights = LogisticRegression(C=1e300, solver=solver, tol=1e-5, max_iter=1000).fit(x, y).coef_[0]
        roc_auc_score(test_y, test_x @ weights)
    return len(RATES)


def on_all_cores(task: Callable[..., int], *arguments: object) -> Callable[[int], int]:
    pool, count = Parallel(n_jobs=-1), 4 * (os.cpu_count() or 1)
    return lambda seed: sum(pool(delayed(task)(seed * count + index, *arguments) for index in range(count)))


def whitened_jax(data: tuple[Array, ...], chunk: int) -> Callable[[int], int]:
    import jax
    import jax.numpy as jnp
    from peers import MAX_ROUNDS, TOLERANCE, barzilai_borwein_round

    jax.config.update("jax_default_matmul_precision", "highest")
    n = len(data[0])
    x = jnp.asarray(np.linalg.svd(np.c_[data[0], np.ones(n)], full_matrices=False)[0] * n**0.5)

    @jax.jit
    def solve(seed: int) -> Array:
        flipped = jax.random.uniform(jax.random.key(seed), (chunk, 1, n)) < RATES[1:, None]
        y = jnp.where(flipped, -data[1], data[1]).reshape(-1, n)

        def evaluate(w: Array) -> tuple[Array, ...]:
            margin = y * (w @ x.T)
            return jax.nn.softplus(-margin).mean(-1), (-y * jax.nn.sigmoid(-margin)) @ x / n

        w = jnp.zeros((len(y), x.shape[1]))
        loss, gradient = evaluate(w)
        return jax.lax.while_loop(
            lambda s: (s[0] < MAX_ROUNDS) & (jnp.abs(s[1][1]).max() > TOLERANCE),
            lambda s: (s[0] + 1, barzilai_borwein_round(jnp, evaluate, s[1])),
            (1, (w, gradient, loss, jnp.full_like(loss, 6.0))),
        )[1][0]

    return lambda seed: len(solve(seed).block_until_ready()) + chunk


def blocked_kernel(n: int, d: int, vectors: int) -> Callable[[int], int]:
    def run(seed: int) -> int:
        random = np.random.default_rng(seed)
        x, z = random.standard_normal((2, n, d), dtype=np.float32) / np.float32((2 * d) ** 0.5)
        labels = np.where(random.random((n, vectors), dtype=np.float32) < 0.5, np.float32(1), np.float32(-1))
        for block in np.array_split(z, max(1, n // 1000)):
            kernel = 2 * block @ x.T
            kernel -= (block**2).sum(1)[:, None]
            kernel -= (x**2).sum(1)
            np.exp(kernel, out=kernel) @ labels
        return vectors

    return run


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", choices=["verdicts", "lbfgs", "newton-cholesky", "newton-cg", "highs", "jax", "kernel"])
    parser.add_argument("--data")
    for name, default in dict(n=1000, d=100, seconds=10, chunk=20).items():
        parser.add_argument(f"--{name}", type=int, default=default)
    args = parser.parse_args()
    makers: dict[str, Callable[[], Callable[[int], int]]] = {
        "verdicts": lambda: on_all_cores(verdicts, args.n, args.d),
        "jax": lambda: whitened_jax(split(args.data), args.chunk),
        "kernel": lambda: blocked_kernel(args.n, args.d, 1000),
    }
    run = makers.get(args.peer, lambda: on_all_cores(file_trial, args.peer, split(args.data)))()
    # A large job repays no warming up.
    if args.n * args.d < 10**6 and args.peer != "kernel":
        run(0)
    started, counts = time.perf_counter(), [0]
    while (seconds := time.perf_counter() - started) < args.seconds:
        counts.append(run(len(counts)))
    print(json.dumps({"fits_per_second": sum(counts) / seconds}))


if __name__ == "__main__":
    main()
