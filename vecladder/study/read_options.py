"""The options that settle what a text table leaves open."""

from dataclasses import dataclass
from typing import Any

SEPARATORS = {"tab": "\t", "semicolon": ";", "bar": "|", "comma": ",", "space": " "}


@dataclass(frozen=True)
class ReadOptions:
    encoding: str = "utf-8"
    separator: str | None = None
    decimal: str | None = None
    skip_rows: int | None = None
    last_row: int | None = None

    @classmethod
    def of_file(cls, at: int, given: dict[str, Any]) -> "ReadOptions":
        """An option that is given twice is for the first file, then for the second."""
        return cls(
            **{name: values[min(at, len(values) - 1)] for name, values in given.items() if values}
        )
