"""Under `CHECK_RANDOM`: do two functions draw their results from one distribution?

Both are run many times, each on draws of its own. If they are alike, the two results of a pair
could as well be swapped, so each paired difference has a random sign. Hoeffding's inequality then
bounds the chance of a large sum of them, whatever the distribution is.
"""

import itertools
import math
import time
import zlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from vecladder.check.attempt import Attempt, RungRaised
from vecladder.check.gap import DIGITS_KEPT, as_floats
from vecladder.check.outputs import Leaf, Node
from vecladder.check.pairing import Mismatch, pairs
from vecladder.check.trial import Outcome, failure_from
from vecladder.results.model import Failure

if TYPE_CHECKING:
    from vecladder.worker.bench import Bench

Arrays = dict[str, np.ndarray]

FEWEST_PAIRS, _MOST_PAIRS = 200, 2000
_ELEMENTS = 8
_MOST_STATISTICS = 200
_SEEN_19_TIMES_IN_20 = 1.65


@dataclass
class DistributionTest:
    outcome: Outcome = field(default_factory=Outcome)
    smallest_shift: float = math.inf
    """The least that would have been seen, in standard deviations of one run's result."""


def compare_distributions(
    bench: "Bench", n: int, seed: int, names: list[str], seconds: float, false_alarms: float
) -> DistributionTest:
    """`names` are the reference and one rewrite."""
    samples: list[dict[str, tuple[float, float]]] = []
    end, eps = time.perf_counter() + seconds, float(np.finfo(float).eps)
    with suppress(RungRaised), bench.trials.case(n, seed) as case:
        ours, theirs = (bench.ladder.rungs[name] for name in names)
        # If a seed is among the arguments, only other arguments give other draws.
        tries = [Attempt(ours, case, draws=draws) for draws in range(8)]
        same_data = not all(attempt.same_bits_as(tries[0]) for attempt in tries)
        for i in range(_MOST_PAIRS):
            if i >= FEWEST_PAIRS and time.perf_counter() > end:
                break
            draws = 2 * (_MOST_PAIRS * (seed + n) + i)
            data = case if same_data else case.with_seed(seed + i)
            reference = Attempt(ours, data, draws=draws)
            try:
                rewrite = Attempt(theirs, data, draws=draws + 1)
            except RungRaised as error:
                return DistributionTest(Outcome("error", failure_from(error)))
            sides = _aligned(reference, rewrite)
            floats = [a for side in sides for a in side.values() if a.dtype.kind == "f"]
            eps = max([eps, *(float(np.finfo(array.dtype).eps) for array in floats)])
            first, second = (dict(_all_statistics(side)) for side in sides)
            samples.append(
                {k: (first.get(k, math.inf), second.get(k, math.inf)) for k in first | second}
            )
        return _tested(samples, names[0], eps, false_alarms)
    return DistributionTest()  # setup or the reference has raised


def _aligned(reference: Attempt, rewrite: Attempt) -> tuple[Arrays, Arrays]:
    """The arrays of either output, by path."""
    theirs = {path: rewrite.outputs[path] for path in reference.produced}
    try:
        found = [p for path in theirs for p in pairs(reference.outputs[path], theirs[path], path)]
    except Mismatch:  # lengths and keys may be random too, so they are statistics like any other
        return dict(_by_path(reference.produced, "")), dict(_by_path(theirs, ""))
    return {p.path: p.expected.values for p in found}, {p.path: p.got for p in found}


def _by_path(node: Node, path: str) -> Iterator[tuple[str, np.ndarray]]:
    if isinstance(node, Leaf) and node.labels is not None:
        node = dict(zip(node.labels, map(Leaf, map(np.asarray, node.values)), strict=True))
    if isinstance(node, Leaf):
        yield path, node.values
    else:
        for key, child in node.items() if isinstance(node, dict) else enumerate(node):
            yield from _by_path(child, f"{path}[{str(key)!r}]" if path else str(key))


def _all_statistics(arrays: Arrays) -> Iterator[tuple[str, float]]:
    first = [(path, _numbers(arrays[path])) for path in sorted(arrays)[: _ELEMENTS // 2]]
    for (one, a), (other, b) in itertools.combinations(first, 2):
        if a.size == b.size > 0:
            yield f"the distance from {one} to {other}", np.abs(a - b).mean()
    for path, values in arrays.items():
        yield from _statistics(path, values)


def _numbers(values: np.ndarray) -> np.ndarray:
    if values.dtype.kind in "biufc":
        floats = as_floats(values)
        return floats.view(float) if values.dtype.kind == "c" else floats
    return np.array([zlib.crc32(str(value).encode()) for value in values.flat], float)


def _statistics(path: str, values: np.ndarray) -> Iterator[tuple[str, float]]:
    flat = _numbers(values)
    if not values.ndim:
        yield path, flat[0]
        return
    for axis, length in enumerate(values.shape):
        yield f"the length of {path} along axis {axis}", length
    if values.size <= _ELEMENTS // 2:
        for i, j in itertools.combinations(range(flat.size), 2):
            yield f"the distance from {path}.flat[{i}] to [{j}]", abs(flat[i] - flat[j])
    for i in sorted({*range(min(flat.size, _ELEMENTS)), flat.size - 1} - {-1}):
        yield f"{path}.flat[{i if i < _ELEMENTS else -1}]", flat[i]
    if flat.size < 2:
        return
    centred = flat - flat.mean()
    yield from zip(
        (f"the {name} of {path}" for name in ("mean", "spread", "least", "greatest", "repeats")),
        (flat.mean(), flat.std(), flat.min(), flat.max(), flat.size - np.unique(flat).size),
        strict=True,
    )
    for lag in {1, math.prod(values.shape[1:])} - {0, flat.size}:
        yield f"the covariance of {path} at lag {lag}", (centred[lag:] * centred[:-lag]).mean()
    if values.ndim == 2 and flat.size == values.size:
        for column, mean in enumerate(flat.reshape(values.shape).mean(0)[:_ELEMENTS]):
            yield f"the mean of {path}[:, {column}]", mean


def _tested(
    samples: list[dict[str, tuple[float, float]]], against: str, eps: float, false_alarms: float
) -> DistributionTest:
    """Each sample gives, for each statistic, its value in a run of either function."""
    names = list(dict.fromkeys(name for sample in samples for name in sample))[:_MOST_STATISTICS]
    threshold = math.sqrt(2 * math.log(4 * max(len(names), 1) / false_alarms))
    shift = (threshold + _SEEN_19_TIMES_IN_20) * math.sqrt(2 / len(samples))
    comparison, strongest = DistributionTest(smallest_shift=shift), threshold
    for name in names:
        values = np.array([sample.get(name, (math.inf, math.inf)) for sample in samples], float)
        values[np.isnan(values)] = math.inf
        ordered = np.sort(values, axis=None)
        ranks = (np.searchsorted(ordered, values) + np.searchsorted(ordered, values, "right")) / 2
        rounding = eps**DIGITS_KEPT * np.maximum(np.abs(values).min(axis=1), eps**0.25)
        apart = np.abs(values[:, 0] - values[:, 1]) > rounding
        apart |= np.isinf(values).sum(axis=1) == 1
        for what, scores in (("level", ranks), ("spread", np.abs(ranks - len(values)))):
            differences = (scores[:, 0] - scores[:, 1])[apart]
            strength = abs(differences.sum()) / (math.sqrt(differences @ differences) or 1)
            if strength > strongest:
                strongest = strength
                failure = Failure(
                    f"over {len(samples):,} runs, {name} has another {what}",
                    against=against,
                    where=name,
                    expected=_summary(values[:, 0]),
                    got=_summary(values[:, 1]),
                )
                comparison.outcome.blame(failure)
    return comparison


def _summary(values: np.ndarray) -> str:
    return f"{values.mean():.4g} ± {values.std():.2g}"
