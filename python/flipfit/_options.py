"""Keywords, on their way to the options that the native module declares."""

import inspect
import os
import textwrap
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeAlias, TypeVar

import numpy as np

from . import _native

Plain: TypeAlias = "bool | int | float | str | list[Plain]"
Function = TypeVar("Function", bound=Callable[..., Any])


def _plain(name: str, value: Any) -> Plain:
    if isinstance(value, Mapping) or (name == "class_weights" and (hasattr(value, "keys") or isinstance(value, set))):
        kind = type(value).__name__
        raise ValueError(f"{name} must be a list in order, not a {kind}: classes are negative, positive")
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    if isinstance(value, Iterable) and not isinstance(value, str | bytes) and getattr(value, "ndim", 1) > 0:
        return [_plain(name, item) for item in value]
    value = value[()] if isinstance(value, np.ndarray) else value
    if isinstance(value, np.floating):
        # A float32 of 0.1 stands for 0.1, not for the 0.10000000149 that widening it would give.
        return float(str(value))
    if isinstance(value, np.integer | np.bool_):
        return value.item()
    return value if isinstance(value, bool | int | float) else str(value)


def keywords(options: Mapping[str, Any]) -> list[tuple[str, "Plain | None"]]:
    """NumPy's and pandas' values become Python's own."""
    return [(name, None if value is None else _plain(name, value)) for name, value in options.items()]


def lists_options(study: Function) -> Function:
    """Adds the options of the study of this name to its signature and its docstring, for `help` and for completion."""
    signature = inspect.signature(study)
    named = [parameter for parameter in signature.parameters.values() if parameter.kind != parameter.VAR_KEYWORD]
    options = [(name, text) for name, text in _native.options(study.__name__) if name not in signature.parameters]
    added = [inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None) for name, _ in options]
    entries = (textwrap.fill(f"{name}: {text}", 110, subsequent_indent="    ") for name, text in options)
    study.__dict__["__signature__"] = signature.replace(parameters=named + added)
    study.__doc__ = "\n".join([inspect.cleandoc(study.__doc__ or ""), "", *entries])
    return study
