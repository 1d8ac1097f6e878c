"""Whether a function is quicker on an input that it has seen. If so, repeated calls flatter it.

There are two causes. The function may keep its answer, or part of its work, in a cache. Or the
processor may learn which way each `if` goes on this input, and stop mispredicting them.
"""

import sys
import time
from collections.abc import Callable
from itertools import cycle, islice
from typing import Any, NamedTuple

from vecladder.check.deadline import deadline
from vecladder.containers import computed
from vecladder.load.ladder import Arguments, Function
from vecladder.measure.calls import MakeArguments

NewInput = Callable[[], MakeArguments]
"""Makes an input of the usual size that no function has seen. What it returns gives the
arguments for each call on that input."""

_LONGEST_LEARNED_CALL, _LARGEST_LEARNED_INPUT = 0.001, 8_000_000
_INPUTS = 4
"""All must show a cache, since a disturbance can slow one call, and a table is built only once."""
_REPEATS = 3
_MOST_LINES = 20_000
# How much slower than the repeat a first call must be, by what the count of Python lines shows.
_IF_FEWER_LINES = 1.1
_IF_TOO_MANY_TO_COUNT = 1.25
_IF_AS_MANY_LINES, _COLD_START_SECONDS = 10, 2e-4

_CALLS_TO_LEARN = 10
_CLEAR_GAIN = 1.3


class _TracedCall(NamedTuple):
    seconds: float
    lines: int


def has_cache(call: Function, new_input: NewInput, usual_seconds: float) -> tuple[bool, float]:
    """Also returns roughly what a call takes on a new input."""
    firsts = []
    for _ in range(_INPUTS):
        make = new_input()
        first, repeat = (_traced(call, make(), usual_seconds) for _ in range(2))
        again = repeat.seconds
        if repeat.lines < first.lines:  # one disturbed repeat must not hide the short cut
            further = [_traced(call, make(), usual_seconds).seconds for _ in range(_REPEATS - 1)]
            again = min(again, *further)
            threshold = _IF_FEWER_LINES * again
        elif first.lines == _MOST_LINES:
            threshold = _IF_TOO_MANY_TO_COUNT * again
        else:  # a first call also finds the processor's caches cold and its threads asleep
            threshold = _IF_AS_MANY_LINES * again + _COLD_START_SECONDS
        del make  # the input may be large
        if first.seconds <= threshold:
            return False, min(first.seconds, again)
        firsts.append(first.seconds)
    return True, min(firsts)


def _traced(call: Function, arguments: Arguments, usual_seconds: float) -> _TracedCall:
    lines = 0

    def count(*_: Any) -> Any:
        nonlocal lines
        lines += 1
        if lines == _MOST_LINES:
            sys.settrace(None)  # the rest runs at full speed
        return count

    with deadline(usual_seconds):
        debugger, start = sys.gettrace(), time.perf_counter()
        sys.settrace(count)
        try:
            computed(call(*arguments))
        finally:
            sys.settrace(debugger)
        return _TracedCall(time.perf_counter() - start, lines)


def may_be_learned(seconds: float, input_bytes: int) -> bool:
    """A processor learns some tens of thousands of branches, which saves little of a long call."""
    return seconds <= _LONGEST_LEARNED_CALL and input_bytes <= _LARGEST_LEARNED_INPUT


def has_learnable_branches(
    call: Function, new_input: NewInput, changes_arguments: bool, usual_seconds: float
) -> bool:
    """Whether a call gets clearly quicker once the same values have been repeated a few times.

    `new_input` must give a new copy for each call. Two calls on such copies are compared: one
    after some calls on another input, and one after as many on the same values.
    """

    def seconds_after(repeated: MakeArguments, timed: MakeArguments) -> float:
        copies = [repeated() for _ in range(_CALLS_TO_LEARN if changes_arguments else 1)]
        calls = [*islice(cycle(copies), _CALLS_TO_LEARN), timed()]
        with deadline(len(calls) * usual_seconds):
            for arguments in calls:
                start = time.perf_counter()
                computed(call(*arguments))
                seconds = time.perf_counter() - start
        return max(seconds, 1e-7)

    gains: list[float] = []
    make = new_input()
    while sum(gain >= _CLEAR_GAIN for gain in gains) < _INPUTS:
        other, make = make, new_input()
        gains.append(seconds_after(other, make) / seconds_after(make, make))
        if sum(gain < _CLEAR_GAIN for gain in gains) > 1:  # one call may have been disturbed
            return False
    return True
