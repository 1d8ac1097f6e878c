"""Text tables, read a block at a time. Every row becomes data, is blank, or is refused by name."""

import csv
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from operator import itemgetter

import numpy as np

from impls._arrays import Array
from vecladder.errors import UsageError
from vecladder.study.read import numerals
from vecladder.study.read.layout import SEPARATORS, Row, find_layout, is_blank, split
from vecladder.study.read.table import Table, brief, counted

_BLOCK_CELLS = 20_000


class TextTable(Table):
    def __init__(
        self, source: str, content: bytes, decimal: str | None, skip_rows: int | None
    ) -> None:
        self._content, self._decimal = content, decimal
        self._layout = layout = find_layout(source, content, decimal, skip_rows)
        super().__init__(source, layout.names)
        self.columns = layout.columns
        separated = f" separated by {SEPARATORS[layout.separator]}" * (len(self.names) > 1)
        header = "a header" if any(self.names) else "no header"
        self.notes = [
            f"{source} has {counted(len(self.names), 'column')}{separated}, and {header}.",
            *layout.notes,
        ]

    def numbers(self, columns: Sequence[int]) -> Array:
        blocks, pick = [], itemgetter(*columns)
        for row_numbers, rows in self._blocks():
            picked = map(pick, rows)
            cells = list(chain.from_iterable(picked) if len(columns) > 1 else picked)
            if not self._decimal and ("." in (joined := "".join(cells)) or "," in joined):
                self._choose_decimal(row_numbers, rows, columns, cells)
            values = numerals.values_of(cells, self._decimal or "point")
            if not (finite := np.isfinite(values)).all():
                row, at = divmod(int(finite.argmin()), len(columns))
                raise self._bad_cell(row_numbers[row], rows, row, columns[at])
            blocks.append(_compact(values).reshape(len(rows), -1))
        return np.concatenate(blocks)

    def texts(self, column: int) -> list[str]:
        texts = []
        for row_numbers, rows in self._blocks():
            cells = [row[column].strip() for row in rows]
            if "" in cells:
                row = cells.index("")
                raise self._bad_cell(row_numbers[row], rows, row, column)
            texts += cells
        return texts

    def row_number(self, row: int) -> int:
        return next(islice(chain.from_iterable(at for at, _ in self._blocks()), row, None))

    def _blocks(self) -> Iterator[tuple[list[int], list[Row]]]:
        """The rows of data, with their numbers in the file."""
        width, first = len(self.names), self._layout.first_row
        reader = split(self._content, self._layout.separator, strict=True)
        block_rows, at, last, count = _BLOCK_CELLS // width + 1, 0, 0, 0
        row_numbers: list[int] = []
        rows: list[Row] = []
        try:
            for at, row in enumerate(reader, 1):
                if at < first or not row or (not row[0].strip() and is_blank(row)):
                    continue
                if len(row) != width and (len(row) < width or not is_blank(row[width:])):
                    raise self._ragged(at, row)
                if len(rows) == block_rows:
                    yield row_numbers, rows
                    row_numbers, rows = [], []
                row_numbers.append(at)
                rows.append(row)
                last, count = at, count + 1
        except csv.Error as error:
            raise UsageError(
                f"{self.source}, row {at + 1}: a quotation mark is out of place or never closed "
                f"({error})"
            ) from None
        if blanks := last - first + 1 - count:
            self._note(f"Skipped {counted(blanks, 'blank row')} among the data.")
        if joined := reader.line_num - at:
            self._note(f"Quotation marks join {counted(joined, 'line')} to the line above.")
        yield row_numbers, rows

    def _choose_decimal(
        self, row_numbers: list[int], rows: list[Row], columns: Sequence[int], cells: list[str]
    ) -> None:
        """Go by the wanted columns, then by the others. With no evidence, 1,234 is not guessed."""
        separator = self._layout.separator
        others = rows if separator != "," else []  # there, "1,2" may well be a list
        self._decimal = numerals.decimal_shown_by(chain(cells, *others))
        if self._decimal == "comma":
            self._note("Read commas in numbers as decimal marks.")
        doubts = (i for i, cell in enumerate(cells) if numerals.is_ambiguous(cell))
        if self._decimal or (doubt := next(doubts, None)) is None:
            return
        row, at = divmod(doubt, len(columns))
        cell = cells[doubt].strip()
        point, comma = (numerals.value_of(cell, decimal) for decimal in ("point", "comma"))
        # Semicolons come from the places where points group thousands.
        if "," in cell or separator == ";":
            raise UsageError(
                f"{self.cell(row_numbers[row], columns[at])}: {cell!r} is ambiguous. Add --decimal "
                f"point if it means {point:g}, or --decimal comma if it means {comma:g}"
            )
        self._decimal = "point"
        if separator != "," or len(self.names) == 1:
            self._note(f"Read {cell} as {point:g}. If it means {comma:g}, add --decimal comma.")

    def _bad_cell(self, at: int, block: list[Row], row: int, column: int) -> UsageError:
        cell = block[row][column].strip()
        marks = numerals.readings(cell)
        if not cell:
            fault = "the value is missing"
        elif marks and self._decimal and self._decimal not in marks:
            fault = (
                f"{brief(cell)!r} has a decimal {marks[0]}, where the table has a {self._decimal}"
            )
        else:
            fault = f"{brief(cell)!r} is not a finite number"
        if cell and len(block) > 1 and not any(numerals.readings(other[column]) for other in block):
            fault += ", nor are the cells below it. Write plain numbers, or use other columns"
        else:
            fault += self._skip_hint(at, block[row])
        return UsageError(f"{self.cell(at, column)}: {fault}")

    def _ragged(self, at: int, row: Row) -> UsageError:
        width, separator = len(self.names), self._layout.separator
        fault = f"{brief(separator.join(row))!r} has {counted(len(row), 'cell')}, not {width}"
        fault += self._skip_hint(at, row)
        if separator == "," and {width, len(row)} == {1, 2}:
            fault += ". If the commas are decimal marks, add --decimal comma"
        elif separator == "," and len(row) > width:
            fault += ". A number with a comma in it needs quotes"
        if len(row) < width:
            return UsageError(f"{self.cell(at, len(row))} is missing: {fault}")
        return UsageError(f"{self.source}, row {at}: {fault}")

    def _skip_hint(self, at: int, row: Row) -> str:
        """For a first row that may be a title or a header, and not data with one bad cell."""
        words = sum(not numerals.readings(cell) for cell in row)
        if at > self._layout.first_row or (len(row) == len(self.names) and 2 * words < len(row)):
            return ""
        return ". If the data start lower down, give the number of rows above them as --skip-rows"

    def _note(self, note: str) -> None:
        if note not in self.notes:
            self.notes.append(note)


def _compact(values: Array) -> Array:
    """Pixels take a byte each, where that loses nothing."""
    as_bytes = values.clip(0, 255).astype(np.uint8)
    return as_bytes if (as_bytes == values).all() else values
