"""Runs regrouped as a report presents them: by kernel."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from vecladder.report.verdicts import Badge, tally
from vecladder.results.model import (
    History,
    LadderResult,
    MatchResult,
    Results,
    RungResult,
    params_label,
)
from vecladder.units import counted


@dataclass
class ShownRun:
    number: int
    label: str
    results: Results


class RunLadder(NamedTuple):
    run: ShownRun
    ladder: LadderResult


class RunRung(NamedTuple):
    run: ShownRun
    ladder: LadderResult
    rung: RungResult


@dataclass
class Kernel:
    """One section of a report: all that its runs hold on the ladder of one name."""

    name: str
    slug: str
    """Unique in the report, and safe in an id or a file name."""
    ladders: list[RunLadder] = field(default_factory=list)
    """One for each run and combination of parameters."""
    matches: list[tuple[ShownRun, MatchResult]] = field(default_factory=list)

    @property
    def first(self) -> LadderResult:
        return self.ladders[0].ladder

    @cached_property
    def tally(self) -> Badge:
        return tally([ladder for _, ladder in self.ladders])

    @cached_property
    def combinations(self) -> dict[str, list[RunLadder]]:
        """By the label of the parameters, which is empty for a ladder that has none."""
        found: dict[str, list[RunLadder]] = {}
        for run, ladder in self.ladders:
            found.setdefault(params_label(ladder.params), []).append(RunLadder(run, ladder))
        return found

    @cached_property
    def by_run(self) -> list[tuple[ShownRun, list[LadderResult]]]:
        runs = {run.number: run for run, _ in self.ladders}
        return [(run, [each for of, each in self.ladders if of is run]) for run in runs.values()]

    @cached_property
    def grids(self) -> list[tuple[ShownRun, list[LadderResult]]]:
        """The runs that have several combinations."""
        return [(run, ladders) for run, ladders in self.by_run if len(ladders) > 1]

    @cached_property
    def rungs(self) -> dict[str, list[RunRung]]:
        """Each rung's name, with what every run and combination found for it."""
        found: dict[str, list[RunRung]] = {}
        for run, ladder in self.ladders:
            for rung in ladder.rungs:
                found.setdefault(rung.name, []).append(RunRung(run, ladder, rung))
        return found


class Contents:
    """What one report shows, in its order. `labels` name the runs."""

    def __init__(self, runs: list[Results], labels: list[str] | None = None) -> None:
        labels = labels or [
            f"run {number}{', peers' if run.matches and not run.ladders else ''}"
            for number, run in enumerate(runs, 1)
        ]
        self.runs = [
            ShownRun(number, label, results)
            for number, (label, results) in enumerate(zip(labels, runs, strict=True), 1)
        ]
        self.ladder_runs = [run for run in self.runs if run.results.ladders]
        self.peer_runs = [run for run in self.runs if run.results.matches]
        self.side_by_side = len(self.ladder_runs) > 1
        self.histories: list[History] = []
        self._kernels: dict[tuple[str, int], Kernel] = {}
        self._slugs: set[str] = set()

        for run in self.ladder_runs:
            seen: Counter[tuple[str, str]] = Counter()  # two folders may hold ladders of one name
            for ladder in run.results.ladders:
                key = ladder.name, params_label(ladder.params)
                self.kernel(ladder.name, seen[key]).ladders.append(RunLadder(run, ladder))
                seen[key] += 1
        for run in self.runs:
            for match in run.results.matches:
                self.kernel(match.kernel).matches.append((run, match))
            if run.results.history and run.results.history not in self.histories:
                self.histories.append(run.results.history)

        # A kernel that sets published figures beside its own opens the report.
        self.headline = next(filter(_has_published_figures, self._kernels.values()), None)
        self.groups: dict[str, list[Kernel]] = {}
        for kernel in sorted(self._kernels.values(), key=lambda each: each is not self.headline):
            replaces = kernel.first.replaces if kernel.ladders else ""
            self.groups.setdefault(replaces, []).append(kernel)
        self.kernels = [kernel for group in self.groups.values() for kernel in group]
        self.with_ladders = [kernel for kernel in self.kernels if kernel.ladders]

    def kernel(self, name: str, occurrence: int = 0) -> Kernel:
        """The section of that name, which is made if there is none."""
        if (name, occurrence) not in self._kernels:
            slug = stem = re.sub(r"[^a-z0-9]+", "_", name.lower()).strip("_")[:60] or "ladder"
            copies = 1
            while slug in self._slugs:
                copies += 1
                slug = f"{stem}_{copies}"
            self._slugs.add(slug)
            self._kernels[name, occurrence] = Kernel(name, slug)
        return self._kernels[name, occurrence]

    def interruptions(self) -> Iterator[str]:
        for run in self.runs:
            if not run.results.complete:
                which = f"The run “{run.label}”" if len(self.runs) > 1 else "This run"
                yield f"{which} was interrupted. Only what it finished is shown."

    def tally(self) -> str:
        """Such as "20 ladders, 81 rungs: all agree within rounding"."""
        parts = []
        if self.with_ladders:
            rungs = counted(sum(len(kernel.rungs) for kernel in self.with_ladders), "rung")
            runs = f" in {len(self.ladder_runs)} runs" if self.side_by_side else ""
            found = tally([ladder for run in self.ladder_runs for ladder in run.results.ladders])
            parts.append(
                f"{counted(len(self.with_ladders), 'ladder')}, {rungs}{runs}: {found.text}"
            )
        if with_peers := sum(bool(kernel.matches) for kernel in self.kernels):
            parts.append(f"{counted(with_peers, 'ladder')} against peers")
        if not parts and (commits := sum(len(history.commits) for history in self.histories)):
            parts.append(f"the history of {counted(commits, 'commit')}")
        return "; ".join(parts) or "No ladder was run"


def _has_published_figures(kernel: Kernel) -> bool:
    return any(rung.published for _, ladder in kernel.ladders[:1] for rung in ladder.rungs)
