"""Calling a function again with other roundings. Each rerun is made when it is first needed."""

import weakref
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from typing import Literal

import numpy as np

from vecladder.check import gap as rule
from vecladder.check.attempt import Attempt, Outputs, RungRaised, was_stopped
from vecladder.check.deadline import deadline
from vecladder.check.gap import Gap
from vecladder.check.pairing import Mismatch, identical
from vecladder.check.rounding import DIRECTIONS, directed_rounding, nudged, pi_rounded_up
from vecladder.load.call_graph import has_compiled_while
from vecladder.load.ladder import Ladder

Rerun = tuple[Literal["same", "directed", "nudged", "narrow", "pi"], int]
"""(its kind, which direction or nudge)."""
SAME: Rerun = ("same", 0)
NARROW: Rerun = ("narrow", 0)
"""With only the float32 and float16 arguments nudged."""
OTHER_PI: Rerun = ("pi", 0)

_endless: weakref.WeakKeyDictionary[Ladder, set[int]] = weakref.WeakKeyDictionary()
"""The directions in which a ladder's loop never ends, as `while total + term != total` does."""


def all_reruns() -> list[Rerun]:
    directed: list[Rerun] = [("directed", i) for i in range(DIRECTIONS)]
    return [SAME, OTHER_PI, *directed, *(("nudged", i) for i in range(rule.NUDGES))]


def rerun(attempt: Attempt, which: Rerun) -> Outputs | None:
    """None if the function fails there."""
    if which not in attempt.reruns:
        attempt.reruns[which] = _call(attempt, which)
    return attempt.reruns[which]


def repeats(attempt: Attempt) -> bool:
    """Whether the same call gives the same bits again."""
    again = rerun(attempt, SAME)
    return again is not None and all(
        identical(node, again[path]) for path, node in attempt.produced.items()
    )


def values_at(gaps: list[Gap], reference: Attempt, outputs: Outputs | None) -> list[np.ndarray]:
    """For each gap, the rerun's values at its elements; NaN where it has none."""
    found = {}
    if outputs is not None:
        with suppress(Mismatch):
            found = {pair.path: pair.got for pair in reference.pairs_with(outputs)}
            for gap in gaps:  # an argument that neither has changed
                found.setdefault(gap.pair.path, gap.pair.expected.values)
    values = []
    for gap in gaps:
        try:
            values.append(gap.take(found[gap.pair.path]))
        except (KeyError, TypeError, ValueError):
            values.append(np.full(gap.at.size, np.nan))
    return values


def _call(attempt: Attempt, which: Rerun) -> Outputs | None:
    (kind, step), case = which, attempt.case
    endless = _endless.setdefault(case.ladder, set())
    if kind == "directed" and (step in endless or has_compiled_while(attempt.rung.call)):
        return None

    @contextmanager
    def during() -> Iterator[None]:
        with (
            directed_rounding(step) if kind == "directed" else nullcontext(),
            pi_rounded_up(attempt.rung.call) if kind == "pi" else nullcontext(),
            deadline(attempt.seconds),
        ):
            yield

    arguments = case.fresh()
    if kind in ("nudged", "narrow"):
        arguments = nudged(arguments, step, narrow_only=kind == "narrow")
    try:
        return Attempt(attempt.rung, case, arguments, during()).outputs
    except RungRaised as raised:
        if kind == "directed" and was_stopped(raised):
            endless.add(step)
        return None
