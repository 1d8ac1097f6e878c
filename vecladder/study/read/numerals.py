"""Numbers as people write them: with a decimal point or a decimal comma, and grouped thousands."""

import math
import re
from collections.abc import Iterable
from contextlib import suppress

import numpy as np

from impls._arrays import Floats, floats

_MARKS = {"point": ".", "comma": ","}
_GROUPING = {"point": ",", "comma": "."}
# Not the plain space: it separates cells.
_ALWAYS_GROUPING = "'’\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{THIN SPACE}"
_TRUTH = {"true": 1.0, "false": 0.0, "yes": 1.0, "no": 0.0}

_PATTERNS = {
    decimal: re.compile(
        rf"[-+−]?(?:(?:\d+|[1-9]\d{{0,2}}(?:[{_GROUPING[decimal]}{_ALWAYS_GROUPING}]\d{{3}})+)"
        rf"(?:[{mark}]\d+|\.(?!\d))?|[{mark}]\d+)(?:[eE][-+]?\d+)?"
    )
    for decimal, mark in _MARKS.items()
}
_TO_PLAIN = {
    decimal: str.maketrans(f"{mark}−", ".-", _GROUPING[decimal] + _ALWAYS_GROUPING)
    for decimal, mark in _MARKS.items()
}


def value_of(cell: str, decimal: str) -> float:
    """NaN if the cell is not a number."""
    cell = cell.strip()
    if _PATTERNS[decimal].fullmatch(cell):
        return float(cell.translate(_TO_PLAIN[decimal]))
    return _TRUTH.get(cell.casefold(), math.nan)


def values_of(cells: list[str], decimal: str) -> Floats:
    """`value_of` each cell, but quickly where they are all plain numbers."""
    joined = "\0".join(cells)
    if len(joined) == 2 * len(cells) - 1 and (digits := joined[::2].encode()).isdigit():
        return floats(np.frombuffer(digits, np.uint8)) - ord("0")  # one digit each: a 0/1 table
    if _GROUPING[decimal] not in joined and "_" not in joined:  # float() reads 1_2 as 12
        plain = joined.replace(",", ".").split("\0") if decimal == "comma" else cells
        with suppress(ValueError):
            return np.fromiter(map(float, plain), float, len(cells))
    values = {cell: value_of(cell, decimal) for cell in set(cells)}
    return np.fromiter(map(values.__getitem__, cells), float, len(cells))


def readings(cell: str) -> list[str]:
    """The decimal marks with which the cell is a number."""
    return [decimal for decimal in _MARKS if not math.isnan(value_of(cell, decimal))]


def decimal_shown_by(cells: Iterable[str]) -> str | None:
    """The mark of the first cell that is a number with only one of them."""
    return next((found[0] for found in map(readings, cells) if len(found) == 1), None)


def is_ambiguous(cell: str) -> bool:
    """1.234 and 1,234 are each two different numbers."""
    return abs(value_of(cell, "point") - value_of(cell, "comma")) > 0
