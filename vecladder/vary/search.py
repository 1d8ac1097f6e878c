"""Trying the varied forms of one input, and shrinking one on which a rung differs."""

import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from vecladder.check.agreement import Finding, judge
from vecladder.check.attempt import Attempt, Case, RungRaised, was_stopped
from vecladder.check.deadline import deadline
from vecladder.check.failures import describe_failure
from vecladder.check.filled_memory import new_memory_filled
from vecladder.check.gap import DIGITS_KEPT
from vecladder.check.memory_faults import NAN_BYTES, UNWRITTEN
from vecladder.check.remarks import output_arrays
from vecladder.check.trial import Trials, failure_from
from vecladder.containers import arrays_in, map_arrays
from vecladder.load.call_graph import call_graph
from vecladder.load.inputs import Inputs, wants_a_generator
from vecladder.load.ladder import Arguments, Rung, plain_function
from vecladder.results.model import Difference
from vecladder.vary.kinds import spread, without_the_kind
from vecladder.vary.paste import CannotPaste, ValuesRefused, evaluate, source_of
from vecladder.vary.variation import InputVariations, Variation, cut, keeping_layout, lengths
from vecladder.vary.wording import with_both_results, without_a_result

SMALL = 33
"""The length to which a larger input is cut before it is varied."""
_MOST_VALUES = 20_000
_SHRINKS = 60
_LONG_SOURCE = 300


@dataclass(frozen=True)
class BaseInput:
    """The size and seed of an input to vary, and the rewrites to try on its variations."""

    n: int
    seed: int
    names: tuple[str, ...]
    exact: bool
    """Only the sizes that were named may be asked of `setup`, so this one may be large."""


@dataclass
class VariationResult:
    in_domain: bool = False
    """The reference accepted the input, and a rewrite was tried on it."""
    stopped: bool = False
    """The reference did not end."""
    differing: list[str] = field(default_factory=list)
    seconds: float = 0.0
    """Processor time, without compilation."""


@dataclass
class _BothCalls:
    """The reference and one rewrite on one input."""

    reference: Attempt
    rewrite: Attempt | RungRaised
    finding: Finding | None = None

    @property
    def only_in_type(self) -> bool:
        """Whole numbers have turned the reference's 65.0 into 65, and the rung gives 64.999..."""
        gap = self.finding and self.finding.gap
        if (
            not gap
            or not gap.exact
            or gap.pair.expected.values.dtype.kind + gap.pair.got.dtype.kind != "if"
        ):
            return False
        expected = gap.pair.expected.values
        return bool(
            np.allclose(gap.pair.got, expected, rtol=0, atol=gap.eps**DIGITS_KEPT * gap.scale)
        )

    @property
    def differs(self) -> bool:
        return not (self.finding and self.finding.agrees)


class Search:
    """Works on one base input at a time. It lasts, to count what each rung was compiled for."""

    def __init__(self, trials: Trials) -> None:
        self._trials, self._ladder = trials, trials.ladder
        self._reference = trials.ladder.reference
        self._base: BaseInput | None = None
        self.variations: list[Variation] = []
        self.ignores_its_seed = False
        self._usual_seconds: dict[str, float] = {}
        self._signatures: dict[str, dict[str, Any]] = defaultdict(dict)
        self._compiling = 0.0

    def move_to(self, base: BaseInput) -> None:
        """Sets `variations`, which are none unless the rungs agree on the input as it is."""
        if base != self._base:
            self._base, self.variations = base, []
            # A container that cannot be cut or rebuilt is not varied, and the verdict stands.
            with suppress(Exception), self._trials.case(base.n, base.seed) as self._case:
                self.variations = self._plan(base)

    def _plan(self, base: BaseInput) -> list[Variation]:
        """Cut the input down if it is large, and find which of its lengths grow with n."""
        arguments = self._made = self._case.inputs.original
        other_seed = self._remade(base.n, base.seed + 1) or arguments
        larger = None if base.exact else self._remade(base.n + 1, base.seed)
        growing = lengths(arguments) - lengths(larger or arguments)
        while _is_too_large(arguments, base.exact):
            if (longest := max(lengths(arguments))) <= SMALL:
                return []
            keep, growing = np.arange(SMALL), {SMALL}
            arguments, other_seed = cut(arguments, longest, keep), cut(other_seed, longest, keep)
        self._inputs = InputVariations(self._ladder, arguments, other_seed, base.n, base.seed)
        self.ignores_its_seed = self._inputs.ignores_its_seed
        for name in (self._reference.name, *base.names):  # a new process has yet to compile them
            usual = Attempt(self._ladder.rungs[name], self._case.on(arguments))
            self._usual_seconds[name] = usual.seconds
            if name == self._reference.name:
                self._usually_has_nan = _has_nan(output_arrays(usual))
        if any(not (result := self._compare(arguments, n)) or result.differs for n in base.names):
            return []
        return self._inputs.variations(growing or {max(lengths(arguments), default=0)})

    def arguments_of(self, variation: Variation) -> Arguments:
        return self._inputs.apply(variation)

    def attempt(self, variation: Variation, names: list[str]) -> VariationResult:
        start, self._compiling, tried = time.process_time(), 0.0, VariationResult()
        arguments = self.arguments_of(variation)
        try:
            reference = self._call_reference(arguments, variation.kind)
        except RungRaised as refusal:
            reference, tried.stopped = None, was_stopped(refusal)
        for name in names if reference else ():
            result = self._compare(arguments, name, variation.kind, reference)
            tried.in_domain |= result is not None
            differs = result and result.differs and not result.only_in_type
            if differs and not self._differs_anyway(arguments, name, variation):
                tried.differing.append(name)
        tried.seconds = max(0.0, time.process_time() - start - self._compiling)
        return tried

    def counterexample(self, variation: Variation, name: str, shrink: bool) -> Difference | None:
        """A small input, as source. That source is what is tried, so the claim holds if pasted."""
        varied = self.arguments_of(variation)
        for arguments in [self._shrunk(varied, name, variation)] * shrink + [varied]:
            with suppress(ValuesRefused):
                source, pasted = self._pasted(arguments, variation.kind)
                result = self._compare(pasted, name, variation.kind)
                if result and result.differs:
                    return self._difference(variation.kind, source, result)
        return None

    def counterexample_of_a_crash(self, variation: Variation, how: str) -> Difference | None:
        with suppress(ValuesRefused, RungRaised):
            source, pasted = self._pasted(self.arguments_of(variation), variation.kind)
            if reference := self._call_reference(pasted, variation.kind):
                return without_a_result(variation.kind, source, reference, how)
        return None

    def _remade(self, n: int, seed: int) -> Arguments | None:
        with suppress(Exception):
            return Inputs(self._ladder.setup, n, seed).original
        return None

    def _call(self, rung: Rung, case: Case) -> Attempt:
        @contextmanager
        def watched() -> Iterator[None]:
            with (
                new_memory_filled(NAN_BYTES),
                self._trials.guard(rung.name).coverage.watching(),
                deadline(self._usual_seconds[rung.name]),
            ):
                yield

        attempt = Attempt(rung, case, during=watched())
        self._compiling += attempt.call.compile_seconds
        return attempt

    def _call_reference(self, arguments: Arguments, kind: str) -> Attempt | None:
        """None outside the domain: a reference that makes NaN out of numbers has refused them."""
        if not self._may_call(self._reference, arguments, kind):
            return None
        reference = self._call(self._reference, self._case.on(arguments))
        makes_nan = _has_nan(output_arrays(reference)) and not _has_nan(reference.case.floats)
        return None if makes_nan and not self._usually_has_nan else reference

    def _compare(
        self, arguments: Arguments, name: str, kind: str = "", reference: Attempt | None = None
    ) -> _BothCalls | None:
        rung = self._ladder.rungs[name]
        with suppress(RungRaised):
            reference = reference or self._call_reference(arguments, kind)
        if not reference or not self._may_call(rung, arguments, kind):
            return None
        try:
            rewrite = self._call(rung, reference.case)
        except RungRaised as error:
            return _BothCalls(reference, error)
        return _BothCalls(reference, rewrite, judge(reference, rewrite))

    def _may_call(self, rung: Rung, arguments: Arguments, kind: str) -> bool:
        """Compiled code gets one more signature for integers and one for a layout: each is slow."""
        signature = _signature(arguments)
        if signature == _signature(self._inputs.arguments) or not call_graph(rung.call).compiled:
            return True
        if kind not in ("integers", "layout"):
            return False
        return bool(self._signatures[rung.name].setdefault(kind, signature) == signature)

    def _differs_anyway(self, arguments: Arguments, name: str, variation: Variation) -> bool:
        """Whether something other than the kind explains it.

        An argument may be derived from another, and then any change to it alone is a difference.
        """
        if variation.kind == "empty":
            positions = range(len(arrays_in(self._inputs.arguments)))
            results = (self._compare(self._inputs.with_ordinary_values(i), name) for i in positions)
            return any(result and result.differs for result in results)
        usual = iter(arrays_in(self._inputs.arguments))

        def undone(array: np.ndarray) -> np.ndarray:
            before = next(usual)
            untouched = array.dtype == before.dtype and np.array_equal(array, before)
            return array if untouched else without_the_kind(variation.kind, array)

        controls = [map_arrays(arguments, undone)]
        controls += map(self._inputs.with_ordinary_values, self._inputs.changed_by(arguments))
        results = (self._compare(control, name) for control in controls if control is not arguments)
        return any(result and result.differs for result in results)

    def _shrunk(self, varied: Arguments, name: str, variation: Variation) -> Arguments:
        """Each step is made on the usual input too, which must go on agreeing."""
        usual, calls = self._inputs.arguments, 0

        def keep(change: Any) -> bool:
            """Make this change, if the difference survives it."""
            nonlocal usual, varied, calls
            calls += 1
            smaller, control = change(varied), change(usual)
            result = self._compare(smaller, name, variation.kind) if smaller is not varied else None
            if not result or not result.differs:
                return False
            if isinstance(result.rewrite, RungRaised) and was_stopped(result.rewrite):
                calls += _SHRINKS // 2  # each of these costs a wait
            if not (result := self._compare(control, name)) or result.differs:
                return False
            usual, varied = control, smaller
            return True

        while calls < _SHRINKS and any(
            keep(partial(cut, length=length, keep=positions))
            for length in sorted(lengths(varied), reverse=True)
            for positions in _subsets(length)
            if calls < _SHRINKS
        ):
            pass
        any(keep(partial(_with_digits, digits=digits)) for digits in (1, 2, 3, 5))
        return varied

    def _pasted(self, arguments: Arguments, kind: str) -> tuple[str, Arguments]:
        """(source for the arguments, what it evaluates to).

        Source may lack what the reference needs, such as the name of an index. A difference is no
        less real for that, so the arguments are then returned as they are.
        """
        namespace = {"setup": self._ladder.setup, "args": self._made}
        for function in (self._reference.call, self._ladder.setup):
            namespace = getattr(plain_function(function), "__globals__", {}) | namespace
        parts = [self._source(position, each, namespace) for position, each in enumerate(arguments)]
        source = f"({', '.join(parts)}{',' * (len(parts) == 1)})"
        with suppress(CannotPaste, RungRaised):
            if self._call_reference(pasted := evaluate(source, namespace), kind):
                return source, pasted
        return f"{source}  # a description, which cannot be pasted", arguments

    def _source(self, position: int, argument: Any, namespace: dict[str, Any]) -> str:
        """One that is as `setup` made it, and is long or cannot be pasted, is a call of `setup`."""
        source, inputs, ladder = source_of(argument), self._case.inputs, self._ladder
        if argument is not self._made[position]:
            return source
        if len(source) <= _LONG_SOURCE:
            with suppress(CannotPaste, ValuesRefused):
                evaluate(source, namespace)
                return source
        options = [
            str(inputs.n),
            *[f"np.random.default_rng({inputs.seed})"] * wants_a_generator(ladder.setup),
            *(f"{key}={value!r}" for key, value in ladder.params.items()),
        ]
        made = "args" if ladder.single_input else f"setup({', '.join(options)})"
        return f"{made}[{position}]"

    def _difference(self, kind: str, source: str, result: _BothCalls) -> Difference:
        reference, rewrite = result.reference, result.rewrite
        if isinstance(rewrite, RungRaised):
            how = "does not return" if was_stopped(rewrite) else failure_from(rewrite).summary
            return without_a_result(kind, source, reference, how)
        assert result.finding
        zeroed = rewrite.again(during=new_memory_filled(0))
        unwritten = zeroed and not zeroed.same_bits_as(rewrite) and _has_nan(output_arrays(rewrite))
        failure = describe_failure(
            result.finding, reference, rewrite, UNWRITTEN if unwritten else None
        )
        return with_both_results(kind, source, reference, rewrite, failure)


def _is_too_large(arguments: Arguments, exact: bool) -> bool:
    is_long = exact and max(lengths(arguments), default=0) > 4 * SMALL
    return is_long or sum(array.size for array in arrays_in(arguments) if array.ndim) > _MOST_VALUES


def _subsets(length: int) -> Iterator[np.ndarray]:
    """What is left without a half, then without a quarter, and so on down to one position."""
    positions, size = np.arange(length), length // 2
    while size:
        for start in range(0, length, size):
            yield np.delete(positions, slice(start, start + size))
        size //= 2


def _with_digits(arguments: Arguments, digits: int) -> Arguments:
    """Each array rounded to that many digits, beyond the ones that all its values share."""

    def shortened(array: np.ndarray) -> np.ndarray:
        if array.dtype.kind != "f" or not array.ndim or not np.isfinite(array).any():
            return array
        short = np.round(array.astype(float), digits - int(np.floor(np.log10(spread(array)))))
        return short.astype(array.dtype)

    return keeping_layout(arguments, shortened)


def _signature(arguments: Arguments) -> list[tuple[Any, ...]]:
    arrays = arrays_in(arguments)
    return [(a.dtype, a.ndim, a.flags.c_contiguous, a.flags.forc) for a in arrays if a.ndim]


def _has_nan(arrays: list[np.ndarray]) -> bool:
    return any(array.dtype.kind in "fc" and np.isnan(array).any() for array in arrays)
