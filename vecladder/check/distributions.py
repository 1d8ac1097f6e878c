"""Under `CHECK_RANDOM`: do two functions draw their results from one distribution?

Both are run many times, each on draws of its own. If they are alike, the two results of a pair
could as well be swapped, so each paired difference has a random sign. Hoeffding's inequality then
bounds the chance of a large sum of them, whatever the distribution is.
"""

import math
import time
import zlib
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from vecladder.check.attempt import Attempt, Case, RungRaised
from vecladder.check.gap import DIGITS_KEPT, as_floats
from vecladder.check.outputs import leaves
from vecladder.check.pairing import Mismatch, pairs
from vecladder.check.trial import Trials, raised
from vecladder.load.inputs import Inputs
from vecladder.results.model import Failure

FEWEST_PAIRS, _MOST_PAIRS = 200, 2000
_ELEMENTS = 8
_MOST_STATISTICS = 200
_SEEN_19_TIMES_IN_20 = 1.65


@dataclass
class Comparison:
    failure: Failure | None = None
    error: bool = False
    pairs: int = 0
    smallest_shift: float = math.inf
    """In standard deviations of one run's result."""


def compare_distributions(
    trials: Trials, n: int, seed: int, names: list[str], seconds: float, false_alarms: float
) -> Comparison:
    samples: list[dict[str, tuple[float, float]]] = []
    end, eps = time.perf_counter() + seconds, float(np.finfo(float).eps)
    with trials.case(n, seed) as case:
        ours, theirs = (trials.ladder.rungs[name] for name in names)
        # If a seed is among the arguments, only other arguments give other draws.
        tries = [Attempt(ours, case, draws=draws) for draws in range(8)]
        same_data = not all(attempt.same_bits_as(tries[0]) for attempt in tries)
        for i in range(_MOST_PAIRS):
            if i >= FEWEST_PAIRS and time.perf_counter() > end:
                break
            draws = 2 * (_MOST_PAIRS * (seed + n) + i)
            data = case if same_data else _with_seed(case, seed + i)
            standard = Attempt(ours, data, draws=draws)
            try:
                other = Attempt(theirs, data, draws=draws + 1)
            except RungRaised as error:
                return Comparison(raised(error), error=True)
            samples.append({})
            for path, a, b in _aligned(standard, other):
                eps = max(
                    [eps, *(float(np.finfo(v.dtype).eps) for v in (a, b) if v.dtype.kind == "f")]
                )
                first, second = dict(_statistics(path, a)), dict(_statistics(path, b))
                for key in first | second:
                    samples[-1][key] = first.get(key, math.inf), second.get(key, math.inf)
    return _tested(samples, names[0], eps, false_alarms)


def _with_seed(case: Case, seed: int) -> Case:
    return case.on(Inputs(case.ladder.setup, case.inputs.n, seed).original)


def _aligned(standard: Attempt, other: Attempt) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    for path, ours in standard.given.items():
        theirs = other.outputs[path]
        try:
            yield from [(p.path, p.expected.values, p.got) for p in pairs(ours, theirs, path)]
        except Mismatch:  # the lengths are random too
            a, b = ([_numbers(leaf.values) for leaf in leaves(node)] for node in (ours, theirs))
            yield path, np.concatenate([[], *a]), np.concatenate([[], *b])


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
    yield f"the size of {path}", flat.size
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
) -> Comparison:
    names = list(dict.fromkeys(name for sample in samples for name in sample))[:_MOST_STATISTICS]
    threshold = math.sqrt(2 * math.log(4 * max(len(names), 1) / false_alarms))
    shift = (threshold + _SEEN_19_TIMES_IN_20) * math.sqrt(2 / len(samples))
    comparison, strongest = Comparison(pairs=len(samples), smallest_shift=shift), threshold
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
                comparison.failure = Failure(
                    f"over {len(samples):,} runs, {name} has another {what}",
                    against=against,
                    where=name,
                    expected=_summary(values[:, 0]),
                    got=_summary(values[:, 1]),
                )
    return comparison


def _summary(values: np.ndarray) -> str:
    return f"{values.mean():.4g} ± {values.std():.2g}"
