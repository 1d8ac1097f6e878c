"""What a study found, stated once and shown twice: in the terminal and on one page."""

from collections.abc import Sequence
from dataclasses import dataclass

from vecladder.output.folder import OutputFolder
from vecladder.report.charts import Chart
from vecladder.report.page import render
from vecladder.report.tables import PrintedTable
from vecladder.terminal import print_table, safe_text, standard_output


@dataclass(frozen=True)
class Section:
    title: str
    finding: str
    charts: Sequence[Chart] = ()
    tables: Sequence[PrintedTable] = ()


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
    console = standard_output()

    def say(text: str, style: str = "") -> None:
        console.print(safe_text(text, style), soft_wrap=not console.is_terminal)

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
        for table in section.tables:
            console.print()
            print_table(console, table)
    console.print()
    if folder.earlier:
        console.print(safe_text(f"The earlier page is now in {folder.earlier}"), soft_wrap=True)
    console.print(safe_text(f"Wrote {folder.path / 'index.html'}"), soft_wrap=True)
