"""The layout of a text table, from its first rows: the separator, the header, the first data.

`csv.Sniffer` cannot do this: it goes by the characters alone, so titles and decimal commas mislead
it. Here the evidence is which cells come out as numbers.
"""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from typing import Any

from vecladder.errors import UsageError
from vecladder.study.read.numerals import readings
from vecladder.study.read.table import brief, counted

SEPARATORS = {"\t": "tabs", ";": "semicolons", ",": "commas", " ": "spaces"}
_SAMPLE_ROWS = 200
_MISSING = re.compile(r"|n/?a|[-+]?(nan|inf(inity)?)|null|none|[-?.]|#.*[!?]|#n/a", re.IGNORECASE)

Row = list[str]
Rows = dict[int, Row]
"""By their number in the file, which counts from 1."""


@dataclass(frozen=True)
class Layout:
    separator: str
    first_row: int
    names: list[str]
    columns: list[int]
    notes: list[str]


def split(content: bytes, separator: str, strict: bool = False) -> Any:
    """A `csv.reader`. Bytes that are not UTF-8 can only be in words, and stay visible."""
    lines: Iterator[str] = io.TextIOWrapper(io.BytesIO(content), "utf-8-sig", "backslashreplace")
    if separator == " ":
        lines = (line.replace("\t", " ").strip() for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def is_blank(row: Row) -> bool:
    return not "".join(row).strip()


def find_layout(source: str, content: bytes, decimal: str | None, skip_rows: int | None) -> Layout:
    separator, rows = _separate(content, decimal, skip_rows or 0)
    below = {at: row for at, row in rows.items() if at > (skip_rows or 0)}
    if not below:
        raise _no_data(
            source, content, f"has no data below row {skip_rows}" if rows else "is empty"
        )
    width, numeric = _shape(list(below.values()))
    first_row = min(below) if skip_rows is not None else _first_data_row(rows, width, numeric)
    if first_row is None:
        raise _no_data(source, content, "has no row of numbers")

    above = {at: _uncommented(row, separator) for at, row in rows.items() if at < first_row}
    one_name_short = len(above.get(first_row - 1, ())) == width - 1 > 1
    if one_name_short and rows[first_row][0] == "1" and separator != ",":
        above[first_row - 1].insert(0, "")  # R writes no name above its row numbers
    wordy = {at: row for at, row in above.items() if not any(map(_is_number, row))}
    header = _header_row(wordy if skip_rows is None else above, width, numeric, separator)
    if header is None and separator != " " and skip_rows is None:
        _check_is_title(source, first_row - 1, above.get(first_row - 1, []), width)

    names = _fitted(above.pop(header) if header else [], width)
    data = [_fitted(row, width) for at, row in rows.items() if at >= first_row]
    columns, left_out = _columns_with_data(names, data)
    notes = [*_skipped([(at, rows[at]) for at in above]), *left_out]
    if not header and _counts_up([data[0][j] for j in numeric]):
        notes.append(f"Row {first_row} is data. If it is a header, add --skip-rows {first_row}.")
    if not (header or decimal) and (separator, width) == (",", 2) and data[0][1].isdecimal():
        notes.append("If its commas are decimal marks, add --decimal comma.")
    while width > columns[-1] + 1 and not any(row[width - 1] for row in (names, *data)):
        width -= 1  # a separator at the end of each row
    return Layout(separator, first_row, names[:width], columns, notes)


def _no_data(source: str, content: bytes, fault: str) -> UsageError:
    swallowed = content.count(b'"') % 2
    return UsageError(
        f"{source} {'has a quotation mark that is never closed' if swallowed else fault}"
    )


def _shape(rows: list[Row]) -> tuple[int, list[int]]:
    """(how many cells most rows of numbers have, the columns in which the numbers are)"""
    body = [row for row in rows if any(map(_is_number, row))] or rows
    # Counted from the end, so that in a tie the data outweigh a title.
    width = Counter(map(len, reversed(body))).most_common(1)[0][0]
    columns = list(zip(*(row for row in body if len(row) == width), strict=True))
    numeric = [j for j, column in enumerate(columns) if any(map(_is_number, column))]
    return width, numeric or [j for j, column in enumerate(columns) if any(column)]


def _fitted(row: Row, width: int) -> Row:
    return (row + [""] * width)[:width]


@lru_cache(maxsize=4096)
def _is_number(cell: str) -> bool:
    return bool(readings(cell))


def _separate(content: bytes, decimal: str | None, skipped: int) -> tuple[str, Rows]:
    """A tab or semicolon among the numbers is the separator. Commas and spaces have other uses."""
    samples = {}
    for separator in "\t;":
        rows = samples[separator] = _sample(content, separator, skipped)
        with_digits = [row for at, row in rows.items() if at > skipped and _has_digit("".join(row))]
        parted = sum(len(row) > 1 and any(map(_is_number, row)) for row in with_digits)
        if parted and 2 * parted >= len(with_digits):
            return separator, rows
    samples |= {separator: _sample(content, separator, skipped) for separator in ", "}
    candidates = " ,;\t" if decimal == "comma" else ",;\t "  # 1,5 alone is a tie: the first wins
    best = max(candidates, key=lambda separator: _share_of_numbers(samples[separator], skipped))
    return best, samples[best]


def _sample(content: bytes, separator: str, skipped: int) -> Rows:
    rows: Rows = {}
    try:
        for at, row in enumerate(split(content, separator), 1):
            if not is_blank(row):
                rows[at] = [cell.strip() for cell in row]
            if len(rows) == skipped + _SAMPLE_ROWS:
                break
    except csv.Error:  # a cell too long: the wrong separator, or a fault that the full read names
        pass
    return rows


def _has_digit(cell: str) -> bool:
    return any(map(str.isdigit, cell))


def _share_of_numbers(rows: Rows, skipped: int) -> float:
    """Among the cells with a digit, in the later rows: a title's "2024" must not decide."""
    later = [row for at, row in rows.items() if at > skipped]
    cells = [cell for row in later[len(later) // 2 :] for cell in row]
    verdicts = [_is_number(cell) for cell in cells if _is_number(cell) or _has_digit(cell)]
    return sum(verdicts) / max(1, len(verdicts))


def _first_data_row(rows: Rows, width: int, numeric: list[int]) -> int | None:
    """In doubt a row is data, so that a damaged one is refused by name and not passed over."""
    if not any(_is_number(cell) for row in rows.values() for cell in row):
        return next(islice(rows, 1, None), None)
    under_names = False
    for at, row in rows.items():
        if row[0].startswith("#") and not _MISSING.fullmatch(row[0]):
            continue
        if len(row) != width:
            if 2 * sum(map(_is_number, row)) > len(row):
                return at
            continue
        cells = [row[j] for j in numeric]
        if all(cell[:1].isdigit() for cell in cells) and under_names:
            return at
        if all(map(_MISSING.fullmatch, cells)) and (under_names or any(cells)):
            return at
        if numbers := sum(map(_is_number, cells)):
            # "Sales in 2024" and "Rows,47," are words with a number, set off from the data.
            set_off = at < max(rows) and not any(map(_is_number, rows.get(at + 1, ())))
            if under_names or not set_off or 2 * numbers >= len(cells) or _is_number(cells[0]):
                return at
            continue
        under_names = under_names or all(cells)
    return None


def _uncommented(row: Row, separator: str) -> Row:
    """`np.savetxt` writes "# " before the header. Between commas, a lone # names a column."""
    if separator == " " and row[0] == "#":
        return row[1:]
    return [row[0].lstrip("# ") or row[0], *row[1:]]


def _header_row(above: Rows, width: int, numeric: list[int], separator: str) -> int | None:
    """Of the last rows that name the columns, the one with the most names: not groups or units."""
    run: list[int] = []
    for at, row in above.items():
        fits = numeric[-1] < len(row) and is_blank(row[width:])
        if fits and sum(not row[j] for j in numeric) <= (not row[0]):
            # Between spaces, a title of the right length looks like a header.
            run = [*run, at] if run[-1:] == [at - 1] and separator != " " else [at]
        elif separator == " ":
            run = []
    return max(run, key=lambda at: len(set(above[at]) - {""}), default=None)


def _check_is_title(source: str, at: int, row: Row, width: int) -> None:
    if len(row) != width and sum(map(bool, row)) > 1:
        raise UsageError(
            f"{source}, row {at} has {counted(len(row), 'name')}, but the rows below it have "
            f"{counted(width, 'cell')}. Numbers with commas in them need quotes or another "
            f"separator. If the row is a title, add --skip-rows {at}"
        )


def _counts_up(cells: Row) -> bool:
    """Columns named 0, 1, 2 or 2023, 2024."""
    start = int(cells[0]) if re.fullmatch(r"\d{1,4}", cells[0]) else 0
    enough = 2 if start > 1900 else 3
    return len(cells) >= enough and cells == [str(start + j) for j in range(len(cells))]


def _skipped(rows: list[tuple[int, Row]]) -> list[str]:
    notes = [f"Skipped row {at}, above the data: {brief(' '.join(row))!r}." for at, row in rows[:5]]
    if more := len(rows[5:]):
        notes.append(f"Skipped {counted(more, 'more row')} above the data.")
    return notes


def _columns_with_data(names: list[str], data: list[Row]) -> tuple[list[int], list[str]]:
    """Those that are used unless the user chooses, and a note on each of the others.

    A column of $5 or of n/a stays in, to be refused: leaving it out would fit another one.
    """
    columns = list(zip(*data, strict=True))
    has_numbers = any(_is_number(cell) for column in columns for cell in column)
    reasons = {}
    for j, (name, column) in enumerate(zip(names, columns, strict=True)):
        words = [cell for cell in column if not _MISSING.fullmatch(cell)]
        if not (name or any(column)):
            reasons[j] = "is empty"
        elif has_numbers and words and not any(_is_number(c) or _has_digit(c) for c in words):
            reasons[j] = "holds words"
        elif j == 0 and not name and any(names):
            reasons[j] = "has no name, like an index"
    kept = [j for j in range(len(names)) if j not in reasons]
    if not kept:
        return list(range(len(names))), []
    return kept, [
        f"Column {j + 1} {reason}: it is not used by default." for j, reason in reasons.items()
    ]
