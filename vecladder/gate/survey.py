"""The gate's first pass over a ladder: results and memory, and which sizes are worth timing."""

import math
import tempfile
from dataclasses import dataclass, field, replace
from pathlib import Path

from vecladder.errors import RungFailed
from vecladder.gate import steps
from vecladder.gate.findings import Row, is_hungrier
from vecladder.gate.sides import Side
from vecladder.gate.steps import Input, SurveyedCall
from vecladder.load.ladder import Outline
from vecladder.measure.supply import Supply, strictest
from vecladder.plan.cost_model import CostModel
from vecladder.results.model import Failure
from vecladder.settings import DEFAULT_SIZES
from vecladder.worker.manager import Worker

# Results are compared at these too: tiny, odd, and past the end of a block.
_PROBES = (1, 2, 17, 257)
_LONGEST_CALL, _LONGEST_REFERENCE, _LONGEST_PROBE = 0.25, 0.05, 0.01
_LONGEST_TRACE = 0.3
_LARGEST_INPUT = 200_000_000


@dataclass(frozen=True)
class GateCase:
    """A rung at a size at which both sides run it."""

    rung: str
    given: Input
    base: SurveyedCall
    now: SurveyedCall


@dataclass
class _Rung:
    name: str
    cost: CostModel = field(default_factory=CostModel)
    tracing: float = 1.0
    """How many times as long a call takes while its memory is traced."""
    cases: list[GateCase] = field(default_factory=list)
    findings: dict[str, Row] = field(default_factory=dict)
    is_warm: bool = False
    stopped: bool = False
    repeatable: bool = True


class Survey:
    """Of one combination of parameters, in one process on each side."""

    def __init__(
        self, name: str, sides: tuple[Side, Side], workers: tuple[Worker, Worker], limit: float
    ) -> None:
        self._name, self._limit = name, limit
        (self._base_side, self._now_side), (self._base, self._now) = sides, workers
        self.rows: list[Row] = []
        self.cases: list[GateCase] = []
        self.notes: list[str] = []
        self.supply: Supply = "one input"
        self.left_out: dict[str, int] = {}
        """For each rung, the first of the ladder's sizes that would have cost too much."""
        self.fail_on_base: set[str] = set()

    def run(self, outline: Outline, base: Outline, names: list[str], every_size: bool) -> None:
        sizes = outline.sizes or DEFAULT_SIZES
        rungs, input_bytes = [_Rung(name) for name in names], CostModel()
        reference = outline.result.rungs[0].name

        def is_wanted(rung: _Rung, n: int) -> bool:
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
            asked = n in (outline.sizes or ())
            try:
                given, size = self._input(n)
            except RungFailed as failed:
                if not asked:
                    continue
                self.rows.append(self._failure("", n, failed, self._now_side, "setup"))
                return
            input_bytes.record(n, size)
            for rung in wanted:
                self._visit(rung, given, is_timed=n in sizes, asked=asked)
        for rung in rungs:
            self._conclude(rung, outline)

    def _input(self, n: int) -> tuple[Input, int]:
        """Each side runs `setup`. If they make different arguments, both get the working tree's."""
        working = self._now_side.version
        digest, size = self._now.run(steps.describe_input, n, working)
        try:
            same = self._base.run(steps.describe_input, n, self._base_side.version)[0] == digest
        except RungFailed:
            same = False
        if same or not digest:
            return Input(n), size
        file = Path(tempfile.mkdtemp(dir=working.scratch), "arguments.pickle")
        self._now.run(steps.save_input, n, working, file)
        return Input(n, file), size

    def _visit(self, rung: _Rung, given: Input, is_timed: bool, asked: bool) -> None:
        name, n = rung.name, given.n
        try:
            before = self._base.run(steps.try_call, given, name)
            taken = self._base.run(steps.snapshot, given, name)
        except RungFailed as failed:
            # A size that the ladder does not list may be one that the rung is not meant for.
            row = self._failure(name, n, failed, self._base_side, "the base")
            if asked or "fails on the base" not in rung.findings:
                rung.findings["fails on the base"] = row
            rung.stopped = asked
            return
        try:
            after = self._now.run(steps.try_call, given, name)
            if rung.repeatable and "changed" not in rung.findings:
                self._compare_results(rung, given, taken)
            if is_timed:
                rung.cases.append(GateCase(name, given, before, after))
                self._compare_memory(rung, given, max(before.seconds, after.seconds))
        except RungFailed as failed:
            rung.findings["fails"] = self._failure(name, n, failed, self._now_side, "it")
            rung.stopped, rung.cases = True, []
            return
        if rung.is_warm:  # a first call may import or set up something
            rung.cost.record(n, max(before.seconds, after.seconds))
        rung.is_warm = True

    def _compare_results(self, rung: _Rung, given: Input, taken: bytes) -> None:
        failure = self._now.run(steps.difference, given, taken)
        if failure and failure.digits:  # it may be rounding, which takes more calls to measure
            taken = self._base.run(steps.snapshot, given, rung.name, noise=True)
            failure = self._now.run(steps.difference, given, taken)
        if not failure:
            return
        if self._base.run(steps.difference, given, taken):
            rung.repeatable = False
            self.notes.append(
                f"{self._name}.{rung.name} differs from call to call on the base, "
                "so its results were not compared"
            )
        else:
            detail = _explanation(failure)
            rung.findings["changed"] = Row(self._name, rung.name, given.n, "changed", detail=detail)

    def _compare_memory(self, rung: _Rung, given: Input, seconds: float) -> None:
        if seconds * rung.tracing > _LONGEST_TRACE:
            return
        before = after = math.inf
        for _ in range(2):  # a first call may fill a cache
            traces = [w.run(steps.footprint, given, rung.name) for w in (self._base, self._now)]
            (old, _), (new, traced) = traces
            rung.tracing = max(1.0, traced / max(seconds, 1e-4))
            if old is None or new is None:
                return
            before, after = min(before, old), min(after, new)
            if not is_hungrier(before, after, self._limit):
                return
        row = Row(self._name, rung.name, given.n, "more memory", before, after)
        rung.findings["more memory"] = row

    def _conclude(self, rung: _Rung, outline: Outline) -> None:
        on_base = rung.findings.pop("fails on the base", None)
        if on_base and "fails" not in rung.findings and (rung.stopped or not rung.cases):
            self.fail_on_base.add(rung.name)
            self.rows.append(on_base)
            return
        self.rows += rung.findings.values()
        # Without SIZES, nobody has asked for the small ones, where a check of the input shows.
        self.cases += rung.cases if outline.sizes else rung.cases[-1:]
        if rung.cases:
            self._look_for_a_cache(rung.cases)
        elif not rung.findings:
            why = "no size could be run: list some in SIZES that setup and MAX_SIZE allow"
            self.rows.append(Row(self._name, rung.name, None, "fails", detail=why))

    def _look_for_a_cache(self, cases: list[GateCase]) -> None:
        """A stored answer would hide the code behind it, or pass for a speed-up."""
        case = [cases[0], *(c for c in cases if c.now.seconds < _LONGEST_PROBE)][-1]
        kinds = {
            worker.run(steps.needed_supply, case.given, case.rung, call)
            for worker, call in [(self._base, case.base), (self._now, case.now)]
        }
        self.supply = strictest([self.supply, *kinds])

    def _failure(self, rung: str, n: int, failed: RungFailed, side: Side, who: str) -> Row:
        detail = side.readable(f"{who} {failed.summary}\n{failed.traceback}".rstrip())
        return Row(self._name, rung, n, "fails", detail=detail)


def _explanation(failure: Failure) -> str:
    return "\n".join(replace(failure, against="the base", n=None, repeat="").lines())
