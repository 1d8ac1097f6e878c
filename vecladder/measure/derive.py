"""What follows from a ladder's samples: speed-ups, exponents, crossovers, repaid compilation."""

import math
from collections.abc import Mapping
from itertools import pairwise, permutations, takewhile
from statistics import linear_regression

from vecladder.measure.statistics import (
    Measurement,
    clearly_faster,
    comparison,
    half_width,
    is_unstable,
    speedup,
    typical_time,
)
from vecladder.results.model import (
    Crossover,
    Environment,
    Estimate,
    LadderResult,
    Point,
    RungResult,
)

_SIZES_FOR_AN_EXPONENT = 3
_MOST_OVERHEAD = 0.2
"""As a share of a call. This much lowers the slope over a tenfold step by 0.09."""
_BEYOND_CACHE = 100_000_000
_BEYOND_MAIN_MEMORY = 1.1
"""A larger share of the bandwidth shows that the data sat in an unusually large cache."""


def derive(ladder: LadderResult) -> None:
    reference = ladder.rungs[0]
    for rung in ladder.rungs:
        rung.exponent = exponent(rung.points)
        for point in rung.points:
            _compare_with(reference.at(point.n), point)
            point.calls_to_repay = _calls_to_repay(rung, point, ladder.rungs)
    found = (crossover(winner, loser) for winner, loser in permutations(ladder.rungs, 2))
    ladder.crossovers = [each for each in found if each]


def exponent(points: list[Point]) -> Estimate | None:
    """The slope on log axes over the largest sizes, of those where fixed overhead matters little.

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
    """What a call costs whatever its size: the most that two neighbouring sizes leave at n=0."""
    times = [(point.n, point.seconds.value) for point in points]
    at_zero = max(t0 - n0 * (t1 - t0) / (n1 - n0) for (n0, t0), (n1, t1) in pairwise(times))
    return min(at_zero, *(seconds for _, seconds in times))


def crossover(winner: RungResult, loser: RungResult) -> Crossover | None:
    """Only sizes at which both ran count, so a rung that stops has not been overtaken."""
    leads = [
        (point.n, speedup(point, over=other))
        for point in winner.points
        if (other := loser.at(point.n))
    ]
    behind = [i for i, (_, lead) in enumerate(leads) if comparison(lead) == "slower"]
    since = leads[behind[-1] :] if behind else []
    ahead = [n for n, lead in since if comparison(lead) == "faster"]
    if not ahead or since[-1][1].value <= 1:
        return None
    last_behind = max(i for i, (_, lead) in enumerate(since) if lead.value <= 1)
    (n0, lead0), (n1, lead1) = since[last_behind : last_behind + 2]
    if (by := next((n for n in ahead if n >= n1), None)) is None:
        return None
    along = math.log(lead0.value) / math.log(lead0.value / lead1.value)
    return Crossover(winner.name, loser.name, since[0][0], by, round(n0 * (n1 / n0) ** along))


def wins_with_prepare_from(rung: RungResult, other: RungResult) -> int | None:
    """The size from which `rung` is clearly faster even if each call pays for its `PREPARE`."""
    shared = [(point, theirs) for point in rung.points if (theirs := other.at(point.n))]
    won = takewhile(lambda pair: clearly_faster(*map(_with_prepare, pair)), reversed(shared))
    return min((point.n for point, _ in won), default=None)


def _with_prepare(point: Point) -> Measurement:
    if not point.prepare_seconds:
        return Measurement(point.samples, point.seconds)
    samples = [[each + point.prepare_seconds for each in process] for process in point.samples]
    return Measurement(samples, typical_time(samples))


def set_limit_share(point: Point, work: Mapping[str, float], environment: Environment) -> None:
    """The least time that the machine's bandwidth or arithmetic allows, over the time taken."""
    if not (environment.bytes_per_second and environment.flops_per_second and work):
        return
    moving = work.get("bytes", 0) / environment.bytes_per_second / point.seconds.value
    computing = work.get("flops", 0) / environment.flops_per_second / point.seconds.value
    if computing > moving:
        point.limit, point.limit_share = "arithmetic", computing
    elif work.get("bytes", 0) >= _BEYOND_CACHE and moving <= _BEYOND_MAIN_MEMORY:
        point.limit, point.limit_share = "memory", moving


def _compare_with(reference: Point | None, point: Point) -> None:
    point.speedup = point.comparison = None  # a reference that fails late loses its points
    claim = point.seconds
    if reference is point:
        point.speedup = Estimate(1.0, 1.0, 1.0) if point.seconds.high else Estimate(1.0)
    elif reference:
        point.speedup = speedup(point, over=reference)
        point.comparison = comparison(point.speedup)
        claim = point.speedup if point.speedup.high else claim
    point.unstable = is_unstable(claim)


def _calls_to_repay(rung: RungResult, point: Point, rungs: list[RungResult]) -> int | None:
    plain = [other.at(point.n) for other in rungs if not other.compile_seconds]
    best = min(filter(None, plain), key=lambda other: other.seconds.value, default=None)
    if not (rung.compile_seconds and best and clearly_faster(point, than=best)):
        return None
    return math.ceil(rung.compile_seconds / (best.seconds.value - point.seconds.value))
