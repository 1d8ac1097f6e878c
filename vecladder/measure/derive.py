"""What follows from a ladder's samples: speed-ups, exponents, crossovers, repaid compilation."""

import math
from collections.abc import Mapping
from itertools import pairwise, permutations, takewhile
from statistics import linear_regression

from vecladder.measure.statistics import (
    Measurement,
    clearly_faster,
    half_width,
    is_unstable,
    speed_verdict,
    speedup,
    typical_time,
)
from vecladder.results.model import Crossover, Estimate, LadderResult, Point, RungResult

MachineLimits = tuple[float, float]
"""The bytes and the floating-point operations a second that this machine reaches."""
_SIZES_FOR_AN_EXPONENT = 3
_MOST_OVERHEAD = 0.2
"""As a share of a call. This much lowers the slope over a tenfold step by 0.09."""
_BYTES_BEYOND_ANY_CACHE = 100_000_000
MOST_OF_THE_BANDWIDTH = 1.1
"""A larger share of the bandwidth shows that the data sat in an unusually large cache."""


def derive(ladder: LadderResult) -> None:
    """Fill in every figure that follows from the times."""
    for n in {point.n for rung in ladder.rungs for point in rung.points}:
        derive_at(ladder, n)
    for rung in ladder.rungs:
        rung.exponent = exponent(rung.points)
    found = (crossover(winner, loser) for winner, loser in permutations(ladder.rungs, 2))
    ladder.crossovers = [each for each in found if each]


def derive_at(ladder: LadderResult, n: int) -> None:
    """Fill in the figures that follow from the times at one size."""
    timed = [(rung, point) for rung in ladder.rungs if (point := rung.at(n))]
    not_compiled = [point for rung, point in timed if not rung.compile_seconds]
    fastest = min(not_compiled, key=lambda point: point.seconds.value, default=None)
    for rung, point in timed:
        _compare_with(ladder.rungs[0].at(n), point)
        point.calls_to_repay = None
        if rung.compile_seconds and fastest and clearly_faster(point, than=fastest):
            saved = fastest.seconds.value - point.seconds.value
            point.calls_to_repay = math.ceil(rung.compile_seconds / saved)


def exponent(points: list[Point]) -> Estimate | None:
    """The p in time ∝ n^p, from the largest sizes at which fixed overhead matters little.

    The interval holds both the error of the times and the bend of the curve.
    """
    if len(points) < 2:
        return None
    least = _overhead(points) / _MOST_OVERHEAD
    points = [point for point in points[-_SIZES_FOR_AN_EXPONENT:] if point.seconds.value >= least]
    if len(points) < 2:
        return None
    xs = [math.log(point.n) for point in points]
    ys = [math.log(point.seconds.value) for point in points]
    slope = linear_regression(xs, ys).slope
    middle = sum(xs) / len(xs)
    weights = [(x - middle) / sum((other - middle) ** 2 for other in xs) for x in xs]
    widths = [half_width(point.seconds) for point in points]
    error = math.hypot(*(w * h for w, h in zip(weights, widths, strict=True) if math.isfinite(h)))
    if len(points) == 2 and math.inf in widths:
        return Estimate(slope)
    local = [(y1 - y0) / (x1 - x0) for (x0, y0), (x1, y1) in pairwise(zip(xs, ys, strict=True))]
    return Estimate(slope, min(*local, slope - error), max(*local, slope + error))


def _overhead(points: list[Point]) -> float:
    """What a call costs at any size: the highest that a line through two neighbours is at n=0."""
    times = [(point.n, point.seconds.value) for point in points]
    at_zero = max(t0 - n0 * (t1 - t0) / (n1 - n0) for (n0, t0), (n1, t1) in pairwise(times))
    return min(at_zero, *(seconds for _, seconds in times))


def crossover(winner: RungResult, loser: RungResult) -> Crossover | None:
    """Where `winner` overtakes `loser` for good. Only sizes at which both ran count."""
    pairs = shared_points(winner, loser)
    leads = [theirs.seconds.value / ours.seconds.value for ours, theirs in pairs]
    if not leads or leads[-1] <= 1:
        return None
    behind = [i for i, (ours, theirs) in enumerate(pairs) if clearly_faster(theirs, than=ours)]
    if not behind:
        return None
    # The two curves cross for the last time between this size and the next.
    last = max(i for i, lead in enumerate(leads) if lead <= 1)
    ahead = (ours.n for ours, theirs in pairs[last + 1 :] if clearly_faster(ours, than=theirs))
    if (by := next(ahead, None)) is None:
        return None
    below, above = pairs[last][0].n, pairs[last + 1][0].n
    along = math.log(leads[last]) / math.log(leads[last] / leads[last + 1])
    estimate = round(below * (above / below) ** along)
    return Crossover(winner.name, loser.name, pairs[behind[-1]][0].n, by, estimate)


def shared_points(rung: RungResult, other: RungResult) -> list[tuple[Point, Point]]:
    """The two rungs' points at each size at which both ran."""
    theirs = {point.n: point for point in other.points}
    return [(point, theirs[point.n]) for point in rung.points if point.n in theirs]


def wins_with_prepare_from(rung: RungResult, other: RungResult) -> int | None:
    """The size from which `rung` is clearly faster even if each call pays for its `PREPARE`."""
    shared = shared_points(rung, other)
    won = takewhile(lambda pair: clearly_faster(*map(_with_prepare, pair)), reversed(shared))
    return min((point.n for point, _ in won), default=None)


def _with_prepare(point: Point) -> Measurement:
    if not point.prepare_seconds:
        return Measurement(point.samples, point.seconds)
    samples = [[each + point.prepare_seconds for each in process] for process in point.samples]
    return Measurement(samples, typical_time(samples))


def set_limit_share(point: Point, work: Mapping[str, float], limits: MachineLimits) -> None:
    """The least time that the machine's bandwidth or arithmetic allows, over the time taken."""
    bytes_per_second, flops_per_second = limits
    moving = work.get("bytes", 0) / bytes_per_second / point.seconds.value
    computing = work.get("flops", 0) / flops_per_second / point.seconds.value
    if computing > moving:
        point.limit, point.limit_share = "arithmetic", computing
    elif work.get("bytes", 0) >= _BYTES_BEYOND_ANY_CACHE and moving <= MOST_OF_THE_BANDWIDTH:
        point.limit, point.limit_share = "memory", moving


def _compare_with(reference: Point | None, point: Point) -> None:
    point.speedup = point.comparison = None  # a reference that fails late loses its points
    printed = point.seconds
    if reference is point:
        point.speedup = Estimate(1.0, 1.0, 1.0) if point.seconds.high else Estimate(1.0)
    elif reference:
        point.speedup = speedup(point, over=reference)
        point.comparison = speed_verdict(point.speedup)
        printed = point.speedup if point.speedup.high else printed
    point.unstable = is_unstable(printed)
