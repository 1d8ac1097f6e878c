"""One rung's work on one input, and whether it is the same as another's."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from vecladder.check import nudges
from vecladder.check.outputs import Node, argument_tree, result_tree
from vecladder.check.pairing import Mismatch, Pair, identical, pairs
from vecladder.check.scales import Scales, as_floats
from vecladder.check.tolerance import Gap, Noise, account_for
from vecladder.load.inputs import Inputs
from vecladder.load.ladder import Arguments, Rung
from vecladder.measure.calls import SETUP, Announce, observed_call
from vecladder.settings import ONCE_ONLY_SECONDS, Tolerance

CHEAP_SECONDS = 0.1
"""Calls made only to learn more, such as nudges and further seeds, keep below this."""
VERY_CHEAP_SECONDS = 0.01
A_HAIR = 1e-13
_MEASUREMENTS = 3
_DIFFERENCES = 3


class RungRaised(Exception):
    """The user's code raised; that exception is the `__cause__`."""


class Case:
    """One size and seed, shared by all the rungs."""

    def __init__(self, inputs: Inputs, names: list[str], announce: Announce) -> None:
        self.inputs, self.announce = inputs, announce
        self.paths = [f"argument {name}" for name in names]
        self.before = dict(zip(self.paths, map(argument_tree, inputs.original), strict=True))

    @cached_property
    def scales(self) -> Scales:
        return Scales.of(self.before.values(), self.inputs.n)

    def fresh(self) -> Arguments:
        self.announce(SETUP)
        return self.inputs.fresh()


class Attempt:
    """A call on fresh arguments. What it leaves in them is part of its output."""

    def __init__(self, rung: Rung, case: Case, arguments: Arguments | None = None) -> None:
        self.rung, self.case = rung, case
        arguments = case.fresh() if arguments is None else arguments
        case.announce(rung.name)
        try:
            self.call = observed_call(rung.call, arguments)
            self.outputs: dict[str, Node] = {"result": result_tree(self.call.result)}
        except KeyboardInterrupt:
            raise
        except BaseException as error:
            raise RungRaised from error
        finally:
            case.announce("")
        self.call.result = None
        self.outputs.update(zip(case.paths, map(argument_tree, arguments), strict=True))
        self._sensitivity: list[Noise] = []

    @cached_property
    def changed(self) -> list[str]:
        """The arguments that the call changed."""
        before = self.case.before
        return [path for path in before if not identical(before[path], self.outputs[path])]

    @property
    def cheap(self) -> bool:
        return self.call.seconds <= CHEAP_SECONDS

    def pairs_with(self, other: "Attempt") -> Iterator[Pair]:
        for path in ("result", *self.changed):
            yield from pairs(self.outputs[path], other.outputs[path], path)

    def sensitivity(self) -> Iterator[Noise]:
        """How far the outputs move when the inputs move in their last bits."""
        for i in range(_MEASUREMENTS):
            if i == len(self._sensitivity):
                self._sensitivity.append(self._last_bits(i, nudges.NARROW))
            yield self._sensitivity[i]
        # A first rounding can swallow narrow steps whole, and so hide even chaos. In a coarser
        # type than float64, wide steps would flip too many branches.
        if self.case.scales.eps <= np.finfo(np.float64).eps:
            unmoved: dict[str, np.ndarray] = {}
            for noise in self._sensitivity:
                for path, moves in noise.items():
                    if not np.all(moves):
                        unmoved[path] = unmoved.get(path, False) | np.equal(moves, 0)
            for i in range(_MEASUREMENTS if unmoved else 0):
                wide = self._last_bits(i, nudges.WIDE)
                yield {path: where * wide.get(path, 0.0) for path, where in unmoved.items()}

    def jitter(self, standard: "Attempt") -> Iterator[Noise]:
        """This rung's own rounding noise, laid out like the outputs of `standard`."""
        for line in range(_MEASUREMENTS):
            moves = [
                nudges.along_a_line(step, line, self.case.scales.contrast)
                for step in range(_DIFFERENCES + 2)
            ]
            # Noise in whole units of a last place often cancels, so the largest tells most.
            yield {path: d.max(axis=0) for path, d in self._differences(standard, moves, 2).items()}

    def moves(self, standard: "Attempt", share: float) -> Noise:
        """How far the outputs move when every input changes by this share of itself."""
        moves = [nudges.by_a_share(side * share) for side in (-1, 0, 1)]
        # The lesser of up and down, since one of them may just cross to the next stair.
        return {path: d.min(axis=0) for path, d in self._differences(standard, moves, 1).items()}

    def _last_bits(self, measurement: int, spread: int) -> Noise:
        steps = range(measurement * (_DIFFERENCES + 1), (measurement + 1) * (_DIFFERENCES + 1))
        differences = self._differences(
            self, [nudges.in_the_last_bits(s, spread) for s in steps], 1
        )
        # The median passes over a branch that flips once in spite of all care.
        return {path: np.median(d, axis=0) for path, d in differences.items()}

    def _differences(
        self, layout: "Attempt", moves: list[nudges.Nudge], order: int
    ) -> dict[str, np.ndarray]:
        """For each float output, the sizes of its differences from one move to the next."""
        series: dict[str, list[np.ndarray]] = {}
        for move in moves:
            try:
                moved = Attempt(self.rung, self.case, nudges.nudged(self.case.fresh(), move))
                found = [pair for pair in layout.pairs_with(moved) if pair.got.dtype.kind in "fc"]
            except (RungRaised, Mismatch):  # the nudge left the function's domain
                return {}
            for pair in found:
                series.setdefault(pair.path, []).append(as_floats(pair.got))
        return {
            path: np.nan_to_num(np.abs(np.diff(values, order, axis=0)), posinf=0)
            for path, values in series.items()
            if len(values) == len(moves)
        }


@dataclass
class Finding:
    """How one attempt differs from the standard. With none of the first three, it agrees."""

    changed: str = ""
    """An argument that it changed and the standard did not."""
    mismatch: Mismatch | None = None
    gap: Gap | None = None
    error: float = 0.0
    swamped: bool = False

    @property
    def differs(self) -> bool:
        return bool(self.mismatch or self.gap)

    @property
    def agrees(self) -> bool:
        return not (self.changed or self.differs)


def judge(
    standard: Attempt,
    other: Attempt,
    tolerance: Tolerance | None,
    sensitivity: Iterator[Noise] | None = None,
) -> Finding:
    """`sensitivity` stands in for that of a standard too slow to be nudged."""
    scales = standard.case.scales
    try:
        differing = (pair for pair in standard.pairs_with(other) if pair.unequal().any())
        gaps = [Gap(pair, scales, tolerance) for pair in differing]
    except Mismatch as mismatch:
        return Finding(mismatch=mismatch)
    if not tolerance and not any(gap.exact for gap in gaps):
        _account_for_noise(gaps, standard, other, sensitivity)
    unexplained = sorted((gap for gap in gaps if gap.open.size), key=lambda gap: not gap.exact)
    return Finding(
        changed=next((path for path in other.changed if path not in standard.changed), ""),
        gap=unexplained[0] if unexplained else None,
        error=max((gap.error for gap in gaps), default=0.0),
        swamped=any(gap.swamped for gap in gaps),
    )


def _account_for_noise(
    gaps: list[Gap], standard: Attempt, other: Attempt, sensitivity: Iterator[Noise] | None
) -> None:
    movable = standard.case.scales.movable

    def by_the_problem(gaps: list[Gap]) -> None:
        no_cheaper_size = not sensitivity and standard.call.seconds <= ONCE_ONLY_SECONDS
        noises = standard.sensitivity() if standard.cheap or no_cheaper_size else sensitivity
        if gaps and movable and noises:
            again = standard.call.seconds <= VERY_CHEAP_SECONDS
            account_for(gaps, Gap.allow_for_the_problem, noises, again)

    def by_the_method(gaps: list[Gap]) -> None:
        gaps = [gap for gap in gaps if gap.within_the_method_limit()]
        if gaps and movable and other.cheap and (standard.cheap or sensitivity):
            again = other.call.seconds <= VERY_CHEAP_SECONDS
            account_for(gaps, Gap.allow_for_the_method, other.jitter(standard), again)
        else:
            for gap in gaps:
                gap.allow_for_the_method(None)

    rung_is_cheaper = other.call.seconds < standard.call.seconds and not standard._sensitivity
    for account in (by_the_method, by_the_problem)[:: 1 if rung_is_cheaper else -1]:
        account([gap for gap in gaps if gap.open.size])
    if movable:
        _account_for_the_reference([gap for gap in gaps if gap.open.size], standard, other)


def _account_for_the_reference(gaps: list[Gap], standard: Attempt, other: Attempt) -> None:
    """The loop may be the less accurate of the two, as log(1 + x) is beside log1p(x)."""
    if standard.cheap and (near := [gap for gap in gaps if gap.within_the_method_limit()]):
        again = standard.call.seconds <= VERY_CHEAP_SECONDS
        account_for(near, Gap.allow_for_the_method, standard.jitter(standard), again)
    near = [gap for gap in gaps if gap.lost_beside_one()[gap.open].any()]
    if near and standard.call.seconds <= ONCE_ONLY_SECONDS:
        ours, theirs = standard.moves(standard, A_HAIR), other.moves(standard, A_HAIR)
        for gap in near:
            gap.allow_for_a_coarse_reference(coarser(ours, theirs, gap))


def coarser(moves: Noise, than: Noise, gap: Gap) -> np.ndarray:
    """Where one function ignores a nudge that moves another: it has rounded those digits away."""
    path = gap.pair.path
    where = np.equal(moves.get(path, np.nan), 0) & np.greater(than.get(path, 0), 0)
    return np.broadcast_to(where, gap.distance.shape)
