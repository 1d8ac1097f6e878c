"""Text tables, read a block at a time. Every row becomes data, is listed, or is refused by name."""

from collections.abc import Iterator, Sequence

import numpy as np

from impls._arrays import Array
from vecladder.errors import UsageError
from vecladder.study.read.cells import END, cells_of, numbers_in, split
from vecladder.study.read.layout import find_layout
from vecladder.study.read.table import Table, brief, listed
from vecladder.study.read.totals import refuse_likely_totals, summary_words, sure_totals
from vecladder.study.read_options import SEPARATORS, ReadOptions
from vecladder.units import counted


class TextTable(Table):
    def __init__(self, source: str, text: str, options: ReadOptions) -> None:
        self._text, self._options = text + "\n", options
        self._layout = layout = find_layout(source, self._text, options)
        self._totals: set[int] = set()
        super().__init__(source, layout.names)
        self.columns = [j for j in self.columns if j not in layout.unused] or self.columns
        (name,) = (name for name, mark in SEPARATORS.items() if mark == layout.separator)
        separated = f" separated by {name}s" * (len(self.names) > 1)
        header = "a header" if any(self.names) else "no header"
        self.note(f"{source} has {counted(len(self.names), 'column')}{separated}, and {header}.")
        if layout.decimal == "comma":
            self.note("Read commas in numbers as decimal marks.")
        if skipped := [
            f"row {at}, {' '.join(row).strip()!r}" for at, row in layout.skipped.items()
        ]:
            self.note(f"Skipped above the data: {listed(skipped, 5)}.")
        for j, reason in layout.unused.items():
            self.note(f"Column {j + 1} {reason}: it is not used by default.")

    def _numbers(self, columns: Sequence[int]) -> Array:
        if self._layout.may_be_header:
            row = self._layout.first_row
            raise UsageError(
                f"{self.source}, row {row} holds numbers that look like the names of columns. Add "
                f"--skip-rows {row} if it is a header, or --skip-rows {row - 1} if it is data"
            )
        blocks, rows, faults = [], [], {}
        words: dict[int, str] = {}
        for at, cells in self._blocks():
            values = numbers_in(cells[:, columns], self._layout.decimal)
            said = summary_words(cells[:, [0, *self._layout.unused]])
            for i, j in np.argwhere(~np.isfinite(values)):
                faults[at[i]] = (columns[j], cells[i, columns[j]].strip())
                if i not in said:  # a total may leave cells empty
                    raise self._bad_cell(at[i], *faults[at[i]])
            words |= {at[i]: word for i, word in said.items()}
            as_bytes = np.nan_to_num(values).clip(0, 255).astype(np.uint8)  # pixels take a byte
            blocks.append(as_bytes if (as_bytes == values).all() else values)
            rows.append(at)
        values, self.row_numbers = np.concatenate(blocks), np.concatenate(rows)
        if totals := sure_totals(values, self.row_numbers, words):
            self.note(f"Skipped totals and averages: row {listed([*map(str, totals)])}.")
            kept, self._totals = ~np.isin(self.row_numbers, totals), set(totals)
            values, self.row_numbers = values[kept], self.row_numbers[kept]
        for row in sorted(faults.keys() - self._totals):
            raise self._bad_cell(row, *faults[row])
        refuse_likely_totals(self.source, values, self.row_numbers, words, self._options)
        return values

    def texts(self, column: int) -> list[str]:
        texts = []
        for at, cells in self._blocks():
            for row, cell in zip(at, cells_of(cells[:, column]), strict=True):
                if row not in self._totals:
                    if not cell:
                        raise self._bad_cell(row, column, cell)
                    texts.append(cell)
        return texts

    def _blocks(self) -> Iterator[tuple[Array, Array]]:
        """The rows of data, with their numbers in the file."""
        layout, width, last = self._layout, len(self.names), self._options.last_row
        done, blanks, end = 0, [], 0
        for cells in split(self.source, self._text, layout.separator, layout.widest, last):
            at, done = np.arange(len(cells)) + done + 1, done + len(cells)
            kept = at >= layout.first_row
            for i in np.flatnonzero(kept & ((cells[:, width] != END) | (cells[:, 0] == ""))):
                if not any(row := cells_of(cells[i])):
                    kept[i] = False
                    blanks.append(at[i])
                elif len(row) < width or any(row[width:]):
                    fault = f"{brief(layout.separator.join(row))!r} has {counted(len(row), 'cell')}"
                    raise UsageError(
                        f"{self.source}, row {at[i]}: {fault}, not {width}. Check --separator. "
                        + _ways_round(at[i])
                    )
            if kept.any():
                end = at[kept][-1]
                yield at[kept], cells[kept, :width]
        if among := sum(at < end for at in blanks):
            self.note(f"Skipped {counted(among, 'blank row')} among the data.")
        if not last and (joined := self._text.count("\n") - done):
            self.note(f"Quotation marks join {counted(joined, 'line')} to the line above.")

    def _bad_cell(self, at: int, column: int, cell: str) -> UsageError:
        point, comma = (numbers_in(np.array([cell], object), m)[0] for m in ("point", "comma"))
        if np.isfinite([point, comma]).all():
            fault = (
                f"{cell!r} is ambiguous. Add --decimal point if it means {point:g}, or --decimal "
                f"comma if it means {comma:g}"
            )
        elif np.isfinite([point, comma]).any():
            fault = f"{cell!r} is no number with a decimal {self._layout.decimal}: see --decimal"
        else:
            fault = f"{brief(cell)!r} is not a finite number" if cell else "the value is missing"
            fault += f". Mend it, or use other columns. {_ways_round(at)}"
        return UsageError(f"{self.cell(at, column)}: {fault}")


def _ways_round(at: int) -> str:
    return f"If it is no part of the data, add --skip-rows {at} or --last-row {at - 1}"
