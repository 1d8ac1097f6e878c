"""What follows from a ladder's samples: speed-ups, exponents, crossovers, repaid compilation."""

import math
from collections.abc import Mapping
from itertools import pairwise, permutations
from statistics import linear_regression

from vecladder.measure.schedule import UNSTABLE
from vecladder.measure.statistics import comparison, half_width, paired_ratio
from vecladder.results.model import (
    Crossover,
    Environment,
    Estimate,
    LadderResult,
    Point,
    RungResult,
)

_SIZES_FOR_AN_EXPONENT = 3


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
    """The slope on log axes over the largest sizes, where fixed costs matter least.

    The interval holds both the error of the times and the bend of the curve.
    """
    points = points[-_SIZES_FOR_AN_EXPONENT:]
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


def crossover(winner: RungResult, loser: RungResult) -> Crossover | None:
    leads = [
        (point.n, paired_ratio(other.samples, point.samples))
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


def set_limit_share(point: Point, work: Mapping[str, float], environment: Environment) -> None:
    """The least time that the machine's memory or arithmetic allows, over the time taken."""
    if environment.bytes_per_second and environment.flops_per_second and work:
        moving = work.get("bytes", 0) / environment.bytes_per_second
        computing = work.get("flops", 0) / environment.flops_per_second
        point.limit = "memory" if moving >= computing else "arithmetic"
        point.limit_share = max(moving, computing) / point.seconds.value


def _compare_with(reference: Point | None, point: Point) -> None:
    point.speedup = point.comparison = None  # a reference that fails late loses its points
    if reference is point:
        point.speedup = Estimate(1.0, 1.0, 1.0) if point.seconds.high else Estimate(1.0)
    elif reference:
        point.speedup = paired_ratio(reference.samples, point.samples)
        point.comparison = comparison(point.speedup)
    paired = point.speedup and point.speedup.high and reference is not point
    width = half_width(point.speedup if point.speedup and paired else point.seconds)
    point.unstable = UNSTABLE < width < math.inf


def _calls_to_repay(rung: RungResult, point: Point, rungs: list[RungResult]) -> int | None:
    plain = [other.at(point.n) for other in rungs if not other.compile_seconds]
    best = min(filter(None, plain), key=lambda other: other.seconds.value, default=None)
    if not rung.compile_seconds or not best or best.seconds.value <= point.seconds.value:
        return None
    if comparison(paired_ratio(best.samples, point.samples)) != "faster":
        return None
    return math.ceil(rung.compile_seconds / (best.seconds.value - point.seconds.value))
