"""Faults that an ordinary call hides: an index out of bounds, and memory that was never written.

In a *guarded* call, compiled code checks its bounds, and new arrays hold a byte of our choice.
"""

import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from vecladder.check.attempt import Attempt, RungRaised
from vecladder.check.coverage import Coverage
from vecladder.check.filled_memory import new_memory_filled
from vecladder.check.recompile import Recompiler
from vecladder.load.call_graph import call_graph
from vecladder.load.ladder import Rung
from vecladder.results.model import Failure

NAN_BYTES = 0xFF  # NaN as a float, -1 as an integer
UNWRITTEN = (
    "unwritten memory: the result holds whatever was in a new array, as after np.empty, or a ufunc "
    "with where= and no out="
)
OUT_OF_BOUNDS = Failure(
    "compiled with Numba's boundscheck=True, it raises IndexError",
    cause="an index out of bounds: it reads or writes past the end of an array",
)

_recompilers: weakref.WeakKeyDictionary[Rung, Recompiler] = weakref.WeakKeyDictionary()
"""Shared by the combinations of a grid, so that each copy is compiled once."""


class OutOfBounds(Exception):
    """A guarded call of compiled code has indexed past the end of an array."""


class Guard:
    """Makes one rung's guarded calls, and notes the lines that they run."""

    def __init__(self, rung: Rung) -> None:
        self.coverage = Coverage(rung.call)
        # Hand-tuned code goes through raw pointers, which no bounds check sees.
        compiles = call_graph(rung.call).compiled and not rung.hand_tuned
        if compiles and rung not in _recompilers:
            _recompilers[rung] = Recompiler(boundscheck=True, parallel=False)
        self._recompiler = _recompilers.get(rung)

    def calls_that_expose_memory(self, attempt: Attempt, is_wrong: bool) -> list[Attempt]:
        """Two calls whose results differ only through what new memory held; or none."""
        first = self._call(attempt, NAN_BYTES)
        if not first or (first.same_bits_as(attempt) and not is_wrong):
            return []
        second, third = self._call(attempt, 0), self._call(attempt, NAN_BYTES)
        if second and third and third.same_bits_as(first) and not second.same_bits_as(first):
            return [first, second]
        return []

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
