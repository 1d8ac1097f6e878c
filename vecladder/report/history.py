"""The times of a ladder over commits, and the commits that clearly changed them."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from vecladder.report.contents import Contents, Kernel
from vecladder.report.tables import PrintedTable, table_of
from vecladder.report.verdicts import rung_label
from vecladder.results.model import HIGHEST, Commit, History, Series
from vecladder.units import duration, short_size, times


@dataclass(frozen=True)
class TimeChange:
    label: str
    before: float
    after: float

    def __str__(self) -> str:
        change = f"{duration(self.before)} → {duration(self.after)}"
        text = f"{self.label}: {change}, {times(self.before / self.after)} as fast"
        return f"{text} (slower)" if self.after > self.before else text


@dataclass(frozen=True)
class RungTimes:
    """One rung at one size. The keys are commit numbers, and commits that lack it are left out."""

    rung: str
    label: str
    seconds: dict[int, float]
    changed_at: set[int]

    def texts(self) -> dict[int, str]:
        """Each time, and how many times as fast it is as the one before."""
        texts = {number: duration(seconds) for number, seconds in self.seconds.items()}
        for before, number in pairwise(self.seconds):
            texts[number] += f" ({times(self.seconds[before] / self.seconds[number])})"
        return texts


@dataclass(frozen=True)
class Timeline:
    """One ladder on one machine."""

    name: str
    kernel: Kernel
    machine: str
    size: str
    """Such as ", n=10k", if all the lines share one."""
    commits: dict[int, Commit]
    """Those that were timed, numbered from 1."""
    lines: list[RungTimes]

    @property
    def title(self) -> str:
        return f"{self.kernel.name}: time over commits"

    @cached_property
    def steps(self) -> dict[int, list[TimeChange]]:
        """The clear changes, by the number of the commit that made them."""
        found: dict[int, list[TimeChange]] = {}
        for line in self.lines:
            for (_, before), (number, after) in pairwise(line.seconds.items()):
                if number in line.changed_at:
                    found.setdefault(number, []).append(TimeChange(line.label, before, after))
        return dict(sorted(found.items()))

    def overall(self) -> list[TimeChange]:
        """From the first commit to the last."""
        seconds = [(line.label, list(line.seconds.values())) for line in self.lines]
        return [TimeChange(label, each[0], each[-1]) for label, each in seconds if len(each) > 1]

    def commit_label(self, number: int) -> str:
        commit = self.commits[number]
        return f"{number}. {commit.subject} ({commit.hash[:7]}, {commit.date[:10]})"

    def table(self) -> PrintedTable:
        records = {number: {"commit": self.commit_label(number)} for number in self.commits}
        for line in self.lines:
            for number, text in line.texts().items():
                records[number][line.label] = text
        caption = "In brackets, how many times as fast as at the commit measured before."
        return table_of(records.values(), caption)


def timelines(contents: Contents) -> Iterator[Timeline]:
    copies: Counter[str] = Counter()
    order = {kernel.name: place for place, kernel in enumerate(contents.kernels)}
    for history in contents.histories:
        groups: dict[tuple[str, str], list[Series]] = {}
        for series in sorted(history.series, key=lambda each: order.get(each.kernel, len(order))):
            if _times(history, series):
                groups.setdefault((series.kernel, series.machine), []).append(series)
        for (kernel_name, _), group in groups.items():
            kernel = contents.kernel(kernel_name)
            copies[name := f"{kernel.slug}-history"] += 1
            unique = f"{name}-{copies[name]}" if copies[name] > 1 else name
            yield _timeline(unique, kernel, history, group)


def _timeline(name: str, kernel: Kernel, history: History, group: list[Series]) -> Timeline:
    timed = sorted({at for series in group for at in _times(history, series)})
    numbers = {at: number for number, at in enumerate(timed, 1)}
    one_size = len({series.n for series in group}) == 1
    lines = [
        RungTimes(
            series.rung,
            _label(kernel, series.rung) + ("" if one_size else _size(series.n)),
            {numbers[at]: seconds for at, seconds in _times(history, series).items()},
            {numbers[at] for at in series.steps if at in numbers},
        )
        for series in group
    ]
    commits = {numbers[at]: history.commits[at] for at in timed}
    size = _size(group[0].n) if one_size else ""
    return Timeline(name, kernel, group[0].machine, size, commits, lines)


def _label(kernel: Kernel, rung: str) -> str:
    if rung == HIGHEST:
        return "highest rung"
    return rung_label(kernel.rungs[rung][0].rung) if rung in kernel.rungs else rung


def _size(n: int) -> str:
    return f", n={short_size(n)}" if n else ""


def _times(history: History, series: Series) -> dict[int, float]:
    """By the commit's position in the history, leaving out commits that lack the rung."""
    return {at: t for at, t in enumerate(series.seconds[: len(history.commits)]) if t}
