"""What the studies return."""

import json
import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

# These are null in some sweeps, and would otherwise pass for numbers there.
TEXT_COLUMNS = {"versus", "remark", "agrees_with_paper", "agrees_with_recomputed", "best_at_edge", "exponent_note"}


def frame(rows: str) -> pd.DataFrame:
    table = pd.DataFrame(json.loads(rows))
    empty = [name for name in table.columns[table.isna().all()] if name not in TEXT_COLUMNS]
    return table.astype(dict.fromkeys(empty, float))


@dataclass(frozen=True, repr=False)
class Figure:
    """A plot as SVG. A notebook shows it."""

    name: str
    svg: str

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes SVG, so the name must end in .svg."""
        if Path(path).suffix.lower() not in (".svg", ""):
            raise ValueError(f"a plot is SVG, so it cannot be saved as {os.fspath(path)}: end the name in .svg")
        Path(path).write_text(self.svg, encoding="utf-8")

    def _repr_svg_(self) -> str:
        return self.svg

    def __repr__(self) -> str:
        return f"<flipfit.Figure {self.name!r}>"


@dataclass(repr=False)
class Result:
    """`summary` has the rows and columns of the command line's CSV. `pairs` compares each two losses."""

    summary: pd.DataFrame
    pairs: pd.DataFrame
    _figures: Callable[[], list[tuple[str, str]]] | list[tuple[str, str]]

    @property
    def figures(self) -> dict[str, Figure]:
        """Every plot, by name."""
        if callable(self._figures):
            self._figures = self._figures()
        names = (name.removesuffix(".svg") for name, _ in self._figures)
        return {name: Figure(name, svg) for name, (_, svg) in zip(names, self._figures, strict=True)}

    def plot(self, name: str | None = None) -> Figure:
        """The plot of this name in `figures`, or the first."""
        figures = self.figures
        if (chosen := name or next(iter(figures), None)) not in figures:
            raise ValueError(f"there is no plot {name or ''}; there are {list(figures)}")
        return figures[chosen]

    def __getstate__(self) -> dict[str, object]:
        return {**vars(self), "_figures": [(name, figure.svg) for name, figure in self.figures.items()]}

    def __repr__(self) -> str:
        return repr(self.summary.dropna(axis="columns", how="all"))

    def _repr_html_(self) -> str:
        return self.summary.dropna(axis="columns", how="all")._repr_html_()


@dataclass(repr=False)
class VerifyResult(Result):
    """One row for each check. `conclusion` ends with the command that replays the worst fit."""

    passed: bool
    conclusion: str


@dataclass(repr=False)
class ReproduceResult(Result):
    """One row for each claim. `passed` says whether flipfit matches the values recomputed apart from it."""

    passed: bool
