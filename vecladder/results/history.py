"""From a folder of asv's results to the history that a report shows."""

import json
import math
import subprocess
from collections import defaultdict
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any, TypeVar

import msgspec

from vecladder.errors import UsageError
from vecladder.results.model import Commit, History, Series

_ASV_FORMAT = 2
# On a shared machine, separate processes differ by up to a fifth. A short call on several threads
# depends on where they land, and the same code has come out 1.7 times apart.
_STEP, _STEP_IF_SHORT, _SHORT_SECONDS = 1.25, 2.0, 0.005

T = TypeVar("T")


@dataclass
class _Benchmark:
    version: str
    unit: str
    kernel: str = ""
    rung: str = ""
    n: int = 0


@dataclass
class _Row:
    """One benchmark in one file. asv writes NaN for n/a and null for a failure."""

    version: str | None = None
    result: tuple[float | None] | None = None
    stats_q_25: tuple[float] | None = None
    stats_q_75: tuple[float] | None = None


@dataclass
class _Run:
    """One file: a commit on one machine, in one environment."""

    commit_hash: str
    date: Annotated[int, msgspec.Meta(ge=0, lt=10**14)]
    env_name: str
    result_columns: list[str]
    results: dict[str, list[Any]]


@dataclass
class _Timing:
    seconds: float
    lower_quartile: float
    upper_quartile: float


def read_history(folder: Path) -> History:
    """The times recorded for today's workloads, oldest commit first.

    A series holds None where a commit was not measured, lacks the rung or failed. A folder in
    which nothing was recorded gives an empty history.
    """
    files = sorted(file for file in folder.glob("*/*.json") if file.name != "machine.json")
    if not files:
        return History([], [])
    timed = {
        name: benchmark
        for name, benchmark in _read(folder / "benchmarks.json", dict[str, _Benchmark]).items()
        if benchmark.kernel and benchmark.unit == "seconds"
    }
    dates: dict[str, int] = {}
    places: dict[tuple[str, str], dict[str, dict[str, _Timing]]] = defaultdict(dict)
    for file in files:
        run = _read(file, _Run)
        for name in timed.keys() & run.results.keys():
            columns = dict(zip(run.result_columns, run.results[name], strict=False))
            if timing := _timing(columns, timed[name].version, file):
                dates[run.commit_hash] = run.date
                by_name = places[file.parent.name, run.env_name]
                by_name.setdefault(name, {})[run.commit_hash] = timing

    commits = _commits(dates, folder)
    series = []
    for (machine, environment), by_name in sorted(places.items()):
        label = _label(machine, environment, [other for at, other in places if at == machine])
        for name in sorted(by_name):
            timings = [by_name[name].get(commit.hash) for commit in commits]
            seconds = [timing.seconds if timing else None for timing in timings]
            what = timed[name]
            series.append(Series(what.kernel, what.rung, what.n, label, seconds, _steps(timings)))
    return History(commits, series)


def _label(machine: str, environment: str, all_there: list[str]) -> str:
    """The machine, and the parts of asv's long name that tell its environments apart."""
    common = set.intersection(*(set(name.split("-")) for name in all_there))
    return ", ".join([machine, *(part for part in environment.split("-") if part not in common)])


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


def _timing(columns: dict[str, Any], version: str, file: Path) -> _Timing | None:
    if columns.get("version") != version:
        return None
    row = _convert(columns, _Row, file)
    (seconds,) = row.result or (None,)
    if seconds is None or not 0 < seconds < math.inf:
        return None
    return _Timing(seconds, *row.stats_q_25 or (seconds,), *row.stats_q_75 or (seconds,))


def _steps(timings: list[_Timing | None]) -> list[int]:
    """Where the time changed both by much and by more than the samples scatter."""
    measured = [(position, timing) for position, timing in enumerate(timings) if timing]
    steps = []
    for (_, before), (position, after) in pairwise(measured):
        fast, slow = sorted((before, after), key=lambda timing: timing.seconds)
        least = _STEP_IF_SHORT if slow.seconds < _SHORT_SECONDS else _STEP
        if slow.seconds > least * fast.seconds and slow.lower_quartile > fast.upper_quartile:
            steps.append(position)
    return steps


def _commits(dates: dict[str, int], folder: Path) -> list[Commit]:
    """In git's order if it knows them all: a rebase leaves their dates out of order."""
    subjects = _subjects(folder)
    order = [name for name in subjects if name in dates]
    if len(order) < len(dates):
        order = sorted([*order, *sorted(dates.keys() - subjects.keys())], key=dates.__getitem__)
    days = {name: datetime.fromtimestamp(date / 1000, UTC).date() for name, date in dates.items()}
    return [Commit(name, subjects.get(name, ""), days[name].isoformat()) for name in order]


def _subjects(folder: Path) -> dict[str, str]:
    """Oldest first, from the repository around the folder. Empty without one, or without git."""
    command = ["git", "log", "-z", "--topo-order", "--reverse", "--no-show-signature"]
    try:
        log = subprocess.run(
            [*command, "--format=%H %s"],
            cwd=folder,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
        ).stdout
    except OSError:
        return {}
    return dict(entry.split(" ", 1) for entry in log.split("\0") if entry)
