"""What a study found, stated once and shown twice: in the terminal and on one page."""

from collections.abc import Sequence
from dataclasses import dataclass

from rich import box
from rich.console import Console
from rich.table import Table

from vecladder.output.folder import OutputFolder
from vecladder.report.charts import Chart
from vecladder.report.page import render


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


def publish(write_up: WriteUp, folder: OutputFolder) -> None:
    folder.write({"index.html": render("study.html", study=write_up).encode()})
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
    console.print(f"\nWrote {folder.path / 'index.html'}", soft_wrap=True)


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
