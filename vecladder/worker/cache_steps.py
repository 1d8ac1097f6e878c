"""The steps that find out what a rung gains from its earlier calls."""

import inspect
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from vecladder.check.deadline import TookTooLong, deadline
from vecladder.check.outputs import argument_tree, digest
from vecladder.containers import arrays_in, computed
from vecladder.load.call_graph import call_graph, names_in
from vecladder.load.inputs import Inputs
from vecladder.load.ladder import Arguments, Rung
from vecladder.measure.cache_detection import (
    NewInput,
    has_cache,
    has_learnable_branches,
)
from vecladder.measure.calls import MakeArguments
from vecladder.measure.new_inputs import new_seed, shuffled, variant
from vecladder.measure.supply import Supply
from vecladder.worker.bench import Bench

_CLEARLY_ANOTHER_RESULT = 1e-3
_LARGEST_SHARED_NUMBER = 256


@dataclass(frozen=True)
class CacheFinding:
    supply: Supply | None
    """What makes every call do its work. None if nothing does."""
    seconds: float
    """Roughly what a call then takes."""


def detect_cache(
    bench: Bench, name: str, n: int, changes_arguments: bool, input_varies: bool, slowest: float
) -> CacheFinding | None:
    """None if the rung refuses every input that could tell. `slowest` is any rung's time at n."""
    probe = _CacheProbe(bench, bench.ladder.rungs[name], n, changes_arguments, slowest)
    if input_varies:
        methods = [probe.on_new_inputs] * 2
    else:
        # A cache may be keyed on the whole numbers alone. But compiled code may use those as
        # indices without checking them, so they are changed only where a cache is likely.
        graph = call_graph(bench.ladder.rungs[name].call)
        encloses_a_dict = any(isinstance(value, dict) for value in graph.enclosed)
        may_cache = not graph.compiled and (encloses_a_dict or bool(filled_caches(bench, name)))
        methods = [partial(probe.on_variants, every_array) for every_array in (may_cache, False)]
    for method in (*methods, probe.on_copies):
        with _no_verdict():
            return method()
    return None


def detect_branch_learning(
    bench: Bench, name: str, n: int, changes_arguments: bool, input_varies: bool, seconds: float
) -> bool:
    """Whether the processor runs the rung clearly quicker on an input that is repeated."""
    probe = _CacheProbe(bench, bench.ladder.rungs[name], n, changes_arguments, seconds)
    with _no_verdict():
        return probe.has_learnable_branches(input_varies)
    return False


def filled_caches(bench: Bench, name: str) -> list[str]:
    """The `functools` caches, and the global dicts that it stores into, that hold something."""
    rung = bench.ladder.rungs[name]
    graph = call_graph(rung.call)
    mentioned = {
        name: function.__globals__.get(name)
        for function in graph.functions
        for name in names_in(function.__code__)
    }
    source = ""
    for function in graph.functions if graph.data else ():
        with suppress(OSError):  # typed at a prompt
            source += inspect.getsource(function.__code__)
    stored_into = re.findall(r"(\w+)(?:\[.*\] *=[^=]|\.setdefault\()", source)
    return [
        key
        for key, value in {**mentioned, name: rung.call}.items()
        if _is_a_filled_lru_cache(value)
        or (key in stored_into and isinstance(value, dict) and value)
    ]


def _is_a_filled_lru_cache(value: Any) -> bool:
    return hasattr(type(value), "cache_info") and value.cache_info().currsize > 0


@contextmanager
def _no_verdict() -> Iterator[None]:
    """An input that we chose may be one that the rung need not accept."""
    with suppress(Exception, SystemExit, TookTooLong), np.errstate(all="ignore"):
        yield


class _CacheProbe:
    """Calls one rung at one size on inputs that are new to it."""

    def __init__(
        self, bench: Bench, rung: Rung, n: int, changes_arguments: bool, usual_seconds: float
    ) -> None:
        self._bench, self._rung, self._n = bench, rung, n
        self._changes_arguments, self._usual_seconds = changes_arguments, usual_seconds
        self._needs_a_copy = changes_arguments or rung.prepare is not None

    def on_new_inputs(self) -> CacheFinding:
        def new_input() -> MakeArguments:
            inputs = self._inputs()
            return inputs.fresh if self._needs_a_copy else lambda: inputs.original

        found, seconds = self._has_cache(new_input)
        return CacheFinding("new inputs" if found else "one input", seconds)

    def on_copies(self) -> CacheFinding:
        found, seconds = self._has_cache(lambda: self._inputs().fresh)
        return CacheFinding("copies" if found else "one input", seconds)

    def on_variants(self, every_array: bool) -> CacheFinding:
        def new_input() -> MakeArguments:
            return partial(self._variant, self._inputs(), new_seed(), every_array)

        found, seconds = self._has_cache(new_input)
        if self._gives_a_stored_answer() or (found and self._has_cache(new_input, copy=True)[0]):
            return CacheFinding(None, seconds)
        return CacheFinding("copies" if found else "one input", seconds)

    def has_learnable_branches(self, input_varies: bool) -> bool:
        def new_input() -> MakeArguments:
            inputs = self._inputs()
            if not input_varies:
                arguments = shuffled(inputs.original, new_seed(), self._rung.call)
                inputs = Inputs.given(arguments, self._n, 0)
            return self._bench.argument_maker(self._rung.name, inputs.fresh)

        call, changes = self._rung.call, self._changes_arguments
        return has_learnable_branches(call, new_input, changes, self._usual_seconds)

    def _has_cache(self, new_input: NewInput, copy: bool = False) -> tuple[bool, float]:
        """A repeat gets the very same objects, unless `copy` is set or the rung changes them."""

        def new_prepared_input() -> MakeArguments:
            make = self._bench.argument_maker(self._rung.name, new_input())
            if copy or self._changes_arguments:
                return make
            arguments = make()
            return lambda: arguments

        return has_cache(self._rung.call, new_prepared_input, self._usual_seconds)

    def _gives_a_stored_answer(self) -> bool:
        """Finds an answer that is stored under the size alone, which no variant makes slower."""
        inputs, seed = self._inputs(), new_seed()
        if all(isinstance(argument, int | float | str) for argument in inputs.original):
            one, other = (self._result(self._rung, inputs.fresh) for _ in range(2))
            return one is other and _would_be_a_new_object(one, inputs.original)
        reference = self._bench.ladder.reference
        if reference is self._rung:
            return False
        both = [inputs.fresh, lambda: self._variant(inputs, seed)]
        one, other = (_float_digest(self._result(self._rung, make)) for make in both)
        if one is None or one != other:  # it gives no floats, or it follows its input
            return False
        both = [inputs.fresh, lambda: variant(inputs.fresh(), seed)]
        return _clearly_differ(*(self._result(reference, make) for make in both))

    def _variant(self, inputs: Inputs, seed: int, every_array: bool = False) -> Arguments:
        """Every argument is a new object, and a large array is not copied twice."""
        if self._needs_a_copy:
            return variant(inputs.fresh(), seed, every_array)
        changed = variant(inputs.original, seed, every_array)
        return tuple(
            Inputs.given((old,), self._n, 0).fresh()[0] if new is old else new
            for old, new in zip(inputs.original, changed, strict=True)
        )

    def _inputs(self) -> Inputs:
        return self._bench.inputs(self._n, new_seed())

    def _result(self, rung: Rung, make: MakeArguments) -> Any:
        arguments = self._bench.argument_maker(rung.name, make)()
        with deadline(self._usual_seconds):
            return computed(rung.call(*arguments))


def _would_be_a_new_object(result: Any, arguments: Arguments) -> bool:
    """Whether a call with no cache would make it anew. Python shares small numbers and literals."""
    if isinstance(result, int | float) and abs(result) <= _LARGEST_SHARED_NUMBER:
        return result != int(result) and result not in arguments
    if isinstance(result, list | tuple | dict):
        return bool(result)
    is_argument = any(result is each for each in arguments)
    return isinstance(result, int | float | np.number | np.ndarray) and not is_argument


def _floats(result: Any) -> tuple[np.ndarray, ...]:
    return tuple(array for array in arrays_in(result) if array.dtype.kind in "fc" and array.size)


def _float_digest(result: Any) -> int | None:
    return digest(argument_tree(floats)) if (floats := _floats(result)) else None


def _clearly_differ(one: Any, other: Any) -> bool:
    return any(
        a.shape == b.shape and np.abs(a - b).max() > _CLEARLY_ANOTHER_RESULT * np.abs(a).max()
        for a, b in zip(_floats(one), _floats(other), strict=False)
    )
