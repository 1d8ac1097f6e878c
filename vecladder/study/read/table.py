"""What a study asks of a data file, whichever kind it is."""

import io
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Sequence

from impls._arrays import Array
from vecladder.errors import UsageError
from vecladder.units import counted, single_line

_LONGEST_TEXT = 60


class Table(ABC):
    """Rows and columns. Code counts both from 0, and messages from 1, as a spreadsheet does."""

    def __init__(self, source: str, names: list[str]) -> None:
        self.source = source
        self.names = names
        """One for each column, empty where it has none."""
        self.columns = list(range(len(names)))
        """Those used unless the user chooses: not words, ids, dates, an index or empty ones."""
        self.image_shape: tuple[int, ...] | None = None
        self.notes: list[str] = []
        """All that was skipped or assumed, for the user to see."""
        self.row_numbers: Sequence[int] | Array = ()
        """Where in the file the rows of `numbers` are."""

    def numbers(self, columns: Sequence[int]) -> Array:
        """Every row of these columns. A cell that is not a finite number is refused."""
        values = self._numbers(columns)
        for which, row in (("First", 0), ("Last", -1)):
            shown = first_few([f"{value:.10g}" for value in values[row, :9]], 8)
            self.note(f"{which} row used: row {self.row_numbers[row]}, read as {shown}.")
        return values

    @abstractmethod
    def _numbers(self, columns: Sequence[int]) -> Array: ...

    @abstractmethod
    def texts(self, column: int) -> list[str]:
        """Every row of this column. An empty cell is refused."""

    def note(self, note: str) -> None:
        if note not in self.notes:
            self.notes.append(note)

    def title(self, column: int) -> str:
        return brief(self.names[column]) or f"column {column + 1}"

    def cell(self, row_number: int, column: int) -> str:
        name = f" ({self.title(column)})" if self.names[column] else ""
        return f"{self.source}, row {row_number}, column {column + 1}{name}"

    def find(self, wanted: str) -> int:
        """A column by its name, by its name in another case, or by its number."""
        names, wanted = [normalized(name) for name in self.names], normalized(wanted)
        for case in (str, str.casefold):
            found = [i for i, name in enumerate(names) if name and case(name) == case(wanted)]
            if len(found) > 1:
                raise UsageError(
                    f"columns {found[0] + 1} and {found[1] + 1} of {self.source} are both named "
                    f"{wanted!r}: give the number of one"
                )
            if found:
                return found[0]
        if wanted.isdecimal() and 1 <= int(wanted) <= len(self.names):
            return int(wanted) - 1
        names = [name for name in names if name]
        raise UsageError(
            f"{self.source} has no column {wanted!r}: give a number from 1 to {len(self.names)}"
            + (f", or one of {first_few(names)}" if names else "")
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


def decoded(content: bytes, source: str, encoding: str) -> str:
    """With every line end as \\n, and no byte-order mark."""
    try:
        return io.TextIOWrapper(io.BytesIO(content), encoding).read().removeprefix("\ufeff")
    except LookupError:
        raise UsageError(f"--encoding {encoding} is not known: try cp1252 or utf-16") from None
    except UnicodeError as error:
        raise UsageError(
            f"{source} is not {encoding} text ({error}). Name its encoding: --encoding cp1252 for "
            "a CSV from Excel on Western Windows, --encoding utf-16 for its Unicode text. Save a "
            "workbook as CSV, and unpack an archive"
        ) from None


def normalized(text: str) -> str:
    """One spelling for texts that look alike: macOS stores é as two characters."""
    return unicodedata.normalize("NFC", text).strip().rstrip("\0")


def first_few(names: Sequence[str], most: int = 12) -> str:
    """Such as "a, b, c, …"."""
    return ", ".join(map(brief, names[:most])) + (", …" if len(names) > most else "")


def brief(text: str) -> str:
    """Users' text, fit for one line of a message or a table. Names tend to differ at their ends."""
    text, half = single_line(normalized(text)), (_LONGEST_TEXT - 1) // 2
    return text if len(text) <= _LONGEST_TEXT else f"{text[:half]}…{text[-half:]}"
