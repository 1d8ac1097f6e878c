"""One ladder on the base and on the working tree: survey it, then time it in pairs of processes."""

import random
import time
from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path

from vecladder.errors import RungFailed, UsageError
from vecladder.gate import steps
from vecladder.gate.findings import GateResult, PairedTimes, Row
from vecladder.gate.sides import Side
from vecladder.gate.survey import Survey, TimedCase
from vecladder.load.ladder import Outline
from vecladder.measure.supply import Supply
from vecladder.plan.grid import combinations
from vecladder.project.config import Project
from vecladder.project.imports import Version
from vecladder.project.ladders import is_code_under_test, label, runnable_copies
from vecladder.project.versions import same_text
from vecladder.settings import Settings
from vecladder.worker.bench import Bench
from vecladder.worker.manager import Worker

_FEWEST_ROUNDS, _MOST_ROUNDS, _SECONDS_A_CASE = 2, 8, 0.1

Workers = tuple[Worker, Worker]
"""The base's, and the working tree's."""


@dataclass(frozen=True)
class GateSettings:
    """What is the same for every ladder of one run."""

    project: Project
    base: Version
    working: Version
    settings: Settings
    limit: float
    every_size: bool


@dataclass
class _Combination:
    name: str
    settings: Settings
    survey: Survey
    times: dict[TimedCase, PairedTimes] = field(default_factory=dict)

    def undecided(self) -> list[TimedCase]:
        return [case for case, pairs in self.times.items() if pairs.finding() is None]


def compare_ladder(file: Path, name: str, gate: GateSettings, result: GateResult) -> None:
    now = Side(file, gate.working)
    try:
        _LadderComparison(now, name, gate, result).run()
    except UsageError as error:
        result.rows.append(Row(name, finding="fails", detail=now.readable(str(error))))
    except RungFailed as failed:
        detail = f"{failed.name} {failed.summary}\n{failed.traceback}".rstrip()
        result.rows.append(Row(name, finding="fails", detail=now.readable(detail)))


class _LadderComparison:
    """The base may have two ways to run a ladder: the working tree's file, and its own copy."""

    def __init__(self, now: Side, name: str, gate: GateSettings, result: GateResult) -> None:
        self._now, self._name, self._gate, self._result = now, name, gate, result
        is_code = is_code_under_test(now.file, gate.project, gate.working)
        sides = [
            Side(*each) for each in runnable_copies(now.file, is_code, gate.working, gate.base)
        ]
        self._base_copy = next((side for side in sides if side.file != now.file), None)
        self._is_edited = not (self._base_copy and same_text(self._base_copy.file, now.file))
        self._base_sides = sides if self._is_edited else sides[:1]

    def run(self) -> None:
        old_rungs = self._rungs_of_the_base()
        if not any(self._compare_with(base, old_rungs) for base in self._base_sides):
            self._result.rows.append(Row(self._name, finding="new"))

    def _compare_with(self, base: Side, old_rungs: list[str] | None) -> bool:
        """False if this side cannot run the ladder, which then needs something newer."""
        is_last = base is self._base_sides[-1]
        with ExitStack() as stack:
            workers = self._start(stack, base, self._gate.settings)
            outline = workers[1].run(Bench.outline)
            try:
                base_outline = workers[0].run(Bench.outline)
            except UsageError as error:
                if is_last and self._base_copy:
                    raise UsageError(f"on the base, {base.readable(str(error))}") from None
                return False
            old_rungs = _rung_names(base_outline) if old_rungs is None else old_rungs
            surveyed = self._survey(base, workers, outline, base_outline, old_rungs)
            if not is_last and any(each.survey.fail_on_base for each in surveyed):
                return False
            self._now.ran_own_code(workers[1])
            if not base.ran_own_code(workers[0]) and not self._base_copy:
                return False
            self._time(surveyed, workers)
        while any(each.undecided() for each in surveyed):
            with ExitStack() as stack:
                self._time(surveyed, self._start(stack, base, self._gate.settings))
        self._report(surveyed, base, _rung_names(outline), old_rungs)
        return True

    def _rungs_of_the_base(self) -> list[str] | None:
        """The rungs in the base's own copy. None if they are those of the file that it runs."""
        if not self._base_copy or not self._is_edited:
            return None if self._base_copy else []
        try:
            with self._base_copy.process(self._gate.settings) as worker:
                return _rung_names(worker.run(Bench.outline))
        except UsageError:
            return None

    def _start(self, stack: ExitStack, base: Side, settings: Settings) -> Workers:
        sides = random.sample([base, self._now], 2)  # neither is always the first to start
        started = {side: stack.enter_context(side.process(settings)) for side in sides}
        return started[base], started[self._now]

    def _survey(
        self,
        base: Side,
        workers: Workers,
        outline: Outline,
        base_outline: Outline,
        old_rungs: list[str],
    ) -> list[_Combination]:
        limit = outline.max_slowdown or self._gate.limit
        shared = [name for name in _rung_names(outline) if name in _rung_names(base_outline)]
        surveyed = []
        for settings in combinations(outline.grid, self._gate.settings):
            _switch_parameters(workers, settings)
            name = label(self._name, settings.params)
            survey = Survey(name, (base, self._now), workers, limit)
            survey.run(outline, base_outline, shared, self._gate.every_size)
            new = {*_rung_names(outline)} - {*shared} | survey.fail_on_base - {*old_rungs}
            survey.fail_on_base -= new
            survey.rows = [row for row in survey.rows if row.rung not in new]
            survey.rows += [Row(name, rung, finding="new") for rung in sorted(new)]
            times = {case: PairedTimes(limit) for case in survey.cases}
            surveyed.append(_Combination(name, settings, survey, times))
        return surveyed

    def _time(self, surveyed: list[_Combination], workers: Workers) -> None:
        for each in surveyed:
            cases = sorted(each.undecided(), key=lambda case: case.given.n)
            if cases:
                _switch_parameters(workers, each.settings)
            for _, at_one_size in groupby(cases, key=lambda case: case.given.n):
                for case, samples in _alternate([*at_one_size], workers, each.survey.supply):
                    each.times[case].add(*samples)

    def _report(
        self, surveyed: list[_Combination], base: Side, rungs: list[str], old_rungs: list[str]
    ) -> None:
        for each in surveyed:
            timed = [pairs.row(each.name, c.rung, c.given.n) for c, pairs in each.times.items()]
            rows = timed + each.survey.rows
            self._result.rows += sorted(rows, key=lambda row: ["", *rungs].index(row.rung))
            self._result.left_out |= each.survey.left_out
            self._result.notes += each.survey.notes
        self._result.rows += [
            Row(self._name, rung, finding="gone") for rung in old_rungs if rung not in rungs
        ]
        if self._base_copy and self._is_edited and len(self._base_sides) > 1:
            self._result.notes.append(
                f"{self._name}: the edited ladder does not run on the base, which ran its own"
                if base is self._base_copy
                else f"{self._name}: both sides ran the ladder file as it is now, with its edits"
            )


def _alternate(
    cases: list[TimedCase], workers: Workers, supply: Supply
) -> Iterable[tuple[TimedCase, tuple[list[float], list[float]]]]:
    """Each round holds a sample of either side, so that a drift of the machine cancels."""
    base, now = workers
    base.run(steps.start_sampling, cases[0].given, [case.base for case in cases], supply)
    now.run(steps.start_sampling, cases[0].given, [case.now for case in cases], supply)
    for case in cases:
        samples: tuple[list[float], list[float]] = [], []
        deadline = time.monotonic() + _SECONDS_A_CASE
        for done in range(_MOST_ROUNDS):
            if done >= _FEWEST_ROUNDS and time.monotonic() > deadline:
                break
            for side in random.sample((0, 1), 2):
                samples[side].append(workers[side].run(steps.sample, case.given, case.rung))
        yield case, samples


def _switch_parameters(workers: Workers, settings: Settings) -> None:
    for worker in workers if settings.params else ():
        worker.use(settings)


def _rung_names(outline: Outline) -> list[str]:
    return [rung.name for rung in outline.result.rungs]
