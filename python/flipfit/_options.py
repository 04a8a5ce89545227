"""Keywords, and their way to the command line's words."""

import os
from collections.abc import Iterable, Mapping
from typing import Any, Literal, TypeAlias, TypedDict

Axis: TypeAlias = float | str | Iterable[float]
"""A number, several, or a range as on the command line: "0:0.2:0.01" or "log:1e-4:0.1:32"."""
Names: TypeAlias = str | Iterable[str]
Path: TypeAlias = str | os.PathLike[str]


class HardwareOptions(TypedDict, total=False):
    backend: Literal["auto", "gpu", "cpu", "reference"]
    device: int | str
    matrix_units: Literal["auto", "always", "never"]
    memory: int | str
    threads: int
    quiet: bool


class SolverOptions(HardwareOptions, total=False):
    method: Literal["lbfgs", "gd"]
    tol: float
    max_rounds: int
    intercept: bool


class TrialOptions(SolverOptions, total=False):
    n: Axis
    d: Axis
    signal: str
    labels: Literal["logistic", "sign"]
    rho: Axis
    independent: bool
    trials: int
    first_trial: int
    seed: int


class StorageOptions(TypedDict, total=False):
    out: Path
    keep: Literal["fits", "weights"]
    shard: str
    export: Path


class ThresholdOptions(TrialOptions, StorageOptions, total=False):
    pass


class VerifyOptions(TrialOptions, total=False):
    label: str
    positive: object
    ignore: Names
    categorical: Names
    weight_column: str
    decimal: Literal["point", "comma"]
    test_fraction: float
    splits: int
    source: Literal["long-servedio", "mease"]
    features: Literal["gaussian", "uniform"]
    gamma: float
    masses: Iterable[float]
    test_size: int
    noise: Literal["symmetric", "class", "boundary", "column"]
    rho_negative: Axis
    boundary_width: float
    rate_column: str
    clean_fraction: float
    noisy_weight: float
    loss: Names
    estimator: Names
    l2: Axis
    class_weights: str | Iterable[float]
    kernel: Literal["linear", "rbf"]
    bandwidth: float
    starts: int
    scale: Literal["none", "standard", "minmax"]
    threshold: Literal["zero", "tuned"]


class SweepOptions(VerifyOptions, StorageOptions, total=False):
    pass


class ReproduceOptions(HardwareOptions, total=False):
    data_dir: Path
    trials: int
    seed: int
    out: Path


class BatchOptions(SolverOptions, total=False):
    loss: str
    l2: float
    estimator: Literal["plain", "smoothed", "corrected"]
    rho: float
    class_weights: str | Iterable[float]


def _text(value: Any) -> str:
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Iterable) and not isinstance(value, str) and getattr(value, "ndim", 1) > 0:
        return ",".join(map(_text, value))
    return str(value)


def words(command: list[str], options: Mapping[str, Any], known: type) -> list[str]:
    """`known` is the class of options that the caller takes."""
    if unknown := sorted(set(options) - set(known.__annotations__)):
        raise TypeError(f"unexpected keyword {unknown[0]!r}")
    found = list(command)
    for name, value in options.items():
        flag = name.replace("_", "-")
        if value is None:
            continue
        if isinstance(value, Mapping) or (
            name == "class_weights" and (hasattr(value, "keys") or isinstance(value, set))
        ):
            raise ValueError(
                f"{name} must be a list in order, not a {type(value).__name__}: classes are negative, positive"
            )
        if name in ("intercept", "independent", "quiet"):
            found += [f"--{flag}"] if value else ["--no-intercept"] * (name == "intercept")
        elif text := _text(value):
            found.append(f"--{flag}={text}")
        elif name not in ("ignore", "categorical"):
            raise ValueError(f"{name} is empty")
    return found
