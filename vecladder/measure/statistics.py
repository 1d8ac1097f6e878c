"""From samples to estimates with 95% intervals. Everything is done on logarithms of times."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean, geometric_mean, stdev
from typing import Protocol

from vecladder.results.model import Estimate, SpeedVerdict

Samples = Sequence[Sequence[float]]
"""Seconds per call, a list for each process."""

CLEAR_RATIO = 1.03
"""A difference is clear when its whole interval lies beyond this ratio."""
UNSTABLE = 0.15
"""A figure is unstable if its interval reaches further than this share from its value."""
_TRIMMED = 0.35
"""The share cut from each end: on a busy machine, that many samples can be disturbed."""
_FEWEST_KEPT = 4
_CLEAR_WITHOUT_AN_INTERVAL = 1.5
"""One call gives no interval, so only a ratio far beyond any timing noise counts."""


class Timed(Protocol):
    """A `Point` or a `Measurement`."""

    samples: list[list[float]]
    seconds: Estimate


@dataclass
class Measurement:
    samples: list[list[float]]
    seconds: Estimate


def measurements(samples: Mapping[str, list[list[float]]]) -> dict[str, Measurement]:
    """The times of rungs that were sampled together.

    While the machine's speed drifts, a ratio taken round by round is more reliable than either
    time. So rungs that share their rounds get the times whose quotients fit those ratios best, by
    least squares. That is the geometric mean of a rung's own time and those that the others imply.
    """
    alone = {name: typical_time(own) for name, own in samples.items()}
    fitted = {}
    for name, own in samples.items():
        implied = [
            alone[other].value * paired_ratio(own, theirs).value
            for other, theirs in samples.items()
            if other != name and _share_rounds(own, theirs)
        ]
        time = alone[name]
        value = geometric_mean([time.value, *implied]) if implied else time.value
        fitted[name] = Measurement(own, _widened(value, time))
    return fitted


def speedup(timed: Timed, over: Timed) -> Estimate:
    """How many times as fast as `over` it is. The value is the quotient of the two times."""
    value = over.seconds.value / timed.seconds.value
    if _share_rounds(timed.samples, over.samples):
        return _widened(value, paired_ratio(over.samples, timed.samples))
    reach = math.hypot(half_width(timed.seconds), half_width(over.seconds))
    if reach == math.inf:
        return Estimate(value)
    return Estimate(value, value / math.exp(reach), value * math.exp(reach))


def clearly_faster(timed: Timed, than: Timed) -> bool:
    # The first test is implied by the second, and spares most pairs the work of an interval.
    ahead = than.seconds.value > timed.seconds.value
    return ahead and speed_verdict(speedup(timed, over=than)) == "faster"


def typical_time(samples: Samples) -> Estimate:
    return _estimate([[math.log(seconds) for seconds in process] for process in samples])


def paired_ratio(numerator: Samples, denominator: Samples) -> Estimate:
    """The ratio of two rungs' times, round by round, so that a drift of the machine cancels."""
    if min(_count(numerator), _count(denominator)) == 1:
        return Estimate(typical_time(numerator).value / typical_time(denominator).value)
    return _estimate(
        [
            [math.log(above / below) for above, below in zip(tops, bottoms, strict=False)]
            for tops, bottoms in zip(numerator, denominator, strict=False)
        ]
    )


def speed_verdict(speedup: Estimate) -> SpeedVerdict:
    """The one rule behind every "faster" and "slower" that is said of two rungs."""
    low = speedup.value / _CLEAR_WITHOUT_AN_INTERVAL if speedup.low is None else speedup.low
    high = speedup.value * _CLEAR_WITHOUT_AN_INTERVAL if speedup.high is None else speedup.high
    if low > CLEAR_RATIO:
        return "faster"
    return "slower" if high < 1 / CLEAR_RATIO else "no clear difference"


def half_width(estimate: Estimate) -> float:
    """How far the interval reaches from the value: 0.1 is about 10%. Infinite if there is none."""
    if estimate.low is None or estimate.high is None:
        return math.inf
    return math.log(max(estimate.high / estimate.value, estimate.value / estimate.low))


def is_unstable(estimate: Estimate) -> bool:
    return UNSTABLE < half_width(estimate) < math.inf


def _count(samples: Samples) -> int:
    return sum(map(len, samples))


def _share_rounds(one: Samples, other: Samples) -> bool:
    """Whether both were in most rounds. A few shared ones say little about all the later ones."""
    fewer, more = sorted((_count(one), _count(other)))
    return fewer > max(1, more / 2)


def _widened(value: float, estimate: Estimate) -> Estimate:
    """`value`, with the interval of `estimate` stretched to hold it."""
    if estimate.low is None or estimate.high is None:
        return Estimate(value)
    return Estimate(value, min(value, estimate.low), max(value, estimate.high))


def _estimate(processes: list[list[float]]) -> Estimate:
    """A trimmed mean, with the wider of the intervals within and between the processes.

    A process is a little faster or slower all its life, depending on where its memory lies. More
    rounds cannot average that out, and only the spread between processes shows it.
    """
    processes = [process for process in processes if process]
    centre, reach = _trimmed_mean([value for process in processes for value in process])
    if reach is None:
        return Estimate(math.exp(centre))
    # With only a few samples from each, the pooled interval holds the processes' spread already.
    if len(processes) > 1 and min(map(len, processes)) >= _FEWEST_KEPT:
        centres = [_trimmed_mean(process)[0] for process in processes]
        reach = max(reach, _t_quantile(len(centres) - 1) * stdev(centres) / len(centres) ** 0.5)
    return Estimate(math.exp(centre), math.exp(centre - reach), math.exp(centre + reach))


def _trimmed_mean(values: list[float]) -> tuple[float, float | None]:
    """The mean and the half-width of its interval, by Yuen's method.

    `scipy.stats.ttest_ind(trim=...)` gives the same figures, but takes a hundred times as long,
    and a ladder needs thousands of them.
    """
    count, ordered = len(values), sorted(values)
    cut = max(0, min(int(_TRIMMED * count), (count - _FEWEST_KEPT) // 2))
    kept = ordered[cut : count - cut]
    if len(kept) == 1:
        return kept[0], None
    winsorized = [kept[0]] * cut + kept + [kept[-1]] * cut
    middle = fmean(winsorized)
    squares = sum((value - middle) ** 2 for value in winsorized)
    error = math.sqrt(squares / (len(kept) * (len(kept) - 1)))
    return fmean(kept), _t_quantile(len(kept) - 1) * error


def _t_quantile(degrees_of_freedom: int) -> float:
    from scipy.special import stdtrit

    return float(stdtrit(degrees_of_freedom, 0.975))
