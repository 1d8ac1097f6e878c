"""Faults that an ordinary call hides: stray reads, unwritten memory, buffers that are reused."""

import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np

from vecladder.check.attempt import Attempt, Case, RungRaised
from vecladder.check.coverage import Coverage
from vecladder.check.filled_memory import new_memory_filled
from vecladder.check.outputs import result_tree
from vecladder.check.pairing import identical
from vecladder.check.recompile import Recompiler
from vecladder.containers import arrays_in, computed
from vecladder.load.call_graph import call_graph
from vecladder.load.ladder import Rung
from vecladder.results.model import Failure

NAN_BYTES = 0xFF  # NaN as a float, -1 as an integer
UNWRITTEN = (
    "unwritten memory: the result holds whatever was in a new array, as after np.empty, or a ufunc "
    "with where= and no out="
)


_recompilers: weakref.WeakKeyDictionary[Rung, Recompiler] = weakref.WeakKeyDictionary()
"""Shared by the combinations of a grid, so that each copy is compiled once."""


class OutOfBounds(Exception):
    pass


class Guard:
    """Makes one rung's guarded calls, and notes the lines that they run."""

    def __init__(self, rung: Rung) -> None:
        self.coverage = Coverage(rung.call)
        # Hand-tuned code goes through raw pointers, which no bounds check sees.
        compiles = call_graph(rung.call).compiled and not rung.hand_tuned
        if compiles and rung not in _recompilers:
            _recompilers[rung] = Recompiler(boundscheck=True, parallel=False)
        self._recompiler = _recompilers.get(rung)

    def unwritten(self, attempt: Attempt, is_wrong: bool) -> list[Attempt]:
        """Two calls that differ only through what new memory held, if there are such."""
        first = self._call(attempt, NAN_BYTES)
        if not first or (first.same_bits_as(attempt) and not is_wrong):
            return []
        second, third = self._call(attempt, 0), self._call(attempt, NAN_BYTES)
        if second and third and third.same_bits_as(first) and not second.same_bits_as(first):
            return [first, second]
        return []

    @staticmethod
    def out_of_bounds() -> Failure:
        return Failure(
            "compiled with Numba's boundscheck=True, it raises IndexError",
            cause="an index out of bounds: it reads or writes past the end of an array",
        )

    def _call(self, attempt: Attempt, byte: int) -> Attempt | None:
        @contextmanager
        def guarded() -> Iterator[None]:
            with new_memory_filled(byte), self.coverage.watching():
                yield

        rung = attempt.rung
        if self._recompiler:
            rung = replace(rung, call=self._recompiler.copy_of(rung.call))
        try:
            return Attempt(rung, attempt.case, during=guarded())
        except RungRaised as raised:
            if (
                self._recompiler
                and repr(raised.__cause__) == "IndexError('index is out of bounds')"
            ):
                raise OutOfBounds from None
            if type(raised.__cause__).__module__.startswith("numba"):  # no copy can be compiled
                self._recompiler = None
            return None


class KeptResult:
    """A result as a caller would keep it, to see whether later calls leave it alone."""

    def __init__(self, rung: Rung, case: Case) -> None:
        arguments = rung.prepared(case.fresh())
        case.announce(rung.name)
        try:
            self._result: Any = computed(rung.call(*arguments))
        except Exception as error:
            raise RungRaised from error
        finally:
            case.announce("")
        self._then = result_tree(self._result)
        parts = self._result if isinstance(self._result, tuple) else [self._result]
        self.is_a_view = any(
            np.may_share_memory(array, argument)
            for array in parts
            if isinstance(array, np.ndarray)  # a frame shares its columns only until one is written
            for argument in arrays_in(arguments)
        )

    @property
    def overwritten(self) -> bool:
        return not identical(self._then, result_tree(self._result))
