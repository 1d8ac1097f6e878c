"""Why a rung is slow, from what was measured. Where there is no evidence, nothing is said."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from vecladder.profiling.expressions import LONGEST_WATCH, ArrayInfo, WatchedExpressions
from vecladder.profiling.loops import Loop
from vecladder.profiling.python_calls import WatchedCalls
from vecladder.profiling.sources import Place
from vecladder.results.model import LineShare
from vecladder.units import duration, listed, memory, times

_FLOATS = ("float32", "float64")
_MANY = 100
_FEWEST_PASSES = 20
_LARGE_SHARE = 0.2
_CHEAP_PASS_SECONDS = 2e-5
_LEAST_SECONDS_FOR_AN_OBJECT = 1e-8
_LONGEST_PYTHON_STEP = 5e-5
"""A line or a call that takes longer than this, on average, waits for compiled code."""
_ROWS_OF_A_BLOCK = 20
_LARGE_TEMPORARY, _TIMES_THE_DATA = 4_000_000, 4
_MOST_ARRAYS_LISTED = 6


@dataclass(frozen=True)
class Slowdown:
    kind: Literal["loop", "calls", "objects", "temporary", "float64"]
    file: str
    line: int
    text: str


@dataclass
class Observations:
    """All that was measured of one rung on one input."""

    n: int | None
    seconds: float
    arguments: list[ArrayInfo]
    argument_bytes: int
    shares: list[LineShare]
    loops: list[Loop]
    values: WatchedExpressions
    calls: WatchedCalls
    smaller: tuple[int, WatchedCalls] | None
    """A smaller n, and the calls there."""

    def line(self, at: Place) -> LineShare:
        return next((s for s in self.shares if (s.file, s.line) == at), LineShare(*at, 0, 1))

    @property
    def rows(self) -> int:
        return self.n or max((max(value.shape) for value in self.arguments), default=0)

    def is_interpreted(self, share: float) -> bool:
        """Whether enough Python ran to account for that share of the time.

        A loop over costly calls, such as matrix decompositions, gains little from being removed.
        """
        watched = 1.0 if self.calls.complete else min(1.0, LONGEST_WATCH / self.seconds)
        steps = sum(line.runs for line in self.shares) + self.calls.counts.total() / watched
        return self.seconds * share < steps * _LONGEST_PYTHON_STEP

    def is_piecemeal(self, pieces: int, share: float) -> bool:
        """Whether the data are taken in many small pieces, and not in a few large blocks."""
        is_cheap = self.seconds * share < pieces * _CHEAP_PASS_SECONDS
        return is_cheap or pieces * _ROWS_OF_A_BLOCK >= self.rows


def findings(seen: Observations) -> list[Slowdown]:
    """A line gets only its first finding, since a loop also explains its objects and memory."""
    loop = loop_to_remove(seen)
    first = [_loop(seen, loop)] if loop else []
    by_line = {(finding.file, finding.line): finding for finding in first}
    for finding in (
        *_calls(seen),
        *_objects(seen, lists=not loop),
        *_builtins(seen),
        *_temporary(seen),
    ):
        by_line.setdefault((finding.file, finding.line), finding)
    return [*by_line.values(), *_float64(seen)]


def loop_to_remove(seen: Observations) -> Loop | None:
    """The innermost of the loops that take much of the time."""
    interpreted = [
        loop
        for loop in seen.loops
        if loop.share >= _LARGE_SHARE
        and loop.passes >= _FEWEST_PASSES
        and seen.is_interpreted(loop.share)
        and seen.is_piecemeal(loop.passes, loop.share)
    ]
    highest = max((loop.share for loop in interpreted), default=0)
    costly = (loop for loop in interpreted if 2 * loop.share >= highest)
    return max(costly, key=lambda loop: loop.passes, default=None)


def _loop(seen: Observations, loop: Loop) -> Slowdown:
    arrays = {
        each.text: f"{each.text} ({each.value})"
        for each in seen.values.expressions
        if loop.holds(each.at) and each.value and each.text.replace(".", "").isidentifier()
    }
    text = f"Remove or compile this loop first: it takes {loop.share:.0%} of the time."
    if shown := list(arrays.values())[:_MOST_ARRAYS_LISTED]:
        text += f" It touches {listed(shown)}."
    return Slowdown("loop", loop.file, loop.lines.start, text)


def _calls(seen: Observations) -> Iterator[Slowdown]:
    """Lines that hide a loop. They name the user's callee if there is one, or else a public one."""
    own = seen.calls.own
    for (at, callee), count in sorted(
        seen.calls.counts.items(),
        key=lambda each: (each[0][1] not in own, not each[0][1].co_name[0].isalpha()),
    ):
        line = seen.line(at)
        if count < _MANY * line.runs or line.share < _LARGE_SHARE:
            continue
        if not seen.is_interpreted(line.share):
            continue
        text = f"Python still runs piece by piece: this line calls {callee.co_name} {count:,} times"
        if seen.n and seen.smaller and seen.calls.complete:
            n, fewer = seen.smaller[0], seen.smaller[1].counts[at, callee]
            if count >= fewer * math.sqrt(seen.n / n):
                yield Slowdown("calls", *at, f"{text} at n={seen.n:,}, and {fewer:,} at n={n:,}.")
        elif (count >= 10 * _MANY or callee in own) and seen.is_piecemeal(count, line.share):
            yield Slowdown("calls", *at, text + ("." if seen.calls.complete else " or more."))


def _objects(seen: Observations, lists: bool) -> Iterator[Slowdown]:
    """Object arrays, and lists if `lists` is set: beside a Python loop, a list is no mistake."""
    candidates = [
        (each.at, f"{each.text} is", each.value)
        for each in seen.values.expressions
        if each.value
        and (each.value.dtype != "list" or (lists and each.allocated >= 8 * each.value.size))
    ]
    candidates += [(at, "this line goes through", value) for at, value in seen.calls.boxed.items()]
    for at, what, value in candidates:
        line = seen.line(at)
        many = max(_MANY * line.runs, seen.rows / _ROWS_OF_A_BLOCK)
        if value.boxed and value.size >= many and line.share >= _LARGE_SHARE:
            text = f"Each number is a Python object, handled one at a time: {what} {_an(value)}."
            yield Slowdown("objects", *at, text)


def _builtins(seen: Observations) -> Iterator[Slowdown]:
    """Such as `sum(array)`, which makes a Python object of each element."""
    for (at, name), seconds in seen.calls.in_builtins.items():
        arrays = [e for e in seen.values.expressions if e.at == at and e.value]
        size, line = max((e.value.size for e in arrays if e.value), default=0), seen.line(at)
        if (
            size >= _MANY * line.runs
            and seconds
            >= max(size * line.runs * _LEAST_SECONDS_FOR_AN_OBJECT, _LARGE_SHARE * seen.seconds)
            and line.share >= _LARGE_SHARE
        ):
            text = f"Python's own {name} goes through {size:,} values one at a time"
            yield Slowdown("calls", *at, f"{text}, at {duration(seconds / size / line.runs)} each.")


def _temporary(seen: Observations) -> Iterator[Slowdown]:
    """An intermediate array that is far larger than the arguments and the result."""
    largest = max(seen.values.expressions, key=lambda each: each.allocated, default=None)
    if not largest or seen.values.result_bytes is None or not seen.arguments:
        return
    ratio = largest.allocated / max(1, seen.argument_bytes + seen.values.result_bytes)
    if largest.allocated >= _LARGE_TEMPORARY and ratio >= _TIMES_THE_DATA:
        is_its_value = largest.value and 16 * largest.value.size >= largest.allocated
        yield Slowdown(
            "temporary",
            *largest.at,
            f"The largest temporary: {largest.text}{f' ({largest.value})' * bool(is_its_value)} "
            f"takes {memory(largest.allocated)}, {times(ratio)} the arguments and result together.",
        )


def _float64(seen: Observations) -> Iterator[Slowdown]:
    """The first place at which float32 data become float64."""
    large = max(_MANY, max((value.size for value in seen.arguments), default=0) / 10)
    wide = [e for e in seen.values.expressions if _size(e.value, "float64")]
    for each in wide:
        narrow = max(each.operands, key=lambda e: _size(e.value, "float32"), default=each)
        size = _size(narrow.value, "float32")
        unavoidable = any(2 * _size(other.value, "float64") > size for other in each.operands)
        # A sum that is only accumulated in float64 makes no copy.
        if size >= large and each.allocated >= 7 * size and not unavoidable:
            text = f"{narrow.text} is float32, but {each.text} is float64, with twice the bytes."
            yield Slowdown("float64", *each.at, text)
            return
    sizes = {kind: max((_size(v, kind) for v in seen.arguments), default=0) for kind in _FLOATS}
    half = max(large, sizes["float32"] / 2)
    if sizes["float64"] < half <= sizes["float32"] and any(
        _size(value, "float64") >= half for value in seen.values.result
    ):
        for each in [each for each in wide if _size(each.value, "float64") >= half][:1]:
            text = f"The arguments are float32, but {each.text} is float64, and so is the result."
            yield Slowdown("float64", *each.at, text)


def _size(value: ArrayInfo | None, dtype: str) -> int:
    return value.size if value and value.dtype == dtype else 0


def _an(value: ArrayInfo) -> str:
    kind = "a list" if value.dtype == "list" else "an object array"
    return f"{kind} of {value.size:,}"
