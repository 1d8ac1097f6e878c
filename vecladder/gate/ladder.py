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
from vecladder.gate.findings import GateResult, Pairs, Row
from vecladder.gate.sides import Side
from vecladder.gate.survey import GateCase, Survey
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
class Terms:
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
    times: dict[GateCase, Pairs] = field(default_factory=dict)

    def undecided(self) -> list[GateCase]:
        return [case for case, pairs in self.times.items() if pairs.finding() is None]


def compare_ladder(file: Path, name: str, terms: Terms, outcome: GateResult) -> None:
    now = Side(file, terms.working)
    try:
        _Comparison(now, name, terms, outcome).run()
    except UsageError as error:
        outcome.rows.append(Row(name, finding="fails", detail=now.readable(str(error))))
    except RungFailed as failed:
        detail = f"{failed.name} {failed.summary}\n{failed.traceback}".rstrip()
        outcome.rows.append(Row(name, finding="fails", detail=now.readable(detail)))


class _Comparison:
    def __init__(self, now: Side, name: str, terms: Terms, outcome: GateResult) -> None:
        self._now, self._name, self._terms, self._outcome = now, name, terms, outcome
        is_code = is_code_under_test(now.file, terms.project, terms.working)
        sides = [
            Side(*each) for each in runnable_copies(now.file, is_code, terms.working, terms.base)
        ]
        self._own = next((side for side in sides if side.file != now.file), None)
        """The base's own copy of the ladder file."""
        self._is_edited = not (self._own and same_text(self._own.file, now.file))
        self._bases = sides if self._is_edited else sides[:1]

    def run(self) -> None:
        had = self._rungs_of_the_base()
        if not any(self._compare_with(base, had) for base in self._bases):
            self._outcome.rows.append(Row(self._name, finding="new"))

    def _compare_with(self, base: Side, had: list[str] | None) -> bool:
        """False if that side cannot stand for the base: the ladder needs something newer."""
        is_last = base is self._bases[-1]
        with ExitStack() as stack:
            workers = self._start(stack, base, self._terms.settings)
            outline = workers[1].run(Bench.outline)
            try:
                old = workers[0].run(Bench.outline)
            except UsageError as error:
                if is_last and self._own:
                    raise UsageError(f"on the base, {base.readable(str(error))}") from None
                return False
            had = _names(old) if had is None else had
            found = self._survey(base, workers, outline, old, had)
            if not is_last and any(each.survey.fail_on_base for each in found):
                return False
            self._now.ran_own_code(workers[1])
            if not base.ran_own_code(workers[0]) and not self._own:
                return False
            self._time(found, workers)
        while any(each.undecided() for each in found):
            with ExitStack() as stack:
                self._time(found, self._start(stack, base, self._terms.settings))
        self._report(found, base, _names(outline), had)
        return True

    def _rungs_of_the_base(self) -> list[str] | None:
        """None if the ladder that the base runs will tell."""
        if not self._own or not self._is_edited:
            return None if self._own else []
        try:
            with self._own.process(self._terms.settings) as worker:
                return _names(worker.run(Bench.outline))
        except UsageError:
            return None

    def _start(self, stack: ExitStack, base: Side, settings: Settings) -> Workers:
        sides = random.sample([base, self._now], 2)  # neither is always the first to start
        started = {side: stack.enter_context(side.process(settings)) for side in sides}
        return started[base], started[self._now]

    def _survey(
        self, base: Side, workers: Workers, outline: Outline, old: Outline, had: list[str]
    ) -> list[_Combination]:
        limit = outline.max_slowdown or self._terms.limit
        shared = [name for name in _names(outline) if name in _names(old)]
        found = []
        for settings in combinations(outline.grid, self._terms.settings):
            _use(workers, settings)
            name = label(self._name, settings.params)
            survey = Survey(name, (base, self._now), workers, limit)
            survey.run(outline, old, shared, self._terms.every_size)
            new = {*_names(outline)} - {*shared} | survey.fail_on_base - {*had}
            survey.fail_on_base -= new
            survey.rows = [row for row in survey.rows if row.rung not in new]
            survey.rows += [Row(name, rung, finding="new") for rung in sorted(new)]
            times = {case: Pairs(limit) for case in survey.cases}
            found.append(_Combination(name, settings, survey, times))
        return found

    def _time(self, found: list[_Combination], workers: Workers) -> None:
        for each in found:
            cases = sorted(each.undecided(), key=lambda case: case.given.n)
            if cases:
                _use(workers, each.settings)
            for _, at_one_size in groupby(cases, key=lambda case: case.given.n):
                for case, samples in _alternate([*at_one_size], workers, each.survey.supply):
                    each.times[case].add(*samples)

    def _report(
        self, found: list[_Combination], base: Side, has: list[str], had: list[str]
    ) -> None:
        for each in found:
            timed = [pairs.row(each.name, c.rung, c.given.n) for c, pairs in each.times.items()]
            rows = timed + each.survey.rows
            self._outcome.rows += sorted(rows, key=lambda row: ["", *has].index(row.rung))
            self._outcome.left_out |= each.survey.left_out
            self._outcome.notes += each.survey.notes
        self._outcome.rows += [
            Row(self._name, rung, finding="gone") for rung in had if rung not in has
        ]
        if self._own and self._is_edited and len(self._bases) > 1:
            self._outcome.notes.append(
                f"{self._name}: the edited ladder does not run on the base, which ran its own"
                if base is self._own
                else f"{self._name}: both sides ran the ladder file as it is now, with its edits"
            )


def _alternate(
    cases: list[GateCase], workers: Workers, supply: Supply
) -> Iterable[tuple[GateCase, tuple[list[float], list[float]]]]:
    """Each round holds a sample of either side, so that a drift of the machine cancels."""
    base, now = workers
    base.run(steps.line_up, cases[0].given, {case.rung: case.base for case in cases}, supply)
    now.run(steps.line_up, cases[0].given, {case.rung: case.now for case in cases}, supply)
    for case in cases:
        samples: tuple[list[float], list[float]] = [], []
        deadline = time.monotonic() + _SECONDS_A_CASE
        for done in range(_MOST_ROUNDS):
            if done >= _FEWEST_ROUNDS and time.monotonic() > deadline:
                break
            for side in random.sample((0, 1), 2):
                samples[side].append(workers[side].run(steps.sample, case.rung))
        yield case, samples


def _use(workers: Workers, settings: Settings) -> None:
    for worker in workers if settings.params else ():
        worker.use(settings)


def _names(outline: Outline) -> list[str]:
    return [rung.name for rung in outline.result.rungs]
