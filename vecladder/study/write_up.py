"""What a study found, stated once and shown twice: in the terminal and on one page."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from rich import box
from rich.console import Console
from rich.table import Table

from vecladder.errors import UsageError
from vecladder.report.charts import Chart
from vecladder.report.page import render
from vecladder.results.store import write_atomically


@dataclass(frozen=True)
class Numbers:
    """A table. The first cell of each row names it."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    caption: str


@dataclass(frozen=True)
class Figure:
    chart: Chart
    title: str
    caption: str


@dataclass(frozen=True)
class Section:
    title: str
    finding: str
    figures: Sequence[Figure] = ()
    tables: Sequence[Numbers] = ()


@dataclass(frozen=True)
class WriteUp:
    title: str
    subtitle: str
    answer: str
    warnings: Sequence[str]
    notes: Sequence[str]
    """How the data were read."""
    sections: Sequence[Section]


def page_in(folder: Path) -> Path:
    """Where the page will go. A folder that cannot take it is refused before any work."""
    try:
        if (folder / "results.json").exists():
            raise UsageError(
                f"{folder} holds a benchmark run, whose index.html would be lost: "
                "choose another folder with --out"
            )
        tempfile.TemporaryFile(dir=next(filter(Path.exists, (folder, *folder.parents)))).close()
    except OSError as error:
        raise UsageError(f"cannot write to the folder {folder}: {error.strerror}") from None
    return folder / "index.html"


def publish(write_up: WriteUp, page: Path) -> None:
    write_atomically(page, render("study.html", study=write_up).encode())
    console = Console(markup=False, emoji=False, highlight=False)

    def say(text: str, style: str | None = None) -> None:
        console.print(text, style=style, soft_wrap=not console.is_terminal)

    say(write_up.title, "bold")
    say(write_up.subtitle)
    for note in write_up.notes:
        say(note, "dim")
    say(f"\n{write_up.answer}", "bold")
    for warning in write_up.warnings:
        say(warning, "yellow")
    for section in write_up.sections:
        say(f"\n{section.title}", "bold")
        say(section.finding)
        for numbers in section.tables:
            _print_table(console, numbers)
    console.print(f"\nWrote {page}", soft_wrap=True)


def _print_table(console: Console, numbers: Numbers) -> None:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for at, name in enumerate(numbers.header):
        table.add_column(name, justify="right" if at else "left")
    for row in numbers.rows:
        table.add_row(*row)
    # Given too little room, rich would cut digits off: a long line is the lesser harm.
    table.width = console.measure(table, options=console.options.update_width(10_000)).maximum
    console.print(table, crop=False)
    console.print(numbers.caption, style="dim", soft_wrap=not console.is_terminal)
