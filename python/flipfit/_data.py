"""Arrays and data frames as named columns."""

import os
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

Columns: TypeAlias = list[tuple[str, NDArray[Any] | list[str]]]
Inputs: TypeAlias = tuple[Columns | None, Columns | None]


def aligned(array: NDArray[Any]) -> NDArray[Any]:
    """Rust cannot read an array that lies unaligned in a message, a file or a packed record."""
    return np.require(array, requirements="A")


def _frame(table: Any) -> pd.DataFrame:
    if isinstance(table, pd.DataFrame | dict):
        return pd.DataFrame(table).reset_index(drop=True)
    if hasattr(table, "columns"):
        return pd.DataFrame({name: np.asarray(table[name]) for name in table.columns})
    array = np.asarray(table)
    if array.ndim != 2:
        raise ValueError(f"data must be a file, a data frame, a matrix or a pair (X, y), not of shape {array.shape}")
    return pd.DataFrame(array, columns=[f"x{index + 1}" for index in range(array.shape[1])])


def _values(column: pd.Series) -> NDArray[Any] | list[str]:
    column = column.infer_objects()
    if pd.api.types.is_numeric_dtype(column) and not pd.api.types.is_complex_dtype(column):
        return aligned(column.to_numpy(dtype=float, na_value=np.nan))
    return ["" if pd.isna(cell) else str(cell) for cell in column]


def _columns(name: str, data: Any, label: str | None) -> Columns:
    if isinstance(data, tuple):
        frame, labels = _frame(data[0]), np.asarray(data[1])
        if labels.shape != (len(frame),):
            raise ValueError(f"{name} has {len(frame)} rows, but labels of shape {labels.shape}")
        frame.insert(len(frame.columns), label or "y", labels)
    else:
        frame = _frame(data)
    if not frame.columns.astype(str).is_unique:
        raise ValueError(f"two columns of {name} have the same name")
    return [(str(column), _values(values)) for column, values in frame.items()]


def as_inputs(data: Any, test: Any, label: str | None) -> tuple[dict[str, Any], Inputs]:
    """The keywords for those of `data` and `test` that are files, and the columns of the others."""
    given = {name: value for name, value in [("data", data), ("test", test)] if value is not None}
    paths = {name: value for name, value in given.items() if isinstance(value, str | os.PathLike)}
    columns = {name: _columns(name, value, label) for name, value in given.items() if name not in paths}
    return paths, (columns.get("data"), columns.get("test"))
