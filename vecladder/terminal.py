"""Results for the terminal. Users' text goes in as `Text`, so rich never reads it as markup."""

import io
import re
import sys
from collections.abc import Callable, Iterator
from typing import Self

from rich.console import Console, JustifyMethod, RenderableType
from rich.padding import Padding
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn
from rich.table import Table
from rich.text import Text

from vecladder.report import facts, grid, ranking, tables
from vecladder.report.answer import sentences
from vecladder.report.verdicts import rung_label, rung_verdict, what_was_checked
from vecladder.results.model import LadderResult

_GAP = 2
_STYLES = {"": "green", "good": "green", "warn": "yellow", "bad": "bold red"}
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


class TerminalProgress:
    """A progress bar on standard error, with each ladder printed as it ends."""

    def __init__(self, ladders: int, console: Console | None) -> None:
        self._console, errors = console, Console(stderr=True)
        # Redrawn only between steps: a thread that draws would disturb the timings.
        self._progress = Progress(
            BarColumn(bar_width=20),
            MofNCompleteColumn(),
            TimeElapsedColumn(),
            TextColumn("{task.description}", markup=False),
            console=errors,
            auto_refresh=False,
            transient=True,
            redirect_stdout=False,
            disable=not errors.is_terminal,
        )
        self._task = self._progress.add_task("", total=ladders)
        self._finished: list[LadderResult] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._hide_progress()
        if self._console:
            print_grids(self._console, self._finished)

    def step(self, ladder: str, step: str) -> None:
        self._progress.update(self._task, description=printable(f"{ladder}: {step}"))
        self._progress.start()
        self._progress.refresh()

    def finished(self, ladder: LadderResult) -> None:
        self._finished.append(ladder)
        self._progress.update(self._task, completed=len({each.name for each in self._finished}))
        self._hide_progress()
        if self._console:
            print_ladder(self._console, ladder)

    def _hide_progress(self) -> None:
        if self._progress.live.is_started:
            self._progress.stop()


def standard_output() -> Console:
    """A pipe or a file has no edge to wrap a table at."""
    return Console(width=None if sys.stdout.isatty() else 160, highlight=False)


def printable(text: str) -> str:
    """`text` without the control characters that a terminal would obey."""
    return _CONTROL_CHARACTERS.sub("�", text)


def safe_text(text: str, style: str = "") -> Text:
    """`text` for rich to print as it is, with no markup read into it."""
    return Text(printable(text), style)


def as_text(ladders: list[LadderResult]) -> str:
    """What the command line would print."""

    def print_all(console: Console) -> None:
        for ladder in ladders:
            print_ladder(console, ladder)
        print_grids(console, ladders)

    return captured(print_all)


def captured(show: Callable[[Console], None]) -> str:
    """What `show` prints, as plain text."""
    text = io.StringIO()
    show(Console(file=text, width=120, color_system=None, force_jupyter=False))
    return "\n".join(line.rstrip() for line in text.getvalue().rstrip().splitlines())


def print_ladder(console: Console, ladder: LadderResult) -> None:
    for part in _parts(ladder):
        if isinstance(part, tables.PrintedTable):
            print_table(console, part)
        else:  # the lines of an explanation are left whole, so that they can be copied
            console.print(part, soft_wrap=isinstance(part, Text))
    console.print()


def print_grids(console: Console, ladders: list[LadderResult]) -> None:
    """For each ladder that was timed with several parameters, who wins where."""
    for name in dict.fromkeys(ladder.name for ladder in ladders if ladder.params):
        combinations = [ladder for ladder in ladders if ladder.name == name]
        if len(combinations) > 1 and any(map(ranking.timed, combinations)):
            for title, table in grid.overviews(combinations).items():
                console.print(safe_text(f"{name}: {title.lower()}", "bold"))
                print_table(console, table)
                console.print()


def print_table(console: Console, table: tables.PrintedTable) -> None:
    """In a narrow terminal, words wrap. Numbers never do: a long line is the lesser harm."""
    shown = Table(box=None, header_style="dim", padding=(0, 0, 0, _GAP))
    for column, (name, least) in enumerate(zip(table.header, table.least_widths(), strict=True)):
        is_number = table.holds_numbers(column) or name == "n"
        justify: JustifyMethod = "right" if is_number else "left"
        shown.add_column(safe_text(name), justify=justify, overflow="fold", min_width=least)
    above = None
    for first, *rest in table.rows:
        shown.add_row(safe_text("" if first == above else first), *map(safe_text, rest))
        above = first
    console.print(shown, crop=False)
    if table.caption:
        console.print(_indented(safe_text(table.caption, "dim")))


def _parts(ladder: LadderResult) -> Iterator[RenderableType | tables.PrintedTable]:
    title = grid.ladder_title(ladder)
    if ladder.problem:
        yield safe_text(f"{title} could not be run: {ladder.problem}", "red")
        return
    yield safe_text(title, "bold") + safe_text(f"  {what_was_checked(ladder)}", "not bold dim")
    width = max(len(rung_label(rung)) for rung in ladder.rungs)
    for rung in ladder.rungs:
        verdict = rung_verdict(ladder, rung)
        label = safe_text(f"  {rung_label(rung):{width}}  ")
        yield label + safe_text(verdict.text, _STYLES[verdict.tone])
        lines = rung.difference_lines()
        if rung.failure:
            lines[:0] = [*rung.failure.lines(), *rung.failure.traceback.splitlines()]
        yield from (safe_text(f"      {line}") for line in lines)
    if timed := ranking.timed(ladder):
        yield tables.every_measurement(ladder)
    for note in facts.notes(ladder):
        yield _indented(safe_text(note, "yellow" if note.startswith("warning") else "dim"))
    if timed:
        advice, *evidence = sentences(ladder)
        yield _indented(safe_text(advice, "bold"))
        yield from (_indented(safe_text(sentence)) for sentence in evidence)


def _indented(part: RenderableType) -> Padding:
    return Padding(part, (0, 0, 0, _GAP), expand=False)
