"""Time what a researcher would use instead, on the Lee-Barber sweep.

The job is the same for every peer: draw data sets (X ~ N(0, I), P(Y=1|X) =
sigmoid(3 x1 + 0.5 x2^3)), flip labels at each rate, and fit unpenalised logistic regression
until max|gradient| <= 1e-5. All rates of a trial share its X. Compilation and imports are
reported apart and never counted in fits per second. `worst_gradient` is rechecked in float64.

    python3 peers.py jax-tuned --n 2000 --d 50 --rates 21 --seconds 10 --chunk 2000
"""

import argparse
import json
import time
from collections.abc import Callable
from typing import Any

import numpy as np

TOLERANCE = 1e-5
MAX_ROUNDS = 500

Array = Any  # of NumPy, JAX or PyTorch
State = tuple[Array, ...]
# Solves one chunk of trials from a seed. Returns the first trial's x, y and w, and the most rounds taken.
Chunk = Callable[[int], State]


def barzilai_borwein_round(xp: Any, evaluate: Callable[[Array], State], state: State) -> State:
    """One non-monotone Armijo round for every fit; `xp` is jax.numpy or torch."""
    w, grad, ceiling, step = state
    trial = w - step[..., None] * grad
    loss, new = evaluate(trial)
    gg, gn, nn = (grad * grad).sum(-1), (grad * new).sum(-1), (new * new).sum(-1)
    active = xp.amax(xp.abs(grad), -1) > TOLERANCE
    accept = active & (loss <= ceiling - 1e-4 * step * gg + 1e-6)
    long, short = step * gg / (gg - gn), step * (gg - gn) / (gg - 2 * gn + nn)
    spectral = xp.where(gg > gn, xp.where(short < 0.5 * long, short, long), 2 * step)
    return (
        xp.where(accept[..., None], trial, w),
        xp.where(accept[..., None], new, grad),
        xp.where(accept, 0.85 * ceiling + 0.15 * loss, ceiling),
        xp.where(accept, spectral, 0.5 * step),
    )


def lbfgs_round(jnp: Any, evaluate: Callable[[Array], State], state: State) -> State:
    """One Armijo round of L-BFGS for every fit. The pairs are a shift register, newest first."""
    w, grad, loss, direction, step, moves, changes = state
    trial = w + step[..., None] * direction
    value, new = evaluate(trial)

    def dot(a: Array, b: Array) -> Array:
        return (a * b).sum(-1, keepdims=True)

    active = jnp.abs(grad).max(-1) > TOLERANCE
    accept = active & (value <= loss + 1e-4 * step * dot(grad, direction)[..., 0] + 1e-6)

    def pick(a: Array, b: Array) -> Array:
        return jnp.where(accept[..., None], a, b)

    moves = tuple(map(pick, (trial - w, *moves[:-1]), moves))
    changes = tuple(map(pick, (new - grad, *changes[:-1]), changes))
    w, grad = pick(trial, w), pick(new, grad)
    pairs = [(s, y, jnp.where(dot(s, y) > 0, 1 / dot(s, y), 0)) for s, y in zip(moves, changes, strict=True)]
    q, alphas = grad, []
    for s, y, inverse in pairs:
        alphas.append(inverse * dot(s, q))
        q = q - alphas[-1] * y
    s, y, inverse = pairs[0]
    q = q * jnp.where(inverse > 0, dot(s, y) / dot(y, y), 4.0)
    for (s, y, inverse), alpha in zip(pairs[::-1], alphas[::-1], strict=True):
        q = q + (alpha - inverse * dot(y, q)) * s
    return w, grad, jnp.where(accept, value, loss), -q, jnp.where(accept, 1.0, 0.5 * step), moves, changes


def jax_peer(args: argparse.Namespace, rates: Array) -> Chunk:
    import jax
    import jax.numpy as jnp

    if args.precision != "default":
        jax.config.update("jax_default_matmul_precision", args.precision)

    def draw(seed: int) -> State:
        keys = jax.random.split(jax.random.key(seed, impl="rbg"), 3)
        x = jax.random.normal(keys[0], (args.chunk, args.n, args.d))
        eta = jax.nn.sigmoid(3 * x[..., 0] + 0.5 * x[..., 1] ** 3)
        clean = jax.random.uniform(keys[1], eta.shape) < eta
        flipped = jax.random.uniform(keys[2], eta.shape)[:, None] < jnp.asarray(rates)[:, None]
        return x, jnp.where(clean[:, None] ^ flipped, 1, -1).astype(jnp.int8)

    def tuned(x: Array, y: Array) -> State:
        def evaluate(w: Array) -> State:
            margin = y * jnp.einsum("trd,tnd->trn", w, x)
            slope = -y * jax.nn.sigmoid(-margin)
            return jax.nn.softplus(-margin).mean(-1), jnp.einsum("trn,tnd->trd", slope, x) / args.n

        w = jnp.zeros((args.chunk, len(rates), args.d))
        loss, grad = evaluate(w)
        # The first step of L-BFGS goes to the linear discriminant.
        first, no_pairs = 4 / jnp.maximum(1 - 4 * (grad * grad).sum(-1), 0.3), (w,) * args.memory
        advance = lbfgs_round if args.memory else barzilai_borwein_round
        rest = (-grad, first, no_pairs, no_pairs) if args.memory else (jnp.full_like(loss, 6.0),)
        rounds, state = jax.lax.while_loop(
            lambda s: (s[0] < MAX_ROUNDS) & (jnp.abs(s[1][1]).max() > TOLERANCE),
            lambda s: (s[0] + 1, advance(jnp, evaluate, s[1])),
            (1, (w, grad, loss, *rest)),
        )
        return state[0], rounds

    def lbfgs(x: Array, y: Array) -> State:
        import optax

        def loss(w: Array) -> Array:
            return jax.nn.softplus(-y * (x @ w)).mean()

        optimiser, evaluate = optax.lbfgs(), optax.value_and_grad_from_state(loss)

        def advance(s: State) -> State:
            value, grad = evaluate(s[1], state=s[2])
            update, state = optimiser.update(grad, s[2], s[1], value=value, grad=grad, value_fn=loss)
            return s[0] + 1, s[1] + update, state

        def unfinished(s: State) -> Array:
            largest = jnp.abs(optax.tree_utils.tree_get(s[2], "grad")).max()
            return (s[0] == 0) | ((s[0] < MAX_ROUNDS) & (largest > TOLERANCE))

        w = jnp.zeros(args.d)
        rounds, w, _ = jax.lax.while_loop(unfinished, advance, (0, w, optimiser.init(w)))
        return w, rounds

    def newton(x: Array, y: Array) -> State:
        def advance(s: State) -> State:
            p = jax.nn.sigmoid(-y * (x @ s[1]))
            grad, hessian = -(y * p) @ x / args.n, (x.T * (p * (1 - p))) @ x / args.n
            step = jax.scipy.linalg.cho_solve(jax.scipy.linalg.cho_factor(hessian), grad)
            return s[0] + 1, s[1] - step, jnp.abs(grad).max()

        rounds, w, _ = jax.lax.while_loop(
            lambda s: (s[0] < 50) & (s[2] > TOLERANCE), advance, (0, jnp.zeros(args.d), 1.0)
        )
        return w, rounds

    one_fit = {"jax-lbfgs": lbfgs, "jax-newton": newton}.get(args.peer)
    solve = jax.vmap(jax.vmap(one_fit, (None, 0))) if one_fit else tuned

    @jax.jit
    def chunk(seed: int) -> State:
        x, y = draw(seed)
        w, rounds = solve(x, y)
        return x[0], y[0], w[0], jnp.max(rounds), w

    return lambda seed: jax.block_until_ready(chunk(seed))[:4]


def torch_peer(args: argparse.Namespace, rates: Array) -> Chunk:
    import torch

    device = "cuda" if torch.cuda.is_available() else "cpu"
    torch.set_default_device(device)
    torch.set_float32_matmul_precision("highest" if args.precision == "default" else args.precision)
    levels = torch.tensor(rates, dtype=torch.float32)[:, None]

    def evaluate(x: Array, y: Array, w: Array) -> State:
        margin = y * torch.bmm(w, x.mT)
        slope = -y * torch.sigmoid(-margin)
        return torch.nn.functional.softplus(-margin).mean(-1), torch.bmm(slope, x) / args.n

    @torch.compile
    def advance(x: Array, y: Array, state: State) -> State:
        state = barzilai_borwein_round(torch, lambda w: evaluate(x, y, w), state)
        return state, state[1].abs().max() > TOLERANCE

    def chunk(seed: int) -> State:
        torch.manual_seed(seed)
        x = torch.randn(args.chunk, args.n, args.d)
        eta = torch.sigmoid(3 * x[..., 0] + 0.5 * x[..., 1] ** 3)
        clean, flipped = torch.rand_like(eta) < eta, torch.rand_like(eta)[:, None] < levels
        y = (clean[:, None] ^ flipped).to(torch.int8) * 2 - 1
        w = torch.zeros(args.chunk, len(rates), args.d)
        loss, grad = evaluate(x, y, w)
        state, rounds, unfinished = (w, grad, loss, torch.full_like(loss, 6.0)), 1, True
        while unfinished and rounds < MAX_ROUNDS:
            state, unfinished = advance(x, y, state)
            rounds += 1
        return x[0].clone(), y[0].clone(), state[0][0].cpu(), rounds

    return chunk


def sklearn_trial(seed: tuple[int, int], n: int, d: int, rates: Array, keep: bool) -> State | None:
    from sklearn.linear_model import LogisticRegression

    rng = np.random.default_rng(seed)
    x = rng.standard_normal((n, d))
    clean = rng.logistic(size=n) < 3 * x[:, 0] + 0.5 * x[:, 1] ** 3
    y = np.where(clean ^ (rng.random(n) < rates[:, None]), 1, -1)
    model = LogisticRegression(C=1e300, fit_intercept=False, tol=TOLERANCE, max_iter=MAX_ROUNDS, warm_start=True)
    w = np.array([model.fit(x, labels).coef_[0].copy() for labels in y[::-1]])[::-1]
    return (x, y, w, model.n_iter_[0]) if keep else None


def sklearn_peer(args: argparse.Namespace, rates: Array) -> Chunk:
    from joblib import Parallel, delayed

    pool = Parallel(n_jobs=-1)
    return lambda seed: pool(
        delayed(sklearn_trial)((seed, t), args.n, args.d, rates, t == 0) for t in range(args.chunk)
    )[0]


def worst_gradient(x: Array, y: Array, w: Array) -> float:
    x, y, w = (np.asarray(a.cpu() if hasattr(a, "cpu") else a, dtype=float) for a in (x, y, w))
    return float(np.abs((y / (1 + np.exp(y * (w @ x.T)))) @ x / len(x)).max())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("peer", choices=["jax-tuned", "jax-lbfgs", "jax-newton", "torch-tuned", "sklearn"])
    for name, default in dict(n=2000, d=50, rates=21, seconds=10, chunk=100).items():
        parser.add_argument(f"--{name}", type=int, default=default)
    parser.add_argument("--memory", type=int, default=0, help="L-BFGS pairs for jax-tuned, in place of spectral steps")
    parser.add_argument("--precision", default="highest", help="the framework's matmul precision")
    args = parser.parse_args()
    rates = np.linspace(0, 0.2, args.rates)

    started = time.perf_counter()
    chunk = {"jax": jax_peer, "torch": torch_peer, "sklearn": sklearn_peer}[args.peer.split("-")[0]](args, rates)
    chunk(0)
    warm = time.perf_counter()
    first = chunk(1)
    rounds = [int(first[3])]
    while (seconds := time.perf_counter() - warm) < args.seconds:
        rounds.append(int(chunk(len(rounds) + 1)[3]))
    print(
        json.dumps(
            {
                **vars(args),
                "fits_per_second": round(len(rounds) * args.chunk * args.rates / seconds, 1),
                "start_up_seconds": round(warm - started - seconds / len(rounds), 1),
                "most_rounds": max(rounds),
                "worst_gradient": float(f"{worst_gradient(*first[:3]):.1e}"),
            }
        )
    )


if __name__ == "__main__":
    main()
