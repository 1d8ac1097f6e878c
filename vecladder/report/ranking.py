"""Which rung wins, where, and by how much. Every output takes its comparisons from here."""

from collections import Counter

from vecladder.measure.derive import shared_points, wins_with_prepare_from
from vecladder.measure.statistics import clearly_faster, speedup
from vecladder.results.model import Estimate, LadderResult, Point, RungResult


def timed(ladder: LadderResult) -> list[RungResult]:
    return [rung for rung in ladder.rungs if rung.verdict == "agree" and rung.points]


def hand_tuned(ladder: LadderResult) -> list[RungResult]:
    return [rung for rung in timed(ladder) if rung.hand_tuned and rung is not ladder.rungs[0]]


def ordinary(ladder: LadderResult) -> list[RungResult]:
    """The rungs that a reader could write, among which the advice chooses."""
    return [rung for rung in timed(ladder) if not rung.hand_tuned or rung is ladder.rungs[0]]


def advised(ladder: LadderResult) -> RungResult | None:
    """None without the reference's times, since nothing is then known to be faster."""
    return best(ordinary(ladder)) if _reference_was_timed(ladder) else None


def _reference_was_timed(ladder: LadderResult) -> bool:
    return any(rung is ladder.rungs[0] for rung in timed(ladder))


def timed_sizes(rungs: list[RungResult]) -> list[int]:
    return sorted({point.n for rung in rungs for point in rung.points})


def ranked(rungs: list[RungResult], n: int) -> list[tuple[RungResult, Point]]:
    """Those that were timed at n, the fastest first."""
    there = [(rung, point) for rung in rungs if (point := rung.at(n))]
    return sorted(there, key=lambda pair: pair[1].seconds.value)


def over_reference(ladder: LadderResult, point: Point) -> Estimate | None:
    """The speed-up. None where the reference was not timed, and for its own points."""
    reference = ladder.rungs[0].at(point.n) if ladder.rungs[0].verdict == "agree" else None
    return speedup(point, reference) if reference and reference is not point else None


def compared_size(ladder: LadderResult) -> int | None:
    """Where speed-ups are quoted: the largest size that the most rungs share with the reference."""
    rungs = timed(ladder) if _reference_was_timed(ladder) else []
    shared = Counter(point.n for rung in rungs[1:] for point, _ in shared_points(rung, rungs[0]))
    return max(shared, key=lambda n: (shared[n], n), default=None)


def ahead_of(point: Point, rungs: list[RungResult]) -> RungResult | None:
    """The fastest of the rungs that are clearly faster than this point."""
    return next((r for r, other in ranked(rungs, point.n) if clearly_faster(other, point)), None)


def beats(rung: RungResult, other: RungResult) -> bool:
    """Clearly faster at the largest size at which both ran. Sizes that one lacks do not count."""
    return any(clearly_faster(*pair) for pair in shared_points(rung, other)[-1:])


def best(rungs: list[RungResult]) -> RungResult:
    """A rung that no other beats. The first of `rungs` is kept unless another has an edge."""
    unbeaten = [rung for rung in rungs if not any(beats(other, rung) for other in rungs)]
    # Rungs that stop at different sizes can beat each other in a circle.
    candidates = unbeaten or rungs
    shared = [n for n in timed_sizes(candidates) if all(rung.at(n) for rung in candidates)]

    def drawbacks(rung: RungResult) -> tuple[float, ...]:
        points = [point for point in rung.points if point.n in shared]
        return (
            sum(ahead_of(point, rungs) is not None for point in points),
            bool(rung.differs_on),
            rung is not rungs[0],
            -rung.points[-1].n,
            bool(rung.compile_seconds),
            rung.points[-1].seconds.value,
        )

    return min(candidates, key=drawbacks)


def wins_when_prepared_from(rung: RungResult, rungs: list[RungResult]) -> int | None:
    """The size from which a rung with a `PREPARE` beats all the others, that time counted."""
    starts = [wins_with_prepare_from(rung, other) for other in rungs if other is not rung]
    return max(filter(None, starts), default=None) if all(starts) else None
