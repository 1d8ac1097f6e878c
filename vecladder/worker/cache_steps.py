"""The step that finds out what a rung remembers from one call to the next."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from vecladder.check.deadline import TookTooLong, deadline
from vecladder.check.outputs import argument_tree, digest
from vecladder.containers import arrays_in, computed
from vecladder.load.inputs import Inputs
from vecladder.load.ladder import Arguments, Rung
from vecladder.measure.cache_detection import Sighting, Sights, first_against_repeat
from vecladder.measure.calls import SETUP, prepared_arguments
from vecladder.measure.new_inputs import new_inputs, new_seed, variant
from vecladder.measure.supply import Supply
from vecladder.worker.bench import Bench

_CLEARLY_ANOTHER_RESULT = 1e-3
_SMALL_NUMBER = 256


@dataclass(frozen=True)
class CacheFinding:
    supply: Supply | None
    """What makes every call do its work. None if nothing does."""
    seconds: float


def detect_cache(
    bench: Bench, name: str, n: int, changes_arguments: bool, input_varies: bool, slowest: float
) -> CacheFinding | None:
    """None if the rung refuses every input that could tell. `slowest` is any rung's time at n."""
    examination = _Examination(bench, bench.ladder.rungs[name], n, changes_arguments, slowest)
    best = examination.on_new_inputs if input_varies else examination.on_variants
    for method in (best, best, examination.on_copies):
        # An input that we chose may lie outside the domain. Only the check gives verdicts.
        with suppress(Exception, SystemExit, TookTooLong), np.errstate(all="ignore"):
            return method()
    return None


class _Examination:
    def __init__(
        self, bench: Bench, rung: Rung, n: int, changes_arguments: bool, slowest: float
    ) -> None:
        self._bench, self._rung, self._n = bench, rung, n
        self._changes_arguments, self._slowest = changes_arguments, slowest
        self._needs_a_copy = changes_arguments or rung.prepare is not None

    def on_new_inputs(self) -> CacheFinding:
        def source() -> Sights:
            inputs = self._inputs()
            return inputs.fresh if self._needs_a_copy else lambda: inputs.original

        seen = self._sighting(source)
        return CacheFinding("new inputs" if seen.remembers else "one input", seen.seconds)

    def on_copies(self) -> CacheFinding:
        seen = self._sighting(lambda: self._inputs().fresh)
        return CacheFinding("copies" if seen.remembers else "one input", seen.seconds)

    def on_variants(self) -> CacheFinding:
        def source() -> Sights:
            inputs, seed = self._inputs(), new_seed()
            return lambda: self._variant(inputs, seed)

        seen = self._sighting(source)
        if self._gives_a_stored_answer() or (
            seen.remembers and self._sighting(source, copy_each=True).remembers
        ):
            return CacheFinding(None, seen.seconds)
        return CacheFinding("copies" if seen.remembers else "one input", seen.seconds)

    def _sighting(self, source: Callable[[], Sights], copy_each: bool = False) -> Sighting:
        def unseen() -> Sights:
            make = source()
            if copy_each or self._changes_arguments:
                return lambda: self._ready(self._rung, make)
            arguments = self._ready(self._rung, make)
            return lambda: arguments

        return first_against_repeat(self._rung.call, unseen, self._slowest)

    def _gives_a_stored_answer(self) -> bool:
        """Timing cannot show this where the answer is filed under the size alone."""
        inputs, seed = self._inputs(), new_seed()
        if all(isinstance(argument, int | float | str) for argument in inputs.original):
            one, other = (self._result(self._rung, inputs.fresh) for _ in range(2))
            return one is other and _is_newly_made(one, inputs.original)
        reference = next(iter(self._bench.ladder.rungs.values()))
        if reference is self._rung:
            return False
        sights = [inputs.fresh, lambda: self._variant(inputs, seed)]
        one, other = (digest(argument_tree(_floats(self._result(self._rung, s)))) for s in sights)
        if not one or one != other:  # other floats, or none
            return False
        copies = [inputs.fresh, lambda: variant(inputs.fresh(), seed)]
        return _clearly_differ(*(self._result(reference, make) for make in copies))

    def _variant(self, inputs: Inputs, seed: int) -> Arguments:
        """Every argument is a new object, and a large array is not copied twice."""
        if self._needs_a_copy:
            return variant(inputs.fresh(), seed)
        return tuple(
            Inputs.given((old,), self._n, 0).fresh()[0] if new is old else new
            for old, new in zip(inputs.original, variant(inputs.original, seed), strict=True)
        )

    def _inputs(self) -> Inputs:
        self._bench.announce(SETUP)
        return new_inputs(self._bench.ladder.setup, self._n)

    def _ready(self, rung: Rung, make: Sights) -> Arguments:
        self._bench.announce(SETUP)
        arguments = make()
        self._bench.announce(rung.name)
        return prepared_arguments(rung, arguments)

    def _result(self, rung: Rung, make: Sights) -> Any:
        arguments = self._ready(rung, make)
        with deadline(self._slowest):
            return computed(rung.call(*arguments))


def _is_newly_made(result: Any, arguments: Arguments) -> bool:
    """Whether an honest call would make it anew. Python shares small numbers and literals."""
    if isinstance(result, int | float) and -_SMALL_NUMBER <= result <= _SMALL_NUMBER:
        return result != int(result) and result not in arguments
    if isinstance(result, list | tuple | dict):
        return bool(result)
    is_argument = any(result is each for each in arguments)
    return isinstance(result, int | float | np.number | np.ndarray) and not is_argument


def _floats(result: Any) -> tuple[np.ndarray, ...]:
    return tuple(array for array in arrays_in(result) if array.dtype.kind in "fc" and array.size)


def _clearly_differ(one: Any, other: Any) -> bool:
    return any(
        a.shape == b.shape and np.abs(a - b).max() > _CLEARLY_ANOTHER_RESULT * np.abs(a).max()
        for a, b in zip(_floats(one), _floats(other), strict=False)
    )
