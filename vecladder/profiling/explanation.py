"""What `explain` found, for a terminal or a notebook."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from rich.console import Console
from rich.text import Text

from vecladder.measure.statistics import speed_verdict, speedup
from vecladder.profiling.causes import Slowdown
from vecladder.profiling.njit import njit_name
from vecladder.profiling.sources import places_in
from vecladder.report.facts import at_size
from vecladder.results.model import LadderResult, LineShare, Source
from vecladder.terminal import captured, print_ladder, safe_text
from vecladder.units import duration, listed, memory, times

_HOT, _WORTH_SHOWING = 0.2, 0.1
_FAULTS = {
    "disagree": "it gives another result",
    "error": "it fails",
    "inconclusive": "its result could not be confirmed",
}


@dataclass
class RungExplanation:
    name: str
    n: int | None = None
    """The size at which it was profiled. None for arguments that were given as they are."""
    code: list[Source] = field(default_factory=list)
    line_shares: list[LineShare] = field(default_factory=list)
    findings: list[Slowdown] = field(default_factory=list)
    refusal: str = ""
    """Why `numba.njit` does not take its loop."""
    problem: str = ""
    """Why it has no profile."""


@dataclass(repr=False)
class Explanation:
    """What `explain` found. It prints as the command `vecladder explain` does."""

    rungs: dict[str, RungExplanation]
    timing: LadderResult
    """The check and the times at one size, those of Numba's versions included."""

    def __repr__(self) -> str:
        return captured(self.print)

    def print(self, console: Console) -> None:
        for rung in self.rungs.values():
            size = f"  profiled at n={rung.n:,}" if rung.n and rung.line_shares else ""
            console.print(safe_text(rung.name, "bold") + safe_text(size, "not bold dim"))
            for line in _listing(rung):
                console.print(line, soft_wrap=True)
            for sentence in self._sentences(rung):
                console.print(safe_text(f"  {sentence}", "bold"), soft_wrap=True)
            console.print()
        first, *others = self.timing.rungs
        if others or not first.points:
            print_ladder(console, self.timing)
        else:
            point = first.points[-1]
            size = at_size(self.timing, point.n)
            held = "" if point.peak_bytes is None else f" and {memory(point.peak_bytes)}"
            console.print(safe_text(f"A call takes {duration(point.seconds.value)}{held}{size}."))

    def _sentences(self, rung: RungExplanation) -> Iterator[str]:
        if rung.problem:
            yield f"No profile: {rung.problem}."
        elif not rung.line_shares:
            why = "It is compiled" if rung.code else "It has no Python source of yours"
            yield f"{why}, so a profiler sees no lines."
        for finding in rung.findings:
            where = "" if finding.file == rung.code[0].file else f" of {finding.file}"
            yield f"Line {finding.line}{where}: {finding.text}"
        if numba := rung.refusal or self._numba(rung):
            yield numba

    def _numba(self, rung: RungExplanation) -> str:
        results = {each.name: each for each in self.timing.rungs}
        python, compiled = results[rung.name], results.get(njit_name(rung.name))
        if not compiled:
            return ""
        helpers = [s.name for s in rung.code[1:] if _ran(rung, s)]
        how = f"With @numba.njit{f' on it and on {listed(helpers)}' if helpers else ''}"
        if compiled.verdict != "agree":
            return f"{how}, {_FAULTS[compiled.verdict]}: see below."
        if not (python.points and compiled.points):
            return f"{how}, it gives the same result."
        before, after = python.points[-1], compiled.points[-1]
        gain = speedup(after, over=before)
        speed = {
            "faster": f"{times(gain.value)} faster",
            "slower": f"{times(1 / gain.value)} slower",
        }.get(speed_verdict(gain), "not clearly faster")
        return (
            f"{how}, it gives the same result and is {speed}{at_size(self.timing, after.n)} "
            f"({duration(before.seconds.value)} → {duration(after.seconds.value)}), "
            f"after {duration(compiled.compile_seconds)} of compiling."
        )


def _ran(rung: RungExplanation, source: Source, share: float = 0.0) -> bool:
    """Whether that function ran, and took at least `share` of the time."""
    places = set(places_in(source))
    inside = [each.share for each in rung.line_shares if (each.file, each.line) in places]
    return bool(inside) and sum(inside) >= share


def _listing(rung: RungExplanation) -> Iterator[Text]:
    """The rung, and the helpers that take time or have a finding."""
    if not rung.line_shares:
        return
    shares = {(each.file, each.line): each for each in rung.line_shares}
    marked = {(finding.file, finding.line) for finding in rung.findings}
    width = max(4, *(len(f"{each.runs:,}") for each in rung.line_shares))
    file, brief = "", []
    for source in rung.code:
        lines = enumerate(source.text.rstrip("\n").split("\n"), source.first_line)
        has_mark = not marked.isdisjoint(places_in(source))
        if file and not has_mark and not _ran(rung, source, _WORTH_SHOWING):
            brief += [source.name] * _ran(rung, source)
            continue
        heading = f"   line   time  {'runs':>{width}}  {source.file}"
        yield safe_text(heading if source.file != file else "", "dim")
        file = source.file
        for number, text in lines:
            ran, mark = shares.get((file, number)), ">" * ((file, number) in marked)
            share, runs = (f"{ran.share:.0%}", f"{ran.runs:,}") if ran else ("", "")
            style = "yellow" if ran and ran.share >= _HOT else "" if ran else "dim"
            yield safe_text(f"{mark:>2}{number:>5}  {share:>5}  {runs:>{width}}  {text}", style)
    if brief:
        yield safe_text(f"  Helpers under {_WORTH_SHOWING:.0%} each: {listed(brief)}.", "dim")
