"""The points that a line is fitted to: one feature and one target."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from impls._arrays import Floats, floats
from vecladder.errors import UsageError
from vecladder.study.read import read_tables
from vecladder.study.read.arrays import ArrayTable
from vecladder.study.read.table import Table, check_same_rows

# Squares and products of spreads in this range neither overflow nor vanish.
_LEAST_SPREAD, _LARGEST_VALUE = 1e-100, 1e100


@dataclass(frozen=True)
class Points:
    source: str
    x_name: str
    y_name: str
    xy: Floats
    """m×2, in the original units."""
    notes: list[str]


def load(
    data: Sequence[Path] = (),
    x: str | None = None,
    y: str | None = None,
    **reading: Any,
) -> Points:
    """The columns x and y of a table, or of a features file and a target file."""
    tables = read_tables(data, **reading) or [_diabetes()]
    features, targets = tables[0], tables[-1]
    x = x or (None if data else "bmi")  # the first column, age, says little about the target
    x_column = features.find(x) if x else features.columns[0]
    if features is targets:
        y_column = targets.find(y) if y else targets.columns[-1]
        _check_distinct(features, x_column, y_column)
        xy = floats(features.numbers([x_column, y_column]))
    else:
        y_column = targets.find(y) if y else targets.only_column("target", "--y")
        xs, ys = features.numbers([x_column]), targets.numbers([y_column])
        check_same_rows(features, len(xs), targets, len(ys))
        xy = np.hstack([xs, ys], dtype=np.float64)
    _check_varies(features, x_column, xy[:, 0])
    _check_varies(targets, y_column, xy[:, 1])
    lone_target = features is not targets and len(targets.names) == 1 and not targets.names[0]
    return Points(
        " and ".join(table.source for table in tables),
        features.title(x_column),
        "target" if lone_target else targets.title(y_column),
        xy,
        [note for table in tables for note in table.notes],
    )


def _diabetes() -> Table:
    from sklearn.datasets import load_diabetes

    study = load_diabetes(scaled=False)
    values = np.column_stack([study.data, study.target])
    table = ArrayTable(
        "scikit-learn's diabetes data", values, [*study.feature_names, "progression"]
    )
    table.note(
        "The target is how far the disease had progressed a year after the other measurements "
        "(Efron, Hastie, Johnstone and Tibshirani, 2004)."
    )
    return table


def _check_distinct(table: Table, x_column: int, y_column: int) -> None:
    if x_column != y_column:
        return
    if len(table.names) == 1:
        raise UsageError(
            f"{table.source} has only one column, and a line needs two. Separate them with commas, "
            "semicolons, tabs or spaces, or give a features file and a target file"
        )
    raise UsageError(
        f"{table.title(x_column)} is both the feature and the target: choose two columns of "
        f"numbers with --x and --y. {' '.join(table.notes)}"
    )


def _check_varies(table: Table, column: int, values: Floats) -> None:
    where = f"{table.source}, {table.title(column)}"
    if len(values) < 2:
        raise UsageError(f"{table.source} has one row of data, and a line needs two")
    if values.min() == values.max():
        raise UsageError(
            f"{where} is {values[0]:g} in every row, so there is no slope to find: choose other "
            "columns with --x and --y"
        )
    if abs(values).max() > _LARGEST_VALUE or np.ptp(values) < _LEAST_SPREAD:
        raise UsageError(
            f"{where} runs from {values.min():g} to {values.max():g}, too large or too small to "
            "square: change its unit"
        )
