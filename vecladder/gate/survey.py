"""The gate's first pass over a ladder: results and memory, and which sizes are worth timing."""

import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from textwrap import shorten
from typing import TypeVar

from vecladder.errors import RungFailed
from vecladder.gate import steps
from vecladder.gate.findings import Row, allocates_more, grows_more
from vecladder.gate.sides import Side
from vecladder.gate.steps import GateInput
from vecladder.gate.varied import VariedInput, save_varied_inputs
from vecladder.load.ladder import Outline
from vecladder.measure.cache_detection import may_be_learned
from vecladder.measure.supply import RungToTime, Supply, strictest
from vecladder.plan.cost_model import CostModel
from vecladder.results.model import Failure
from vecladder.settings import DEFAULT_SIZES
from vecladder.units import listed
from vecladder.worker.bench import Bench
from vecladder.worker.manager import Worker

T = TypeVar("T")

# Results are compared at these too: tiny, odd, and past the end of a block.
_PROBES = (1, 2, 17, 257)
_VARIED_SIZE, _LONGEST_SOURCE = 17, 600
_LONGEST_CALL, _LONGEST_REFERENCE, _LONGEST_PROBE = 0.25, 0.05, 0.01
_LONGEST_TRACE = 0.3
_READINGS_OF_GROWTH = 5
_LARGEST_INPUT = 200_000_000


@dataclass(frozen=True)
class TimedCase:
    """A rung at a size at which both sides run it."""

    rung: str
    given: GateInput
    base: RungToTime
    now: RungToTime


@dataclass
class _SurveyedRung:
    """What the survey has learned about one rung so far."""

    name: str
    cost: CostModel = field(default_factory=CostModel)
    tracing_slowdown: float = 1.0
    """How many times as long a call takes while its memory is traced."""
    cases: list[TimedCase] = field(default_factory=list)
    findings: dict[str, Row] = field(default_factory=dict)
    ran_at: list[int] = field(default_factory=list)
    stopped: bool = False
    repeatable: bool = True


class Survey:
    """The first pass over one combination of parameters, in one process on each side."""

    def __init__(
        self, name: str, sides: tuple[Side, Side], workers: tuple[Worker, Worker], limit: float
    ) -> None:
        self._name, self._limit = name, limit
        (self._base_side, self._now_side), (self._base, self._now) = sides, workers
        self.rows: list[Row] = []
        self.cases: list[TimedCase] = []
        self.notes: list[str] = []
        self.supply: Supply = "one input"
        self.left_out: dict[str, int] = {}
        self.fail_on_base: set[str] = set()
        """The rungs that the base could not run."""

    def run(self, outline: Outline, base: Outline, names: list[str], every_size: bool) -> None:
        sizes = outline.sizes or DEFAULT_SIZES
        rungs, input_bytes = [_SurveyedRung(name) for name in names], CostModel()
        reference = outline.result.rungs[0].name

        def is_wanted(rung: _SurveyedRung, n: int) -> bool:
            if rung.stopped or any(n > side.max_size.get(rung.name, n) for side in (outline, base)):
                return False
            longest = _LONGEST_REFERENCE if rung.name == reference else _LONGEST_CALL
            longest = longest if n in sizes else _LONGEST_PROBE
            is_cheap = rung.cost.expect(n) <= longest and input_bytes.expect(n) <= _LARGEST_INPUT
            if is_cheap or (n in sizes and (every_size or not rung.cases)):
                return True
            if n in (outline.sizes or ()):
                self.left_out.setdefault(f"{self._name}.{rung.name}", n)
            return False

        for n in sorted({*sizes, *(probe for probe in _PROBES if probe < sizes[-1])}):
            if not (wanted := [rung for rung in rungs if is_wanted(rung, n)]):
                continue
            is_listed = n in (outline.sizes or ())
            try:
                given = self._input(n)
            except RungFailed as failed:
                if not is_listed:
                    continue
                self.rows.append(self._failure("", n, failed, self._now_side, "setup"))
                return
            input_bytes.record(n, given.nbytes)
            for rung in wanted:
                self._compare_at(rung, given, is_timed=n in sizes, is_listed=is_listed)
        if outline.check.also:
            self._compare_on_varied_inputs(rungs, outline.check.also)
        for rung in rungs:
            self._conclude(rung, outline)

    def _input(self, n: int) -> GateInput:
        """Each side runs `setup`. If they make different arguments, both get the working tree's."""
        working = self._now_side.version
        digest, size = self._now.run(steps.describe_input, n, working)
        try:
            same = self._base.run(steps.describe_input, n, self._base_side.version)[0] == digest
        except RungFailed:
            same = False
        saved = self._now.run(steps.save_input, n, working) if digest and not same else None
        return GateInput(n, size, saved)

    def _compare_at(
        self, rung: _SurveyedRung, given: GateInput, is_timed: bool, is_listed: bool
    ) -> None:
        name, n = rung.name, given.n
        try:
            before = self._base.run(steps.try_call, given, name)
            snapshot = self._base.run(steps.snapshot, given, name)
        except RungFailed as failed:
            # A size that the ladder does not list may be one that the rung is not meant for.
            row = self._failure(name, n, failed, self._base_side, "the base")
            if is_listed or "fails on the base" not in rung.findings:
                rung.findings["fails on the base"] = row
            rung.stopped = is_listed
            return
        try:
            after = self._now.run(steps.try_call, given, name)
            if rung.repeatable and "changed" not in rung.findings:
                self._compare_results(rung, given, snapshot)
            if is_timed:
                rung.cases.append(TimedCase(name, given, before, after))
                if found := self._memory_increase(rung, given, max(before.seconds, after.seconds)):
                    rung.findings["more memory"] = Row(self._name, name, n, "more memory", *found)
        except RungFailed as failed:
            rung.findings["fails"] = self._failure(name, n, failed, self._now_side, "it")
            rung.stopped, rung.cases = True, []
            return
        if rung.ran_at:  # a first call may import or set up something
            rung.cost.record(n, max(before.seconds, after.seconds))
        rung.ran_at.append(n)

    def _compare_on_varied_inputs(self, rungs: list[_SurveyedRung], kinds: tuple[str, ...]) -> None:
        inputs: dict[int, list[VariedInput]] = {}
        for rung in (rung for rung in rungs if rung.ran_at and not rung.stopped):
            n = next((n for n in rung.ran_at if n >= _VARIED_SIZE), rung.ran_at[-1])
            if n not in inputs:
                inputs[n] = self._now.run(save_varied_inputs, n, kinds, self._now_side.version)
            for varied in inputs[n]:
                if rung.repeatable and "changed" not in rung.findings:
                    self._compare_on(rung, varied)
        tried = {varied.kind for each in inputs.values() for varied in each}
        if inputs and (missing := [kind for kind in kinds if kind not in tried]):
            self.notes.append(
                f"{self._name}: not compared on {listed(missing)}, since no such input could be "
                "made for both sides"
            )

    def _compare_on(self, rung: _SurveyedRung, varied: VariedInput) -> None:
        try:
            snapshot = self._base.run(steps.snapshot, varied.given, rung.name)
        except RungFailed:  # the base refuses it, so there is no result to keep
            return
        try:
            self._compare_results(rung, varied.given, snapshot)
        except RungFailed as failed:
            rung.findings["changed"] = Row(self._name, rung.name, detail=f"it {failed.summary}")
        if row := rung.findings.get("changed"):
            arguments = shorten(varied.source, _LONGEST_SOURCE, placeholder=" …")
            detail = f"on {varied.kind}, with the arguments {arguments}\n{row.detail}"
            rung.findings["changed"] = Row(self._name, rung.name, None, "changed", detail=detail)

    def _compare_results(self, rung: _SurveyedRung, given: GateInput, snapshot: bytes) -> None:
        failure = self._now.run(steps.difference, given, snapshot)
        if failure and failure.digits:  # it may be rounding, which takes more calls to measure
            snapshot = self._base.run(steps.snapshot, given, rung.name, noise=True)
            failure = self._now.run(steps.difference, given, snapshot)
        if not failure:
            return
        if self._base.run(steps.difference, given, snapshot):
            rung.repeatable = False
            self.notes.append(
                f"{self._name}.{rung.name} differs from call to call on the base, "
                "so its results were not compared"
            )
        else:
            detail = _explanation(failure)
            rung.findings["changed"] = Row(self._name, rung.name, given.n, "changed", detail=detail)

    def _memory_increase(
        self, rung: _SurveyedRung, given: GateInput, seconds: float
    ) -> tuple[float, float] | None:
        """The bytes on the base and now, if a call takes more now."""
        if seconds * rung.tracing_slowdown > _LONGEST_TRACE:
            return None
        before = after = math.inf
        for _ in range(2):  # a first call may fill a cache
            traces = [w.run(steps.footprint, given, rung.name) for w in (self._base, self._now)]
            (old, _), (new, traced) = traces
            rung.tracing_slowdown = max(1.0, traced / max(seconds, 1e-4))
            if old is None or new is None:
                return None
            before, after = min(before, old), min(after, new)
            if not allocates_more(before, after, self._limit):
                return self._untraced_increase(rung, given, old, new)
        return before, after

    def _untraced_increase(
        self, rung: _SurveyedRung, given: GateInput, traced_before: int, traced_after: int
    ) -> tuple[float, float] | None:
        """What C code allocates shows only in the size of the process.

        A reading can miss a brief peak, so the base's highest is held against the lowest of now.
        """
        before, after = traced_before, math.inf
        for _ in range(_READINGS_OF_GROWTH):
            after = min(after, self._now.run(steps.process_growth, given, rung.name, traced_after))
            if after == traced_after:
                return None
            before = max(before, self._base.run(steps.process_growth, given, rung.name, 0))
            if not grows_more(before, after, self._limit):
                return None
        return before, after

    def _conclude(self, rung: _SurveyedRung, outline: Outline) -> None:
        on_base = rung.findings.pop("fails on the base", None)
        if on_base and "fails" not in rung.findings and (rung.stopped or not rung.cases):
            self.fail_on_base.add(rung.name)
            self.rows.append(on_base)
            return
        self.rows += rung.findings.values()
        if not rung.cases:
            if not rung.findings:
                why = "no size could be run: list some in SIZES that setup and MAX_SIZE allow"
                self.rows.append(Row(self._name, rung.name, None, "fails", detail=why))
        elif None in (supplies := self._needed_supplies(rung.cases)):
            why = "it was not timed: on one side or both, repeated calls return a stored answer"
            self.rows.append(Row(self._name, rung.name, None, "remembers", detail=why))
        else:
            self.supply = strictest([self.supply, *supplies])
            # Without SIZES only the largest is timed: in a small call, any added check would fail.
            self.cases += map(self._with_decoys, rung.cases if outline.sizes else rung.cases[-1:])

    def _needed_supplies(self, cases: list[TimedCase]) -> list[Supply | None]:
        """A stored answer would hide the code behind it, or look like a speed-up."""
        case = [cases[0], *(c for c in cases if c.now.seconds < _LONGEST_PROBE)][-1]
        return list(self._ask_both(steps.needed_supply, case))

    def _with_decoys(self, case: TimedCase) -> TimedCase:
        """If the processor learns either side's branches, both are timed so that it cannot."""
        if may_be_learned(min(case.base.seconds, case.now.seconds), case.given.nbytes):
            learns = list(self._ask_both(steps.learns_branches, case))
            if len(learns) == 2 and any(learns):
                base, now = (replace(call, needs_decoys=True) for call in (case.base, case.now))
                return replace(case, base=base, now=now)
        return case

    def _ask_both(
        self, step: Callable[[Bench, GateInput, RungToTime], T], case: TimedCase
    ) -> Iterator[T]:
        """A side that crashes gives no answer. These steps use inputs that a rung may refuse."""
        for worker, call in [(self._base, case.base), (self._now, case.now)]:
            with suppress(RungFailed):
                yield worker.run(step, case.given, call)

    def _failure(self, rung: str, n: int, failed: RungFailed, side: Side, who: str) -> Row:
        detail = side.readable(f"{who} {failed.summary}\n{failed.traceback}".rstrip())
        return Row(self._name, rung, n, "fails", detail=detail)


def _explanation(failure: Failure) -> str:
    return "\n".join(replace(failure, against="the base", n=None, repeat="").lines())
