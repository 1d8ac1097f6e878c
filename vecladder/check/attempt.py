"""One call of one rung on one input, with all that it gave and changed."""

import copy
import operator
import random
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from vecladder.check.deadline import TookTooLong
from vecladder.check.outputs import Leaf, Node, argument_tree, leaves, result_tree
from vecladder.check.pairing import Pair, identical, pairs
from vecladder.containers import computed
from vecladder.load.inputs import Inputs
from vecladder.load.ladder import Arguments, Function, Ladder, Rung
from vecladder.load.seeds import seed_generators
from vecladder.measure.calls import SETUP, Announce, Call, observed_call
from vecladder.results.model import Tolerance

CHEAP_SECONDS = 0.1
"""Calls that only add to the evidence, such as further seeds, keep below this."""
VERY_CHEAP_SECONDS = 0.01
_APART_FROM_SETUP = 2**31  # or a rung would draw the very numbers that it was given

Outputs = dict[str, Node]
"""The result, and each argument as the call left it."""


class RungRaised(Exception):
    """The user's code raised, or was stopped; that exception is the `__cause__`."""


class Case:
    """One input, shared by all the rungs, and the terms on which they are compared."""

    def __init__(
        self, ladder: Ladder, inputs: Inputs, announce: Announce, tolerance: Tolerance | None
    ) -> None:
        self.ladder, self.inputs, self.announce = ladder, inputs, announce
        self.tolerance = tolerance
        names = next(iter(ladder.rungs.values())).argument_names(len(inputs.original))
        self.paths = [f"argument {name}" for name in names]
        self.before = dict(zip(self.paths, map(argument_tree, inputs.original), strict=True))

    def on(self, arguments: Arguments) -> "Case":
        inputs = Inputs.given(arguments, self.inputs.n, self.inputs.seed)
        return Case(self.ladder, inputs, self.announce, self.tolerance)

    def fresh(self) -> Arguments:
        self.announce(SETUP)
        return self.inputs.fresh()

    @cached_property
    def numbers(self) -> list[np.ndarray]:
        arrays = (leaf.values for argument in self.before.values() for leaf in leaves(argument))
        return [array for array in arrays if array.dtype.kind in "biufc"]

    @property
    def floats(self) -> list[np.ndarray]:
        return [array for array in self.numbers if array.dtype.kind in "fc"]


class Attempt:
    """A call on fresh arguments, with the global generators seeded.

    `during` is entered for the call alone. `draws` reseeds every source of random numbers.
    """

    def __init__(
        self,
        rung: Rung,
        case: Case,
        arguments: Arguments | None = None,
        during: AbstractContextManager[Any] | None = None,
        draws: int | None = None,
    ) -> None:
        self.rung, self.case = rung, case
        self.reruns: dict[Any, Outputs | None] = {}
        start = time.perf_counter()
        given = case.fresh() if arguments is None else arguments
        if draws is not None:
            _reseed(given, draws)
        case.announce(rung.name)
        try:
            own = rung.prepared(given)
            before = [copy.deepcopy(argument_tree(each)) for each in own] if rung.prepare else []
            seed_generators(_APART_FROM_SETUP + (case.inputs.seed if draws is None else draws))
            with during or nullcontext():
                self.call = observed_call(rung.call, own)
            after = list(map(_unless_gone, own, before))
            in_place = not all(map(identical, before, after))
            self.uses_up = in_place or any(map(operator.is_, before, after))
            self.uses_up |= any(isinstance(argument, Iterator) for argument in own)
            if in_place and len(own) == len(given):
                given = own  # it works on what was prepared for it
            self.outputs = self._outputs(given)
            self.cost = time.perf_counter() - start - self.call.compile_seconds
            """What another such attempt takes, with its copies and comparisons."""
        except KeyboardInterrupt:
            raise
        except BaseException as error:
            raise RungRaised from error
        finally:
            case.announce("")

    def _outputs(self, arguments: Arguments) -> Outputs:
        result, self.call.result = self.call.result, None
        if canonical := self.case.ladder.check.canonical:
            result = computed(canonical(result, *self.case.inputs.fresh()))
        # An array that nothing else refers to cannot be overwritten, and needs no copy.
        unshared = object()
        is_ours = sys.getrefcount(result) == sys.getrefcount(unshared)
        is_ours = is_ours and type(result) is np.ndarray and result.flags.owndata
        is_ours = is_ours and not result.dtype.hasobject
        outputs = {"result": argument_tree(result) if is_ours else result_tree(result)}
        self.changed: list[str] = []
        self.uses_up |= self.case.inputs.used_up_by_a_call
        for path, argument in zip(self.case.paths, arguments, strict=True):
            before = self.case.before[path]
            after = _unless_gone(argument, before)
            self.uses_up |= after is before
            self.changed += [] if identical(before, after) else [path]
            outputs[path] = after if path in self.changed else before  # the copy can go
        return outputs

    @classmethod
    def recorded(cls, rung: Rung, case: Case, outputs: Outputs) -> "Attempt":
        """One that was made elsewhere."""
        attempt = cls.__new__(cls)
        attempt.rung, attempt.case, attempt.call, attempt.reruns = rung, case, Call(), {}
        attempt.cost = 0.0
        attempt.outputs = {**case.before, **outputs}
        attempt.changed = [path for path in outputs if path != "result"]
        return attempt

    @property
    def cheap(self) -> bool:
        return self.cost <= CHEAP_SECONDS

    @property
    def seconds(self) -> float:
        return max(0.0, self.call.seconds - self.call.compile_seconds)

    @property
    def returns_nothing(self) -> bool:
        result = self.outputs["result"]
        return isinstance(result, Leaf) and not result.values.ndim and result.values[()] is None

    @property
    def given(self) -> Outputs:
        """The result, and the arguments that were changed."""
        return {path: self.outputs[path] for path in ("result", *self.changed)}

    def pairs_with(self, outputs: Outputs) -> Iterator[Pair]:
        for path, ours in self.outputs.items():
            if ours is not outputs[path]:
                yield from pairs(ours, outputs[path], path)

    def same_bits_as(self, other: "Attempt") -> bool:
        return self.changed == other.changed and identical(self.given, other.given)

    def again(self, call: Function | None = None, **options: Any) -> "Attempt | None":
        """Another call, perhaps of a stand-in for its function. None if that one fails."""
        try:
            return Attempt(replace(self.rung, call=call or self.rung.call), self.case, **options)
        except RungRaised:
            return None

    def with_argument(self, position: int, change: Callable[[Any], Any]) -> "Attempt | None":
        """Another call, on a case of its own in which one argument is changed."""
        arguments = list(self.case.fresh())
        arguments[position] = change(arguments[position])
        try:
            return Attempt(self.rung, self.case.on(tuple(arguments)))
        except RungRaised:
            return None


def was_stopped(raised: RungRaised) -> bool:
    return isinstance(raised.__cause__, TookTooLong)


def _unless_gone(argument: Any, before: Node) -> Node:
    """JAX deletes an argument that is donated to a call."""
    try:
        return argument_tree(argument)
    except RuntimeError:
        return before


def _reseed(arguments: Arguments, seed: int) -> None:
    for position, argument in enumerate(arguments):
        own = int(np.random.SeedSequence([seed, position, 1]).generate_state(1)[0])
        if isinstance(argument, np.random.Generator):
            argument.bit_generator.state = type(argument.bit_generator)(own).state
        elif isinstance(argument, np.random.RandomState | random.Random):
            argument.seed(own)
        elif hasattr(argument, "manual_seed"):
            argument.manual_seed(own)
