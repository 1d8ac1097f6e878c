"""Where the data of a text table start, from its first rows. What is in doubt is refused."""

import math
import re
from dataclasses import dataclass
from itertools import islice, takewhile
from statistics import mode

import numpy as np

from impls._arrays import Array, Floats
from vecladder.errors import UsageError
from vecladder.study.read.cells import Row, currency_in, lines_of, split, to_number
from vecladder.study.read.table import brief
from vecladder.study.read_options import SEPARATORS, ReadOptions
from vecladder.units import counted

_HEAD_ROWS = 200
_THOUSANDS = r"-?[1-9]\d{0,2}[, ]\d{3}([.,]\d+)?"
# What stands in a number's place: a missing value, a date, an amount with its unit.
_INSTEAD_OF_A_NUMBER = re.compile(
    r"(?i:n/?a|nan|null|none|[-?.]|#.*[!?]|#n/a)|[^\w#]*([A-Z]{1,3}[$ ]+)?\d.*", re.DOTALL
)
_DATE = re.compile(r"\d{1,4}(([-/.])\d\d?\2|[-. ]+[^\W\d]{3,}[-. ]+)(\d\d?|\d{4})([ T].+)?")
_ID = re.compile(r"(^|[\W_])(?i:id)$|[a-z]I[Dd]$")  # id, order_id, PassengerId


@dataclass(frozen=True)
class Layout:
    separator: str
    """A key of `SEPARATORS`."""
    decimal: str | None
    currencies: list[str]
    """Each column's sign, if it has one. A second one in the column is a fault."""
    first_row: int
    names: list[str]
    unused: dict[int, str]
    """Why a column is not used by default."""
    skipped: dict[int, Row]
    may_be_header: bool
    """The first row holds numbers, but looks like names."""


class Head:
    """The first rows that are not blank, as one separator splits them."""

    def __init__(self, source: str, content: bytes, separator: str, options: ReadOptions) -> None:
        skipped, self.separator = options.skip_rows or 0, separator
        count = min(filter(None, (skipped + _HEAD_ROWS, options.last_row)))
        self.lines = list(islice(lines_of(content), count))
        self.rows = {
            at: cells
            for at, row in islice(split(source, content, SEPARATORS[separator]), count)
            if any(cells := [cell.strip() for cell in row])
        }
        self.point, self.comma = self._values("point"), self._values("comma")
        self.numbers = {*self.point, *self.comma}
        below = [row for at, row in self.rows.items() if at > skipped]
        below = [row for row in below if self.numbers.intersection(row)] or below
        self.width = mode(map(len, reversed(below))) if below else 0  # a tie goes against a title
        self.body = [row for row in below if len(row) == self.width]

    def _values(self, decimal: str) -> dict[str, float]:
        """The cells that are numbers with this decimal mark."""
        cells = {cell for row in self.rows.values() for cell in row}
        values = {cell: to_number(decimal, currency_in(cell), cell) for cell in cells}
        return {cell: value for cell, value in values.items() if not math.isnan(value)}

    def score(self, decimal: str | None) -> tuple[float, int, bool]:
        """Higher for a likelier separator: it yields numbers, several columns and a header."""
        later = {cell for row in self.body[len(self.body) // 2 :] for cell in row}
        share = np.mean([c in self.numbers for c in later if re.search(r"\d", c)] or [True])
        splits = -1 if self.separator == decimal else int(self.width > 1)
        if splits > 0 and share and self.separator not in ("comma", "space"):
            share += 1  # unlike those two, it never stands inside a number
        wordy = [row for row in self.rows.values() if self.numbers.isdisjoint(row)]
        return float(share), splits, any(len(row) == self.width for row in wordy)


def find_layout(source: str, content: bytes, options: ReadOptions) -> Layout:
    head = _best_head(source, content, options)
    rows, width = head.rows, head.width
    numeric = [j for j in range(width) if any(row[j] in head.numbers for row in head.body)]
    starts = [at for at in rows if at > (options.skip_rows or 0)]
    if options.skip_rows is None:
        starts = [at for at in rows if _is_data(head, at, numeric)] if numeric else starts[1:]
    if not any(len(rows[at]) == width for at in starts):
        below = f" below row {options.skip_rows}" if options.skip_rows else ""
        raise UsageError(f"{source} has no row of numbers{below}" if rows else f"{source} is empty")
    first = starts[0]
    data = np.array([r for at, r in rows.items() if at >= first and len(r) == width], object)
    header, names = _header(head, first, numeric or [0], data)
    is_guessed = not header and options.skip_rows is None
    if is_guessed and not options.separator:
        _check_numbers_are_whole(source, head, first, data)
    while not (names[-1] or data[:, len(names) - 1].any()):
        names.pop()  # a separator at the end of each row
    unused = {}
    for j, name in enumerate(names):
        if not (name or data[:, j].any()):
            unused[j] = "is empty"
        elif numeric and j not in numeric and data[:, j].any() and _are_words(data[:, j]):
            unused[j] = "holds words"
        elif len(numeric) > 1 and _ID.search(name) and len({*data[:, j]}) > 2:  # not has_id
            unused[j] = "holds ids"
        elif numeric and j not in numeric and _are_dates(data[:, j]):
            unused[j] = "holds dates"
        elif j == 0 and header and not name:
            unused[j] = "has no name, like an index"
    return Layout(
        head.separator,
        options.decimal or _decimal(head, data),
        [currency_in("".join(column)) for column in data.T],
        first,
        names,
        unused,
        skipped={at: row for at, row in rows.items() if at < first and at != header},
        may_be_header=is_guessed and _looks_like_names(head, data, numeric),
    )


def _best_head(source: str, content: bytes, options: ReadOptions) -> Head:
    heads, errors = [], []
    found = [name for name, mark in SEPARATORS.items() if mark == " " or mark.encode() in content]
    for separator in [options.separator] if options.separator else found:
        try:
            heads.append(Head(source, content, separator, options))
        except UsageError as error:
            errors.append(error)
    if errors and not any(head.numbers for head in heads):
        raise errors[0]
    return max(heads, key=lambda head: head.score(options.decimal))


def _is_data(head: Head, at: int, numeric: list[int]) -> bool:
    """In doubt a row is data, so that a damaged one is refused by name and not passed over."""
    row = head.rows[at]
    if len(row) != head.width:
        return row[0] in head.numbers and 2 * sum(c in head.numbers for c in row) > len(row)
    cells = [row[j] for j in numeric]
    numbers = sum(cell in head.numbers for cell in cells)
    # "Sales in 2024" and "Rows,47," are words with a number, set off from the data.
    set_off = at < max(head.rows) and head.numbers.isdisjoint(head.rows.get(at + 1, ()))
    if numbers:
        return cells[0] in head.numbers or 2 * numbers >= len(cells) or not set_off
    return all(_INSTEAD_OF_A_NUMBER.fullmatch(cell) for cell in cells) and (
        at > min(head.rows) or not any(re.search(r"\d", cell) for cell in cells)
    )


def _header(head: Head, first: int, numeric: list[int], data: Array) -> tuple[int, list[str]]:
    """The header's row, or 0, and the names.

    Of several rows that fit, the one with the most different names wins over groups and units.
    """
    fitting: dict[int, list[str]] = {}
    by_spaces = head.separator == "space"
    for at, row in takewhile(lambda item: item[0] < first, head.rows.items()):
        names = row[1:] if row[0] == "#" and by_spaces else row  # as np.savetxt writes it
        names = [re.sub(r"^#+ *(?=\S)|^Unnamed: \d+$", "", name) for name in names]
        line = head.lines[at - 1]
        from_pandas = line.startswith(" ") and len(line) == len(head.lines[first - 1])
        from_r = head.lines[first - 1].startswith('"') or (
            data[0, 0] == "1" and at == first - 1 and len(names) > 1
        )
        if len(names) == head.width - 1 and head.separator != "comma" and (from_pandas or from_r):
            names.insert(0, "")  # pandas and R write no name above the row numbers
        if numeric[-1] < len(names) and not any(names[head.width :]):
            if at - 1 not in fitting or by_spaces or head.width == 1:
                fitting = {}  # what came before was a title
            if all(names[j] for j in numeric if j):
                fitting[at] = names
        elif len(names) > head.width and by_spaces:
            fitting = {}  # in a long preamble, some line has the right number of words
    best = max(fitting, key=lambda at: len(set(fitting[at]) - {""} - head.numbers), default=0)
    return best, (fitting.get(best, []) + [""] * head.width)[: head.width]


def _check_numbers_are_whole(source: str, head: Head, first: int, data: Array) -> None:
    """With no header to count by, 2,104 and 2 104 may be one number or two."""
    above = head.rows.get(first - 1, [])
    if head.separator != "space" and len(above) != head.width and sum(map(bool, above)) > 1:
        raise UsageError(
            f"{source}, row {first - 1} has {counted(len(above), 'name')}, but the rows below it "
            f"have {counted(head.width, 'cell')}. Numbers with commas in them need quotes. If the "
            f"row is a title, add --skip-rows {first - 1}"
        )
    one_number = _THOUSANDS
    if above and head.width == 2:  # one name above 2,5 suggests a decimal comma
        one_number += r"|-?\d+,\d\d?"
    for j in range(head.width - 1 if head.separator in ("comma", "space") else 0):
        pairs = data[:, j] + SEPARATORS[head.separator] + data[:, j + 1]
        if all(re.fullmatch(one_number, pair) for pair in pairs) and (
            above or any(cell[0] == "0" for cell in data[:, j + 1])
        ):
            raise UsageError(
                f"{source}, row {first}: {brief(pairs[0])!r} is ambiguous. Add --separator "
                f"{head.separator} if it is two numbers. If it is one, put semicolons between the "
                "columns and add --separator semicolon"
            )


def _decimal(head: Head, data: Array) -> str | None:
    """The mark of the first number that allows only one. None leaves 1,234 and 1.234 open."""
    marked = [
        cell
        for cell in dict.fromkeys(data.flat)
        if cell in head.numbers and re.search("[.,]", cell)
    ]
    for cell in marked:
        if cell not in head.comma:
            return "point"
        # Between commas, a quoted "1,2" may be a list: it does not make thousands of 1.250.
        if cell not in head.point and (head.separator != "comma" or "." not in "".join(marked)):
            return "comma"
    # Where points group thousands, semicolons separate.
    return None if head.separator == "semicolon" or "," in "".join(marked) else "point"


def _are_words(cells: Array) -> bool:
    failed = [bool(_INSTEAD_OF_A_NUMBER.fullmatch(cell)) for cell in cells if cell]
    return 2 * sum(failed) < len(failed)


def _are_dates(cells: Array) -> bool:
    """Most of them, since a row of totals has none."""
    return 2 * sum(bool(_DATE.fullmatch(cell)) for cell in cells) > len(cells)


def _looks_like_names(head: Head, data: Array, numeric: list[int]) -> bool:
    """Whether the first row is like 0, 1 or 2023, 2024, and the rows below are unlike it."""
    values: Floats = np.array([[head.point.get(c, np.nan) for c in r] for r in data[:, numeric]])
    if len(values) < 3 or not numeric or not all(data[0, j].isdecimal() for j in numeric):
        return False
    top, rest = values[0], values[1:]
    counts_up = (np.diff(top) == 1).all() and (len(top) > 1 or top[0] == 0)
    are_years = (abs(top - 2000) <= 100).all() and len(set(top)) == len(top)
    if not (are_years or (counts_up and top[0] <= 1)):
        return False
    low, high = np.fmin.reduce(rest), np.fmax.reduce(rest)
    slack = 3 * (high - low) / (len(rest) - 1)
    near = ((low - slack <= top) & (top <= high + slack)).all()
    recurs = len(top) < 3 and (rest == top).any(axis=0).all()
    return not (near and (not counts_up or recurs or (np.diff(values[:, 0]) > 0).all()))
