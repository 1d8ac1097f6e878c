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
        names = ladder.reference.argument_names(len(inputs.original))
        self.paths = [f"argument {name}" for name in names]
        self.before = dict(zip(self.paths, map(argument_tree, inputs.original), strict=True))
        """Each argument as `setup` made it."""

    def on(self, arguments: Arguments) -> "Case":
        """A case on the same terms, with other arguments."""
        inputs = Inputs.given(arguments, self.inputs.n, self.inputs.seed)
        return Case(self.ladder, inputs, self.announce, self.tolerance)

    def with_seed(self, seed: int) -> "Case":
        inputs = Inputs(self.ladder.setup, self.inputs.n, seed)
        return Case(self.ladder, inputs, self.announce, self.tolerance)

    def fresh(self) -> Arguments:
        self.announce(SETUP)
        return self.inputs.fresh()

    @cached_property
    def numbers(self) -> list[np.ndarray]:
        """Every array of numbers in the arguments."""
        arrays = (leaf.values for argument in self.before.values() for leaf in leaves(argument))
        return [array for array in arrays if array.dtype.kind in "biufc"]

    @property
    def floats(self) -> list[np.ndarray]:
        return [array for array in self.numbers if array.dtype.kind in "fc"]


class Attempt:
    """One call, with the global generators seeded. Raises `RungRaised` if the rung does.

    Args:
        arguments: By default a fresh copy of the case's.
        during: Entered for the call alone.
        draws: Another seed for every source of random numbers, those among the arguments too.
    """

    outputs: Outputs
    changed: list[str]
    """The paths of the arguments that it changed."""
    uses_up: bool
    """Whether its arguments cannot serve for a second call, even if none shows as changed."""
    cost: float
    """The seconds that another such attempt would take, with its copies and comparisons."""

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
        arguments = case.fresh() if arguments is None else arguments
        if draws is not None:
            _reseed(arguments, draws)
        seed = _APART_FROM_SETUP + (case.inputs.seed if draws is None else draws)
        case.announce(rung.name)
        try:
            arguments = self._call(arguments, seed, during or nullcontext())
            self.outputs = {"result": self._take_result(), **self._arguments_after(arguments)}
            self.cost = time.perf_counter() - start - self.call.compile_seconds
        except KeyboardInterrupt:
            raise
        except BaseException as error:
            raise RungRaised from error
        finally:
            case.announce("")

    def _call(
        self, arguments: Arguments, seed: int, during: AbstractContextManager[Any]
    ) -> Arguments:
        """Returns the arguments to compare: the prepared ones, if the rung changed those."""
        prepared = self.rung.prepared(arguments)
        watched = prepared if self.rung.prepare else ()
        before = [copy.deepcopy(argument_tree(each)) for each in watched]
        seed_generators(seed)
        with during:
            self.call = observed_call(self.rung.call, prepared)
        after = list(map(_unless_deleted, watched, before))
        in_place = not all(map(identical, before, after))
        self.uses_up = in_place or any(map(operator.is_, before, after))
        self.uses_up |= any(isinstance(each, Iterator) for each in (*arguments, *prepared))
        return prepared if in_place and len(prepared) == len(arguments) else arguments

    def _take_result(self) -> Node:
        result, self.call.result = self.call.result, None
        if canonical := self.case.ladder.check.canonical:
            result = computed(canonical(result, *self.case.inputs.fresh()))
        # An array that nothing else refers to cannot be overwritten, and needs no copy.
        unshared = object()
        is_ours = sys.getrefcount(result) == sys.getrefcount(unshared)
        is_ours = is_ours and type(result) is np.ndarray and result.flags.owndata
        is_ours = is_ours and not result.dtype.hasobject
        return argument_tree(result) if is_ours else result_tree(result)

    def _arguments_after(self, arguments: Arguments) -> Outputs:
        """An unchanged one is given as the case's own tree, so that its copy can be freed."""
        self.changed, trees = [], dict(self.case.before)
        for path, argument in zip(self.case.paths, arguments, strict=True):
            after = _unless_deleted(argument, trees[path])
            self.uses_up |= after is trees[path]
            if not identical(trees[path], after):
                self.changed.append(path)
                trees[path] = after
        return trees

    @classmethod
    def recorded(cls, rung: Rung, case: Case, outputs: Outputs) -> "Attempt":
        """An attempt that was made in another process, from its result and changed arguments."""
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
    def produced(self) -> Outputs:
        """The result, and the arguments that were changed."""
        return {path: self.outputs[path] for path in ("result", *self.changed)}

    def pairs_with(self, outputs: Outputs) -> Iterator[Pair]:
        for path, ours in self.outputs.items():
            if ours is not outputs[path]:
                yield from pairs(ours, outputs[path], path)

    def same_bits_as(self, other: "Attempt") -> bool:
        return self.changed == other.changed and identical(self.produced, other.produced)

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


def _unless_deleted(argument: Any, before: Node) -> Node:
    """Its tree now; or `before` itself if it is gone, as an argument donated to JAX is."""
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
