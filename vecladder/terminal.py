"""Results for the terminal. Users' text goes in as `Text`, so rich never reads it as markup."""

import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from types import TracebackType

from rich.console import Console, JustifyMethod, RenderableType
from rich.padding import Padding
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn
from rich.table import Table
from rich.text import Text

from vecladder.report.answer import answer
from vecladder.results.model import Estimate, LadderResult, Point, RungResult
from vecladder.units import duration, memory, three_digits, times

_LONGEST_NAME = 24
_STYLES = {"agree": "green", "disagree": "bold red", "error": "bold red", "inconclusive": "yellow"}
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


class Live:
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

    def __enter__(self) -> "Live":
        return self

    def __exit__(self, *_: type[BaseException] | BaseException | TracebackType | None) -> None:
        if self._progress.live.is_started:
            self._progress.stop()

    def step(self, ladder: str, step: str) -> None:
        self._progress.update(self._task, description=plain(f"{ladder}: {step}").plain)
        self._progress.start()
        self._progress.refresh()

    def finished(self, ladder: LadderResult) -> None:
        self._progress.advance(self._task)
        self.__exit__()
        if self._console:
            print_ladder(self._console, ladder)


def standard_output() -> Console:
    """A pipe or a file has no edge to wrap a table at."""
    return Console(width=None if sys.stdout.isatty() else 160, highlight=False)


def plain(text: str, style: str = "") -> Text:
    return Text(_CONTROL_CHARACTERS.sub("�", text), style)


def print_ladder(console: Console, ladder: LadderResult) -> None:
    for part in _parts(ladder):
        # The lines of an explanation are left whole, so that its command can be copied.
        console.print(part, soft_wrap=isinstance(part, Text))
    console.print()


def _parts(ladder: LadderResult) -> Iterator[RenderableType]:
    if ladder.problem:
        yield plain(f"{ladder.name} could not be run: {ladder.problem}", "red")
        return
    sizes = ladder.checked_sizes
    checked = (
        f"  checked at {len(sizes)} size(s) from {sizes[0]:,} to {sizes[-1]:,}" if sizes else ""
    )
    yield plain(ladder.name, "bold") + plain(checked, "not bold dim")
    width = max(len(rung.name) for rung in ladder.rungs)
    for rung in ladder.rungs:
        verdict: str = rung.verdict
        if rung is ladder.rungs[0]:
            verdict = "reference" if verdict == "agree" else f"reference, {verdict}"
        yield plain(f"  {rung.name:{width}}  ") + plain(verdict, _STYLES[rung.verdict])
        if rung.failure:
            lines = [*rung.failure.lines(), *rung.failure.traceback.splitlines()]
            yield from (plain(f"      {line}") for line in lines)
    timed = any(rung.points for rung in ladder.rungs)
    if timed:
        yield _indented(_timings(ladder))
    for note in _notes(ladder):
        yield _indented(plain(note, "yellow" if note.startswith("warning") else "dim"))
    if timed:
        yield _indented(plain(answer(ladder), "bold"))


def _indented(part: RenderableType) -> Padding:
    return Padding(part, (0, 0, 0, 2), expand=False)


def _timings(ladder: LadderResult) -> Table:
    table = Table(box=None, header_style="dim", pad_edge=False)
    for heading in ("n", "rung", "time", "speed-up", "95% interval", "memory", ""):
        justify: JustifyMethod = "left" if heading in ("rung", "") else "right"
        table.add_column(heading, justify=justify, overflow="fold", no_wrap=bool(heading))
    table.columns[1].max_width, table.columns[1].no_wrap = _LONGEST_NAME, False
    table.columns[1].min_width = min(_LONGEST_NAME, max(len(rung.name) for rung in ladder.rungs))
    for n in ladder.sizes:
        points = [(rung, point) for rung in ladder.rungs if (point := rung.at(n))]
        for i, (rung, point) in enumerate(points):
            is_reference = rung is ladder.rungs[0]
            speedup = None if is_reference else point.speedup
            table.add_row(
                "" if i else f"{n:,}",
                plain(rung.name),
                duration(point.seconds.value),
                times(speedup.value) if speedup else "",
                _interval(speedup),
                "" if point.peak_bytes is None else memory(point.peak_bytes),
                ", ".join(_remarks(point)),
            )
    return table


def _interval(estimate: Estimate | None) -> str:
    if not estimate or estimate.low is None or estimate.high is None:
        return ""
    return f"{three_digits(estimate.low)}–{three_digits(estimate.high)}"


def _remarks(point: Point) -> Iterator[str]:
    if point.comparison:
        yield point.comparison
    if point.seconds.low is None:
        yield "one call"
    if point.unstable:
        yield "unstable"


def _notes(ladder: LadderResult) -> Iterator[str]:
    skipped = defaultdict(list)
    for n, reason in sorted(ladder.skipped_sizes.items()):
        skipped[reason].append(str(n))
    for reason, sizes in skipped.items():
        yield f"skipped n={', '.join(sizes)}: {reason}"
    for rung in ladder.rungs:
        if facts := list(_facts(rung)):
            yield f"{rung.name}: {'; '.join(facts)}"
    for crossing in ladder.crossovers:
        yield (
            f"{crossing.winner} overtakes {crossing.loser} between n={crossing.after:,} and "
            f"{crossing.by:,} (interpolated: about {crossing.estimate:,})"
        )
    yield from ladder.notes


def _facts(rung: RungResult) -> Iterator[str]:
    if exponent := rung.exponent:
        known = exponent.low is not None
        yield (
            f"time ∝ n^{exponent.value:.2f}"
            + known * f" ({exponent.low or 0:.2f} to {exponent.high or 0:.2f})"
        )
    if rung.points:
        last = rung.points[-1]
        if rung.first_call != "plain" and rung.first_call_seconds:
            yield f"first call {duration(rung.first_call_seconds)} ({rung.first_call})"
        if last.calls_to_repay:
            yield f"repaid after {last.calls_to_repay:,} call(s) at n={last.n:,}"
        if last.limit_share and last.limit_share >= 0.01:
            yield f"{last.limit_share:.0%} of the {last.limit} limit"
    if rung.stopped:
        yield rung.stopped
