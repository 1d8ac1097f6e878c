"""From a folder of asv's results to the history that a report shows."""

import json
import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from itertools import pairwise, product
from pathlib import Path
from statistics import median, quantiles
from typing import Annotated, Any, TypeVar

import msgspec

from vecladder.errors import UsageError
from vecladder.git import log
from vecladder.results.model import Commit, History, Series

PROCESSES = 5
"""A commit is timed in this many processes, and as many again on either side of a likely step."""
SAMPLES_A_PROCESS = 20
_ASV_FORMAT = 2
# A step is a change by this ratio, with the quartiles of the two times this far apart.
_STEP, _QUARTILE_GAP = 1.2, 1.05
# A time from a single process needs more. On a shared machine two processes differ by up to a
# fifth, and by 1.7 times for a short call on several threads.
_STEP_IF_ONCE, _STEP_IF_SHORT_AND_ONCE, _SHORT_SECONDS = 1.25, 2.0, 0.005

T = TypeVar("T")
_Machine = tuple[str, tuple[str, ...]]
"""A machine's name, and the versions and variables that asv's environment pins there."""
_SeriesKey = tuple[str, str, int]
"""A kernel, a rung and a size."""


@dataclass
class _AsvBenchmark:
    version: str
    unit: str
    kernel: str = ""
    rung: str = ""
    n: int = 0


@dataclass
class _AsvRow:
    """One benchmark in one file. asv writes NaN for n/a and null for a failure."""

    version: str | None = None
    params: list[list[str]] = field(default_factory=list)
    result: list[float | None] | None = None
    """Like the columns below, it has an entry for each combination of `params`."""
    stats_q_25: list[float | None] | None = None
    stats_q_75: list[float | None] | None = None
    samples: list[list[float] | None] | None = None


@dataclass
class _AsvFile:
    """One file: a commit on one machine, in one environment."""

    commit_hash: str
    date: Annotated[int, msgspec.Meta(ge=0, lt=10**14)]
    env_name: str
    result_columns: list[str]
    results: dict[str, list[Any]]


@dataclass
class _CommitTime:
    seconds: float
    lower_quartile: float
    upper_quartile: float
    processes: int = 1
    """If several, the quartiles are those of their medians."""


def read_history(folder: Path, repository: Path | None = None) -> History:
    """The times recorded for today's workloads, oldest commit first.

    A series holds None where a commit was not measured, lacks the rung or failed. A folder in
    which nothing was recorded gives an empty history. Benchmarks that are not ladders have n=0.
    Subjects come from `repository`, by default the one around the folder.
    """
    files = sorted(file for file in folder.glob("*/*.json") if file.name != "machine.json")
    if not files:
        return History([], [])
    timed = {
        name: benchmark
        for name, benchmark in _read(folder / "benchmarks.json", dict[str, _AsvBenchmark]).items()
        if benchmark.unit == "seconds"
    }
    dates: dict[str, int] = {}
    machines: dict[_Machine, dict[_SeriesKey, dict[str, _CommitTime]]] = defaultdict(
        lambda: defaultdict(dict)
    )
    for file in files:
        run = _read(file, _AsvFile)
        for name in timed.keys() & run.results.keys():
            columns = dict(zip(run.result_columns, run.results[name], strict=False))
            if columns.get("version") != (benchmark := timed[name]).version:
                continue
            for values, timing in _timings(_convert(columns, _AsvRow, file)):
                dates[run.commit_hash] = run.date
                group, _, function = name.rpartition(".")
                rung = benchmark.rung or function + (f"({', '.join(values)})" if values else "")
                lines = machines[file.parent.name, pins_of(run.env_name)]
                lines[benchmark.kernel or group, rung, benchmark.n][run.commit_hash] = timing

    commits = _commits(dates, repository or folder)
    series = []
    for (machine, pins), lines in sorted(machines.items()):
        common = set(pins).intersection(*(others for at, others in machines if at == machine))
        label = ", ".join([machine, *(pin for pin in pins if pin not in common)])
        for line in sorted(lines):
            timings = [lines[line].get(commit.hash) for commit in commits]
            seconds = [timing.seconds if timing else None for timing in timings]
            series.append(Series(*line, label, seconds, _steps(timings)))
    return History(commits, series)


def pins_of(environment: str) -> tuple[str, ...]:
    """The versions and variables in an asv environment's name. How it was installed is left out."""
    return tuple(
        part for part in environment.split("-") if part and not (part.isalpha() and part.islower())
    )


def _read(file: Path, form: type[T]) -> T:
    try:
        content = json.loads(file.read_bytes())  # msgspec refuses asv's bare NaN
    except OSError as error:
        raise UsageError(f"cannot read {file}: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise _damaged(file, error) from None
    if not isinstance(content, dict) or content.pop("version", None) != _ASV_FORMAT:
        raise UsageError(f"{file} is not in version {_ASV_FORMAT} of asv's results format")
    return _convert(content, form, file)


def _convert(content: object, form: type[T], file: Path) -> T:
    try:
        return msgspec.convert(content, form)
    except msgspec.ValidationError as error:
        raise _damaged(file, error) from None


def _damaged(file: Path, cause: Exception) -> UsageError:
    return UsageError(f"{file} is damaged ({cause}): restore it, or delete it and record again")


def _timings(row: _AsvRow) -> Iterator[tuple[tuple[str, ...], _CommitTime]]:
    absent = [None] * len(row.result or ())
    for values, seconds, lower, upper, samples in zip(
        product(*row.params),
        row.result or absent,
        row.stats_q_25 or absent,
        row.stats_q_75 or absent,
        row.samples or absent,
        strict=False,
    ):
        if seconds is None or not 0 < seconds < math.inf:
            continue
        calls, each = samples or [], SAMPLES_A_PROCESS
        medians = [median(calls[start : start + each]) for start in range(0, len(calls), each)]
        if len(medians) >= PROCESSES:
            lower, _, upper = quantiles(medians, method="inclusive")
            yield values, _CommitTime(seconds, lower, upper, len(medians))
        else:
            yield values, _CommitTime(seconds, lower or seconds, upper or seconds)


def _steps(timings: list[_CommitTime | None]) -> list[int]:
    measured = [(position, timing) for position, timing in enumerate(timings) if timing]
    return [at for (_, before), (at, after) in pairwise(measured) if _is_step(before, after)]


def _is_step(*pair: _CommitTime) -> bool:
    """Whether the time changed both by much and by more than it scatters."""
    fast, slow = sorted(pair, key=lambda timing: timing.seconds)
    if min(fast.processes, slow.processes) >= PROCESSES:
        least, gap = _STEP, _QUARTILE_GAP
    else:
        least, gap = _STEP_IF_SHORT_AND_ONCE if slow.seconds < _SHORT_SECONDS else _STEP_IF_ONCE, 1
    return slow.seconds > least * fast.seconds and slow.lower_quartile > gap * fast.upper_quartile


def _commits(dates: dict[str, int], repository: Path) -> list[Commit]:
    """In git's order if it knows them all: a rebase leaves their dates out of order."""
    subjects = _subjects(repository)
    order = [name for name in subjects if name in dates]
    if len(order) < len(dates):
        order = sorted([*order, *sorted(dates.keys() - subjects.keys())], key=dates.__getitem__)
    days = {name: datetime.fromtimestamp(date / 1000, UTC).date() for name, date in dates.items()}
    return [Commit(name, subjects.get(name, ""), days[name].isoformat()) for name in order]


def _subjects(repository: Path) -> dict[str, str]:
    """Oldest first. Empty outside a repository, or without git."""
    try:
        lines = log(repository, "%H %s", "--topo-order", "--reverse")
    except UsageError:
        return {}
    return dict(line.split(" ", 1) for line in lines)
