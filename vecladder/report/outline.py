"""Runs regrouped as a report presents them: by kernel."""

import re
from collections import Counter
from dataclasses import dataclass, field

from vecladder.results.model import History, LadderResult, MatchResult, Point, Results, RungResult

HEADLINE = "e_step"
VERDICT_WORDS = {
    "agree": "agrees",
    "disagree": "disagrees",
    "error": "fails",
    "inconclusive": "is inconclusive",
}


@dataclass
class Run:
    number: int
    label: str
    results: Results


@dataclass
class Kernel:
    name: str
    slug: str
    """Unique in the report, and safe in an id or a file name."""
    ladders: list[tuple[Run, LadderResult]] = field(default_factory=list)
    matches: list[tuple[Run, MatchResult]] = field(default_factory=list)

    def rungs(self) -> dict[str, list[tuple[Run, LadderResult, RungResult]]]:
        """Each rung's name, with what every run found for it."""
        found: dict[str, list[tuple[Run, LadderResult, RungResult]]] = {}
        for run, ladder in self.ladders:
            for rung in ladder.rungs:
                found.setdefault(rung.name, []).append((run, ladder, rung))
        return found

    def races(self) -> list[tuple[Run, MatchResult]]:
        return [(run, match) for run, match in self.matches if not match.sweep]

    def cells(self) -> list[tuple[Run, MatchResult]]:
        return [(run, match) for run, match in self.matches if match.sweep]

    def lost_cells(self) -> list[tuple[Run, MatchResult]]:
        return [(run, match) for run, match in self.cells() if not match.met]


class Outline:
    def __init__(self, runs: list[Results], labels: list[str] | None = None) -> None:
        labels = labels or [
            f"run {number}{', peers' if run.matches and not run.ladders else ''}"
            for number, run in enumerate(runs, 1)
        ]
        self.runs = [
            Run(number, label, results)
            for number, (label, results) in enumerate(zip(labels, runs, strict=True), 1)
        ]
        self.ladder_runs = [run for run in self.runs if run.results.ladders]
        self.peer_runs = [run for run in self.runs if run.results.matches]
        self.side_by_side = len(self.ladder_runs) > 1
        self.histories: list[History] = []
        self._kernels: dict[tuple[str, int], Kernel] = {}
        self._slugs: set[str] = set()

        for run in self.ladder_runs:
            seen: Counter[str] = Counter()  # two folders may hold ladders of one name
            for ladder in run.results.ladders:
                self.kernel(ladder.name, seen[ladder.name]).ladders.append((run, ladder))
                seen[ladder.name] += 1
        for run in self.runs:
            for match in run.results.matches:
                self.kernel(match.kernel).matches.append((run, match))
            if run.results.history and run.results.history not in self.histories:
                self.histories.append(run.results.history)
        self.kernels = sorted(self._kernels.values(), key=lambda kernel: kernel.name != HEADLINE)
        self.ladders = [
            (kernel, run, ladder) for kernel in self.kernels for run, ladder in kernel.ladders
        ]

    def kernel(self, name: str, occurrence: int = 0) -> Kernel:
        if (name, occurrence) not in self._kernels:
            slug = stem = re.sub(r"[^a-z0-9]+", "_", name.lower()).strip("_")[:60] or "ladder"
            copies = 1
            while slug in self._slugs:
                copies += 1
                slug = f"{stem}_{copies}"
            self._slugs.add(slug)
            self._kernels[name, occurrence] = Kernel(name, slug)
        return self._kernels[name, occurrence]

    def tally(self) -> str:
        """Such as "20 ladders, 81 rungs: all agree"."""
        verdicts = Counter[str](
            rung.verdict for *_, ladder in self.ladders for rung in ladder.rungs
        )
        ladders = [kernel for kernel in self.kernels if kernel.ladders]
        parts = []
        if ladders:
            rungs = counted(sum(len(kernel.rungs()) for kernel in ladders), "rung")
            runs = f" in {len(self.ladder_runs)} runs" if self.side_by_side else ""
            found = [
                f"{verdicts[verdict]} {words}"
                for verdict, words in (
                    ("disagree", "wrong"),
                    ("error", "failing"),
                    ("inconclusive", "inconclusive"),
                )
                if verdicts[verdict]
            ]
            if unrun := sum(bool(ladder.problem) for *_, ladder in self.ladders):
                found.append(f"{counted(unrun, 'ladder')} not run")
            parts.append(
                f"{counted(len(ladders), 'ladder')}, {rungs}{runs}: "
                + (", ".join(found) or "all agree")
            )
        if races := [match for kernel in self.kernels for _, match in kernel.races()]:
            met = sum(match.met for match in races)
            parts.append(f"targets against peers met on {met} of {counted(len(races), 'input')}")
        if cells := [match for kernel in self.kernels for _, match in kernel.cells()]:
            lost = sum(not match.met for match in cells)
            parts.append(f"{lost} of {counted(len(cells), 'sweep cell')} lost")
        return "; ".join(parts) or "No ladder was run"


def timed(ladder: LadderResult) -> list[RungResult]:
    return [rung for rung in ladder.rungs if rung.verdict == "agree" and rung.points]


def points_at(rungs: list[RungResult], n: int | None) -> list[tuple[RungResult, Point]]:
    return [(rung, point) for rung in rungs for point in rung.points if point.n == n]


def timed_sizes(rungs: list[RungResult]) -> list[int]:
    return sorted({point.n for rung in rungs for point in rung.points})


def compared_size(ladder: LadderResult) -> int | None:
    """The size at which speed-ups are quoted: the largest that the most rungs share with the
    reference."""
    shared = Counter(point.n for rung in timed(ladder) for point in rung.points if point.speedup)
    return max(shared, key=lambda n: (shared[n], n), default=None)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
