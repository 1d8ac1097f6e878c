"""Putting a disagreement into words. A cause is named only where there is evidence for it."""

import math
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np

from vecladder.check import causes, experiments
from vecladder.check.agreement import Finding
from vecladder.check.attempt import Attempt
from vecladder.check.pairing import Mismatch, Pair, pairs, root_of, show
from vecladder.results.model import Failure
from vecladder.settings import ONCE_ONLY_SECONDS


def describe_failure(
    finding: Finding, reference: Attempt, rewrite: Attempt, cause: str | None = None
) -> Failure:
    """Without a `cause`, one is looked for."""
    if finding.mismatch:
        failure = _other_form(finding.mismatch)
    elif gap := finding.gap:
        failure = _other_value(gap.pair, int(gap.at[gap.worst()]), int(gap.unexplained.sum()))
    else:
        failure = _changed_argument(finding.changed, rewrite)
    if cause is None:
        cause = ""
        with suppress(Exception):  # a failed experiment must not cost the verdict
            cause = next(filter(None, _causes(finding, reference, rewrite)), "")
    failure.cause, failure.against = cause, reference.rung.name
    return failure


def _causes(finding: Finding, reference: Attempt, rewrite: Attempt) -> Iterator[str]:
    """The more particular first. A result that changes by itself would fool every experiment."""
    gap, affordable = finding.gap, reference.cost + rewrite.cost <= ONCE_ONLY_SECONDS / 4
    if finding.changed:
        yield f"a changed argument: this rung writes to {finding.changed}; work on a copy"
    if gap and root_of(gap.pair.path) in {*reference.changed} - {*rewrite.changed}:
        yield f"{reference.rung.name} changes this argument in place, and this rung does not"
    if finding.mismatch:
        yield causes.broadcast_shape(finding.mismatch)
    if affordable:
        if random := experiments.random_numbers(reference):
            yield (gap and experiments.constant_factor(gap, reference, rewrite)) or random
        yield experiments.changing_results(reference, rewrite)
        yield experiments.lost_mask(reference, rewrite)
        yield experiments.fastmath(reference, rewrite)
    if gap:
        yield causes.wrap_around(gap)
        yield causes.rounded_integers(gap)
        yield causes.truncation(gap)
        yield causes.other_sign(gap)
        yield causes.shift_by_one(gap)
        yield causes.other_order(gap)
        if narrow := causes.narrow_float(gap):
            yield narrow + causes.jax_default(rewrite.rung.call)
    if gap and affordable:
        if not gap.exact:
            yield experiments.out_of_range(gap, reference, rewrite)
            yield experiments.reference_out_of_range(gap, reference, rewrite)
            yield experiments.narrowed_argument(gap, reference, rewrite)
        yield experiments.constant_factor(gap, reference, rewrite)
        yield experiments.on_a_boundary(gap, reference, rewrite)
        if not gap.exact:
            yield experiments.lost_digits(gap, reference, rewrite)
    if affordable:
        yield from experiments.repairs(gap, reference, rewrite)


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


def _changed_argument(path: str, rewrite: Attempt) -> Failure:
    try:
        before_and_after = pairs(rewrite.case.before[path], rewrite.outputs[path], path)
        pair = next(pair for pair in before_and_after if pair.unequal.any())
        failure = _other_value(pair, int(np.argmax(pair.unequal)), 0)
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
