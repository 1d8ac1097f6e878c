"""Text tables, read a block at a time. Every row becomes data, is listed, or is refused by name."""

from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np

from impls._arrays import Array
from vecladder.errors import UsageError
from vecladder.study.read.cells import Row, split, to_number, to_numbers
from vecladder.study.read.layout import find_layout
from vecladder.study.read.table import Table, brief, first_few
from vecladder.study.read.totals import confirmed_totals, refuse_likely_totals, summary_words
from vecladder.study.read_options import SEPARATORS, ReadOptions
from vecladder.units import counted

_BLOCK_CELLS = 20_000


class TextTable(Table):
    def __init__(self, source: str, text: str, options: ReadOptions) -> None:
        self._content, self._options = f"{text}\n".encode(), options
        self._layout = layout = find_layout(source, self._content, options)
        self._totals: set[int] = set()
        super().__init__(source, layout.names)
        self.columns = [j for j in self.columns if j not in layout.unused] or self.columns
        separated = f" separated by {layout.separator}s" if len(self.names) > 1 else ""
        header = "a header" if any(self.names) else "no header"
        self.note(f"{source} has {counted(len(self.names), 'column')}{separated}, and {header}.")
        if layout.decimal == "comma":
            self.note("Read commas in numbers as decimal marks.")
        if skipped := [
            f"row {at}, {' '.join(row).strip()!r}" for at, row in layout.skipped.items()
        ]:
            self.note(f"Skipped above the data: {first_few(skipped, 5)}.")
        for j, reason in layout.unused.items():
            self.note(f"Column {j + 1} {reason}: it is not used by default.")

    def _numbers(self, columns: Sequence[int]) -> Array:
        if self._layout.may_be_header:
            row = self._layout.first_row
            raise UsageError(
                f"{self.source}, row {row} holds numbers that look like the names of columns. Add "
                f"--skip-rows {row} if it is a header, or --skip-rows {row - 1} if it is data"
            )
        currencies = [self._layout.currencies[j] for j in columns]
        blocks, rows = [], []
        bad_cells: dict[int, UsageError] = {}
        words: dict[int, str] = {}
        for at, cells in self._blocks():
            values = to_numbers(self._layout.decimal, currencies, [cells[j] for j in columns])
            found = summary_words([cells[j] for j in (0, *self._layout.unused)])
            for i, j in np.argwhere(~np.isfinite(values)):
                bad_cells[at[i]] = self._bad_cell(at[i], columns[j], cells[columns[j]][i].strip())
                if i not in found:  # a row of totals may leave cells empty
                    raise bad_cells[at[i]]
            words |= {at[i]: word for i, word in found.items()}
            as_bytes = np.nan_to_num(values).clip(0, 255).astype(np.uint8)  # pixels take a byte
            blocks.append(as_bytes if (as_bytes == values).all() else values)
            rows.append(np.array(at))
        values, self.row_numbers = np.concatenate(blocks), np.concatenate(rows)
        if totals := confirmed_totals(values, self.row_numbers, words):
            self.note(f"Skipped totals and averages: row {first_few([*map(str, totals)])}.")
            kept, self._totals = ~np.isin(self.row_numbers, totals), set(totals)
            values, self.row_numbers = values[kept], self.row_numbers[kept]
        if not_totals := bad_cells.keys() - self._totals:
            raise bad_cells[min(not_totals)]
        refuse_likely_totals(self.source, values, self.row_numbers, words, self._options)
        return values

    def texts(self, column: int) -> list[str]:
        texts = []
        for at, cells in self._blocks():
            for row, cell in zip(at, map(str.strip, cells[column]), strict=True):
                if row not in self._totals:
                    if not cell:
                        raise self._bad_cell(row, column, cell)
                    texts.append(cell)
        return texts

    def _blocks(self) -> Iterator[tuple[list[int], list[list[str]]]]:
        """Some rows of data at a time: their numbers in the file, and their cells by column."""
        first, width, last = self._layout.first_row, len(self.names), self._options.last_row
        mark = SEPARATORS[self._layout.separator]
        numbers: list[int] = []
        cells: Row = []
        at = count = 0
        for at, row in islice(split(self.source, self._content, mark), first - 1, last):
            if len(row) != width or not row[0].strip():
                if not "".join(row).strip():
                    continue
                if len(row) < width or "".join(row[width:]).strip():
                    raise UsageError(
                        f"{self.source}, row {at}: {brief(mark.join(row))!r} has "
                        f"{counted(len(row), 'cell')}, not {width}. Check --separator. "
                        + _how_to_skip(at)
                    )
                del row[width:]
            if len(cells) >= _BLOCK_CELLS:
                yield numbers, [cells[j::width] for j in range(width)]
                count, numbers, cells = count + len(numbers), [], []
            numbers.append(at)
            cells += row
        yield numbers, [cells[j::width] for j in range(width)]
        if blanks := numbers[-1] - first + 1 - count - len(numbers):
            self.note(f"Skipped {counted(blanks, 'blank row')} among the data.")
        if not last and (joined := self._content.count(b"\n") - at):
            self.note(f"Quotation marks join {counted(joined, 'line')} to the line above.")

    def _bad_cell(self, at: int, column: int, cell: str) -> UsageError:
        point, comma = (
            to_number(m, self._layout.currencies[column], cell) for m in ("point", "comma")
        )
        if np.isfinite([point, comma]).all():
            fault = (
                f"{cell!r} is ambiguous. Add --decimal point if it means {point:g}, or --decimal "
                f"comma if it means {comma:g}"
            )
        elif np.isfinite([point, comma]).any():
            fault = f"{cell!r} is no number with a decimal {self._layout.decimal}: see --decimal"
        else:
            fault = f"{brief(cell)!r} is not a finite number" if cell else "the value is missing"
            fault += f". Correct it, or use other columns. {_how_to_skip(at)}"
        return UsageError(f"{self.cell(at, column)}: {fault}")


def _how_to_skip(at: int) -> str:
    return f"To start below this row add --skip-rows {at}, and to stop above it --last-row {at - 1}"
