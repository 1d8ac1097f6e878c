"""What a study asks of a data file, whichever kind it is."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from impls._arrays import Array
from vecladder.errors import UsageError
from vecladder.report.charts import shortened


class Table(ABC):
    """Rows and columns. Code counts both from 0, and messages from 1, as a spreadsheet does."""

    def __init__(self, source: str, names: list[str]) -> None:
        self.source = source
        self.names = names
        """One for each column, empty where it has none."""
        self.columns = list(range(len(names)))
        """Those used unless the user chooses: not the empty ones, words, or an unnamed index."""
        self.image_shape: tuple[int, ...] | None = None
        self.notes: list[str] = []
        """All that was skipped or assumed, for the user to see."""

    @abstractmethod
    def numbers(self, columns: Sequence[int]) -> Array:
        """Every row of these columns. A cell that is not a finite number is refused."""

    @abstractmethod
    def texts(self, column: int) -> list[str]:
        """Every row of this column. An empty cell is refused."""

    def row_number(self, row: int) -> int:
        """Where a row of the data is in the file."""
        return row + 1

    def title(self, column: int) -> str:
        return brief(self.names[column]) or f"column {column + 1}"

    def cell(self, row_number: int, column: int) -> str:
        name = f" ({self.title(column)})" if self.names[column] else ""
        return f"{self.source}, row {row_number}, column {column + 1}{name}"

    def find(self, wanted: str) -> int:
        """A column by its name, by its name in another case, or by its number."""
        for spelling in (str.strip, lambda name: name.strip().casefold()):
            found = [
                i
                for i, name in enumerate(self.names)
                if name and spelling(name) == spelling(wanted)
            ]
            if len(found) > 1:
                raise UsageError(
                    f"columns {found[0] + 1} and {found[1] + 1} of {self.source} are both named "
                    f"{wanted!r}: give the number of one"
                )
            if found:
                return found[0]
        if wanted.isdecimal() and 1 <= int(wanted) <= len(self.names):
            return int(wanted) - 1
        names = [name for name in self.names if name]
        raise UsageError(
            f"{self.source} has no column {wanted!r}: give a number from 1 to {len(self.names)}"
            + (f", or one of {listed(names)}" if names else "")
        )

    def only_column(self, role: str, option: str) -> int:
        """The column of a file that should have just one."""
        if len(self.columns) > 1:
            raise UsageError(
                f"{self.source} should hold one column, the {role}, but has {len(self.columns)}: "
                f"choose one with {option}, or add --decimal comma if its commas are decimal marks"
            )
        return self.columns[0]


def check_same_rows(first: Table, first_rows: int, second: Table, second_rows: int) -> None:
    if first_rows != second_rows:
        raise UsageError(
            f"{first.source} has {counted(first_rows, 'row')} of data but {second.source} has "
            f"{second_rows:,}: they must match row for row."
            + "".join(f" {note}" for note in first.notes + second.notes)
        )


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(names: Sequence[str], most: int = 12) -> str:
    return ", ".join(map(brief, names[:most])) + (", …" if len(names) > most else "")


def brief(text: str) -> str:
    """Users' text, fit for one line of a message or a table."""
    return shortened(text.strip(), 60)
