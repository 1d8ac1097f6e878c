"""Whether a rung is quicker on an input that it has seen. If so, repeated calls flatter it."""

import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from vecladder.check.deadline import deadline
from vecladder.containers import computed
from vecladder.load.ladder import Arguments, Function

Sights = Callable[[], Arguments]
"""Gives the arguments for each call on one input."""

_INPUTS = 4
"""So many must all show it: a disturbance slows one first call, and a table is built only once."""
_REPEATS = 3
_MOST_LINES = 20_000
_WITH_A_SHORT_CUT = 1.1
_WITHOUT_A_COUNT = 1.25
_COLD_FACTOR = 10
_COLD_SECONDS = 2e-4


@dataclass(frozen=True)
class Sighting:
    remembers: bool
    seconds: float
    """Roughly what a call takes on an input that is new to it."""


@dataclass(frozen=True)
class _Cost:
    seconds: float
    lines: int


def first_against_repeat(
    call: Function, unseen: Callable[[], Sights], usual_seconds: float
) -> Sighting:
    """`unseen` makes an input of the same size that nobody has been called on."""
    firsts, cost = [], partial(_cost, call, usual_seconds)
    for _ in range(_INPUTS):
        sights = unseen()
        first, repeat = cost(sights()), cost(sights())
        again = repeat.seconds
        if repeat.lines < first.lines:  # one disturbed repeat must not hide the short cut
            again = min(again, *(cost(sights()).seconds for _ in range(_REPEATS - 1)))
            bar = _WITH_A_SHORT_CUT * again
        elif first.lines == _MOST_LINES:
            bar = _WITHOUT_A_COUNT * again
        else:  # no short cut in Python, and a first call finds caches cold and threads asleep
            bar = _COLD_FACTOR * again + _COLD_SECONDS
        del sights
        if first.seconds <= bar:
            return Sighting(False, min(first.seconds, again))
        firsts.append(first.seconds)
    return Sighting(True, min(firsts))


def _cost(call: Function, usual_seconds: float, arguments: Arguments) -> _Cost:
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
        return _Cost(time.perf_counter() - start, lines)
