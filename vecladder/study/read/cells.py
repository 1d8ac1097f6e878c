"""Text to cells, by the csv module, and cells to numbers, by `float`."""

import csv
import io
import math
import re
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, partial
from itertools import chain

import numpy as np

from impls._arrays import Floats
from vecladder.errors import UsageError

Row = list[str]

_WITH_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}(?:[,'’ ]\d{3})+(?:\.\d+)?")
_TRUTH = {"true": "1", "false": "0", "yes": "1", "no": "0"}
_SWAP_MARKS = str.maketrans(",.", ".,")


def lines_of(content: bytes) -> Iterator[str]:
    return io.TextIOWrapper(io.BytesIO(content), "utf-8")


def split(source: str, content: bytes, separator: str) -> Iterator[tuple[int, Row]]:
    """Each row with its number, blank rows included. `content` ends with a line break."""
    lines = lines_of(content)
    if separator == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    # The added line comes back as an empty row, unless an open quotation mark swallows it.
    reader = csv.reader(chain(lines, ["\n"]), delimiter=separator, skipinitialspace=True)
    line_count, number = content.count(b"\n"), 0
    try:
        for row in reader:
            if reader.line_num <= line_count:
                yield (number := number + 1), row
            elif row:
                raise csv.Error("the file ends")
    except csv.Error as error:
        raise UsageError(
            f"{source}, row {number + 1}: a quotation mark is never closed, or a cell is too long "
            f"({error})"
        ) from None


def to_numbers(decimal: str | None, currencies: list[str], columns: list[list[str]]) -> Floats:
    """`to_number` of every cell, as a matrix. Each column has its own currency."""
    cells, shape = list(chain.from_iterable(columns)), (len(columns), len(columns[0]))
    joined = "\0".join(cells)
    with suppress(ValueError):  # plain numbers, which are the rule, are converted all at once
        if "_" not in joined and (decimal or "." not in joined):
            plain = joined.translate(_SWAP_MARKS).split("\0") if decimal == "comma" else cells
            return np.fromiter(map(float, plain), float).reshape(shape).T.copy()
    parse = cache(partial(to_number, decimal))
    return np.array([list(map(parse, currencies, row)) for row in zip(*columns, strict=True)])


def to_number(decimal: str | None, currency: str, cell: str) -> float:
    """NaN if the cell is no number or, with no decimal mark given, could be two different ones."""
    if not decimal:
        point, comma = to_number("point", currency, cell), to_number("comma", currency, cell)
        if math.isnan(point) or math.isnan(comma):
            return comma if math.isnan(point) else point
        return point if point == comma else math.nan
    text = cell.translate(_SWAP_MARKS) if decimal == "comma" else cell
    if math.isnan(value := _float(text)):
        text = unicodedata.normalize("NFKC", text).replace("−", "-").replace(currency, "").strip()
        if _WITH_THOUSANDS.fullmatch(text):
            text = re.sub("[,'’ ]", "", text)
        return _float(_TRUTH.get(text.lower(), text))
    return value


def currency_in(text: str) -> str:
    return found[0] if (found := re.search("[$€£¥]", text)) else ""


def _float(text: str) -> float:
    try:
        return math.nan if "_" in text else float(text)  # Python would read 14_75 as 1475
    except ValueError:
        return math.nan
