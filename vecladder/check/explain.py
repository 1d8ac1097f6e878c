"""Putting a disagreement into words."""

import math
from typing import Any

import numpy as np

from vecladder.check.attempt import Attempt, Finding
from vecladder.check.causes import likely_cause
from vecladder.check.pairing import Mismatch, Pair, pairs, show
from vecladder.results.model import Failure
from vecladder.settings import Tolerance


def explain(
    finding: Finding, standard: Attempt, other: Attempt, tolerance: Tolerance | None
) -> Failure:
    if finding.mismatch:
        failure = _other_form(finding.mismatch)
    elif finding.gap:
        failure = _other_value(finding.gap.pair, finding.gap.worst(), finding.gap.open.size)
    else:
        failure = _changed_argument(finding.changed, other)
    failure.cause = likely_cause(finding, standard, other, tolerance)
    failure.against = standard.rung.name
    return failure


def _other_form(mismatch: Mismatch) -> Failure:
    summary = f"{mismatch.path} has another {mismatch.what}"
    if mismatch.what == "set of keys":
        summary = "the two have different keys or labels"
    elif mismatch.what == "order":
        summary = "the labels come in another order"
    return Failure(summary, where=mismatch.path, expected=mismatch.expected, got=mismatch.got)


def _other_value(pair: Pair, index: int, count: int) -> Failure:
    expected, got = pair.expected.values.flat[index], pair.got.flat[index]
    share = f" in {count:,} of {pair.got.size:,} values" if pair.got.size > 1 else ""
    return Failure(
        f"{pair.path} differs{share}",
        where=pair.path + pair.expected.place(index),
        expected=show(expected),
        got=show(got),
        digits=_digits(expected, got),
    )


def _changed_argument(path: str, other: Attempt) -> Failure:
    try:
        before_and_after = pairs(other.case.before[path], other.outputs[path], path)
        pair = next(pair for pair in before_and_after if pair.unequal().any())
        failure = _other_value(pair, int(np.argmax(pair.unequal())), 0)
    except Mismatch as mismatch:
        failure = _other_form(mismatch)
    failure.summary, failure.digits = f"the result is right, but {path} was changed", None
    return failure


def _digits(expected: Any, got: Any) -> float | None:
    expected, got = (v.item() if isinstance(v, np.generic) else v for v in (expected, got))
    try:
        relative = float(abs(got - expected) / abs(expected))
    except (ZeroDivisionError, OverflowError):
        return 0.0
    except TypeError:  # not numbers
        return None
    return -math.log10(relative) if 0 < relative < 1 else 0.0
